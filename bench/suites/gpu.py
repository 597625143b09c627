"""Convolutions and matmul on each GPU through OpenCL, beside cuDNN and cuBLAS without TF32."""

import ctypes.util
import json
import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from harness import Bench, execute, output_of


def gpus(weft: Path) -> list[str]:
    devices = json.loads(output_of(weft, "devices", "--json"))
    return [device["id"] for device in devices if "gpu" in device["features"].split(", ")]


def run(bench: Bench) -> None:
    weft = bench.weft()
    cuda_home = os.environ.get("CUDA_HOME")
    program = bench.program("gpu_layers", *([f"-Dnvidia_prefix={cuda_home}"] if cuda_home else []))
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NVIDIA_TF32_OVERRIDE="0"):
        if not gpus(weft) and (driver := ctypes.util.find_library("nvidia-opencl")):
            # Containers often have NVIDIA's driver without the file that names it to the loader.
            Path(folder, "nvidia.icd").write_text(driver)
            os.environ["OCL_ICD_VENDORS"] = folder
        devices = gpus(weft)
        if not devices:
            print("Nothing was measured: OpenCL finds no GPU on this machine.")
        for device in devices:
            execute(weft, "tune", "--device", device, "--cache", folder)
            execute(program, device, folder, bench.only)
