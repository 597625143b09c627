"""The first OpenCL device: matmul beside CLBlast, models beside ONNX Runtime, and cold starts.

The cold starts also cover the models of --cases.
"""

import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from compare import compare_models, image_classifiers
from decoding import (
    HEADING,
    ONNXRUNTIME,
    ONNXRUNTIME_COMMAND,
    WEFT,
    Decoding,
    check_same_tokens,
    random_prompt,
    rates_row,
    speed_against,
    time_sides,
)
from harness import CACHE, Bench, BenchError, execute, output_of

from suites.language import NEW_TOKENS, PROMPT_TOKENS
from suites.transformers import minilm

CLASSIFIERS = ("resnet18", "mobilenetv2")
KERNELS = CACHE / "opencl"


def starts(weft: Path, model: Path) -> tuple[int, list[float]]:
    """The programs built, and the seconds to a first result: with no cache, then with it warm."""
    inputs = sorted(model.parent.glob("test_data_set_0/input_*.pb"))
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, POCL_CACHE_DIR=folder):
        cache = Path(folder, "weft")
        command = [weft, "bench", model, "--json", "--device", "opencl", "--cache", cache]
        command += ["--warmup", "0", "--runs", "1", *(part for p in inputs for part in ("-i", p))]
        reports = [json.loads(output_of(*command)) for _ in range(2)]
        seconds = [(report["load_ms"] + report["first_run_ms"]) / 1000 for report in reports]
        return len(list(cache.glob("*.program"))), seconds


def time_starts(bench: Bench, weft: Path) -> None:
    models = {name: bench.model(name) for name in CLASSIFIERS if bench.only in f"start {name}"}
    if bench.cases:
        paths = sorted(bench.cases.glob("*/model.onnx"))
        models |= {p.parent.name: p for p in paths if bench.only in f"start {p.parent.name}"}
    if models:
        print(f"{'first result':32} {'programs':>8} {'cold s':>8} {'warm s':>8}")
    for name, model in models.items():
        programs, (cold, warm) = starts(weft, model)
        print(f"{'start ' + name:32} {programs:8} {cold:8.1f} {warm:8.2f}", flush=True)


def time_decoding(bench: Bench, threads: int) -> None:
    prompt = random_prompt(PROMPT_TOKENS)
    peer = Decoding(ONNXRUNTIME_COMMAND, bench.model("smollm2_q4"), prompt, NEW_TOKENS)
    own = peer.on(bench.program("decode"), device="opencl", cache_folder=KERNELS)
    error = check_same_tokens(own, threads)[1]
    reports = time_sides(bench, {WEFT: own, ONNXRUNTIME: peer}, threads)
    speed = speed_against(reports, ONNXRUNTIME, "decode_ms")
    print(f"4-bit smollm2: error {error:.0e}, {reports[WEFT][0]['launches']} launches a token")
    print(f"{HEADING}\n{rates_row(WEFT, own, reports[WEFT])}")
    print(f"{rates_row(ONNXRUNTIME, peer, reports[ONNXRUNTIME])}  weft decodes at {speed:.2f} x")


def run(bench: Bench) -> None:
    weft = bench.weft()
    devices = json.loads(output_of(weft, "devices", "--json"))
    if len(devices) < 2:
        raise BenchError("there is no OpenCL device")
    with patch.dict(os.environ, POCL_AFFINITY="1"):
        if bench.only in "matmul":
            execute(bench.program("opencl_matmul"), KERNELS)
        # PoCL takes all the cores, so the peer gets as many.
        alike = replace(bench, threads=[devices[0]["compute_units"]], peers=[ONNXRUNTIME])
        cases = image_classifiers(bench, *CLASSIFIERS)
        cases += [minilm(bench, 128)] if bench.only in "minilm 128" else []
        if cases:
            compare_models(alike, cases, ["--device", "opencl", "--cache", str(KERNELS)])
        if bench.only in "4-bit smollm2":
            time_decoding(bench, alike.threads[0])
    time_starts(bench, weft)
