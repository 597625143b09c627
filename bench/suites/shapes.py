"""Changing shapes, beside ONNX Runtime: SmolLM2 decoding, and MiniLM at lengths it has not seen.

The cases are `decode`, `lengths`, and `memory`, which runs MiniLM at 1,000 shapes.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from compare import Comparison, Report, median_of, report_of, take_turns
from harness import ROOT, Bench, BenchError, execute

from suites.transformers import minilm

PEER = "onnxruntime"
PROMPT_TOKENS = 128
# The first length bears the costs that a model has only once, so it is in no row.
FIRST_LENGTH = 24
# A length is new only once in a process, so a row takes several.
LENGTH_ROWS = [range(shortest, shortest + 5) for shortest in (4, 16, 64, 128, 256)]


def check_decoding(reports: dict[str, list[Report]], folder: Path) -> float:
    """Both must choose the same tokens. Gives the error of the logits that they wrote."""
    pairs = zip(reports["weft"][0]["tokens"], reports[PEER][0]["tokens"], strict=True)
    for index, (own, other) in enumerate(pairs):
        if own != other:
            raise BenchError(f"smollm2: token {index} is {own}, but {PEER}'s is {other}")
    actual, expected = (np.fromfile(folder / side, np.float32) for side in ("weft", PEER))
    error = float(np.abs(actual - expected).max() / np.abs(expected).max())
    if not error <= 1e-4:
        raise BenchError(f"smollm2: weft differs from {PEER} by {error:.2g}")
    return error


def time_decoding(bench: Bench, threads: int) -> None:
    model = bench.model("smollm2")
    prompt = np.random.default_rng(0).integers(1000, 30000, PROMPT_TOKENS)
    commands: dict[str, list[object]] = {
        "weft": [bench.program("decode")],
        PEER: [sys.executable, ROOT / "bench/peers/decode.py"],
    }
    with tempfile.TemporaryDirectory() as folder:

        def turn(side: str) -> Report:
            logits_file = Path(folder, side)
            return report_of(*commands[side], model, threads, bench.tokens, logits_file, *prompt)

        reports = take_turns(list(commands), 1, turn)
        error = check_decoding(reports, Path(folder))
        for side, turns in take_turns(list(commands), bench.rounds - 1, turn).items():
            reports[side] += turns

    print(f"\nsmollm2, {threads} thread(s): a prompt of {PROMPT_TOKENS}, then {bench.tokens} more")
    print(f"{'runtime':20} warm-up ms  prompt tokens/s  new tokens/s  spread")
    for side, turns in reports.items():
        warmup_ms, prompt_ms, decode_ms = (
            median_of(turns, key) for key in ("warmup_ms", "prompt_ms", "decode_ms")
        )
        spread = np.ptp([report["decode_ms"] for report in turns]) / decode_ms
        if side == "weft":
            verdict = f"{turns[0]['compilations']} compilation(s), error {error:.0e}"
        else:
            verdict = f"weft's speed: {decode_ms / median_of(reports['weft'], 'decode_ms'):.2f} x"
        name = f"{side} {turns[0]['version']}"
        rates = f"{1000 * PROMPT_TOKENS / prompt_ms:16.1f} {1000 * bench.tokens / decode_ms:13.1f}"
        print(f"{name:20} {warmup_ms:10.0f} {rates} {spread:7.0%}  {verdict}", flush=True)


def time_lengths(bench: Bench, threads: int) -> None:
    weft = bench.weft()
    for row in LENGTH_ROWS:
        with tempfile.TemporaryDirectory() as folder:
            Comparison(weft, [], minilm(bench, row[0]), threads, Path(folder)).check_outputs([PEER])
    commands: dict[str, list[object]] = {
        "weft": [bench.program("shapes"), "lengths"],
        PEER: [sys.executable, ROOT / "bench/peers/lengths.py"],
    }
    lengths = [FIRST_LENGTH, *(length for row in LENGTH_ROWS for length in row)]
    reports = take_turns(
        list(commands),
        bench.rounds,
        lambda side: report_of(*commands[side], bench.model("minilm"), threads, *lengths),
    )

    print(f"\nminilm, {threads} thread(s)")
    print(f"{'lengths':8} {'runtime':20} first ms  warm ms  first / warm  worst length")
    for row in LENGTH_ROWS:
        label = f"{row[0]}-{row[-1]}"
        for side, turns in reports.items():
            by_length = [[turn["runs"][str(length)] for turn in turns] for length in row]
            every = [run for runs in by_length for run in runs]
            ratios = [
                median_of(runs, "first_ms") / median_of(runs, "warm_ms") for runs in by_length
            ]
            name = f"{side} {turns[0]['version']}"
            times = f"{median_of(every, 'first_ms'):8.2f} {median_of(every, 'warm_ms'):8.2f}"
            shares = f"{statistics.median(ratios):13.2f} {max(ratios):13.2f}"
            print(f"{label:8} {name:20} {times} {shares}", flush=True)
            label = ""


def run(bench: Bench) -> None:
    for name, measure in (("decode", time_decoding), ("lengths", time_lengths)):
        if bench.only in name:
            for threads in bench.threads:
                measure(bench, threads)
    if bench.only in "memory":
        execute(bench.program("shapes"), "memory", bench.model("minilm"), max(bench.threads))
