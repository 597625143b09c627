"""An eager add of small vectors beside numpy's, and memory over a million calls."""

import json
import statistics
import timeit

import numpy as np
from harness import Bench, output_of

BURST_CALLS = 10_000


def numpy_nanoseconds(elements: int) -> float:
    operands = {"a": np.full(elements, 1, np.float32), "b": np.full(elements, 2, np.float32)}
    bursts = timeit.repeat("a + b", globals=operands, number=BURST_CALLS, repeat=30)
    return statistics.median(bursts) * 1e9 / BURST_CALLS


def run(bench: Bench) -> None:
    program = bench.program("eager")
    print(f"numpy {np.__version__}")
    print(f"{'f32 elements':12} {'weft ns':>8} {'numpy ns':>9} {'ratio':>6}  growth of memory")
    for elements in (4, 64, 1024):
        turns = [
            (json.loads(output_of(program, elements)), numpy_nanoseconds(elements))
            for _ in range(bench.rounds)
        ]
        own = statistics.median(report["ns"] for report, _ in turns)
        peer = statistics.median(nanoseconds for _, nanoseconds in turns)
        growth = max(report["growth_bytes"] for report, _ in turns)
        memory = f"{growth} bytes in {turns[0][0]['calls']:,} calls"
        print(f"{elements:12} {own:8.0f} {peer:9.0f} {peer / own:6.2f}  {memory}", flush=True)
