"""Runs an unchanged program, for which `onnxruntime` is weft's stand-in."""

import importlib
import importlib.abc
import importlib.metadata
import importlib.util
import os
import runpy
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from . import __version__

USAGE = "usage: python -m weft.onnxruntime (SCRIPT | -m MODULE) [ARGUMENT]..."
NAME = "onnxruntime"


class Distribution(importlib.metadata.Distribution):
    """Some libraries ask the installed packages, and not the import system."""

    def read_text(self, filename: str) -> str | None:
        text = f"Metadata-Version: 2.1\nName: {NAME}\nVersion: {__version__}\n"
        return text if filename == "METADATA" else None

    def locate_file(self, path: Any) -> Any:
        return Path(__file__).parents[1] / path


class StandIn(importlib.metadata.DistributionFinder, importlib.abc.Loader):
    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname.partition(".")[0] != NAME:
            return None
        own = importlib.util.find_spec(f"weft.{fullname}")
        return own and ModuleSpec(fullname, self, origin=own.origin)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(f"weft.{module.__name__}")

    def find_distributions(self, context: Any = None) -> Iterable[Distribution]:
        return [Distribution()] if getattr(context, "name", None) == NAME else []


def main(arguments: list[str]) -> None:
    if arguments[:1] in (["-h"], ["--help"]):
        return print(f"{USAGE}\n{__doc__}")
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[is_module:]
    if not sys.argv or not (is_module or os.path.exists(sys.argv[0])):
        print(f"{sys.argv[0]!r} does not exist" if sys.argv else USAGE, file=sys.stderr)
        sys.exit(2)
    sys.meta_path.insert(0, StandIn())
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")
    return None


if __name__ == "__main__":
    main(sys.argv[1:])
