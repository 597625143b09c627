"""MiniLM at 16 and 128 tokens and ViT-B/16 on the CPU, beside ONNX Runtime and OpenVINO."""

import numpy as np
from compare import Case, compare_models, image_classifiers
from harness import Bench


def minilm(bench: Bench, tokens: int) -> Case:
    words = np.random.default_rng(0).integers(1000, 30000, (1, tokens), dtype=np.int64)
    inputs = [words, np.ones_like(words), np.zeros_like(words)]
    return Case(f"minilm {tokens}", bench.model("minilm"), inputs)


def run(bench: Bench) -> None:
    cases = [minilm(bench, tokens) for tokens in (16, 128) if bench.only in f"minilm {tokens}"]
    compare_models(bench, cases + image_classifiers(bench, "vit"))
