"""Compares weft with the peers on whole models: first the outputs, then the times.

The runtimes take turns, each turn in a process of its own, so that one's spinning threads never
slow another and a noisy moment hits all alike.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from harness import ROOT, Bench, BenchError, output_of
from peers.inference import Arrays

PEER_SCRIPT = ROOT / "bench/peers/inference.py"
Report = dict[str, Any]


@dataclass
class Case:
    name: str
    model: Path
    inputs: Arrays  # in the model's order
    tolerance: float = 1e-4  # of the largest magnitude in an output
    peer_command: Sequence[object] = (sys.executable, PEER_SCRIPT)


def report_of(*command: object) -> Report:
    return dict(json.loads(output_of(*command)))


def take_turns(
    runtimes: list[str], rounds: int, turn: Callable[[str], Report]
) -> dict[str, list[Report]]:
    """Every other round runs in reverse, so that none is always first."""
    reports: dict[str, list[Report]] = {runtime: [] for runtime in runtimes}
    for round_index in range(rounds):
        for runtime in runtimes[:: -1 if round_index % 2 else 1]:
            reports[runtime].append(turn(runtime))
    return reports


def largest_error(own_folder: Path, peer_folder: Path) -> float:
    """Relative to each output's largest magnitude. NaN if either side has one."""
    errors = []
    for path in peer_folder.glob("output_*.npy"):
        expected = np.load(path).astype(np.float64)
        actual = np.load(own_folder / path.name).astype(np.float64)
        if actual.shape != expected.shape:
            raise BenchError(f"{path.stem} is {actual.shape}, but the peer's is {expected.shape}")
        errors.append(
            np.abs(actual - expected).max(initial=0) / np.abs(expected).max(initial=1e-30)
        )
    return float(np.max(errors))


def save_inputs(case: Case, folder: Path) -> list[Path]:
    paths = [folder / f"input_{index}.npy" for index in range(len(case.inputs))]
    for path, array in zip(paths, case.inputs, strict=True):
        np.save(path, array)
    return paths


class Comparison:
    """One case at one thread count. `folder` holds its inputs and outputs."""

    def __init__(self, weft: Path, options: Sequence[str], case: Case, threads: int, folder: Path):
        self.weft = weft
        self.options = options
        self.case = case
        self.folder = folder
        self.arguments: list[object] = [case.model, "--threads", threads]
        for path in save_inputs(case, folder):
            self.arguments += ["-i", path]

    def turn(self, runtime: str, *arguments: object) -> Report:
        own = [self.weft, "bench", "--json", *self.options]
        command = own if runtime == "weft" else [*self.case.peer_command, runtime]
        return report_of(*command, *self.arguments, *arguments)

    def check_outputs(self, peers: list[str]) -> tuple[list[str], float, float]:
        """Gives the peers that run it, the largest error, and roughly the milliseconds of a run."""
        output_of(self.weft, "run", *self.options, *self.arguments, "-o", self.folder / "weft")
        errors = {}
        for peer in peers:
            try:
                report = self.turn(peer, "-o", self.folder / peer, "--warmup", 0, "--runs", 2)
            except subprocess.CalledProcessError:
                print(f"{self.case.name}: {peer} cannot run it")
                continue
            error = errors[peer] = largest_error(self.folder / "weft", self.folder / peer)
            if not error <= self.case.tolerance:
                raise BenchError(f"{self.case.name}: weft differs from {peer} by {error:.2g}")
        if not errors:
            raise BenchError(f"{self.case.name}: no peer runs it")
        return list(errors), max(errors.values()), report["min_ms"]

    def time(self, runtimes: list[str], rounds: int, runs: int) -> dict[str, list[Report]]:
        counts = ("--runs", runs, "--warmup", 2 + runs // 5)
        return take_turns(runtimes, rounds, lambda runtime: self.turn(runtime, *counts))


def median_of(reports: list[Report], *keys: str) -> float:
    return float(statistics.median(sum(report[key] for key in keys) for report in reports))


def print_rows(label: str, reports: dict[str, list[Report]], error: float) -> None:
    own_ms = median_of(reports["weft"], "median_ms")
    for runtime, turns in reports.items():
        name = f"{runtime} {turns[0]['version']}"
        ms = median_of(turns, "median_ms")
        medians = [turn["median_ms"] for turn in turns]
        spread = (max(medians) - min(medians)) / ms
        start_ms = median_of(turns, "load_ms", "first_run_ms")
        mebibytes = median_of(turns, "added_rss_bytes") / 2**20
        if runtime == "weft":
            verdict = f"{turns[0]['device']}, {turns[0]['simd']}, error {error:.0e}"
        else:
            verdict = f"weft's speed: {ms / own_ms:.2f} x"
        figures = f"{ms:9.3f} {spread:7.0%} {start_ms:9.0f} {mebibytes:6.0f}"
        print(f"{label:26} {name:20} {figures}  {verdict}", flush=True)
        label = ""


def compare_models(bench: Bench, cases: Sequence[Case], options: Sequence[str] = ()) -> None:
    """Prints a table. `options` are for the weft command, such as ["--device", "opencl"]."""
    weft = bench.weft()
    print(f"{'case, threads':26} {'runtime':20} median ms  spread  start ms    MiB")
    ratios: dict[int, list[float]] = {threads: [] for threads in bench.threads}
    for case in (case for case in cases if bench.only in case.name):
        for threads in bench.threads:
            with tempfile.TemporaryDirectory() as folder:
                comparison = Comparison(weft, options, case, threads, Path(folder))
                peers, error, rough_ms = comparison.check_outputs(bench.peers)
                runs = max(5, round(bench.seconds * 1000 / rough_ms))
                reports = comparison.time(["weft", *peers], bench.rounds, runs)
            print_rows(f"{case.name}, {threads}", reports, error)
            peer_ms = min(median_of(reports[peer], "median_ms") for peer in peers)
            ratios[threads].append(peer_ms / median_of(reports["weft"], "median_ms"))
    for threads, values in ratios.items():
        if len(values) > 1:
            print(
                f"threads {threads}, against the faster peer: geometric mean "
                f"{statistics.geometric_mean(values):.2f} x, lowest {min(values):.2f} x"
            )


def time_new_shapes(
    bench: Bench, cases: Sequence[Case], threads: int, warm_runs: int
) -> dict[str, list[Report]]:
    """Gives one model the inputs of each case in turn, on weft and on ONNX Runtime."""
    commands: dict[str, list[object]] = {
        "weft": [bench.program("shapes"), "time"],
        "onnxruntime": [sys.executable, ROOT / "bench/peers/shapes.py"],
    }
    with tempfile.TemporaryDirectory() as root:
        folders = [Path(root, str(index)) for index in range(len(cases))]
        for folder, case in zip(folders, cases, strict=True):
            folder.mkdir()
            save_inputs(case, folder)
        arguments = [cases[0].model, threads, warm_runs, *folders]
        return take_turns(
            list(commands), bench.rounds, lambda side: report_of(*commands[side], *arguments)
        )


def image_classifiers(bench: Bench, *names: str) -> list[Case]:
    """Models of export_classifiers.py, each with one image of seeded noise."""

    def image(side: int) -> Arrays:
        return [np.random.default_rng(0).standard_normal((1, 3, side, side), dtype=np.float32)]

    chosen = (name for name in names if bench.only in name)
    return [Case(n, bench.model(n), image(640 if n == "yolov8n" else 224)) for n in chosen]
