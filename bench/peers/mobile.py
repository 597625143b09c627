"""Times an image classifier on ncnn, MNN or LiteRT, in f32, as inference.py does for its peers.

Each reads the file that mobile_convert.py left beside the ONNX model. LiteRT's image is made
channels-last before the clock starts.
"""

import os
import sys
from pathlib import Path

import numpy as np

from peers import inference
from peers.inference import Arrays, Loader, Runner


def ncnn_loader() -> Loader:
    os.environ["OMP_WAIT_POLICY"] = "active"
    import ncnn

    # As ncnn's own benchmark does: any block that is large enough is used again.
    pools = ncnn.UnlockedPoolAllocator(), ncnn.PoolAllocator()
    for pool in pools:
        pool.set_size_compare_ratio(0)

    def load(model: str, threads: int, inputs: Arrays) -> Runner:
        net = ncnn.Net()
        net.opt.num_threads = threads
        for name in ("fp16_arithmetic", "fp16_packed", "fp16_storage", "bf16_storage"):
            setattr(net.opt, f"use_{name}", False)
        net.load_param(str(Path(model).with_suffix(".ncnn.param")))
        net.load_model(str(Path(model).with_suffix(".ncnn.bin")))
        image = ncnn.Mat(inputs[0][0]).clone()

        def run() -> object:
            with net.create_extractor() as extractor:
                extractor.set_blob_allocator(pools[0])
                extractor.set_workspace_allocator(pools[1])
                extractor.input("in0", image)
                return extractor.extract("out0")[1]

        return run, lambda: [np.array(run())[np.newaxis]]

    return load


def mnn_loader() -> Loader:
    import MNN

    def load(model: str, threads: int, inputs: Arrays) -> Runner:
        net = MNN.Interpreter(str(Path(model).with_suffix(".mnn")))
        session = net.createSession({"backend": "CPU", "precision": "high", "numThread": threads})
        shape, layout = inputs[0].shape, MNN.Tensor_DimensionType_Caffe
        image = MNN.Tensor(shape, MNN.Halide_Type_Float, inputs[0], layout)
        port, output = net.getSessionInput(session), net.getSessionOutput(session)

        def run() -> None:
            port.copyFrom(image)  # a run overwrites its input
            net.runSession(session)

        return run, lambda: [np.array(output.getNumpyData())]

    return load


def litert_loader() -> Loader:
    from ai_edge_litert.interpreter import Interpreter

    def load(model: str, threads: int, inputs: Arrays) -> Runner:
        # XNNPACK is its default for f32.
        net = Interpreter(str(Path(model).with_suffix(".tflite")), num_threads=threads)
        net.allocate_tensors()
        net.set_tensor(net.get_input_details()[0]["index"], inputs[0].transpose(0, 2, 3, 1))
        return net.invoke, lambda: [net.get_tensor(net.get_output_details()[0]["index"])]

    return load


PEERS = {"ncnn": ncnn_loader, "mnn": mnn_loader, "ai-edge-litert": litert_loader}


def silence_libraries() -> None:
    """Drops the notes that native code prints. Python's output and errors still come through."""
    sys.stdout, sys.stderr = (os.fdopen(os.dup(descriptor), "w") for descriptor in (1, 2))
    with open(os.devnull, "w") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)


if __name__ == "__main__":
    silence_libraries()
    inference.main(PEERS)
