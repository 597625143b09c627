"""Generated models against ONNX Runtime: random graphs, and what its own quantiser writes."""

import logging
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
from conformance import DEVICE_NAME, needs_device
from onnx import helper
from onnxruntime import quantization
from peer_runs import run_peer
from random_graph import RandomGraph
from weft_runs import run_weft

GRAPHS = 300 if DEVICE_NAME == "cpu" else 50


def save(graph, outputs, path):
    ports = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
    image = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, graph.input.shape)
    proto = helper.make_graph(graph.nodes, "test", [image], ports, graph.initializers)
    opsets = [helper.make_opsetid("", graph.opset)]
    onnx.save(helper.make_model(proto, opset_imports=opsets, ir_version=9), path)
    return path


class Samples(quantization.CalibrationDataReader):
    def __init__(self, x):
        self.left = [{"x": x}]

    def get_next(self):
        return self.left.pop() if self.left else None


def small_network():
    """It has every op that the quantiser knows an 8-bit form of."""
    g = RandomGraph(0, opset=19, shape=(2, 4, 12, 12))
    a = g.add("Conv", "x", g.noise(8, 4, 3, 3) / 6, g.noise(8), pads=[1] * 4)
    b = g.add("Conv", g.add("LeakyRelu", a, alpha=0.2), g.noise(8, 1, 1, 1), group=8)
    gated = g.add("Mul", g.add("Add", a, b), g.add("Sigmoid", b))
    chosen = g.add("Where", g.noise(8, 1, 1) > 0, gated, a)
    joined = g.add("Concat", chosen, b, axis=1)
    pooled = g.add("AveragePool", joined, kernel_shape=[2, 2], strides=[2, 2])
    features = g.add("Flatten", g.add("GlobalAveragePool", pooled))
    hidden = g.add("Gemm", features, g.noise(12, 16) / 4, g.noise(12), transB=1)
    return g, g.add("Softmax", g.add("MatMul", hidden, g.noise(12, 5) / 3))


@needs_device
class Peer(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_random_graphs(self):
        for seed in range(GRAPHS):
            graph = RandomGraph(seed)
            names = graph.grow()
            path = save(graph, names, self.folder / "graph.onnx")
            inputs = {"x": graph.input}
            expected = run_peer(path, inputs)
            for options in ([], ["--no-optimize"]):
                with self.subTest(seed=seed, options=options):
                    actual = run_weft(path, inputs, options=options)
                    for name, got, want in zip(names, actual, expected, strict=True):
                        slack = 1e-4 * max(np.abs(want).max(), 1)
                        np.testing.assert_allclose(got, want, 0, slack, err_msg=name, strict=True)

    def test_quantised_forms(self):
        """Rounding at the edge of a step may go either way, so a few values may be a step off."""
        logging.disable(logging.WARNING)
        graph, output = small_network()
        plain, path = save(graph, [output], self.folder / "plain.onnx"), self.folder / "q.onnx"
        inputs = {"x": graph.input}
        types = quantization.QuantType
        forms = quantization.QuantFormat
        for form, activations, per_channel in (
            (forms.QOperator, types.QUInt8, True),
            (forms.QOperator, types.QInt8, False),
            (forms.QDQ, types.QInt8, True),
            (forms.QDQ, types.QUInt16, False),
            (None, None, False),
        ):
            if form is None:
                quantization.quantize_dynamic(plain, path, weight_type=types.QUInt8)
            else:
                options = {"per_channel": per_channel, "activation_type": activations}
                options["extra_options"] = {"ForceQuantizeNoInputCheck": True}
                # With full-range weights, its own sums saturate on processors without VNNI.
                options["reduce_range"] = True
                quantization.quantize_static(plain, path, Samples(graph.input), form, **options)
            model = onnx.load(path)
            makers = [node for node in model.graph.node if node.op_type.startswith(("Q", "Dyn"))]
            names = [node.output[0] for node in makers]
            model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
            expected = run_peer(model.SerializeToString(), inputs, names)
            for name, got, want in zip(names, run_weft(path, inputs, names), expected, strict=True):
                with self.subTest(form=form, activations=activations, name=name):
                    self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
                    gaps = np.abs(got.astype(np.float64) - want)
                    if want.dtype == np.uint16:  # its steps are finer than the tolerance of f32
                        self.assertLessEqual(gaps.max(), 1e-4 * 65535)
                        continue
                    self.assertLessEqual(gaps.max(), 1)
                    self.assertLessEqual(gaps.sum(), 2 + gaps.size / 100)


if __name__ == "__main__":
    unittest.main(verbosity=2)
