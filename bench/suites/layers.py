"""Convolutions, their gradients and LRN on one thread, beside oneDNN."""

from harness import Bench, execute


def run(bench: Bench) -> None:
    execute(bench.program("layers", bench.onednn_option()), bench.only)
