#!/usr/bin/env python3
"""Writes a C++ file that holds the given .cl files, without their comments and indentation.

usage: embed.py OUTPUT FILE...
"""

import sys
from pathlib import Path


def compact(text: str) -> str:
    lines = (" ".join(line.split("//")[0].split()) for line in text.splitlines())
    return "".join(line + "\n" for line in lines if line)


def main() -> None:
    output, *files = map(Path, sys.argv[1:])
    cases = "".join(
        f'  if (name == "{file.stem}") return R"cl({compact(file.read_text("utf-8"))})cl";\n'
        for file in files
    )
    output.write_text(
        '#include "opencl/source.h"\n\n'
        "std::string_view weft::opencl::kernel_file(std::string_view name) {\n"
        f"{cases}"
        '  fail(Code::kInternal, "opencl: there is no kernel file ", name);\n'
        "}\n",
        "utf-8",
    )


if __name__ == "__main__":
    main()
