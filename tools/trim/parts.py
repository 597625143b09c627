#!/usr/bin/env python3
"""Prints the words that a build for some models must have, joined by commas.

usage: parts.py ENTRY...

An entry is an ONNX file, a list that `weft info --needs` wrote, or a word such as those in it.
"""

import mmap
import re
import sys
from collections.abc import Iterator
from pathlib import Path

TABLE = Path(__file__).with_name("parts.txt")
# By ONNX's number for them.
DTYPES = {1: "f32", 2: "u8", 3: "i8", 4: "u16", 5: "i16", 6: "i32", 7: "i64", 9: "bool"}
DTYPES |= {10: "f16", 11: "f64", 12: "u32", 13: "u64", 16: "bf16"}
WORD = re.compile(r"[\w.]+", re.ASCII)


class Message:
    """A protocol buffer message, by the field numbers of onnx.proto."""

    def __init__(self, data: memoryview) -> None:
        self.fields: list[tuple[int, int | memoryview]] = []
        while data:
            key, data = take_varint(data)
            value, data = take_varint(data) if key & 7 in (0, 2) else (0, data)
            size = {0: 0, 1: 8, 2: value, 5: 4}.get(key & 7)
            if size is None or size > len(data):
                raise ValueError("it is damaged, or no ONNX file")
            self.fields.append((key >> 3, value if key & 7 == 0 else data[:size]))
            data = data[size:]

    def messages(self, field: int) -> Iterator["Message"]:
        return (Message(v) for f, v in self.fields if f == field and not isinstance(v, int))

    def text(self, field: int) -> str:
        texts = [bytes(v) for f, v in self.fields if f == field and not isinstance(v, int)]
        return texts[-1].decode(errors="replace") if texts else ""

    def integers(self, field: int) -> list[int]:
        found = []
        for value in (v for f, v in self.fields if f == field):
            if isinstance(value, int):
                found.append(value)
                continue
            while value:
                number, value = take_varint(value)
                found.append(number)
        return found


def take_varint(data: memoryview) -> tuple[int, memoryview]:
    value = 0
    for index, byte in enumerate(data[:10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, data[index + 1 :]
    raise ValueError("it is damaged, or no ONNX file")


def op_name(domain: str, op: str) -> str:
    return op if domain in ("", "ai.onnx") else f"{domain}.{op}"


def dtypes(numbers: list[int]) -> set[str]:
    return {DTYPES[number] for number in numbers if number in DTYPES}


def needs_of_tensors(dense: Iterator[Message], sparse: Iterator[Message]) -> set[str]:
    values = [tensor for each in sparse for tensor in each.messages(1)]
    found = {"sparse"} if values else set()
    for tensor in (*dense, *values):
        found |= dtypes(tensor.integers(2))
        if tensor.integers(14) == [1]:
            found.add("external_data")
    return found


def parts_for_conv(attributes: dict[str, list[int]]) -> set[str]:
    """Those with the special kernels that a convolution may take."""
    kernel = attributes.get("kernel_shape")
    strides, dilations, group = (
        attributes.get(n, [1, 1]) for n in ("strides", "dilations", "group")
    )
    if group[0] == 1:
        return set() if kernel == [1, 1] or strides == [2, 2] else {"winograd"}
    is_usual = kernel == [3, 3] and dilations == [1, 1] and strides in ([1, 1], [2, 2])
    return {"depthwise3x3" if is_usual and group[0] >= 4 else "depthwise"}


def needs_of_node(node: Message) -> set[str]:
    op = op_name(node.text(7), node.text(4))
    found = {op}
    numbers = {}
    for attribute in node.messages(5):
        name, values = attribute.text(1), attribute.integers(3) + attribute.integers(8)
        if values:
            numbers[name] = values
        for graph in attribute.messages(6):
            found |= needs_of_graph(graph)
        found |= needs_of_tensors(attribute.messages(5), attribute.messages(22))
        if name in ("to", "dtype", "output_dtype"):
            found |= dtypes(values)
        if name == "bits" and values and values[0] != 4:
            found.add("other_bits")
        if name == "training_mode" and any(values):
            found.add("gradients")
    return found | parts_for_conv(numbers) if op == "Conv" else found


def needs_of_graph(graph: Message) -> set[str]:
    found = set().union(*map(needs_of_node, graph.messages(1)))
    found |= needs_of_tensors(graph.messages(5), graph.messages(15))
    for kind in (kind for info in graph.messages(11) for kind in info.messages(2)):
        for tensor in kind.messages(1):
            found |= dtypes(tensor.integers(1))
    return found


def needs_of_model(path: Path) -> set[str]:
    """The same as weft_model_needs, for a machine that has no weft yet."""
    with path.open("rb") as file:
        model = Message(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
    graphs = list(model.messages(7))
    if not graphs:
        raise ValueError("it is no ONNX file")
    found = set().union(*map(needs_of_graph, graphs))
    functions = list(model.messages(25))
    for function in functions:
        found = found.union(*map(needs_of_node, function.messages(7)))
    own = found & {op_name(function.text(10), function.text(1)) for function in functions}
    if own:
        found.add("local_functions")
    if sum(field == 12 for graph in graphs for field, _ in graph.fields) > 1:
        found.add("state")  # an output might be tied
    return found - own


def read_table() -> dict[str, set[str]]:
    table: dict[str, set[str]] = {}
    for line in TABLE.read_text("utf-8").splitlines():
        words, _, needed = line.partition("#")[0].partition(":")
        for word in words.split():
            table.setdefault(word, set()).update(needed.split())
    return table


def with_all_needs(words: set[str]) -> set[str]:
    table = read_table()
    found: set[str] = set()
    pending = ["base", *words]
    while pending:
        word = pending.pop()
        if word not in found:
            found.add(word)
            pending += table.get(word, {"unlisted"})
    return found


def needs_of_entry(entry: str) -> set[str]:
    path = Path(entry)
    if path.suffix.lower() == ".onnx":
        return {word for word in needs_of_model(path) if WORD.fullmatch(word)}
    is_word = not path.is_file() and WORD.fullmatch(entry) and path.suffix != ".txt"
    words = {entry} if is_word else set(path.read_text("utf-8-sig").split())
    known = read_table()
    for word in words:
        # An op starts with a capital, or has a domain.
        if not WORD.fullmatch(word) or not (word in known or word[0].isupper() or "." in word):
            raise ValueError(f"{word!r} is no file, op, dtype or part")
    return words


def main() -> None:
    words = set()
    for entry in sys.argv[1:]:
        try:
            words |= needs_of_entry(entry)
        except (OSError, ValueError) as error:
            sys.exit(f"-Dmodels: cannot read {entry!r}: {error}")
    print(",".join(sorted(with_all_needs(words))))


if __name__ == "__main__":
    main()
