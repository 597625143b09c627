"""Writers for the files that the command reads, made from each format's specification."""

import ast
import math
import struct
import zlib

# For each dtype: ONNX's number, numpy's code and the struct module's.
DTYPES = {
    "f32": (1, "f4", "f"),
    "u8": (2, "u1", "B"),
    "i8": (3, "i1", "b"),
    "u16": (4, "u2", "H"),
    "i16": (5, "i2", "h"),
    "i32": (6, "i4", "i"),
    "i64": (7, "i8", "q"),
    "bool": (9, "b1", "?"),
    "f16": (10, "f2", "e"),
    "f64": (11, "f8", "d"),
    "u32": (12, "u4", "I"),
    "u64": (13, "u8", "Q"),
    "bf16": (16, "V2", "H"),
}


def pack(dtype, values, order="<"):
    return struct.pack(f"{order}{len(values)}{DTYPES[dtype][2]}", *values)


# ---- .npy ----


def npy(dtype, shape, values, order="<", fortran=False, version=1):
    fields = {"descr": order + DTYPES[dtype][1], "fortran_order": fortran, "shape": tuple(shape)}
    return npy_with_header(repr(fields), pack(dtype, values, order), version)


def npy_with_header(header, data, version=1):
    length = struct.pack("<H" if version == 1 else "<I", len(header) + 1)
    return b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + b"\n" + data


def parse_npy(data):
    """Gives the dtype, the shape and the values."""
    assert data[:8] == b"\x93NUMPY\x01\x00"
    start = 10 + int.from_bytes(data[8:10], "little")
    assert start % 64 == 0
    header = ast.literal_eval(data[10:start].decode())
    assert not header["fortran_order"] and header["descr"][0] in "<|"
    dtype = next(name for name, codes in DTYPES.items() if codes[1] == header["descr"][1:])
    values = struct.unpack(f"<{math.prod(header['shape'])}{DTYPES[dtype][2]}", data[start:])
    return dtype, list(header["shape"]), list(values)


# ---- ONNX ----


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *values):
    """A protobuf field, once for each integer, string or message."""
    data = b""
    for value in values:
        if isinstance(value, int):
            data += varint(number << 3) + varint(value)
        else:
            raw = value.encode() if isinstance(value, str) else value
            data += varint(number << 3 | 2) + varint(len(raw)) + raw
    return data


def tensor_proto(dtype, shape, values, name=""):
    kind = field(2, DTYPES[dtype][0])
    return field(1, *shape) + kind + field(8, name) + field(9, pack(dtype, values))


def value(name, dtype="f32", shape=None):
    """An input or an output. An extent is a number or a name; no shape leaves the rank open."""
    dims = [field(1 if isinstance(extent, int) else 2, extent) for extent in shape or []]
    tensor = field(1, DTYPES[dtype][0]) + (b"" if shape is None else field(2, field(1, *dims)))
    return field(1, name) + field(2, field(1, tensor))


def node(op, inputs, output, name=""):
    return field(1, *inputs) + field(2, output) + field(3, name) + field(4, op)


def model(nodes, inputs, outputs, initializers=()):
    graph = field(1, *nodes) + field(2, "test") + field(11, *inputs) + field(12, *outputs)
    graph += field(5, *initializers)
    return field(1, 8) + field(2, "tests") + field(7, graph) + field(8, field(2, 17))


def identity_model(dtype="f32", shape=None):
    ports = [value("x", dtype, shape)], [value("y", dtype, shape)]
    return model([node("Identity", ["x"], "y")], *ports)


def decoder_model():
    """A language model of 16 tokens, whose choice is the one that decoder_choice gives."""
    ones = [int(row == column) for row in range(16) for column in range(16)]
    constants = [
        tensor_proto("i64", [], [1], "one"),
        tensor_proto("i64", [], [16], "size"),
        tensor_proto("i64", [2], [1, 3], "new_axes"),
        tensor_proto("i64", [3], [1, 2, 3], "cache_axes"),
        tensor_proto("i64", [2], [0, 1], "column"),
        tensor_proto("f32", [16, 16], ones, "table"),
    ]

    def cast(source, target, dtype):
        to = field(1, "to") + field(3, DTYPES[dtype][0]) + field(20, 2)
        return node("Cast", [source], target) + field(5, to)

    along_length = field(5, field(1, "axis") + field(3, 2) + field(20, 2))
    nodes = [
        cast("input_ids", "reals", "f32"),
        node("Unsqueeze", ["reals", "new_axes"], "rows"),
        node("Concat", ["past_key_values.0.key", "rows"], "present.0.key") + along_length,
        node("Concat", ["past_key_values.0.value", "rows"], "present.0.value") + along_length,
        node("ReduceSum", ["past_key_values.0.key", "cache_axes"], "cached"),
        node("Reshape", ["cached", "column"], "cached_column"),
        cast("cached_column", "earlier", "i64"),
        node("CumSum", ["input_ids", "one"], "running"),
        node("Add", ["running", "earlier"], "sums"),
        node("Add", ["sums", "position_ids"], "total"),
        node("Mod", ["total", "size"], "choice"),
        node("Gather", ["table", "choice"], "logits"),
    ]
    inputs = [value(name, "i64", ["batch", "new"]) for name in ("input_ids", "position_ids")]
    outputs = [value("logits", "f32", ["batch", "new", 16])]
    for kind in ("key", "value"):
        inputs.append(value(f"past_key_values.0.{kind}", "f32", ["batch", 1, "past", 1]))
        outputs.append(value(f"present.0.{kind}", "f32", ["batch", 1, "total", 1]))
    return model(nodes, inputs, outputs, constants)


def decoder_choice(tokens):
    return (sum(tokens) + len(tokens) - 1) % 16


def subtract_model(shape=(2,), names=("a", "b")):
    """Gives y = relu(difference), where difference = a - b."""
    nodes = [node("Sub", names, "difference"), node("Relu", ["difference"], "y")]
    return model(nodes, [value(name, "f32", shape) for name in names], [value("y", "f32", shape)])


# ---- Images: rows of pixels, each a tuple of samples ----

ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
ADAM7 += [(0, 1, 1, 2)]


def pack_bits(pixels, bits):
    text = "".join(f"{sample:0{bits}b}" for pixel in pixels for sample in pixel)
    text += "0" * (-len(text) % 8)
    return int(text, 2).to_bytes(len(text) // 8, "big")


def png(rows, bits=8, palette=None, interlaced=False, chunks=()):
    colour_type = 3 if palette else {1: 0, 2: 4, 3: 2, 4: 6}[len(rows[0][0])]
    header = struct.pack(">IIBBBBB", len(rows[0]), len(rows), bits, colour_type, 0, 0, interlaced)
    passes = ADAM7 if interlaced else [(0, 0, 1, 1)]
    lines = [row[x::x_step] for x, y, x_step, y_step in passes for row in rows[y::y_step]]
    pixels = zlib.compress(b"".join(b"\0" + pack_bits(line, bits) for line in lines if line))
    palettes = [(b"PLTE", pack_bits(palette, 8))] if palette else []
    data = b"\x89PNG\r\n\x1a\n"
    for kind, body in [(b"IHDR", header), *palettes, *chunks, (b"IDAT", pixels), (b"IEND", b"")]:
        data += struct.pack(">I", len(body)) + kind + body
        data += struct.pack(">I", zlib.crc32(kind + body))
    return data


def pnm(rows, bits=8):
    header = f"P{5 if len(rows[0][0]) == 1 else 6}\n{len(rows[0])} {len(rows)}\n{2**bits - 1}\n"
    return header.encode() + b"".join(pack_bits(row, bits) for row in rows)


def exif(orientation, order=">"):
    """A TIFF structure whose second tag is the orientation."""
    entries = struct.pack(f"{order}HHIIHHIHH", 0x100, 4, 1, 16, 0x112, 3, 1, orientation, 0)
    start = (b"MM" if order == ">" else b"II") + struct.pack(f"{order}HIH", 42, 8, 2)
    return start + entries + bytes(4)


def jpeg_with_exif(jpeg, tiff):
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(tiff) + 8) + b"Exif\0\0" + tiff + jpeg[2:]
