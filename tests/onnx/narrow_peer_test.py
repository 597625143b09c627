"""Weights of a few bits against ONNX Runtime."""

import itertools
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from conformance import needs_device
from onnx import TensorProto, helper, numpy_helper
from peer_runs import run_peer
from weft_runs import run_weft

RANDOM = np.random.default_rng(0)


def random_bytes(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


def noise(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def random_integers(data_type, *shape):
    bits = 8 if data_type in (TensorProto.INT8, TensorProto.UINT8) else 4
    raw = random_bytes((int(np.prod(shape)) * bits + 7) // 8).tobytes()
    return helper.make_tensor("", data_type, shape, raw, raw=True)


def error_of(actual, expected):
    difference = actual.astype(np.float64) - expected
    return np.sqrt(np.mean(difference**2) / np.mean(expected.astype(np.float64) ** 2))


def rounded_in_runs(x, run):
    parts = np.split(x, range(run, x.shape[-1], run), axis=-1)
    steps = [np.abs(part).max(axis=-1, keepdims=True) / np.float32(127) for part in parts]
    return np.concatenate([np.rint(p / s) * s for p, s in zip(parts, steps, strict=True)], axis=-1)


@needs_device
class Narrow(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "model.onnx")

    def save(self, nodes, x, constants):
        """Constants that are None are inputs that their nodes leave out."""
        initializers = []
        for name, value in constants.items():
            if value is not None:
                is_array = isinstance(value, np.ndarray)
                initializers.append(numpy_helper.from_array(value) if is_array else value)
                initializers[-1].name = name
        for node in nodes:
            node.input[:] = ["" if constants.get(name, 0) is None else name for name in node.input]
        port = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        graph = helper.make_graph(
            nodes, "test", [port], [onnx.ValueInfoProto(name="y")], initializers
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), self.path)

    def check(self, tolerance=1e-6, **inputs):
        expected = run_peer(self.path, inputs)[0]
        for extra in ([], ["--no-optimize"]):
            actual = run_weft(self.path, inputs, options=extra)[0]
            self.assertEqual((actual.dtype, actual.shape), (expected.dtype, expected.shape))
            self.assertLess(error_of(actual, expected), tolerance)
        return expected

    def save_n_bits(self, x, constants, **attributes):
        names = ["x", "b", "scales", "zeros", "groups", "bias"]
        node = helper.make_node("MatMulNBits", names, ["y"], domain="com.microsoft", **attributes)
        self.save([node], x, dict.fromkeys(names[1:]) | constants)

    def test_matmul_n_bits(self):
        for bits, block, zeros in itertools.product((2, 4, 8), (16, 32, 64, 128, 256), range(3)):
            if zeros == 2 and bits != 4:
                continue  # the peer has float zero points for 4 bits alone
            depth, columns = int(RANDOM.choice([200, 256, 577])), int(RANDOM.choice([33, 192, 200]))
            blocks = -(-depth // block)
            many = noise(2, 64, depth)
            x = many[:, : RANDOM.choice([1, 3, 20])].copy()
            constants = {
                "b": random_bytes(columns, blocks, block * bits // 8),
                "scales": noise(columns, blocks),
                "zeros": [
                    None,
                    random_bytes(columns, -(-blocks * bits // 8)),
                    noise(columns, blocks),
                ][zeros],
                "bias": noise(columns) if block < 64 else None,
            }
            attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
            with self.subTest(zeros=zeros, **attributes):
                self.save_n_bits(x, constants, **attributes)
                self.check(x=x)
                # A row's columns share its rounding, so only many rows tell which error is less.
                self.save_n_bits(many, constants, **attributes)
                exact = run_peer(self.path, {"x": many})[0]
                self.save_n_bits(many, constants, accuracy_level=4, **attributes)
                own, peer = (run(self.path, {"x": many})[0] for run in (run_weft, run_peer))
                self.assertLess(error_of(own, exact), error_of(peer, exact) + 1e-6)
                self.save_n_bits(x, constants, accuracy_level=4, **attributes)
                few = run_weft(self.path, {"x": x})[0]
                # Whether rounding is the faster way depends on the number of rows, and the columns
                # after the last full panel are never rounded.
                self.save_n_bits(x, constants, **attributes)
                rounded = run_peer(self.path, {"x": rounded_in_runs(x, min(block, 32))})[0]
                same = own[:, : x.shape[1]]
                far = [np.abs(few - rows).sum(axis=(0, 1)) for rows in (same, rounded)]
                self.assertLess(error_of(few, np.where(far[0] <= far[1], same, rounded)), 1e-6)

    def test_matmul_n_bits_of_f16_and_with_groups(self):
        attributes = {"K": 128, "N": 130, "bits": 4, "block_size": 32}
        codes = random_bytes(130, 4, 16)
        x = noise(3, 128, dtype=np.float16)
        self.save_n_bits(x, {"b": codes, "scales": noise(520, dtype=np.float16)}, **attributes)
        self.check(1e-3, x=x)
        groups = RANDOM.permutation(np.arange(128, dtype=np.int32) // 32)
        constants = {"b": codes, "scales": noise(520), "groups": groups}
        self.save_n_bits(x.astype(np.float32), constants, **attributes)
        self.check(x=x.astype(np.float32))

    def test_matmul_bnb4(self):
        for kind, depth in itertools.product((0, 1), (128, 75)):
            count = 131 * depth
            constants = {"b": random_bytes((count + 1) // 2), "s": noise(-(-count // 64))}
            attributes = {"K": depth, "N": 131, "block_size": 64, "quant_type": kind}
            node = helper.make_node(
                "MatMulBnb4", ["x", "b", "s"], ["y"], domain="com.microsoft", **attributes
            )
            with self.subTest(**attributes):
                x = np.eye(depth, dtype=np.float32)
                self.save([node], x, constants)
                weights = self.check(x=x)
                # The peer's CPU kernel does not follow its own definition of this form.
                node.attribute.append(helper.make_attribute("transB", 0))
                x = noise(2, 131)
                self.save([node], x, constants)
                self.assertLess(error_of(run_weft(self.path, {"x": x})[0], x @ weights.T), 1e-6)

    def check_gather(self, data, scales, zeros, **attributes):
        x = RANDOM.integers(-80, 80, (2, 9))
        names = ["data", "x", "scales", "zeros"]
        node = helper.make_node(
            "GatherBlockQuantized", names, ["y"], domain="com.microsoft", **attributes
        )
        with self.subTest(has_zeros=zeros is not None, **attributes):
            self.save([node], x, {"data": data, "scales": scales, "zeros": zeros})
            self.check(x=x)

    def test_gather_block_quantized(self):
        for bits, has_zeros in itertools.product((2, 4, 8), (False, True)):
            zeros = random_bytes(70, -(-3 * bits // 8)) if has_zeros else None
            self.check_gather(
                random_bytes(70, 12 * bits), noise(70, 3), zeros, bits=bits, block_size=32
            )
        types = (TensorProto.INT4, TensorProto.UINT4)
        for data_type, gather_axis, axis, has_zeros in itertools.product(
            types, (0, 1), (0, 1), (False, True)
        ):
            shape = [70, 48 - gather_axis]
            blocks = [-(-n // 16) if i == axis else n for i, n in enumerate(shape)]
            zeros = random_integers(data_type, *blocks) if has_zeros else None
            attributes = {"gather_axis": gather_axis, "quantize_axis": axis, "block_size": 16}
            self.check_gather(
                random_integers(data_type, *shape), noise(*blocks), zeros, **attributes
            )

    def test_dequantized_weights(self):
        types = (TensorProto.INT4, TensorProto.UINT4, TensorProto.INT8, TensorProto.UINT8)
        granularities = [(0, 32), (1, 32), (0, 5), (0, 0), (1, 0), (None, 0)]
        for data_type, (axis, block), turned in itertools.product(types, granularities, (0, 1)):
            shape = [140, 131]
            blocks = (
                [-(-n // block) if i == axis else n for i, n in enumerate(shape)] if block else []
            )
            if not block and axis is not None:
                blocks = [shape[axis]]
            constants = {
                "w": random_integers(data_type, *shape),
                "scales": noise(*blocks),
                "zeros": random_integers(data_type, *blocks) if RANDOM.integers(2) else None,
            }
            nodes = [
                helper.make_node(
                    "DequantizeLinear", list(constants), ["b"], axis=axis, block_size=block
                ),
                helper.make_node("Gemm", ["x", "b"], ["y"], transB=turned),
            ]
            with self.subTest(data_type=data_type, axis=axis, block=block, turned=turned):
                x = noise(3, shape[turned])
                self.save(nodes, x, constants)
                self.check(x=x)


if __name__ == "__main__":
    unittest.main()
