"""Eight networks in f32, the fast precision and int8, beside the peers and OpenVINO's default."""

import math
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnxruntime
from compare import Case, Comparison, Report, image_classifiers, median_of, take_turns
from harness import ROOT, Bench, BenchError, execute, output_of
from numpy.typing import NDArray
from peers.inference import OPENVINO_DEFAULT

from suites.transformers import minilm

NETWORKS = ("resnet18", "resnet50", "mobilenetv2", "efficientnet_b0", "densenet121", "yolov8n")
# Root mean square, relative.
MOST_ERROR = {"f32": 1e-4, "fast": 2e-3}
# Rounding decides a few steps, which later layers amplify. Against ONNX Runtime's plain int8 result
# weft may differ by this share of what that result differs from f32.
MOST_SHARE_OF_QUANTISING = 0.5
# These networks amplify a step as much as quantising moves them, so that any two runtimes differ.
# There weft must be about as near to f32 as the peer is.
AMPLIFYING = ("efficientnet_b0", "densenet121", "yolov8n", "vit", "minilm 128")
MOST_ERROR_RATIO = 1.25


@dataclass
class Side:
    comparison: Comparison
    runtime: str

    def first_output(self, folder: Path) -> NDArray[np.float64]:
        own = self.comparison
        if self.runtime == "weft":
            output_of(own.weft, "run", *own.options, *own.arguments, "-o", folder)
        else:
            own.turn(self.runtime, "-o", folder, "--warmup", 0, "--runs", 1)
        return np.asarray(np.load(folder / "output_0.npy"), np.float64)


def quantized(bench: Bench, case: Case) -> Case:
    """MiniLM's is published, with dynamic quantisation. The others are in the QDQ form."""
    if case.name.startswith("minilm"):
        return replace(case, model=bench.model("minilm_quantized"))
    model = case.model.with_stem(f"{case.name}_int8")
    if not model.exists():
        execute(sys.executable, ROOT / "bench/models/quantize_model.py", case.model, model)
    return replace(case, model=model)


def plain_output(case: Case) -> NDArray[np.float64]:
    """What ONNX Runtime gives when it runs each node as it is written. Its optimised int8 sums
    saturate on a CPU without a dot product."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(case.model, options)
    inputs = dict(zip((port.name for port in session.get_inputs()), case.inputs, strict=True))
    return np.asarray(session.run(None, inputs)[0], np.float64)


def sides_of(bench: Bench, case: Case, threads: int, folder: Path) -> dict[str, Side]:
    def compare(model: Case, *options: str) -> Comparison:
        return Comparison(bench.weft(), options, model, threads, folder)

    wide, narrow = compare(case), compare(quantized(bench, case))
    sides = {"f32": Side(wide, "weft"), "fast": Side(compare(case, "--precision", "fast"), "weft")}
    sides |= {"int8": Side(narrow, "weft")}
    sides |= {peer: Side(wide, peer) for peer in bench.peers}
    sides |= {f"{peer} int8": Side(narrow, peer) for peer in bench.peers}
    if "openvino" in bench.peers:
        sides[OPENVINO_DEFAULT] = Side(wide, OPENVINO_DEFAULT)
    return sides


def check(name: str, sides: dict[str, Side], folder: Path) -> None:
    wide, narrow = (plain_output(sides[side].comparison.case) for side in ("f32", "int8"))
    shown = [side for side in ("f32", "fast", "int8", OPENVINO_DEFAULT) if side in sides]
    outputs = {side: sides[side].first_output(folder / side) for side in shown}
    errors = {side: np.linalg.norm(y - wide) / np.linalg.norm(wide) for side, y in outputs.items()}
    share = np.linalg.norm(outputs["int8"] - narrow) / np.linalg.norm(narrow - wide)
    figures = ", ".join(f"{side} {error:.0e}" for side, error in errors.items())
    print(f"{name}: errors: {figures}; int8 differs from the peer's by {share:.2f} of that")
    for side, most in MOST_ERROR.items():
        if not errors[side] <= most:
            raise BenchError(f"{name}: weft's {side} error exceeds {most}")
    is_right = share <= MOST_SHARE_OF_QUANTISING
    if name in AMPLIFYING:
        peer_error = np.linalg.norm(narrow - wide) / np.linalg.norm(wide)
        is_right = errors["int8"] <= MOST_ERROR_RATIO * peer_error
    if not is_right:
        raise BenchError(f"{name}: weft's int8 outputs are wrong")


def time_sides(bench: Bench, sides: dict[str, Side]) -> dict[str, float]:
    rough_ms = sides["f32"].comparison.turn("weft", "--runs", 2)["min_ms"]
    runs = max(3, round(bench.seconds * 1000 / rough_ms))

    def turn(name: str) -> Report:
        side = sides[name]
        try:
            return side.comparison.turn(side.runtime, "--runs", runs, "--warmup", 2 + runs // 5)
        except subprocess.CalledProcessError:
            if side.runtime == "weft":
                raise
            print(f"{side.comparison.case.name}: {name} fails")
            return {"median_ms": math.inf}

    reports = take_turns(list(sides), bench.rounds, turn)
    return {name: median_of(turns, "median_ms") for name, turns in reports.items()}


def print_times(label: str, ms: dict[str, float], peers: list[str]) -> None:
    wide_ms = min(ms[peer] for peer in peers)
    rivals = {"f32": wide_ms, "fast": wide_ms, "int8": min(ms[f"{peer} int8"] for peer in peers)}
    cells = [
        f"{side} {ms[side]:.2f} ms, {rival / ms[side]:.2f} x" for side, rival in rivals.items()
    ]
    if OPENVINO_DEFAULT in ms:
        cells.append(f"fast against OpenVINO's default {ms[OPENVINO_DEFAULT] / ms['fast']:.2f} x")
    print(f"{label}: {'; '.join(cells)}", flush=True)


def run(bench: Bench) -> None:
    cases = image_classifiers(bench, *NETWORKS, "vit")
    if bench.only in "minilm 128":
        cases.append(minilm(bench, 128))
    for case in cases:
        for threads in bench.threads:
            with tempfile.TemporaryDirectory() as folder:
                sides = sides_of(bench, case, threads, Path(folder))
                if threads == bench.threads[0]:
                    check(case.name, sides, Path(folder))
                print_times(f"{case.name}, {threads}", time_sides(bench, sides), bench.peers)
