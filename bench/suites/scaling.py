"""Two callers on one model, and the time and memory of 10 times the batch or the pixels."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from compare import Case, Comparison
from harness import Bench, execute

MODELS = ("resnet18", "resnet50", "mobilenetv2")
GROWN_SHAPES = ((10, 3, 224, 224), (1, 3, 708, 708))  # those of scaling.cc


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


def check_grown_outputs(weft: Path, model: Path, threads: int) -> None:
    for shape in GROWN_SHAPES:
        image = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
        case = Case(f"{model.stem} at {shape}", model, [image])
        with tempfile.TemporaryDirectory() as folder:
            Comparison(weft, [], case, threads, Path(folder)).check_outputs(["onnxruntime"])


def run(bench: Bench) -> None:
    program = bench.program("scaling")
    for name in (name for name in MODELS if bench.only in f"callers {name}"):
        execute(program, "callers", bench.model(name), bench.rounds, bench.seconds)
    for name in (name for name in MODELS if bench.only in f"growth {name}"):
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, f"{name}.onnx")
            open_shapes(bench.model(name), model)
            check_grown_outputs(bench.weft(), model, max(bench.threads))
            for threads in bench.threads:
                execute(program, "growth", model, bench.rounds, threads)
