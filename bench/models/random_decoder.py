"""Writes a decoder with seeded random weights, in the form that the model builder gives a Llama."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import TensorProto, helper

from models.graphs import Graph, port

MICROSOFT = "com.microsoft"
BLOCK = 32
POSITIONS = 4096


@dataclass
class Sizes:
    layers: int
    heads: int
    key_heads: int
    head_size: int
    inner: int
    vocabulary: int
    is_4_bit: bool

    @property
    def width(self) -> int:
        return self.heads * self.head_size


class DecoderGraph(Graph):
    """Its weights go straight to the file of external data, so that few are in memory at once."""

    def __init__(self, sizes: Sizes, data: BinaryIO):
        super().__init__("decoder")
        self.sizes, self.data = sizes, data

    def external(self, array: Any) -> str:
        tensor = TensorProto(
            name=f"weights{len(self.initializers)}",
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": "model.onnx.data", "offset": self.data.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self.data.write(array.tobytes())
        self.initializers.append(tensor)
        return str(tensor.name)

    def weights(self, depth: int, columns: int) -> list[str]:
        """A matrix that about keeps the size of what it multiplies."""
        if not self.sizes.is_4_bit:
            return [self.external(self.noise(depth, columns, deviation=depth**-0.5))]
        blocks = (columns, depth // BLOCK)
        codes = self.random.integers(0, 256, (*blocks, BLOCK // 2), np.uint8)
        # Codes less 8 have a deviation of 4.6 and a mean of -0.5, which scales of both signs hide.
        scales = self.noise(*blocks, deviation=depth**-0.5 / 4.6)
        return [self.external(codes), self.external(scales)]

    def product(self, x: str, depth: int, columns: int, weights: list[str] | None = None) -> str:
        weights = weights or self.weights(depth, columns)
        if not self.sizes.is_4_bit:
            return self("MatMul", x, *weights)
        form = {"K": depth, "N": columns, "bits": 4, "block_size": BLOCK, "accuracy_level": 4}
        return self("MatMulNBits", x, *weights, domain=MICROSOFT, **form)

    def embedding(self, weights: list[str]) -> str:
        if not self.sizes.is_4_bit:
            return self("Gather", self("Transpose", weights[0], perm=[1, 0]), "input_ids")
        codes = self("Reshape", weights[0], [self.sizes.vocabulary, self.sizes.width // 2])
        form = {"bits": 4, "block_size": BLOCK, "gather_axis": 0, "quantize_axis": 1}
        return self(
            "GatherBlockQuantized", codes, "input_ids", weights[1], domain=MICROSOFT, **form
        )

    def gains(self) -> Any:
        return 1 + self.noise(self.sizes.width, deviation=0.1)

    def add_and_norm(self, residual: str, x: str) -> tuple[str, str]:
        op = "SkipSimplifiedLayerNormalization"
        outputs = self.many(4, op, residual, x, self.gains(), domain=MICROSOFT, epsilon=1e-5)
        self.nodes[-1].output[1:3] = ["", ""]
        return outputs[3], outputs[0]

    def attention(self, x: str, layer: int, shared: list[str]) -> str:
        s = self.sizes
        packed = self.product(x, s.width, s.width + 2 * s.key_heads * s.head_size)
        pasts = [f"past_key_values.{layer}.{part}" for part in ("key", "value")]
        form = {"num_heads": s.heads, "kv_num_heads": s.key_heads, "do_rotary": 1}
        y = self("GroupQueryAttention", packed, "", "", *pasts, *shared, domain=MICROSOFT, **form)
        self.nodes[-1].output.extend(name.replace("past_key_values", "present") for name in pasts)
        return self.product(y, s.width, s.width)

    def feed_forward(self, x: str) -> str:
        gate, up = (self.product(x, self.sizes.width, self.sizes.inner) for _ in range(2))
        inner = self("Mul", self("Mul", gate, self("Sigmoid", gate)), up)
        return self.product(inner, self.sizes.inner, self.sizes.width)

    def lengths_and_rotary_tables(self) -> list[str]:
        last = self("Sub", self("ReduceSum", "attention_mask", [1], keepdims=0), [1])
        total = self("Gather", self("Shape", "attention_mask"), 1)
        half = self.sizes.head_size // 2
        angles = np.outer(np.arange(POSITIONS), 1e4 ** (-np.arange(half) / half))
        tables = [self.external(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)]
        return [self("Cast", length, to=TensorProto.INT32) for length in (last, total)] + tables

    def ports(self, prefix: str, length: str) -> list[Any]:
        shape: list[int | str] = ["batch", self.sizes.key_heads, length, self.sizes.head_size]
        layers = range(self.sizes.layers)
        return [port(f"{prefix}.{i}.{part}", shape) for i in layers for part in ("key", "value")]

    def whole(self) -> Any:
        s = self.sizes
        shared, tied = self.lengths_and_rotary_tables(), self.weights(s.width, s.vocabulary)
        residual = self.embedding(tied)
        x = self("SimplifiedLayerNormalization", residual, self.gains(), epsilon=1e-5)
        for layer in range(s.layers):
            residual, x = self.add_and_norm(residual, self.attention(x, layer, shared))
            residual, x = self.add_and_norm(residual, self.feed_forward(x))
        self.product(x, s.width, s.vocabulary, tied)
        self.nodes[-1].output[0] = "logits"
        inputs = [
            port("input_ids", ["batch", "new"], TensorProto.INT64),
            port("attention_mask", ["batch", "total"], TensorProto.INT64),
            *self.ports("past_key_values", "past"),
        ]
        outputs = [port("logits", ["batch", "new", s.vocabulary]), *self.ports("present", "total")]
        return self.finish(inputs, outputs)


def random_decoder(sizes: Sizes, folder: Path) -> Path:
    """Writes it, unless it is there."""
    path = folder / "model.onnx"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        with (folder / "model.onnx.data").open("wb") as data:
            graph = DecoderGraph(sizes, data).whole()
        config = {"model": {"decoder": {"head_size": sizes.head_size}}}
        (folder / "genai_config.json").write_text(json.dumps(config))
        opsets = [helper.make_opsetid("", 22), helper.make_opsetid(MICROSOFT, 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return path
