"""What a suite is given: the options, and programs, models and libraries set up on first use."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / ".cache"
# Models that Hugging Face has as ONNX files already: each one's repository and file.
PUBLISHED_MODELS = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm_quantized": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}


class BenchError(Exception):
    pass


def execute(*command: object) -> None:
    sys.stdout.flush()
    subprocess.run([str(part) for part in command], check=True)


def output_of(*command: object) -> str:
    return subprocess.check_output([str(part) for part in command], text=True)


def set_up(function: str, *arguments: object) -> None:
    """Calls a function of tools/setup.sh."""
    execute("bash", "-c", 'source "$0" && "$@"', ROOT / "tools/setup.sh", function, *arguments)


def conda_environment(name: str, *packages: str) -> Path | None:
    """The prefix of these packages from conda-forge, or None without micromamba."""
    prefix = CACHE / name
    done = prefix / "complete"
    if not done.exists():
        if not shutil.which("micromamba"):
            return None
        print(f"Installing from conda-forge in {prefix}: {' '.join(packages)}")
        execute("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages)
        done.touch()
    return prefix


def exporter_python() -> Path:
    """PyTorch from conda-forge if possible, since PyPI's brings gigabytes of CUDA with it."""
    requirements = ROOT / "bench/export_requirements.txt"
    packages = requirements.read_text().replace("torch==", "pytorch-cpu==").split()
    prefix = conda_environment("export-conda", "python=3.11", *packages)
    if prefix is None:
        prefix = CACHE / "export"
        set_up("make_venv", prefix, requirements)
    return prefix / "bin/python"


def obtain_model(folder: Path, name: str) -> Path:
    """Downloads one of PUBLISHED_MODELS, or exports one of export_models.py, unless it is there."""
    path = folder / f"{name}.onnx"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    if name in PUBLISHED_MODELS:
        from huggingface_hub import hf_hub_download

        path.unlink(missing_ok=True)  # a link into a cache that was cleared
        path.symlink_to(hf_hub_download(*PUBLISHED_MODELS[name]))
    else:
        execute(exporter_python(), ROOT / "bench/export_models.py", folder, name)
    return path


@dataclass
class Bench:
    threads: list[int]
    rounds: int
    seconds: float
    only: str
    peers: list[str]
    models: Path | None
    cases: Path | None
    build: Path | None
    onednn: Path | None

    def program(self, target: str, *meson_options: str) -> Path:
        """Builds a program, such as "bench/layers", and gives its path."""
        build = self.build or ROOT / "build-bench"
        set_up("configure", build, "-Dbenchmarks=true", "-Dcli=enabled", *meson_options)
        execute("ninja", "--quiet", "-C", build, target)
        return build / target

    def weft(self) -> Path:
        return self.program("tools/cli/weft")

    def models_folder(self) -> Path:
        folder = self.models or CACHE / "models"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def model(self, name: str) -> Path:
        return obtain_model(self.models_folder(), name)

    def onednn_option(self) -> str:
        """Installs oneDNN, and gives the option that makes `program` build with it."""
        prefix = self.onednn or conda_environment("onednn", "onednn=3.13")
        if prefix is None:
            # An older release, but with the API of version 3, which Debian 12's lacks.
            prefix = CACHE / "onednn-pypi"
            set_up("make_venv", prefix, ROOT / "bench/onednn_requirements.txt")
        return f"-Donednn_prefix={prefix}"
