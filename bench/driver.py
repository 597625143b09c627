"""Runs weft beside its peers, and prints how fast it is against each.

A suite is a file in bench/suites with a docstring and a function run(bench: Bench).
WEFT_BENCH_PYTHON names a Python that has bench/requirements.txt, in place of a new environment.
"""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path
from types import ModuleType

from harness import ROOT, Bench, BenchError
from peers.inference import PEERS


def find_suites() -> dict[str, ModuleType]:
    names = sorted(path.stem for path in (ROOT / "bench/suites").glob("[!_]*.py"))
    return {name: importlib.import_module(f"suites.{name}") for name in names}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def counts(text: str) -> list[int]:
    return [positive(part) for part in text.split(",")]


def names(text: str) -> list[str]:
    return text.split(",")


def absolute(text: str) -> Path:
    return Path(text).resolve()


def parse_arguments(suites: dict[str, ModuleType]) -> argparse.Namespace:
    summaries = [
        f"  {name:10} {str(suite.__doc__).splitlines()[0]}" for name, suite in suites.items()
    ]
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="\n".join(["suites:", *summaries]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="default: all")
    add("--threads", type=counts, default=[1, 2], metavar="N,N", help="default: 1,2")
    add("--rounds", type=positive, default=5, metavar="N", help="turns that each takes; default: 5")
    add("--seconds", type=float, default=1.0, metavar="S", help="of each turn; default: 1")
    add("--tokens", type=positive, default=1024, metavar="N", help="to decode; default: 1024")
    add("--only", default="", metavar="TEXT", help="just the cases whose name holds this")
    add(
        "--peers",
        type=names,
        default=list(PEERS),
        metavar="P,P",
        help=f"default: {','.join(PEERS)}",
    )
    add("--models", type=absolute, metavar="DIR", help="where the models are, or are to be put")
    add("--cases", type=absolute, metavar="DIR", help="ONNX test cases, for `cases` and `opencl`")
    add("--build", type=absolute, metavar="DIR", help="a build folder to use; default: build-bench")
    add("--onednn", type=absolute, metavar="PREFIX", help="an installed oneDNN 3 to use")
    args = parser.parse_args()
    for given, known in ((args.suites, list(suites)), (args.peers, list(PEERS))):
        if unknown := set(given) - set(known):
            parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join(known)}")
    return args


def cpu_name() -> str:
    fields = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return next((value.strip() for key, _, value in fields if "model name" in key), "unknown")


def main() -> int:
    suites = find_suites()
    options = vars(parse_arguments(suites))
    chosen = options.pop("suites") or list(suites)
    bench = Bench(**options)
    print(f"CPU: {cpu_name()}")
    failed = False
    for name in chosen:
        print(f"\n== {name}: {str(suites[name].__doc__).splitlines()[0]}", flush=True)
        try:
            suites[name].run(bench)
        except (BenchError, subprocess.CalledProcessError) as error:
            print(f"bench/run: {name}: {error}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
