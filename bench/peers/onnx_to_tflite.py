"""Writes an ONNX image classifier as a LiteRT model, without TensorFlow's converter.

It knows the ops of ResNets and MobileNets. The result is channels-last, input included, with each
activation fused into the layer before it.
"""

from collections import Counter
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

Op = schema.BuiltinOperator
CHANNELS_LAST = (0, 2, 3, 1)


def attributes_of(node: Any) -> dict[str, Any]:
    return {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}


def require(condition: bool, node: Any) -> None:
    if not condition:
        raise ValueError(f"cannot write this for LiteRT: {onnx.helper.printable_node(node)}")


class Converter:
    def __init__(self, graph: Any):
        self.constants = {item.name: onnx.numpy_helper.to_array(item) for item in graph.initializer}
        self.shapes = {
            value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim]
            for value in (*graph.input, *graph.value_info, *graph.output)
        }
        self.readers = Counter(name for node in graph.node for name in node.input)
        self.indices: dict[str, int] = {}
        self.fusable: dict[str, Any] = {}  # the options of the layer that makes each value
        self.codes: list[int] = []
        self.buffers = [schema.BufferT()]
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.graph.inputs = [self.value(value.name) for value in graph.input]
        for node in graph.node:
            require(node.op_type in RULES, node)
            RULES[node.op_type](self, node)
        self.graph.outputs = [self.value(value.name) for value in graph.output]

    def tensor(
        self, shape: list[int], kind: int = schema.TensorType.FLOAT32, buffer: int = 0
    ) -> int:
        index = len(self.graph.tensors)
        self.graph.tensors.append(schema.TensorT(shape, kind, buffer, name=str(index)))
        return index

    def constant(self, array: NDArray[Any]) -> int:
        self.buffers.append(schema.BufferT(np.frombuffer(array.tobytes(), np.uint8)))
        kind = getattr(schema.TensorType, array.dtype.name.upper())
        return self.tensor(list(array.shape), kind, len(self.buffers) - 1)

    def value(self, name: str) -> int:
        if name not in self.indices:
            shape = self.shapes[name]
            is_image = len(shape) == 4
            self.indices[name] = self.tensor(
                [shape[a] for a in CHANNELS_LAST] if is_image else shape
            )
        return self.indices[name]

    def emit(self, code: int, inputs: list[int], output: int, options: Any = None) -> None:
        if code not in self.codes:
            self.codes.append(code)
        operator = schema.OperatorT(self.codes.index(code), inputs, [output])
        if options:
            operator.builtinOptions = options
            kind = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
        self.graph.operators.append(operator)

    def layer(self, node: Any, code: int, inputs: list[int], options: Any) -> None:
        self.emit(code, inputs, self.value(node.output[0]), options)
        self.fusable[node.output[0]] = options

    def window(self, node: Any, options: Any) -> int:
        """Sets strides and padding, and gives the input, with zeros around it if need be."""
        attributes = attributes_of(node)
        require(attributes["dilations"] == [1, 1] and not attributes.get("ceil_mode"), node)
        options.strideH, options.strideW = attributes["strides"]
        options.padding = schema.Padding.VALID
        x, pads = self.value(node.input[0]), attributes["pads"]
        if not any(pads):
            return x
        centred = [(side - 1) / 2 for side in attributes["kernel_shape"]] * 2
        if attributes["strides"] == [1, 1] and pads == centred:
            options.padding = schema.Padding.SAME
            return x
        # XNNPACK merges this into a convolution that follows.
        margins = np.array([[0, 0], pads[0::2], pads[1::2], [0, 0]], np.int32)
        padded = self.tensor(list(self.graph.tensors[x].shape + margins.sum(axis=1)))
        self.emit(Op.PAD, [x, self.constant(margins)], padded)
        return padded

    def conv(self, node: Any) -> None:
        weights, bias = (self.constants[name] for name in node.input[1:])
        groups = attributes_of(node)["group"]
        if groups == 1:
            code, options, axes = Op.CONV_2D, schema.Conv2DOptionsT(), CHANNELS_LAST
        else:
            require(weights.shape[:2] == (groups, 1), node)
            code, options = Op.DEPTHWISE_CONV_2D, schema.DepthwiseConv2DOptionsT(depthMultiplier=1)
            axes = (1, 2, 3, 0)
        x = self.window(node, options)
        inputs = [x, self.constant(weights.transpose(axes)), self.constant(bias)]
        self.layer(node, code, inputs, options)

    def max_pool(self, node: Any) -> None:
        # Zeros will do as padding only where no value is negative.
        before = self.graph.operators[-1]
        require(before.outputs == [self.value(node.input[0])], node)
        require(bool(before.builtinOptions.fusedActivationFunction), node)
        options = schema.Pool2DOptionsT()
        options.filterHeight, options.filterWidth = attributes_of(node)["kernel_shape"]
        self.layer(node, Op.MAX_POOL_2D, [self.window(node, options)], options)

    def activation(self, node: Any) -> None:
        x, *limits = node.input
        require([self.constants[name] for name in limits] in ([], [0, 6]), node)
        require(x in self.fusable and self.readers[x] == 1, node)
        kinds = schema.ActivationFunctionType
        self.fusable[x].fusedActivationFunction = kinds.RELU6 if limits else kinds.RELU
        self.indices[node.output[0]] = self.value(x)

    def add(self, node: Any) -> None:
        self.layer(node, Op.ADD, [self.value(name) for name in node.input], schema.AddOptionsT())

    def global_average_pool(self, node: Any) -> None:
        inputs = [self.value(node.input[0]), self.constant(np.array([1, 2], np.int32))]
        self.emit(
            Op.MEAN, inputs, self.value(node.output[0]), schema.ReducerOptionsT(keepDims=True)
        )

    def flatten(self, node: Any) -> None:
        require(self.shapes[node.input[0]][2:] == [1, 1], node)
        shape = self.constant(np.array(self.shapes[node.output[0]], np.int32))
        self.emit(Op.RESHAPE, [self.value(node.input[0]), shape], self.value(node.output[0]))

    def gemm(self, node: Any) -> None:
        require(attributes_of(node) == {"alpha": 1, "beta": 1, "transB": 1}, node)
        inputs = [self.value(node.input[0])]
        inputs += [self.constant(self.constants[name]) for name in node.input[1:]]
        self.layer(node, Op.FULLY_CONNECTED, inputs, schema.FullyConnectedOptionsT())

    def keep_constant(self, node: Any) -> None:
        self.constants[node.output[0]] = onnx.numpy_helper.to_array(attributes_of(node)["value"])


RULES = {
    "Add": Converter.add,
    "Clip": Converter.activation,
    "Constant": Converter.keep_constant,
    "Conv": Converter.conv,
    "Flatten": Converter.flatten,
    "Gemm": Converter.gemm,
    "GlobalAveragePool": Converter.global_average_pool,
    "MaxPool": Converter.max_pool,
    "Relu": Converter.activation,
}


def convert(source: Path, target: Path) -> None:
    converter = Converter(onnx.shape_inference.infer_shapes(onnx.load(source)).graph)
    codes = [
        schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)
        for code in converter.codes
    ]
    model = schema.ModelT(3, codes, [converter.graph], buffers=converter.buffers)
    builder = flatbuffers.Builder(source.stat().st_size + 2**20)
    builder.Finish(model.Pack(builder), b"TFL3")
    target.write_bytes(builder.Output())
