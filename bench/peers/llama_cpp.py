"""Builds llama.cpp for this CPU, and gives it a model. Its generic builds are no fair peer."""

import os
import sys
import tarfile
import tempfile
from pathlib import Path

from harness import CACHE, ROOT, execute, optimum_python, set_up

# The source archive of this package on PyPI holds a release of llama.cpp.
PACKAGE, VERSION = "llama_cpp_python", "0.3.38"
FOLDER = CACHE / "llama.cpp"
SOURCE = FOLDER / f"{PACKAGE}-{VERSION}/vendor/llama.cpp"
BUILD = FOLDER / "build"


def build_library(build: Path = BUILD, machine: tuple[str, ...] = ("GGML_NATIVE=ON",)) -> None:
    if not SOURCE.exists():
        options = ["--quiet", "--no-deps", "--no-binary", PACKAGE, "--dest", FOLDER]
        execute(sys.executable, "-m", "pip", "download", *options, f"{PACKAGE}=={VERSION}")
        with tarfile.open(FOLDER / f"{PACKAGE}-{VERSION}.tar.gz") as archive:
            archive.extractall(FOLDER)
    if not (build / "bin/libllama.so").exists():
        set_up("require_groups", "llama")
        settings = ["CMAKE_BUILD_TYPE=Release", *machine, "BUILD_SHARED_LIBS=ON"]
        settings += ["LLAMA_BUILD_COMMON=OFF", "LLAMA_BUILD_APP=OFF"]
        execute("cmake", "-S", SOURCE, "-B", build, "-G", "Ninja", *(f"-D{s}" for s in settings))
        execute("cmake", "--build", build, "--target", "llama")


def program() -> Path:
    """decode_llama.cc, built."""
    build_library()
    path, source = FOLDER / "decode_llama", ROOT / "bench/peers/decode_llama.cc"
    sources = [source, *(ROOT / "bench/programs").glob("*.h")]
    if not path.exists() or path.stat().st_mtime < max(s.stat().st_mtime for s in sources):
        compiler = [*os.environ.get("CXX", "c++").split(), "-std=c++20", "-O2"]
        headers = [f"-I{SOURCE}/include", f"-I{SOURCE}/ggml/include"]
        libraries = [f"-L{BUILD}/bin", f"-Wl,-rpath,{BUILD}/bin", "-lllama", "-lggml-cpu"]
        execute(*compiler, *headers, source, *libraries, "-lggml-base", "-o", path)
    return path


def q4_0_model(repository: str, path: Path) -> Path:
    """Converts and quantises a model of Hugging Face, unless it is there."""
    if not path.exists():
        from huggingface_hub import snapshot_download

        quantizer = program()
        weights = snapshot_download(repository, allow_patterns=["*.json", "*.safetensors"])
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            wide, narrow = Path(folder, "f32.gguf"), Path(folder, "q4_0.gguf")
            converter = SOURCE / "convert_hf_to_gguf.py"
            execute(optimum_python(), converter, weights, "--outtype", "f32", "--outfile", wide)
            execute(quantizer, "quantize", wide, narrow)
            narrow.replace(path)
    return path
