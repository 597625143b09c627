#!/usr/bin/env python3
"""Writes a C++ file that holds the given .cl files, as packed_text.h describes.

usage: embed.py OUTPUT FILE...
"""

import sys
from collections import defaultdict
from pathlib import Path

MIN_COPY = 4
MAX_COPY = MIN_COPY + 63
MAX_DISTANCE = 1 << 17
MAX_TRIES = 64


def compact(text: str) -> bytes:
    """Without its comments and indentation."""
    lines = (" ".join(line.split("//")[0].split()) for line in text.splitlines())
    return "".join(line + "\n" for line in lines if line).encode("ascii")


def pack(text: bytes) -> bytes:
    packed = bytearray()
    places: defaultdict[bytes, list[int]] = defaultdict(list)
    here = 0
    while here < len(text):
        ahead = text[here : here + MAX_COPY]
        length, distance = 1, 0
        for place in reversed(places[ahead[:MIN_COPY]][-MAX_TRIES:]):
            while here - place < MAX_DISTANCE and length < len(ahead):
                if not text.startswith(ahead[: length + 1], place):
                    break
                length, distance = length + 1, here - place
        if distance == 0:
            packed.append(text[here])
        else:
            packed += (1 << 23 | (length - MIN_COPY) << 17 | distance).to_bytes(3, "big")
        for place in range(here, here + length):
            places[text[place : place + MIN_COPY]].append(place)
        here += length
    return bytes(packed)


def main() -> None:
    output, *files = map(Path, sys.argv[1:])
    texts = (f"\0{file.stem}\0".encode() + compact(file.read_text("utf-8")) for file in files)
    numbers = ",".join(map(str, pack(b"".join(texts) + b"\0")))
    output.write_text(
        '#include "opencl/packed_text.h"\n\n'
        "std::span<const uint8_t> weft::opencl::packed_kernel_files() {\n"
        f"  static constexpr uint8_t kBytes[] = {{{numbers}}};\n"
        "  return kBytes;\n"
        "}\n",
        "utf-8",
    )


if __name__ == "__main__":
    main()
