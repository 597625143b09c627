"""A convolution with subnormal weights, beside the same with normal ones."""

from harness import Bench, execute


def run(bench: Bench) -> None:
    program = bench.program("subnormals")
    for threads in bench.threads:
        execute(program, threads)
