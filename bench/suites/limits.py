"""How soon hostile models are refused, and the load time of 10,000 against 100,000 nodes."""

from harness import Bench, execute


def run(bench: Bench) -> None:
    program = bench.program("model_limits")
    for mode in ("refusals", "growth"):
        if bench.only in mode:
            execute(program, mode)
