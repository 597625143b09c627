"""From a 1080p camera frame to a network's f32 input, beside OpenCV."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from compare import median_of, report_of, take_turns
from harness import ROOT, Bench, BenchError

# Each one's constant, and its bytes for two pixels.
FORMATS = {"nv12": (6, 3), "i420": (8, 3), "yuyv": (5, 4), "rgb": (0, 6), "bgra": (4, 8)}
# Each one's constant for the fit, and its side.
RESULTS = {"letterbox 640": (1, 640), "crop 224": (2, 224)}
# OpenCV rounds to a byte after each of its steps.
TOLERANCE = 2 / 255


def compare(bench: Bench, name: str, arguments: tuple[int, ...], folder: Path) -> None:
    commands: dict[str, list[object]] = {
        "weft": [bench.program("camera")],
        "opencv": [sys.executable, ROOT / "bench/peers/camera_opencv.py"],
    }
    given = [*arguments, bench.seconds, folder / "frame"]
    reports = take_turns(
        list(commands), bench.rounds, lambda side: report_of(*commands[side], *given, folder / side)
    )
    own, peer = (np.fromfile(folder / side, np.float32) for side in commands)
    if not np.abs(own - peer).max() <= TOLERANCE:
        raise BenchError(f"{name}: weft differs from OpenCV by {np.abs(own - peer).max():.3f}")
    own_ms, peer_ms = (median_of(reports[side], "median_ms") for side in commands)
    peer_name = f"OpenCV {reports['opencv'][0]['version']}"
    print(f"{name:26} weft {own_ms:.3f} ms, {peer_name} {peer_ms:.3f} ms: {peer_ms / own_ms:.2f} x")


def run(bench: Bench) -> None:
    for format_name, (constant, pair_bytes) in FORMATS.items():
        # Bytes near the middle are colours that need no clamping, whichever step does that.
        frame = np.random.default_rng(0).integers(96, 160, 1080 * 960 * pair_bytes, np.uint8)
        for result_name, (fit, side) in RESULTS.items():
            name = f"{format_name}, {result_name}"
            for threads in bench.threads if bench.only in name else ():
                with tempfile.TemporaryDirectory() as folder:
                    frame.tofile(Path(folder, "frame"))
                    arguments = (constant, fit, side, threads)
                    compare(bench, f"{name}, {threads}", arguments, Path(folder))
