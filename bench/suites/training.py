"""A training step of the example's network and of ResNet-18, beside PyTorch.

WEFT_BENCH_TORCH_PYTHON names a Python that has PyTorch and torchvision, in place of a new one.
"""

import os
import tempfile
from pathlib import Path

from compare import Report, median_of, report_of, take_turns
from harness import ROOT, Bench, BenchError, exporter_python

Command = list[object]


def check_losses(weft: Command, peer: Command, network: str, threads: int) -> None:
    """The second loss comes after an update, so it covers the gradients too."""
    with tempfile.TemporaryDirectory() as folder:
        start = Path(folder) / "start"
        own = report_of(*weft, network, threads, 0, "--dump", start)["losses"]
        other = report_of(*peer, network, threads, 0, "--start", start)["losses"]
    if not all(abs(a - b) <= 1e-3 * b for a, b in zip(own, other, strict=True)):
        raise BenchError(f"{network}: weft's losses are {own}, but PyTorch's are {other}")


def print_rows(label: str, reports: dict[str, list[Report]]) -> None:
    own_ms, own_mib = (median_of(reports["weft"], key) for key in ("median_ms", "added_mib"))
    for runtime, turns in reports.items():
        ms, mib = (median_of(turns, key) for key in ("median_ms", "added_mib"))
        medians = [turn["median_ms"] for turn in turns]
        spread = (max(medians) - min(medians)) / ms
        ratios = f"weft's speed: {ms / own_ms:.2f} x, its memory: {own_mib / mib:.2f} x"
        name = f"{runtime} {turns[0]['version']}"
        verdict = "" if runtime == "weft" else ratios
        print(f"{label:14} {name:30} {ms:9.2f} {spread:7.0%} {mib:9.1f}  {verdict}", flush=True)
        label = ""


def run(bench: Bench) -> None:
    weft: Command = [bench.program("train_step")]
    python = os.environ.get("WEFT_BENCH_TORCH_PYTHON") or exporter_python()
    peer: Command = [python, ROOT / "bench/peers/training.py"]
    commands = {"weft": weft}
    for layout in ("channels_last", "contiguous"):
        commands[f"pytorch {layout}"] = [*peer, "--format", layout]

    def time(*arguments: object) -> dict[str, list[Report]]:
        return take_turns(
            list(commands), bench.rounds, lambda side: report_of(*commands[side], *arguments)
        )

    print(f"{'case, threads':14} {'runtime':30} {'median ms':>9} {'spread':>7} {'added MiB':>9}")
    for network in (name for name in ("fashion", "resnet18") if bench.only in name):
        for threads in bench.threads:
            check_losses(weft, peer, network, threads)
            print_rows(f"{network}, {threads}", time(network, threads, bench.seconds))
