"""What the suites and the tests read from a decoder's file, and its form with exact arithmetic."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx

PRODUCTS = ("MatMul", "MatMulNBits")


def exact_form(path: Path) -> Path:
    """The model without accuracy_level, so that ONNX Runtime keeps its activations in f32. It lies
    beside the model, whose external data it shares."""
    model = onnx.load(path, load_external_data=False)
    levels = [(n, a) for n in model.graph.node for a in n.attribute if a.name == "accuracy_level"]
    if not levels:
        return path
    for node, level in levels:
        node.attribute.remove(level)
    exact = path.with_stem(f"{path.stem}_exact")
    exact.write_bytes(model.SerializeToString())
    return exact


def narrowest_bytes(array: Any) -> int:
    if array.dtype != np.float32:
        return int(array.nbytes)
    is_bf16 = not (array.view(np.uint32) & 0xFFFF).any()
    is_half = is_bf16 or np.array_equal(array, array.astype(np.float16))
    return int(array.nbytes // (2 if is_half else 1))


def bytes_per_token(path: Path) -> int:
    """Of the matrices and scales that each step must read: as the file has them, or in 16 bits
    where that changes no value."""
    graph = onnx.load(path, load_external_data=False).graph
    branches = [a.g for node in graph.node for a in node.attribute if a.name == "then_branch"]
    nodes = [node for part in (graph, *branches) for node in part.node]
    read = {name for node in nodes if node.op_type in PRODUCTS for name in node.input}
    tensors = (tensor for tensor in graph.initializer if tensor.name in read)
    folder = os.fspath(path.parent)
    return sum(narrowest_bytes(onnx.numpy_helper.to_array(t, folder)) for t in tensors)


def file_bytes(path: Path) -> int:
    """With its external data."""
    return sum(part.stat().st_size for part in path.parent.glob(f"{path.name}*"))
