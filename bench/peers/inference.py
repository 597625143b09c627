"""Times a model on one peer, at its best settings in f32, and prints JSON as `weft bench` does."""

import argparse
import importlib.metadata
import json
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]
# A function that runs the model, and one that reads the outputs of the last run.
Runner = tuple[Callable[[], object], Callable[[], Arrays]]
Loader = Callable[[str, int, Arrays], Runner]  # takes the model, the thread count and the inputs


def onnxruntime_session(model: str, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def bind_to(session: Any, inputs: Arrays) -> Runner:
    binding = session.io_binding()
    for declared, array in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_cpu_input(declared.name, array)
    for declared in session.get_outputs():
        binding.bind_output(declared.name)
    return lambda: session.run_with_iobinding(binding), binding.copy_outputs_to_cpu


def onnxruntime_loader() -> Loader:
    importlib.import_module("onnxruntime")
    return lambda model, threads, inputs: bind_to(onnxruntime_session(model, threads), inputs)


def openvino_loader(is_f32: bool = True) -> Loader:
    # Importing OpenVINO reports usage over the network, unless this package cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    def load(model: str, threads: int, inputs: Arrays) -> Runner:
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_HYPER_THREADING": True,
        }
        if is_f32:
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        core = openvino.Core()
        network = core.read_model(model)
        # It is quickest when it knows the shapes.
        if network.is_dynamic():
            network.reshape({index: list(array.shape) for index, array in enumerate(inputs)})
        request = core.compile_model(network, "CPU", settings).create_infer_request()
        for index, array in enumerate(inputs):
            request.set_input_tensor(index, openvino.Tensor(array))
        return (
            lambda: request.infer(share_outputs=True),
            lambda: [tensor.data for tensor in request.output_tensors],
        )

    return load


# Each imports its package, which is not part of the load time.
PEERS = {"onnxruntime": onnxruntime_loader, "openvino": openvino_loader}
# In the precision that it chooses by itself: bf16, where the CPU has instructions for that.
OPENVINO_DEFAULT = "openvino default"


def time_ms(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return (time.perf_counter() - start) * 1000


def process_bytes(field: str) -> int:
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index(field) + 1]) * 1024


def main(peers: Mapping[str, Callable[[], Loader]]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("model")
    parser.add_argument("-i", dest="inputs", action="append", default=[], help="a .npy file")
    parser.add_argument("-o", dest="folder", type=Path, help="write FOLDER/output_K.npy")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--warmup", type=int, default=3)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    load = peers[args.peer]()
    inputs = [np.load(path) for path in args.inputs]
    rss_bytes = process_bytes("VmRSS:")
    start = time.perf_counter()
    run, outputs = load(args.model, args.threads, inputs)
    load_ms = (time.perf_counter() - start) * 1000
    first_run_ms = time_ms(run)
    runs_ms = [time_ms(run) for _ in range(args.warmup + args.runs)][args.warmup :]
    added_rss_bytes = process_bytes("VmHWM:") - rss_bytes
    if args.folder:
        args.folder.mkdir(exist_ok=True)
        for index, array in enumerate(outputs()):
            np.save(args.folder / f"output_{index}.npy", array)
    report = {
        "version": importlib.metadata.version(args.peer.split()[0]),
        "load_ms": load_ms,
        "first_run_ms": first_run_ms,
        "min_ms": min(runs_ms),
        "median_ms": statistics.median(runs_ms),
        "added_rss_bytes": added_rss_bytes,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main({**PEERS, OPENVINO_DEFAULT: lambda: openvino_loader(is_f32=False)})
