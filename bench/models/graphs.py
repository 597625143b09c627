"""Builds ONNX models with seeded random weights, for the suites that make their own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


class Graph:
    """Collects nodes. An operand that is no name becomes an initializer."""

    def __init__(self, prefix: str):
        self.prefix = prefix
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self.random = np.random.default_rng(0)

    def name_of(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        name = f"{self.prefix}_constant{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(operand), name))
        return name

    def many(self, count: int, op: str, *operands: Any, **attributes: Any) -> list[str]:
        outputs = [f"{self.prefix}_{op}{len(self.nodes)}_{index}" for index in range(count)]
        inputs = [self.name_of(operand) for operand in operands]
        self.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        return outputs

    def __call__(self, op: str, *operands: Any, **attributes: Any) -> str:
        return self.many(1, op, *operands, **attributes)[0]

    def noise(self, *shape: int, deviation: float = 1) -> Any:
        return (self.random.standard_normal(shape) * deviation).astype(np.float32)

    def conv(self, x: str, *shape: int, **attributes: Any) -> str:
        weights = self.noise(*shape, deviation=np.sqrt(2 / np.prod(shape[1:])))
        bias = self.noise(shape[0], deviation=0.1)
        window = {"kernel_shape": shape[2:], "pads": [shape[2] // 2] * 4}
        return self("Conv", x, weights, bias, **window, **attributes)

    def finish(self, inputs: list[Any], outputs: list[Any]) -> Any:
        return helper.make_graph(self.nodes, self.prefix, inputs, outputs, self.initializers)


def port(name: str, shape: Sequence[int | str] | None = None, kind: int = TensorProto.FLOAT) -> Any:
    return helper.make_tensor_value_info(name, kind, shape)


def save(graph: Any, path: Path) -> None:
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
