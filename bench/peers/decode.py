"""Greedy decoding on ONNX Runtime, with the arguments and the JSON of programs/decoding.h."""

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from peers.inference import onnxruntime_session, process_bytes

PAST = "past_key_values"
MOST_WARMUP_TOKENS = 128


class CachePart:
    """The keys or the values of one layer. This kind is for GroupQueryAttention, which appends in
    place if its past and its present are the same buffer."""

    buffer_count = 1

    def __init__(self, binding: Any, name: str, heads: int, capacity: int, width: int):
        self.binding, self.name = binding, name
        self.heads, self.capacity, self.width = heads, capacity, width
        self.buffers = list(np.zeros((self.buffer_count, heads * capacity * width), np.float32))

    def bind(self, before: int, after: int | None) -> None:
        def memory(length: int, buffer: NDArray[Any]) -> tuple[Any, ...]:
            return "cpu", 0, np.float32, (1, self.heads, length, self.width), buffer.ctypes.data

        self.binding.bind_input(self.name, *memory(before, self.buffers[0]))
        present = self.name.replace(PAST, "present")
        if after is None:
            self.binding.bind_output(present)
        else:
            self.binding.bind_output(present, *memory(after, self.buffers[-1]))

    def advance(self, before: int, after: int) -> None:
        if before == 0:
            self.bind(self.capacity, self.capacity)

    def bytes_at(self, length: int) -> int:
        return 4 * self.heads * length * self.width


class ConcatenatedPart(CachePart):
    """Concat cannot append in place, so this kind alternates between two buffers."""

    buffer_count = 2

    def advance(self, before: int, after: int) -> None:
        self.bind(before, after)
        self.buffers.reverse()


class CrossPart(CachePart):
    """Made of the encoder's output in the first step. Later steps read it, and give nothing."""

    is_bound_as_past = False

    def advance(self, before: int, after: int) -> None:
        if before == 0:
            self.bind(0, self.capacity)
        elif not self.is_bound_as_past:
            self.bind(self.capacity, None)
        self.is_bound_as_past = before > 0

    def bytes_at(self, length: int) -> int:
        return super().bytes_at(self.capacity)


class Decoder:
    def __init__(self, job: dict[str, str], capacity: int):
        self.session = onnxruntime_session(job["model"], int(job["threads"]))
        self.binding = self.session.io_binding()
        self.shapes = {port.name: port.shape for port in self.session.get_inputs()}
        self.encoded_length = self.attend_to(job["encoded"]) if "encoded" in job else 0
        # The model builder writes this file beside each model, which has GroupQueryAttention.
        config = Path(job["model"]).with_name("genai_config.json")
        built = json.loads(config.read_text())["model"]["decoder"] if config.exists() else None
        names = [name for name in self.shapes if name.startswith(PAST)]
        self.parts = [self.cache_part(name, capacity, built) for name in names]
        vocabulary = next(p.shape[2] for p in self.session.get_outputs() if p.name == "logits")
        self.logits: NDArray[Any] = np.empty((0, vocabulary), np.float32)
        self.length = 0

    def attend_to(self, path: str) -> int:
        width = self.shapes["encoder_hidden_states"][2]
        self.encoded = np.fromfile(path, np.float32).reshape(1, -1, width)
        self.encoded_mask = np.ones(self.encoded.shape[:2], np.int64)
        self.binding.bind_cpu_input("encoder_hidden_states", self.encoded)
        if "encoder_attention_mask" in self.shapes:
            self.binding.bind_cpu_input("encoder_attention_mask", self.encoded_mask)
        return int(self.encoded.shape[1])

    def cache_part(self, name: str, capacity: int, built: Any) -> CachePart:
        _, heads, _, width = self.shapes[name]
        if built:
            return CachePart(self.binding, name, heads, capacity, built["head_size"])
        if ".encoder." in name:
            return CrossPart(self.binding, name, heads, self.encoded_length, width)
        return ConcatenatedPart(self.binding, name, heads, capacity, width)

    def feed(self, tokens: list[int]) -> NDArray[Any]:
        """Appends the tokens, and gives the last one's logits."""
        start, self.length = self.length, self.length + len(tokens)
        positions = np.arange(start, self.length, dtype=np.int64)
        inputs = {
            "input_ids": np.array([tokens], np.int64),
            "attention_mask": np.ones((1, self.length), np.int64),
            "position_ids": positions[None],
            "cache_position": positions,
            "use_cache_branch": np.array([start > 0]),
        }
        for name in inputs.keys() & self.shapes.keys():
            self.binding.bind_cpu_input(name, inputs[name])
        if len(tokens) > len(self.logits):
            self.logits = np.empty((len(tokens), self.logits.shape[1]), np.float32)
        logits = self.logits[None, : len(tokens)]
        self.binding.bind_output("logits", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
        for part in self.parts:
            part.advance(start, self.length)
        self.session.run_with_iobinding(self.binding)
        return np.asarray(logits[0, -1])


def tokens_of(text: str) -> list[int]:
    return [int(item) for item in text.split(",") if item]


def run_pass(decoder: Decoder, job: dict[str, str]) -> tuple[float, float, list[int]]:
    """Gives the milliseconds of the prompt and of all the steps, and the chosen tokens."""
    chosen: list[int] = []
    kept: list[bytes] = []

    def step_ms(tokens: list[int]) -> float:
        start = time.perf_counter()
        logits = decoder.feed(tokens)
        chosen.append(int(logits.argmax()))
        seconds = time.perf_counter() - start
        if "logits" in job:
            kept.append(logits.tobytes())
        return 1000 * seconds

    decoder.length = 0
    prompt_ms = step_ms(tokens_of(job["prompt"]))
    fed = tokens_of(job.get("forced", "")) or chosen
    decode_ms = sum(step_ms([fed[index]]) for index in range(int(job["count"])))
    if "logits" in job:
        Path(job["logits"]).write_bytes(b"".join(kept))
    return prompt_ms, decode_ms, chosen


def main() -> None:
    job = dict(argument.split("=", 1) for argument in sys.argv[1:])
    prompt, count = tokens_of(job["prompt"]), int(job["count"])
    bytes_before = process_bytes("VmRSS:")
    start = time.perf_counter()
    decoder = Decoder(job, len(prompt) + count)
    token = int(decoder.feed(prompt[:MOST_WARMUP_TOKENS]).argmax())
    first_token_ms = 1000 * (time.perf_counter() - start)
    decoder.feed([token])

    passes = [run_pass(decoder, job)]
    while sum(done[0] + done[1] for done in passes) <= 1000 * float(job.get("seconds", 0)):
        passes.append(run_pass(decoder, job))
    prompt_ms, decode_ms, chosen = zip(*passes, strict=True)
    report = {
        "version": onnxruntime.__version__,
        "first_token_ms": first_token_ms,
        "prompt_ms": statistics.median(prompt_ms),
        "decode_ms": statistics.median(decode_ms),
        "added_rss_bytes": process_bytes("VmHWM:") - bytes_before - decoder.logits.nbytes,
        "cache_bytes": sum(part.bytes_at(decoder.length) for part in decoder.parts),
        "mean_cache_bytes": sum(p.bytes_at(len(prompt) + count // 2) for p in decoder.parts),
        "tokens": chosen[-1],
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
