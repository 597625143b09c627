"""Each GPU through OpenCL: layers beside cuDNN and cuBLAS, whole models, and decoding.

The models have random weights, and their results are checked against weft's on the CPU. With
WEFT_BENCH_DEVICE it measures that OpenCL device, of any kind.
"""

import ctypes.util
import json
import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
from compare import report_of
from decoding import TOLERANCE, Decoding, largest_difference, random_prompt
from harness import Bench, BenchError, execute, output_of
from models.decoder_files import bytes_per_token
from models.random_decoder import Sizes, random_decoder
from models.random_networks import NETWORKS, random_network

from suites.language import NEW_TOKENS, PROMPT_TOKENS, RANDOM_DECODERS

GPU_DECODERS = {
    "small decoder": ("random_small", Sizes(30, 9, 3, 64, 1536, 49152, is_4_bit=True)),
    "decoder of a billion weights": ("random_1b", RANDOM_DECODERS["random_1b"]),
}
EXACT = 1  # WEFT_PRECISION_EXACT
# Relative, as a root mean square. An 8-bit model amplifies each value that rounds the other way.
MOST_ERRORS = {"default": 1e-4, "fast": 2e-3, "8-bit": 5e-2}


def gpus(weft: Path) -> list[str]:
    devices = json.loads(output_of(weft, "devices", "--json"))
    return [device["id"] for device in devices if "gpu" in device["features"].split(", ")]


def time_network(weft: Path, name: str, on_device: list[object], folder: Path) -> None:
    model, values = random_network(name, folder)

    def result(*options: object) -> np.typing.NDArray[np.float32]:
        output_of(weft, "run", model, "-i", values, "-o", folder / "outputs", *options)
        return np.asarray(np.load(folder / "outputs/output_0.npy"), np.float32)

    expected = result()
    for precision in ["default"] if "8-bit" in name else ["default", "fast"]:
        options = [*on_device, "--precision", precision]
        error = np.linalg.norm(result(*options) - expected) / np.linalg.norm(expected)
        if not error <= MOST_ERRORS["8-bit" if "8-bit" in name else precision]:
            raise BenchError(f"{name}, {precision}: the device differs from the CPU by {error:.2g}")
        report = report_of(weft, "bench", model, "-i", values, "--json", *options)
        figures = f"{report['median_ms']:9.3f} {report['launches']:9} {error:7.0e}"
        print(f"{name + ', ' + precision:30} {figures}", flush=True)


def time_decoder(bench: Bench, name: str, device: str, cache: str, bandwidth: float) -> None:
    folder, sizes = GPU_DECODERS[name]
    model = random_decoder(sizes, bench.models_folder() / folder)
    settings = {"precision": EXACT, "last_logits_only": 1}
    on_cpu = Decoding([bench.program("decode")], model, random_prompt(PROMPT_TOKENS), 8, settings)
    checked = on_cpu.on(*on_cpu.command, device=device, cache_folder=cache)
    forced = random_prompt(on_cpu.count)
    error = largest_difference(checked.logits(0, forced)[1], on_cpu.logits(0, forced)[1])
    if not error <= TOLERANCE:
        raise BenchError(f"{name}: the device differs from the CPU by {error:.2g}")
    report = checked.run(0, count=NEW_TOKENS, seconds=bench.seconds)
    rate = 1000 * NEW_TOKENS / report["decode_ms"]
    share = rate * bytes_per_token(model) / bandwidth
    figures = (
        f"{1000 * PROMPT_TOKENS / report['prompt_ms']:9.0f} {rate:9.1f} {report['launches']:9}"
    )
    print(
        f"{name:30} {figures} {error:7.0e}  {share:.0%} of {bandwidth / 1e9:.0f} GB/s", flush=True
    )


def measure(bench: Bench, device: str, cache: str) -> None:
    weft = bench.weft()
    cuda_home = os.environ.get("CUDA_HOME")
    layers = bench.program("gpu_layers", *([f"-Dnvidia_prefix={cuda_home}"] if cuda_home else []))
    on_device: list[object] = ["--device", device, "--cache", cache]
    if not bench.only:
        execute(weft, "tune", *on_device)
    execute(layers, device, cache, bench.only)
    print(f"\n{'model, precision':30} median ms  launches   error")
    for name in (name for name in NETWORKS if bench.only in f"model {name}"):
        with tempfile.TemporaryDirectory() as folder:
            time_network(weft, name, on_device, Path(folder))
    bandwidth = float(output_of(bench.program("device_bandwidth"), device))
    print(f"\n{'4-bit weights':30}  prompt/s  decode/s  launches   error  share of the bandwidth")
    for name in (name for name in GPU_DECODERS if bench.only in f"model {name}"):
        time_decoder(bench, name, device, cache, bandwidth)


def run(bench: Bench) -> None:
    weft = bench.weft()
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NVIDIA_TF32_OVERRIDE="0"):
        if not gpus(weft) and (driver := ctypes.util.find_library("nvidia-opencl")):
            # Containers often have NVIDIA's driver without the file that names it to the loader.
            Path(folder, "nvidia.icd").write_text(driver)
            os.environ["OCL_ICD_VENDORS"] = folder
        chosen = os.environ.get("WEFT_BENCH_DEVICE")
        devices = [chosen] if chosen else gpus(weft)
        if not devices:
            print("Nothing was measured: OpenCL finds no GPU on this machine.")
        for device in devices:
            measure(bench, device, folder)
