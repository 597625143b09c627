"""The first OpenCL device: matmul beside CLBlast, models beside ONNX Runtime, and cold starts.

The cold starts also cover the models of --cases.
"""

import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from compare import compare_models, image_classifiers
from harness import CACHE, Bench, BenchError, execute, output_of

CLASSIFIERS = ("resnet18", "mobilenetv2")
KERNELS = CACHE / "opencl"


def starts(weft: Path, model: Path) -> tuple[int, list[float]]:
    """The programs built, and the seconds to a first result: with no cache, then with it warm."""
    inputs = sorted(model.parent.glob("test_data_set_0/input_*.pb"))
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, POCL_CACHE_DIR=folder):
        cache = Path(folder, "weft")
        command = [weft, "bench", model, "--json", "--device", "opencl", "--cache", cache]
        command += ["--warmup", "0", "--runs", "1", *(part for p in inputs for part in ("-i", p))]
        reports = [json.loads(output_of(*command)) for _ in range(2)]
        seconds = [(report["load_ms"] + report["first_run_ms"]) / 1000 for report in reports]
        return len(list(cache.glob("*.program"))), seconds


def time_starts(bench: Bench, weft: Path) -> None:
    models = {name: bench.model(name) for name in CLASSIFIERS if bench.only in f"start {name}"}
    if bench.cases:
        paths = sorted(bench.cases.glob("*/model.onnx"))
        models |= {p.parent.name: p for p in paths if bench.only in f"start {p.parent.name}"}
    if models:
        print(f"{'first result':32} {'programs':>8} {'cold s':>8} {'warm s':>8}")
    for name, model in models.items():
        programs, (cold, warm) = starts(weft, model)
        print(f"{'start ' + name:32} {programs:8} {cold:8.1f} {warm:8.2f}", flush=True)


def run(bench: Bench) -> None:
    weft = bench.weft()
    devices = json.loads(output_of(weft, "devices", "--json"))
    if len(devices) < 2:
        raise BenchError("there is no OpenCL device")
    with patch.dict(os.environ, POCL_AFFINITY="1"):
        if bench.only in "matmul":
            execute(bench.program("opencl_matmul"), KERNELS)
        if cases := image_classifiers(bench, *CLASSIFIERS):
            # PoCL takes all the cores, so the peer gets as many.
            alike = replace(bench, threads=[devices[0]["compute_units"]], peers=["onnxruntime"])
            compare_models(alike, cases, ["--device", "opencl", "--cache", str(KERNELS)])
    time_starts(bench, weft)
