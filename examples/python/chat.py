"""Talks with SmolLM2-135M-Instruct in the terminal: chat.py MODEL.onnx"""

import sys
import time
from collections.abc import Iterator

import numpy as np
import weft
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT_TOKENS, ANSWER_TOKENS = 8192, 512
TEMPERATURE, CHOICES = 0.3, 40


class Chat:
    def __init__(self, path: str) -> None:
        self.tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        self.tokenizer.encode_special_tokens = True  # so that what the user types stays text
        self.start, self.end = map(self.tokenizer.token_to_id, ("<|im_start|>", "<|im_end|>"))
        self.session = weft.Model(path, last_logits_only=True).session()
        self.session.tie_cache()
        self.session([self.opening("system") + self.encode("You are a helpful assistant.")])
        self.system_length = self.session.cache_length
        self.random = np.random.default_rng()

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text).ids)

    def opening(self, role: str) -> list[int]:
        return [self.start, *self.encode(f"{role}\n")]

    def choose(self, tokens: list[int]) -> int:
        """Adds the tokens to the cache, and samples the next one."""
        logits = self.session([tokens])[0, -1]
        best = np.argpartition(logits, -CHOICES)[-CHOICES:]
        return int(best[np.argmax(logits[best] / TEMPERATURE + self.random.gumbel(size=CHOICES))])

    def answer(self, question: str) -> Iterator[int]:
        closing = [self.end, *self.encode("\n")]
        words = self.encode(question)[: CONTEXT_TOKENS // 2]
        tokens = closing + self.opening("user") + words + closing + self.opening("assistant")
        if self.session.cache_length + len(tokens) + ANSWER_TOKENS > CONTEXT_TOKENS:
            self.session.truncate_cache(self.system_length)  # it forgets the talk so far
        for _ in range(ANSWER_TOKENS):
            tokens = [self.choose(tokens)]
            if tokens[0] == self.end:
                return
            yield tokens[0]


def main() -> None:
    chat = Chat(sys.argv[1])
    print("Ctrl-C ends an answer, and Ctrl-D the talk.")
    while True:
        try:
            question = input("\n> ")
        except (EOFError, KeyboardInterrupt):
            return print()
        stream, times = DecodeStream(skip_special_tokens=True), []
        try:
            for token in chat.answer(question):
                times.append(time.perf_counter())
                text = stream.step(chat.tokenizer, token) or ""
                print(
                    "".join(c for c in text if c.isprintable() or c.isspace()), end="", flush=True
                )
        except KeyboardInterrupt:
            pass
        if len(times) > 1:
            print(
                f"\n[{len(times)} tokens, {(len(times) - 1) / (times[-1] - times[0]):.0f} a second]"
            )


if __name__ == "__main__":
    main()
