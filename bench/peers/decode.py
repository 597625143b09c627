"""Greedy decoding on ONNX Runtime, with the arguments and the JSON of programs/decode.cc."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from peers.inference import onnxruntime_session, time_ms

PAST = "past_key_values"


class Decoder:
    """Concat cannot append in place, so each part of the cache alternates between two buffers."""

    def __init__(self, model: str, threads: int, max_count: int, max_length: int):
        self.session = onnxruntime_session(model, threads)
        self.binding = self.session.io_binding()
        pasts = [port for port in self.session.get_inputs() if port.name.startswith(PAST)]
        _, self.heads, _, self.width = pasts[0].shape
        self.buffers = np.zeros((2, len(pasts), self.heads * max_length * self.width), np.float32)
        self.parts = [
            (port.name, port.name.replace(PAST, "present"), [b.ctypes.data for b in pair])
            for port, *pair in zip(pasts, *self.buffers, strict=True)
        ]
        vocabulary = next(p.shape[2] for p in self.session.get_outputs() if p.name == "logits")
        self.logits: NDArray[Any] = np.zeros((max_count, vocabulary), np.float32)
        self.last_logits = self.logits[0]
        self.length = 0

    def feed(self, tokens: list[int]) -> int:
        """Appends the tokens, and gives the likeliest next one."""
        start, self.length = self.length, self.length + len(tokens)
        inputs = {
            "input_ids": np.array([tokens], np.int64),
            "position_ids": np.arange(start, self.length, dtype=np.int64)[None],
            "attention_mask": np.ones((1, self.length), np.int64),
        }
        for name, array in inputs.items():
            self.binding.bind_cpu_input(name, array)
        logits = self.logits[None, : len(tokens)]
        self.binding.bind_output("logits", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
        before, after = ((1, self.heads, length, self.width) for length in (start, self.length))
        for past, present, addresses in self.parts:
            self.binding.bind_input(past, "cpu", 0, np.float32, before, addresses[0])
            self.binding.bind_output(present, "cpu", 0, np.float32, after, addresses[1])
            addresses.reverse()
        self.session.run_with_iobinding(self.binding)
        self.last_logits = logits[0, -1]
        return int(self.last_logits.argmax())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("threads", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("logits_file", type=Path)
    parser.add_argument("prompt", type=int, nargs="+")
    args = parser.parse_args()

    decoder = Decoder(args.model, args.threads, len(args.prompt), len(args.prompt) + args.count)
    warmup_ms = time_ms(lambda: decoder.feed([decoder.feed(args.prompt)]))
    decoder.length = 0
    tokens: list[int] = []

    def decode() -> None:
        for _ in range(args.count):
            tokens.append(decoder.feed(tokens[-1:]))

    prompt_ms = time_ms(lambda: tokens.append(decoder.feed(args.prompt)))
    prompt_logits = decoder.last_logits.tobytes()
    decode_ms = time_ms(decode)
    args.logits_file.write_bytes(prompt_logits + decoder.last_logits.tobytes())
    report = {
        "version": onnxruntime.__version__,
        "warmup_ms": warmup_ms,
        "prompt_ms": prompt_ms,
        "decode_ms": decode_ms,
        "tokens": tokens,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
