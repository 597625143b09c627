"""Changing shapes, beside ONNX Runtime: SmolLM2 decoding, and MiniLM at lengths it has not seen.

The cases are `decode`, `lengths`, and `memory`, which runs MiniLM at 1,000 shapes.
"""

import statistics
import tempfile
from pathlib import Path

from compare import Comparison, median_of, time_new_shapes
from decoding import (
    HEADING,
    WEFT,
    Decoding,
    check_same_tokens,
    random_prompt,
    rates_row,
    speed_against,
    time_sides,
)
from harness import Bench, execute

from suites.transformers import minilm

PEER = "onnxruntime"
PROMPT_TOKENS = 128
# The first length bears the costs that a model has only once, so it is in no row.
FIRST_LENGTH = 24
# A length is new only once in a process, so a row takes several.
LENGTH_ROWS = [range(shortest, shortest + 5) for shortest in (4, 16, 64, 128, 256)]


def time_decoding(bench: Bench, threads: int) -> None:
    prompt = random_prompt(PROMPT_TOKENS)
    own = Decoding([bench.program("decode")], bench.model("smollm2"), prompt, bench.tokens)
    _, error = check_same_tokens(own, threads)
    reports = time_sides(bench, {WEFT: own, PEER: own.exact()}, threads)
    verdicts = {
        WEFT: f"{reports[WEFT][0]['compilations']} compilation(s), error {error:.0e}",
        PEER: f"weft's speed: {speed_against(reports, PEER, 'decode_ms'):.2f} x",
    }
    print(f"\nsmollm2, {threads} thread(s): a prompt of {PROMPT_TOKENS}, then {bench.tokens} more")
    print(HEADING)
    for side, turns in reports.items():
        print(f"{rates_row(side, own, turns)}  {verdicts[side]}", flush=True)


def time_lengths(bench: Bench, threads: int) -> None:
    weft = bench.weft()
    for row in LENGTH_ROWS:
        with tempfile.TemporaryDirectory() as folder:
            Comparison(weft, [], minilm(bench, row[0]), threads, Path(folder)).check_outputs([PEER])
    lengths = [FIRST_LENGTH, *(length for row in LENGTH_ROWS for length in row)]
    reports = time_new_shapes(bench, [minilm(bench, n) for n in lengths], threads, warm_runs=5)

    print(f"\nminilm, {threads} thread(s)")
    print(f"{'lengths':8} {'runtime':20} first ms  warm ms  first / warm  worst length")
    for row in LENGTH_ROWS:
        label = f"{row[0]}-{row[-1]}"
        for side, turns in reports.items():
            by_length = [[turn["runs"][lengths.index(n)] for turn in turns] for n in row]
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
