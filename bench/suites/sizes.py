"""The stripped library on aarch64, whole and for one model, beside the peers."""

import re
import sys
import tempfile
import zipfile
from pathlib import Path

from harness import CACHE, ROOT, Bench, execute, output_of, set_up
from models.random_decoder import Sizes, random_decoder
from models.random_networks import random_network
from peers import llama_cpp

FOLDER = CACHE / "trimmed"
# Each one's wheel for aarch64, and the files in it that do the work.
PEERS = {
    "onnxruntime==1.32.0": r".*/libonnxruntime\.so.*",
    "ncnn==1.0.20261020": r".*/ncnn\.cpython.*\.so",
}


def mobilenet_v2() -> Path:
    (folder := FOLDER / "mobilenet_v2").mkdir(parents=True, exist_ok=True)
    if not (model := folder / "model.onnx").exists():
        random_network("mobilenetv2", folder)[0].rename(model)
    return model


def decoder() -> Path:
    """A small one with the ops that the model builder writes."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    return random_decoder(Sizes(2, 2, 1, 64, 256, 512, is_4_bit=True), FOLDER / "decoder")


def build_for(model: Path | None, *targets: str) -> Path:
    build = model.with_name("build") if model else FOLDER / "whole"
    options = ["-Dopencl=disabled", "-Dcli=disabled", f"-Dmodels={model or ''}"]
    set_up("require_groups", "build", "qemu", "aarch64")
    set_up("configure", build, f"--cross-file={ROOT}/tools/cross/aarch64.ini", *options)
    output_of("ninja", "-C", build, "examples/minimal", *targets)
    return build


def stripped_bytes(library: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        execute("aarch64-linux-gnu-strip", "-o", Path(folder, "copy"), library)
        return Path(folder, "copy").stat().st_size


def print_peer(requirement: str, pattern: str) -> None:
    platforms = [f"--platform=manylinux{kind}_aarch64" for kind in ("2014", "_2_27", "_2_28")]
    with tempfile.TemporaryDirectory() as folder:
        download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", folder]
        execute(sys.executable, "-m", "pip", *download, *platforms, requirement)
        with zipfile.ZipFile(wheel := next(Path(folder).glob("*.whl"))) as archive:
            names = [name for name in archive.namelist() if re.fullmatch(pattern, name)]
            size = sum(stripped_bytes(Path(archive.extract(name, folder))) for name in names)
    print(f"{' '.join(wheel.name.split('-')[:2]):32} {size:12,}")


def print_llama_cpp() -> None:
    """It publishes no build for aarch64 in a registry, so this is its default one for ARMv8.0."""
    build = llama_cpp.FOLDER / "build-aarch64"
    machine = ("GGML_NATIVE=OFF", "CMAKE_SYSTEM_NAME=Linux", "CMAKE_SYSTEM_PROCESSOR=aarch64")
    compilers = (
        "CMAKE_C_COMPILER=aarch64-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
    )
    llama_cpp.build_library(build, machine + compilers)
    size = sum(map(stripped_bytes, build.glob("bin/*.so")))
    print(f"{'llama.cpp':32} {size:12,}")


def run(_bench: Bench) -> None:
    for name, model in (
        ("every op", None),
        ("MobileNetV2", mobilenet_v2()),
        ("decoder", decoder()),
    ):
        print(f"{'weft, ' + name:32} {stripped_bytes(build_for(model) / 'libweft.so'):12,}")
    for requirement, pattern in PEERS.items():
        print_peer(requirement, pattern)
    print_llama_cpp()
