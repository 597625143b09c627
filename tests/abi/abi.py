"""Compares a build with the baseline of its interface, or rewrites the baseline.

The library needs no debug information. abidw reads a stand-in, which defines the library's exported
functions with the public headers' prototypes. The compiler has already held the real definitions
to those: one that differed would be a C++ overload, and not be exported.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
BASELINE = HERE / "baseline.xml"
FLAGS_BASELINE = HERE / "flags.txt"

# Freestanding, so that the C library's private typedefs stay out.
CC = ["cc", "-std=c99", "-ffreestanding"]
PROTOTYPE = re.compile(r'visibility\("default"\)\)\)\s*([^;]*?\b(weft_\w+)\s*\([^;]*);')
ABIDW = [
    "abidw",
    "--no-architecture",
    "--no-comp-dir-path",
    "--no-corpus-path",
    "--no-elf-needed",
    "--no-parameter-names",
    "--no-show-locs",
    "--no-write-default-sizes",
    "--type-id-style",
    "hash",
]
# What abidiff calls harmless, such as a renamed field, still breaks a program's source.
ABIDIFF = ["abidiff", "--no-default-suppression", "--harmless", "--no-added-syms"]


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@dataclass
class Library:
    soname: str
    versions: dict[str, str]  # of each exported function

    @staticmethod
    def read(path):
        soname = re.search(r"\(SONAME\).*\[(.*)\]", run("readelf", "--dynamic", path))[1]
        symbols = run("nm", "--dynamic", "--defined-only", path)
        return Library(soname, dict(re.findall(r" T (\w+)@@(\S+)", symbols)))


def include_lines(include):
    return "".join(f"#include <weft/{path.name}>\n" for path in sorted(include.glob("weft/*.h")))


def preprocess(include):
    """The headers without comments, and with their macros' definitions."""
    return run(*CC, f"-I{include}", "-E", "-P", "-dD", "-", input=include_lines(include))


def constant_values(include, text, folder):
    enumerators = re.findall(r"\bWEFT_\w+", re.sub(r"^#.*", "", text, flags=re.M))
    macros = re.findall(r"^#define (WEFT_\w+) +\S", text, re.M)
    names = sorted({*enumerators, *macros} - {"WEFT_API"})
    prints = "".join(f'printf("%lld\\n", (long long)({name}));' for name in names)
    source = f"{include_lines(include)}int printf(const char*, ...); int main(void) {{ {prints} "
    run(*CC, f"-I{include}", "-xc", "-", "-o", folder / "print", input=source + "return 0; }")
    return dict(zip(names, map(int, run(folder / "print").split()), strict=True))


def build_stand_in(include, library, folder):
    text = preprocess(include)
    prototypes = {name: prototype for prototype, name in PROTOTYPE.findall(text)}
    names = sorted(prototypes.keys() & library.versions.keys())
    lines = [f"{prototypes[name]} {{ __builtin_trap(); }}" for name in names]

    # Macros and the members of unnamed enums belong to no function's type, so abidw would not see
    # them. Each becomes a symbol with its value in its name.
    for name, value in constant_values(include, text, folder).items():
        if not name.startswith("WEFT_VERSION_"):
            symbol = f"{name}_is_{value}".replace("-", "minus_")
            directives = f".data; .globl {symbol}; .type {symbol}, STT_OBJECT; {symbol}: .byte 0"
            lines.append(f'__asm__("{directives}; .size {symbol}, 1; .text");')
    (folder / "weft.c").write_text(include_lines(include) + "\n".join(lines))

    nodes = {}
    for name in names:
        nodes.setdefault(library.versions[name], []).append(f"{name};")
    script = [f"{version} {{ {' '.join(members)} }};" for version, members in nodes.items()]
    (folder / "weft.map").write_text("\n".join(script))
    link = ["-shared", "-nostdlib", f"-Wl,--version-script=weft.map,-soname={library.soname}"]
    run(*CC, f"-I{include}", "-g", "-fPIC", *link, "weft.c", "-o", "weft.so", cwd=folder)
    return folder / "weft.so"


def describe(include, library):
    """abidw's XML for the headers in `include`, as far as `library` exports their functions."""
    with tempfile.TemporaryDirectory() as folder:
        return run(*ABIDW, build_stand_in(include, library, Path(folder)))


def offset_of(member):
    return int(member.get("layout-offset-in-bits"))


def sized_structs(tree):
    structs = tree.iterfind(".//class-decl/data-member/var-decl[@name='struct_size']/../..")
    return {struct.get("name"): struct for struct in structs}


def hide_allowed_growth(old_tree, new_tree):
    """Drops the fields that a struct has gained at its end, or in a reserved field's place.

    A suppression for trailing fields would make abidiff overlook any other change to that struct.
    """
    new_structs = sized_structs(new_tree)
    for name, old in sized_structs(old_tree).items():
        if (new := new_structs.get(name)) is None:
            continue
        old_bits = int(old.get("size-in-bits"))
        reserved = {offset_of(m) for m in old if m[0].get("name").startswith("reserved")}
        for struct in (old, new):
            for member in list(struct):
                if offset_of(member) >= old_bits or offset_of(member) in reserved:
                    struct.remove(member)
        new.set("size-in-bits", str(min(old_bits, int(new.get("size-in-bits")))))


def misversioned_functions(old_tree, new_tree, version):
    """With an older release's version, a new function would let the loader accept that release."""
    path = "elf-function-symbols/elf-symbol"
    known = {symbol.get("name") for symbol in old_tree.iterfind(path)}
    return [
        f"{symbol.get('name')} is new: list it under {version} in capi/weft.map"
        for symbol in new_tree.iterfind(path)
        if symbol.get("name") not in known and symbol.get("version") != version
    ]


def breaks(baseline, include, library):
    """A report of what would break a program written against `baseline`; empty if nothing does."""
    trees = [ElementTree.fromstring(xml) for xml in (baseline, describe(include, library))]
    numbers = re.findall(r"^#define WEFT_VERSION_M\w+ (\d+)", preprocess(include), re.M)
    report = misversioned_functions(*trees, "weft_" + ".".join(numbers))
    hide_allowed_growth(*trees)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("old.xml", "new.xml")]
        for tree, file in zip(trees, files, strict=True):
            file.write_text(ElementTree.tostring(tree, encoding="unicode"))
        result = subprocess.run([*ABIDIFF, *files], text=True, capture_output=True)
    if result.returncode != 0:
        report.append(f"{result.stdout}{result.stderr}abidiff's status: {result.returncode}")
    return "\n".join(report)


def command_flags(command):
    """Lines such as "run --top", from the command's help."""
    listing = run(command, "--help").partition("Subcommands:")[2].partition("\n\n")[0]
    lines = []
    for name in re.findall(r"^  (\w+)", listing, re.M):
        for flags in re.findall(r"^  (-[\w,-]+)", run(command, name, "--help"), re.M):
            lines += [f"{name} {flag}" for flag in flags.split(",")]
    return sorted(lines)


def lost_flags(baseline, command):
    return sorted(set(baseline.splitlines()) - set(command_flags(command)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path, help="a build folder with the library and the command")
    parser.add_argument("--update", action="store_true", help="rewrite the baseline")
    arguments = parser.parse_args()
    library = Library.read(arguments.build / "libweft.so")
    command = arguments.build.resolve() / "tools/cli/weft"

    problems = [f"weft {flag} is gone" for flag in lost_flags(FLAGS_BASELINE.read_text(), command)]
    if report := breaks(BASELINE.read_text(), INCLUDE, library):
        problems.append(report)
    print("\n".join(problems) or "Nothing breaks.")
    if arguments.update:
        BASELINE.write_text(describe(INCLUDE, library))
        FLAGS_BASELINE.write_text("\n".join(command_flags(command)) + "\n")
        print("The baseline is rewritten.")
    return int(bool(problems) and not arguments.update)


if __name__ == "__main__":
    sys.exit(main())
