"""Runs a decoder on weft and on its peers, with the arguments of programs/decoding.h."""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from compare import Report, median_of, report_of, take_turns
from harness import ROOT, Bench, BenchError
from models.decoder_files import exact_form
from numpy.typing import NDArray

WEFT, ONNXRUNTIME = "weft", "onnxruntime"
ONNXRUNTIME_COMMAND = ("env", f"PYTHONPATH={ROOT}/bench", sys.executable, "-m", "peers.decode")
# Of the largest logit, where both sides compute in f32.
TOLERANCE = 1e-4
# The start of a transcript, in English, without timestamps.
WHISPER_PROMPT = [50258, 50259, 50359, 50363]


@dataclass(frozen=True)
class Decoding:
    """One runtime, with a model and a prompt."""

    command: Sequence[object]
    model: Path
    prompt: Sequence[int]
    count: int
    settings: Mapping[str, object] = field(default_factory=dict)

    def on(self, *command: object, **settings: object) -> "Decoding":
        """The same work for another runtime."""
        return replace(self, command=command, settings={**self.settings, **settings})

    def exact(self) -> "Decoding":
        """The same work for ONNX Runtime, with activations that stay f32."""
        return replace(self.on(*ONNXRUNTIME_COMMAND), model=exact_form(self.model))

    def run(self, threads: int, **settings: object) -> Report:
        given = {"model": self.model, "threads": threads, "prompt": listed(self.prompt)}
        given |= {"count": self.count, **self.settings, **settings}
        return report_of(*self.command, *(f"{name}={value}" for name, value in given.items()))

    def logits(self, threads: int, forced: Sequence[int] = ()) -> tuple[Report, NDArray[Any]]:
        """Runs once. The logits have a row for the prompt, and one for each step."""
        with tempfile.NamedTemporaryFile() as file:
            report = self.run(threads, logits=file.name, forced=listed(forced))
            return report, np.fromfile(file.name, np.float32).reshape(self.count + 1, -1)


def listed(tokens: Sequence[int]) -> str:
    return ",".join(str(token) for token in tokens)


def random_prompt(length: int) -> list[int]:
    return list(np.random.default_rng(0).integers(1000, 30000, length).tolist())


def largest_difference(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    return float(np.abs(actual - expected).max() / np.abs(expected).max())


def check_same_tokens(own: Decoding, threads: int) -> tuple[list[int], float]:
    """weft must choose the tokens that ONNX Runtime does with exact arithmetic, and agree on the
    logits of every step. Gives the tokens and the error."""
    (report, actual), (peer_report, expected) = (d.logits(threads) for d in (own, own.exact()))
    pairs = zip(report["tokens"], peer_report["tokens"], strict=True)
    for index, (token, other) in enumerate(pairs):
        if token != other:
            raise BenchError(
                f"{own.model}: token {index} is {token}, but {ONNXRUNTIME}'s is {other}"
            )
    error = largest_difference(actual, expected)
    if not error <= TOLERANCE:
        raise BenchError(f"{own.model}: weft differs from {ONNXRUNTIME} by {error:.2g}")
    return report["tokens"], error


def time_sides(bench: Bench, sides: dict[str, Decoding], threads: int) -> dict[str, list[Report]]:
    return take_turns(
        list(sides), bench.rounds, lambda side: sides[side].run(threads, seconds=bench.seconds)
    )


HEADING = f"{'runtime':30} prompt/s  decode/s  spread  first token ms    MiB"


def rates_row(side: str, work: Decoding, turns: list[Report]) -> str:
    """The columns of HEADING."""
    prompt_ms, decode_ms, first_ms, added_bytes = (
        median_of(turns, key)
        for key in ("prompt_ms", "decode_ms", "first_token_ms", "added_rss_bytes")
    )
    spread = np.ptp([turn["decode_ms"] for turn in turns]) / decode_ms
    runtime, comma, variant = side.partition(",")
    name = f"{runtime} {turns[0]['version']}{comma}{variant}"
    rates = f"{1000 * len(work.prompt) / prompt_ms:8.1f} {1000 * work.count / decode_ms:9.1f}"
    return f"{name:30} {rates} {spread:7.0%} {first_ms:15.0f} {added_bytes / 2**20:6.0f}"


def speed_against(reports: dict[str, list[Report]], peer: str, key: str) -> float:
    return median_of(reports[peer], key) / median_of(reports[WEFT], key)
