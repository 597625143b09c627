"""MiniLM as its input changes shape: the cost of a new length, and memory over 1,000 shapes."""

from harness import Bench, execute


def run(bench: Bench) -> None:
    program, model = bench.program("bench/shapes"), bench.model("minilm")
    if bench.only in "lengths":
        for threads in bench.threads:
            execute(program, "lengths", model, threads)
    if bench.only in "memory":
        execute(program, "memory", model, max(bench.threads))
