#!/usr/bin/env python3
"""Writes src/generated.rs from the C headers, with bindgen and rustfmt."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CRATE = Path(__file__).resolve().parent
INCLUDE = CRATE.parents[2] / "include"
TARGET = CRATE / "src/generated.rs"
BINDGEN = "bindgen 0.60."  # Debian 12's. Other releases write other code.
SKIPPED = 77  # the exit status that Meson takes for a skipped test
HEADING = "// Generated from include/weft by generate.py. Do not edit.\n\n"


def has_bindgen() -> bool:
    command = ["bindgen", "--version"]
    found = shutil.which("bindgen") is not None
    return found and subprocess.check_output(command, text=True).startswith(BINDGEN)


def with_typed_enums(header: str) -> str:
    """The C enums have no names. Each becomes the type that is declared before it, or else i32."""
    pair = r"typedef int32_t (\w+);\nenum (\{[^}]*\});"
    header = re.sub(pair, r"typedef enum \1 : int32_t \2 \1;", header)
    return re.sub(r"^enum \{(?=\s*(\w+))", r"enum untyped_\1 : int32_t {", header, flags=re.M)


def run_bindgen() -> str:
    """Gives tokens with a space between each two. No layout test is kept, so any target will do."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "weft").mkdir()
        names = sorted(path.relative_to(INCLUDE) for path in INCLUDE.glob("weft/*.h"))
        for name in names:
            Path(folder, name).write_text(with_typed_enums((INCLUDE / name).read_text()))
        header = Path(folder, "all.h")
        header.write_text("".join(f"#include <{name}>\n" for name in names))
        options = [
            f"--allowlist-file={re.escape(folder)}/.*",
            "--default-macro-constant-type=signed",
            "--disable-header-comment",
            "--no-doc-comments",
            "--no-layout-tests",
            "--no-prepend-enum-name",
            "--no-rustfmt-bindings",
            "--size_t-is-usize",
        ]
        command = ["bindgen", str(header), *options, "--", f"-I{folder}", "-ffreestanding"]
        return subprocess.check_output(command, text=True)


def declarations() -> str:
    code = re.sub(r"pub type untyped_\w+ = i32 ;", "", run_bindgen())
    code = re.sub(r"untyped_\w+", "i32", code)
    code = code.replace("WEFT_MAX_RANK : i32", "WEFT_MAX_RANK : usize")  # it sizes arrays
    return HEADING + code.replace('; } extern "C" {', ";")


def unformatted(code: str) -> str:
    """Without what one release of rustfmt may write otherwise than another."""
    return re.sub(r",(?=[)}>])", "", "".join(code.split()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only tell whether it is current")
    args = parser.parse_args()
    if not has_bindgen():
        print(f"SKIPPED: generating weft-sys, which needs {BINDGEN}x")
        return SKIPPED
    code = declarations()
    if not args.check:
        TARGET.write_text(code)
        subprocess.run(["rustfmt", "--edition=2021", TARGET], check=True)
    elif unformatted(code) != unformatted(TARGET.read_text()):
        sys.exit(f"{TARGET} differs from the headers: run {Path(__file__).resolve()}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
