"""What a suite is given: the options, and programs, models and libraries set up on first use."""

import functools
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = (ROOT / ".cache").resolve()
# Models that Hugging Face has as ONNX files already: each one's repository and file.
PUBLISHED_MODELS = {
    "kokoro_quantized": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model_quantized.onnx"),
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm_quantized": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Language models that Optimum exports in one graph: each one's repository.
DECODERS = {"smollm2": SMOLLM2}
# Those that it exports with an If. An encoder lies beside its decoder, as encoder_model.onnx.
MERGED_DECODERS = {
    "gpt2": "openai-community/gpt2",
    "t5": "google-t5/t5-small",
    "whisper": "openai/whisper-tiny",
}
# Those that onnxruntime-genai's model builder writes: each one's repository and precision.
BUILT_DECODERS = {"smollm2_q4": (SMOLLM2, "int4"), "smollm2_f32": (SMOLLM2, "fp32")}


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


def python_over_exporter(name: str, requirements: str) -> Path:
    """An environment on top of the exporter's, which shares its PyTorch."""
    prefix, exporter = CACHE / name, exporter_python()
    if not prefix.exists():
        execute(exporter, "-m", "venv", prefix)
    query = "import sysconfig; print(sysconfig.get_path('purelib'))"
    own, shared = (output_of(p, "-c", query).strip() for p in (prefix / "bin/python", exporter))
    Path(own, "exporter.pth").write_text(shared)
    set_up("make_venv", prefix, ROOT / "bench/models" / requirements)
    return prefix / "bin/python"


def optimum_python() -> Path:
    return python_over_exporter("optimum", "decoder_requirements.txt")


def applications_python() -> Path:
    """With the packages of bench/applications, ONNX Runtime, and this checkout's own package."""
    set_up("require_groups", "opencv")
    python = python_over_exporter("applications", "../applications/requirements.txt")
    set_up("install_wheel", python.parents[1])
    return python


def build_decoder(repository: str, precision: str, folder: Path) -> None:
    """The model builder needs a later transformers than Optimum allows."""
    from huggingface_hub.constants import HF_HUB_CACHE

    python = python_over_exporter("genai", "builder_requirements.txt")
    # Conda's onnx needs conda's C++ library, but the builder would load the system's first.
    libraries = f"LD_LIBRARY_PATH={exporter_python().parents[1] / 'lib'}"
    builder = ["env", libraries, python, "-m", "onnxruntime_genai.models.builder"]
    options = ["-p", precision, "-e", "cpu", "-c", HF_HUB_CACHE]
    execute(*builder, "-m", repository, "-o", folder, *options, "--extra_options", "hf_token=false")


def obtain_model(folder: Path, name: str) -> Path:
    """Downloads a published model, or exports a decoder or a classifier, unless it is there."""
    path = folder / f"{name}.onnx"
    if name in MERGED_DECODERS:
        path = folder / name / "decoder_model_merged.onnx"
    elif name in BUILT_DECODERS:
        path = folder / name / "model.onnx"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    export_decoder = ROOT / "bench/models/export_decoder.py"
    if name in PUBLISHED_MODELS:
        from huggingface_hub import hf_hub_download

        path.unlink(missing_ok=True)  # a link into a cache that was cleared
        path.symlink_to(hf_hub_download(*PUBLISHED_MODELS[name]))
    elif name in DECODERS:
        execute(optimum_python(), export_decoder, DECODERS[name], path)
    elif name in MERGED_DECODERS:
        execute(optimum_python(), export_decoder, MERGED_DECODERS[name], path.parent)
    elif name in BUILT_DECODERS:
        build_decoder(*BUILT_DECODERS[name], path.parent)
    else:
        execute(exporter_python(), ROOT / "bench/models/export_classifiers.py", folder, name)
    return path


@functools.cache
def build_target(build: Path, target: str, *meson_options: str) -> Path:
    """Prints nothing unless it fails, so that no table is interrupted."""
    set_up("configure", build, "-Dbenchmarks=true", "-Dcli=enabled", *meson_options)
    ninja = subprocess.run(["ninja", "-C", build, target], capture_output=True, text=True)
    if ninja.returncode != 0:
        raise BenchError(f"{target} does not build:\n{ninja.stdout}{ninja.stderr}")
    return build / target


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
        return build_target(self.build or ROOT / "build-bench", target, *meson_options)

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
