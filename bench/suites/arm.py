"""Estimates for Arm: each tile's inner loop, on llvm-mca's models of a small and a large core.

The library's own aarch64 objects are disassembled. A loop's rate is the time that its multiplies
would take alone, over the time that it takes. The models assume that every load hits the cache.
"""

import functools
import re
import subprocess
from dataclasses import dataclass

from harness import ROOT, Bench, BenchError, output_of, set_up

# llvm-mca has no model of the Cortex-A76, but one of the Neoverse N1, its twin for servers.
CORES = ("cortex-a55", "neoverse-n1")
NEWER_CORES = ("cortex-a510", "neoverse-n2")
LEAST_RATE = 0.85
ITERATIONS = 200


@dataclass
class Tile:
    source: str
    function: str  # a regular expression for its name
    multiplies: str  # the same for their mnemonics
    cores: tuple[str, ...] = CORES


VECTOR, NARROW, INTEGER = "product_vector_routines", "product_narrow_routines", "integer_routines"
TILES = {
    "f32": Tile(VECTOR, r"Floats, 6, 4, [\w:]+Floats>::dense", "fmla"),
    "f16 weights": Tile(NARROW, r"Floats, 6, 4, .*casts::F16.*::dense", "fmla"),
    "bf16 weights": Tile(NARROW, r"Floats, 6, 4, .*casts::BF16.*::dense", "fmla"),
    "int8, pairs": Tile(INTEGER, r"multiply<.*DenseTile<[\w:]+Pairs, 4>", "smlal2?"),
    "int8, dot": Tile(INTEGER, r"multiply<.*DenseTile<[\w:]+Quads, 4>", "sdot"),
    "int8, matrix": Tile(INTEGER, r"multiply<.*MatrixTile<4>", "smmla", NEWER_CORES),
    "4-bit weights": Tile(NARROW, r"RoundedTile<[\w:]+DotWords<4>, 4, 6", "sdot"),
    "8-bit weights": Tile(NARROW, r"RoundedTile<[\w:]+DotWords<8>, 8, 6", "sdot"),
}


@functools.cache
def disassembly(source: str) -> str:
    build = ROOT / "build-aarch64"
    if not (build / "build.ninja").exists():
        options = ["--cross-file=tools/cross/aarch64.ini", "-Dopencl=disabled", "-Dcli=disabled"]
        set_up("configure", build, *options)
    target = f"libsrc_cpu_targets.a.p/src_cpu_{source}.cc.o"
    output_of("ninja", "-C", build, target)
    return output_of("aarch64-linux-gnu-objdump", "-dC", "--no-show-raw-insn", build / target)


def inner_loop(tile: Tile) -> list[str]:
    """Of the loops without a branch inside, the one with the most multiplies."""
    loops = []
    for function in disassembly(tile.source).split("\n\n"):
        if not re.search(tile.function, function.partition("\n")[0]):
            continue
        lines = re.findall(r"^ *([0-9a-f]+):\t([^<\n]*?)\s*(?:<.*|//.*)?$", function, re.M)
        addresses = [address for address, _ in lines]
        last_branch = -1
        for index, (_, text) in enumerate(lines):
            if not re.match(r"b\b|cbn?z|tbn?z|ret", text):
                continue
            target = text.split()[-1]
            if target in addresses[last_branch + 1 : index]:
                body = [line for _, line in lines[addresses.index(target) : index]]
                loops.append([*body, text.replace(target, ".") if "," not in text else "b.ne ."])
            last_branch = index
    if not loops:
        raise BenchError(f"{tile.source} has no loop in a function like {tile.function}")
    return max(loops, key=lambda loop: len(multiplies_of(tile, loop)))


def multiplies_of(tile: Tile, loop: list[str]) -> list[str]:
    return [line for line in loop if re.fullmatch(tile.multiplies, line.split()[0])]


def cycles(lines: list[str], core: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    text = subprocess.check_output(command, input="\n".join(lines), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", text)[0]) / ITERATIONS


def run(bench: Bench) -> None:
    set_up("require_groups", "aarch64", "clang")
    print(f"{'tile':14} multiplies  others  spills  share of the multiply rate")
    for name, tile in TILES.items():
        if bench.only not in name:
            continue
        loop = inner_loop(tile)
        multiplies = multiplies_of(tile, loop)
        spills = sum("[sp" in line for line in loop)
        rates = {core: cycles(multiplies, core) / cycles(loop, core) for core in tile.cores}
        cells = "".join(f"  {core:>11} {rate:4.0%}" for core, rate in rates.items())
        verdict = "" if spills == 0 and min(rates.values()) >= LEAST_RATE else "  below the target"
        counts = f"{len(multiplies):10} {len(loop) - len(multiplies):7} {spills:7}"
        print(f"{name:14} {counts}{cells}{verdict}", flush=True)
