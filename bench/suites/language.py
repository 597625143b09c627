"""Language, speech and embedding models as they are published, beside ONNX Runtime and llama.cpp.

The cases are the keys of DECODERS and of OTHER_CASES.
"""

import functools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from compare import Report, median_of
from decoding import (
    HEADING,
    ONNXRUNTIME,
    ONNXRUNTIME_COMMAND,
    TOLERANCE,
    WEFT,
    WHISPER_PROMPT,
    Decoding,
    largest_difference,
    random_prompt,
    rates_row,
    speed_against,
    time_sides,
)
from harness import SMOLLM2, Bench, BenchError, output_of
from models.decoder_files import bytes_per_token, file_bytes
from models.random_decoder import Sizes, random_decoder
from peers import llama_cpp
from speech import OTHER_CASES, whisper_encoder
from stagewise import peer_values

PROMPT_TOKENS, NEW_TOKENS, LONG_PROMPT_TOKENS = 128, 64, 2048
ENCODED = "last_hidden_state"
RANDOM_DECODERS = {
    "random_f32": Sizes(8, 10, 2, 80, 2208, 32000, is_4_bit=False),
    "random_1b": Sizes(21, 16, 4, 128, 5632, 32000, is_4_bit=True),
}
# Rounded activations differ at random, so weft's error may be this many times the peer's.
ERROR_ALLOWANCE = 1.1
# llama.cpp rounds the weights in its own way. Logits of another model would differ by about 1.
MOST_LLAMA_ERROR = 0.3


@dataclass
class Row:
    """Against ONNX Runtime weft gives every position's logits, and against llama.cpp the last's."""

    model: str
    peers: list[str] = field(default_factory=lambda: [ONNXRUNTIME])
    prompt_tokens: int = PROMPT_TOKENS

    @property
    def is_last_only(self) -> bool:
        return self.peers != [ONNXRUNTIME]


LLAMA = ["llama.cpp", "llama.cpp, flash"]
DECODERS = {
    "4-bit smollm2, onnxruntime": Row("smollm2_q4"),
    "4-bit smollm2, llama.cpp": Row("smollm2_q4", LLAMA),
    "f32 smollm2": Row("smollm2_f32"),
    "random f32": Row("random_f32"),
    "a billion weights": Row("random_1b"),
    "context of 2048": Row("smollm2_q4", [ONNXRUNTIME, *LLAMA], LONG_PROMPT_TOKENS),
    "whisper decoder": Row("whisper"),
}


def work_of(bench: Bench, row: Row, folder: Path) -> Decoding:
    """For ONNX Runtime."""
    if row.model in RANDOM_DECODERS:
        model = random_decoder(RANDOM_DECODERS[row.model], bench.models_folder() / row.model)
    else:
        model = bench.model(row.model)
    work = Decoding(ONNXRUNTIME_COMMAND, model, random_prompt(row.prompt_tokens), NEW_TOKENS)
    if row.model != "whisper":
        return work
    peer_values(whisper_encoder(bench), [ENCODED])[ENCODED].tofile(folder / "encoded")
    return replace(work, prompt=WHISPER_PROMPT, settings={"encoded": folder / "encoded"})


def sides_of(bench: Bench, row: Row, work: Decoding) -> dict[str, Decoding]:
    sides = {WEFT: work.on(bench.program("decode"), last_logits_only=int(row.is_last_only))}
    for peer in row.peers:
        sides[peer] = work
        if peer in LLAMA:
            model = llama_cpp.q4_0_model(SMOLLM2, bench.models_folder() / "smollm2_q4_0.gguf")
            side = work.on(llama_cpp.program(), flash_attention=LLAMA.index(peer))
            sides[peer] = replace(side, model=model)
    return sides


def check(name: str, work: Decoding, sides: dict[str, Decoding], threads: int) -> Report:
    """Feeds each side the same random tokens, and compares every step's logits with those of exact
    arithmetic. Gives the report of that exact run."""
    exact, forced = work.exact(), random_prompt(work.count)
    report, expected = exact.logits(threads, forced)
    if exact.model == work.model:
        error = largest_difference(sides[WEFT].logits(threads, forced)[1], expected)
        print(f"\n{name}: the largest error is {error:.0e}")
        if not error <= TOLERANCE:
            raise BenchError(f"{name}: weft differs from {ONNXRUNTIME}")
        return report

    errors = {}
    for side, decoding in (sides | {ONNXRUNTIME: work}).items():
        difference = decoding.logits(threads, forced)[1] - expected
        # Adding a number to all of a step's logits changes no probability.
        errors[side] = np.sqrt(difference.var(axis=1).mean() / expected.var(axis=1).mean())
    figures = "; ".join(f"{side} {error:.3f}" for side, error in errors.items())
    print(f"\n{name}: rms errors against exact arithmetic: {figures}")
    if not errors[WEFT] <= ERROR_ALLOWANCE * errors[ONNXRUNTIME]:
        raise BenchError(f"{name}: weft's error exceeds {ONNXRUNTIME}'s")
    if not all(errors.get(side, 0) <= MOST_LLAMA_ERROR for side in LLAMA):
        raise BenchError(f"{name}: llama.cpp runs another model")
    return report


def verdict(row: Row, reports: dict[str, list[Report]], peer: str) -> str:
    keys = {"prompt": "prompt_ms", "decode": "decode_ms", "first token": "first_token_ms"}
    if peer == ONNXRUNTIME and row.is_last_only:
        keys = {"decode": "decode_ms"}  # the only work that is the same
    ratios = (f"{name} {speed_against(reports, peer, key):.2f} x" for name, key in keys.items())
    return f"weft's speed: {', '.join(ratios)}"


def time_decoder(bench: Bench, name: str, bandwidth: Callable[[int], float], folder: Path) -> None:
    row = DECODERS[name]
    work = work_of(bench, row, folder)
    sides = sides_of(bench, row, work)
    exact = check(name, work, sides, max(bench.threads))
    token_bytes = bytes_per_token(work.model) + exact["mean_cache_bytes"]
    print(f"threads {HEADING}")
    for threads in bench.threads:
        reports = time_sides(bench, sides, threads)
        rate = 1000 * token_bytes * work.count / median_of(reports[WEFT], "decode_ms")
        held_bytes = median_of(reports[WEFT], "added_rss_bytes") - exact["cache_bytes"]
        print(
            f"{threads:<7} {rates_row(WEFT, work, reports[WEFT])}  "
            f"reads {rate / bandwidth(threads):.0%} of {bandwidth(threads) / 1e9:.1f} GB/s; "
            f"adds {held_bytes / file_bytes(work.model):.2f} x its file beside the cache"
        )
        for peer in row.peers:
            figures = rates_row(peer, work, reports[peer])
            print(f"{'':7} {figures}  {verdict(row, reports, peer)}", flush=True)


def run(bench: Bench) -> None:
    @functools.cache
    def bandwidth(threads: int) -> float:
        return float(output_of(bench.program("read_bandwidth"), threads))

    for name in DECODERS:
        if bench.only in name:
            with tempfile.TemporaryDirectory() as folder:
                time_decoder(bench, name, bandwidth, Path(folder))
    for name, measure in OTHER_CASES.items():
        if bench.only in name:
            print()
            measure(replace(bench, peers=[ONNXRUNTIME]))
