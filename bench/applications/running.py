"""Runs the programs on both runtimes, for the benchmark and for the tests."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from harness import CACHE, BenchError, applications_python, exporter_python

HERE = Path(__file__).parent
NAMES = (
    "rapidocr",
    "magika",
    "silero_vad",
    "piper",
    "optimum_features",
    "optimum_generation",
    "calls",
)
# Each runtime's module, and the arguments that give it to a program.
RUNTIMES = {"weft.onnxruntime": ["-m", "weft.onnxruntime"], "onnxruntime": []}
# Of samples, scores and features, which are all about 1 at most. Text and integers must be equal.
TOLERANCE = 2e-3


def difference(own: Any, peer: Any, place: str = "the answer") -> str:
    """Says where they first differ, or is empty."""
    if isinstance(own, list) and isinstance(peer, list) and len(own) == len(peer):
        found = (
            difference(a, b, f"{place}[{i}]")
            for i, (a, b) in enumerate(zip(own, peer, strict=True))
        )
        return next(filter(None, found), "")
    are_floats = isinstance(own, float) and isinstance(peer, float)
    if abs(own - peer) <= TOLERANCE if are_floats else own == peer:
        return ""
    return f"{place} is {own!r:.300}, but on ONNX Runtime {peer!r:.300}"


class Applications:
    def __init__(self) -> None:
        self.python = applications_python()
        self.folder = CACHE / "models/applications"
        if not (self.folder / "story.wav").exists():
            self.run("prepare", "onnxruntime")

    def run(self, name: str, runtime: str) -> dict[str, Any]:
        script = HERE / ("calls.py" if name == "calls" else "programs.py")
        command = [self.python, *RUNTIMES[runtime], script, name, self.folder]
        # Conda's packages need conda's C++ library, but a wheel would load the system's first.
        settings = os.environ | {"LD_LIBRARY_PATH": str(exporter_python().parents[1] / "lib")}
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=settings)
        if done.returncode != 0:
            raise BenchError(f"{name} fails on {runtime}:\n{done.stderr[-3000:]}")
        report = dict(json.loads(done.stdout.splitlines()[-1]))
        if report["runtime"] != runtime:
            raise BenchError(f"{name} ran on {report['runtime']}, and not on {runtime}")
        return report
