"""Checks which folder includes which: check_includes.py ROOT"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include/weft"
BASE = ["src/core", "src/os", "src/shape", "src/ir"]
COMPILER = [*BASE, "src/ops", "src/plan", "src/exec", "src/passes", "src/bind"]
BELOW_RUNTIME = [*COMPILER, "src/cpu", "opencl"]
ON_RUNTIME = [*COMPILER, "src/runtime"]

# What each folder may include beside its own files. Tests and benchmarks may include anything.
ALLOWED = {
    **{folder: COMPILER[:index] for index, folder in enumerate(COMPILER)},
    "src/cpu": BASE,
    "opencl": BASE,
    "src/runtime": BELOW_RUNTIME,
    "src/onnx": ON_RUNTIME,
    "src/train": ON_RUNTIME,
    PUBLIC: [],
    "capi": [*BELOW_RUNTIME, "src/runtime", "src/onnx", "src/train", PUBLIC],
    "bindings": [PUBLIC],
    "tools/image": [],
    "tools": [PUBLIC, "tools/image"],
    "examples": [PUBLIC, "tools/image"],
}

SUFFIXES = {".c", ".cc", ".cl", ".h", ".hpp", ".inc"}
# Highway includes the file that HWY_TARGET_INCLUDE names.
INCLUDE = re.compile(r'\s*#\s*(?:include|define\s+HWY_TARGET_INCLUDE)\s*["<]([^">]+)[">]')


def folder_of(path: Path) -> str | None:
    return next((folder for folder in ALLOWED if path.is_relative_to(folder)), None)


def resolve(root: Path, source: Path, name: str) -> Path | None:
    """The project's file that an include names, from the root; None for a system header."""
    for base in (source.parent, Path(), Path("include")):
        path = Path(os.path.relpath(root / base / name, root))
        if (root / path).is_file():
            return path
    # A generated header exists only in the build folder.
    return Path(name) if folder_of(Path(name)) else None


def violations_in(root: Path, source: Path) -> Iterator[str]:
    folder = folder_of(source)
    if folder is None:
        yield f"{source}: its folder has no rule in {Path(__file__).name}"
        return
    for number, line in enumerate((root / source).read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        included = resolve(root, source, match[1]) if match else None
        if included and folder_of(included) not in (folder, *ALLOWED[folder]):
            yield f"{source}:{number}: {folder} may not include {included}"


def main() -> int:
    root = Path(sys.argv[1])
    tops = sorted({Path(folder).parts[0] for folder in ALLOWED})
    sources = [path for top in tops for path in (root / top).rglob("*") if path.suffix in SUFFIXES]
    violations = [
        text for path in sorted(sources) for text in violations_in(root, path.relative_to(root))
    ]
    if not sources:
        violations.append(f"{root} has no sources")
    for violation in violations:
        print(violation)
    return int(bool(violations))


if __name__ == "__main__":
    sys.exit(main())
