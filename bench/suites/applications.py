"""Published Python packages, unchanged, on weft and on ONNX Runtime, at their own thread counts."""

import functools

from applications.running import NAMES, RUNTIMES, Applications, difference
from compare import median_of, take_turns
from harness import Bench, BenchError


def run(bench: Bench) -> None:
    applications = Applications()
    print(f"{'program':20} {'weft s':>8} {'ONNX Runtime s':>15} {'speed-up':>9}")
    for name in (name for name in NAMES if bench.only in name):
        turn = functools.partial(applications.run, name)
        own, peer = take_turns(list(RUNTIMES), bench.rounds, turn).values()
        if problem := difference(own[0]["answer"], peer[0]["answer"]):
            raise BenchError(f"{name}: {problem}")
        own_s, peer_s = median_of(own, "seconds"), median_of(peer, "seconds")
        print(f"{name:20} {own_s:8.2f} {peer_s:15.2f} {peer_s / own_s:9.2f}", flush=True)
