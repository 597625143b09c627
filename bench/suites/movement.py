"""Pad, flip, the block ops, relayout and broadcast binary ops on one thread, beside memcpy."""

from harness import Bench, execute


def run(bench: Bench) -> None:
    execute(bench.program("movement"), bench.only)
