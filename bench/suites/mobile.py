"""ResNet-18, ResNet-50 and MobileNetV2 on the CPU, beside ncnn, MNN and LiteRT with XNNPACK."""

import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from compare import Case, compare_models, image_classifiers
from harness import CACHE, ROOT, Bench, BenchError, set_up
from peers.mobile import PEERS

ENVIRONMENT = CACHE / "mobile"
PYTHON = ENVIRONMENT / "bin/python"


def converted(case: Case, folder: str) -> Case:
    model = Path(folder, case.model.name)
    model.symlink_to(case.model)
    command = [PYTHON, ROOT / "bench/peers/mobile_convert.py", model]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise BenchError(f"cannot convert {case.model}:\n{result.stdout}{result.stderr}")
    return replace(case, model=model, peer_command=(PYTHON, ROOT / "bench/peers/mobile.py"))


def run(bench: Bench) -> None:
    cases = image_classifiers(bench, "resnet18", "resnet50", "mobilenetv2")
    if not cases:
        return
    with patch.dict(os.environ, PIP_NO_DEPS="1"):
        set_up("make_venv", ENVIRONMENT, ROOT / "bench/peers/mobile_requirements.txt")
    with tempfile.TemporaryDirectory() as folder:
        cases = [converted(case, folder) for case in cases]
        compare_models(replace(bench, peers=list(PEERS)), cases)
