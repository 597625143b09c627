"""ResNet-50 and MobileNetV2 in int8, beside the peers and beside weft's own f32."""

import math
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
from compare import Case, Comparison, compare_models, image_classifiers, median_of
from harness import ROOT, Bench, BenchError, execute, output_of
from peers.inference import Arrays


def quantized(case: Case) -> Case:
    """Without a dot product the peers' sums saturate, so `check` stands in for their outputs."""
    model = case.model.with_stem(f"{case.name}_int8")
    if not model.exists():
        execute(sys.executable, ROOT / "bench/models/quantize_model.py", case.model, model)
    return replace(case, name=model.stem, model=model, tolerance=math.inf)


def plain_outputs(case: Case) -> Arrays:
    """What ONNX Runtime gives when it runs each node as it is written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(case.model, options)
    return list(session.run(None, {"image": case.inputs[0]}))


def check(narrow: Comparison, wide: Case) -> None:
    """Rounding decides a few steps, which later layers amplify; but far less than quantising."""
    output_of(narrow.weft, "run", *narrow.arguments, "-o", narrow.folder / "weft")
    expected = plain_outputs(narrow.case)[0]
    error = np.linalg.norm(np.load(narrow.folder / "weft/output_0.npy") - expected)
    share = error / np.linalg.norm(plain_outputs(wide)[0] - expected)
    print(f"{narrow.case.name}: weft's error is {share:.2f} of that of quantising")
    if not share <= 0.5:
        raise BenchError(f"{narrow.case.name}: weft's outputs are wrong")


def compare_with_f32(bench: Bench, case: Case, threads: int, folder: Path) -> None:
    weft = bench.weft()
    wide, narrow = (Comparison(weft, (), c, threads, folder) for c in (case, quantized(case)))
    if threads == bench.threads[0]:
        check(narrow, case)
    runs = max(5, round(bench.seconds * 1000 / wide.turn("weft", "--runs", 2)["min_ms"]))
    turns = [[c.turn("weft", "--runs", runs) for c in (wide, narrow)] for _ in range(bench.rounds)]
    wide_ms, narrow_ms = (median_of(list(side), "median_ms") for side in zip(*turns, strict=True))
    print(
        f"{case.name}, {threads}: f32 {wide_ms:.2f} ms, int8 {narrow_ms:.2f} ms, "
        f"{wide_ms / narrow_ms:.2f} x"
    )


def run(bench: Bench) -> None:
    cases = image_classifiers(bench, "resnet50", "mobilenetv2")
    for case in cases:
        for threads in bench.threads:
            with tempfile.TemporaryDirectory() as folder:
                compare_with_f32(bench, case, threads, Path(folder))
    compare_models(bench, [quantized(case) for case in cases])
