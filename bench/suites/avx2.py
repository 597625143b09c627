"""ResNet-18, ResNet-50 and MobileNetV2 beside OpenVINO, with both held to AVX2."""

import os
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from compare import compare_models, image_classifiers
from harness import Bench


def run(bench: Bench) -> None:
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        print("This CPU has no AVX2.")
        return
    cases = image_classifiers(bench, "resnet18", "resnet50", "mobilenetv2")
    # OpenVINO's own kernels obey this, as oneDNN's do. ONNX Runtime has no such switch.
    with patch.dict(os.environ, ONEDNN_MAX_CPU_ISA="AVX2"):
        compare_models(replace(bench, peers=["openvino"]), cases, ["--simd", "avx2"])
