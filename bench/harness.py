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
# Language models that Optimum exports: each one's repository.
DECODERS = {"smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct"}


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
    requirements = ROOT / "bench/models/export_requirements.txt"
    packages = requirements.read_text().replace("torch==", "pytorch-cpu==").split()
    prefix = conda_environment("export-conda", "python=3.11", *packages)
    if prefix is None:
        prefix = CACHE / "export"
        set_up("make_venv", prefix, requirements)
    return prefix / "bin/python"


def optimum_python() -> Path:
    """An environment on top of the exporter's, which shares its PyTorch."""
    prefix, exporter = CACHE / "optimum", exporter_python()
    if not prefix.exists():
        execute(exporter, "-m", "venv", prefix)
    query = "import sysconfig; print(sysconfig.get_path('purelib'))"
    own, shared = (output_of(p, "-c", query).strip() for p in (prefix / "bin/python", exporter))
    Path(own, "exporter.pth").write_text(shared)
    set_up("make_venv", prefix, ROOT / "bench/models/decoder_requirements.txt")
    return prefix / "bin/python"


def obtain_model(folder: Path, name: str) -> Path:
    """Downloads a published model, or exports a decoder or a classifier, unless it is there."""
    path = folder / f"{name}.onnx"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    if name in PUBLISHED_MODELS:
        from huggingface_hub import hf_hub_download

        path.unlink(missing_ok=True)  # a link into a cache that was cleared
        path.symlink_to(hf_hub_download(*PUBLISHED_MODELS[name]))
    elif name in DECODERS:
        execute(optimum_python(), ROOT / "bench/models/export_decoder.py", DECODERS[name], path)
    else:
        execute(exporter_python(), ROOT / "bench/models/export_classifiers.py", folder, name)
    return path


@dataclass
class Bench:
    threads: list[int]
    rounds: int
    seconds: float
    tokens: int
    only: str
    peers: list[str]
    models: Path | None
    cases: Path | None
    build: Path | None
    onednn: Path | None

    def built(self, target: str, *meson_options: str) -> Path:
        build = self.build or ROOT / "build-bench"
        set_up("configure", build, "-Dbenchmarks=true", "-Dcli=enabled", *meson_options)
        execute("ninja", "--quiet", "-C", build, target)
        return build / target

    def program(self, name: str, *meson_options: str) -> Path:
        """Builds a program of bench/programs, such as "layers", and gives its path."""
        return self.built(f"bench/programs/{name}", *meson_options)

    def weft(self) -> Path:
        return self.built("tools/cli/weft")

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
            set_up("make_venv", prefix, ROOT / "bench/peers/onednn_requirements.txt")
        return f"-Donednn_prefix={prefix}"
