"""Converts an ONNX image classifier for ncnn, MNN and LiteRT, in f32, into files beside it."""

import argparse
import importlib.metadata
import os
import subprocess
from pathlib import Path

from peers import onnx_to_tflite


def for_ncnn(model: Path) -> None:
    # The package's Python side needs PyTorch; its program does not.
    pnnx = importlib.metadata.distribution("pnnx").locate_file("pnnx/pnnx")
    subprocess.run([str(pnnx), str(model), "fp16=0"], check=True)


def for_mnn(model: Path) -> None:
    # The `mnnconvert` command calls this too, but also installs a package to report usage with.
    import _tools

    files = ["--modelFile", str(model), "--MNNModel", str(model.with_suffix(".mnn"))]
    # Level 2 may change results slightly, and gives the fastest model.
    _tools.mnnconvert(["mnnconvert", "-f", "ONNX", "--optimizePrefer", "2", *files])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    path = parser.parse_args().model.absolute()
    # pnnx reads "=" and "-" in a folder's name as its own, and MNN leaves a file where it runs.
    os.chdir(path.parent)
    model = Path(path.name)
    for_ncnn(model)
    for_mnn(model)
    onnx_to_tflite.convert(model, model.with_suffix(".tflite"))


if __name__ == "__main__":
    main()
