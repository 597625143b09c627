"""Eight threads share a model, with changing shapes and cancellations, for ten turns."""

from harness import Bench, execute


def run(bench: Bench) -> None:
    execute(bench.program("soak"), 10 * bench.seconds, max(bench.threads))
