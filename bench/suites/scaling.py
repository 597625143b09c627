"""Two callers on one model, and the time and memory of 10 times the batch or the pixels."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from compare import Case, Comparison, Report, median_of
from harness import Bench, execute

MODELS = ("resnet18", "resnet50", "mobilenetv2")
SHAPES = {"base": (1, 3, 224, 224), "batch": (10, 3, 224, 224), "pixels": (1, 3, 708, 708)}
COLUMNS = {"time": "median_ms", "arena": "arena_bytes", "process": "added_rss_bytes"}


def open_shapes(source: Path, target: Path) -> None:
    """Copies an image classifier, leaving its batch, height and width open."""
    model = onnx.load(source)
    image, logits = (
        ports[0].type.tensor_type.shape.dim for ports in (model.graph.input, model.graph.output)
    )
    image[0].dim_param = logits[0].dim_param = "batch"
    image[2].dim_param, image[3].dim_param = "height", "width"
    del model.graph.value_info[:]
    onnx.save(model, target)


def measure_growth(bench: Bench, weft: Path, model: Path, threads: int) -> dict[str, list[Report]]:
    """The shapes take turns, as runtimes do in the other suites."""
    turns = {}
    for name, shape in SHAPES.items():
        folder = model.parent / f"{name}{threads}"
        folder.mkdir()
        image = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
        comparison = Comparison(weft, [], Case(name, model, [image]), threads, folder)
        rough_ms = comparison.check_outputs(["onnxruntime"])[2]
        turns[name] = comparison, max(3, round(bench.seconds * 1000 / rough_ms))
    reports: dict[str, list[Report]] = {name: [] for name in SHAPES}
    for _ in range(bench.rounds):
        for name, (comparison, runs) in turns.items():
            reports[name].append(comparison.turn("weft", "--runs", runs, "--warmup", runs // 5))
    return reports


def print_growth(label: str, reports: dict[str, list[Report]]) -> None:
    base = [median_of(reports["base"], key) for key in COLUMNS.values()]
    for name, turns in reports.items():
        ms, arena, process = figures = [median_of(turns, key) for key in COLUMNS.values()]
        line = f"{label:18} {'x'.join(map(str, SHAPES[name])):13}"
        line += f"{ms:10.2f} {arena / 2**20:10.1f} {process / 2**20:12.1f}"
        if name != "base":
            for column, figure, first in zip(COLUMNS, figures, base, strict=True):
                line += f"  {column} {figure / first:.2f} x"
        print(line, flush=True)
        label = ""


def run(bench: Bench) -> None:
    if names := [name for name in MODELS if bench.only in f"callers {name}"]:
        models = [bench.model(name) for name in names]
        execute(bench.program("bench/callers"), bench.rounds, bench.seconds, *models)
    if names := [name for name in MODELS if bench.only in f"growth {name}"]:
        weft = bench.weft()
        print(f"{'growth, threads':18} {'input':13} median ms  arena MiB  process MiB")
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                model = Path(folder, f"{name}.onnx")
                open_shapes(bench.model(name), model)
                for threads in bench.threads:
                    print_growth(f"{name}, {threads}", measure_growth(bench, weft, model, threads))
