"""ONNX Runtime's own ops against its results: single nodes, and files that its tools wrote."""

import itertools
import logging
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from conformance import DEVICE_NAME, needs_device
from downloads_test import model_path, sentences
from fused_nodes import FAMILIES, quantized_lstm
from onnxruntime import quantization
from onnxruntime.transformers import fusion_options, optimizer
from peer_runs import run_peer
from weft_runs import run_weft


def assert_close(got, want, share):
    """The error is measured against the largest value."""
    slack = share * max(np.abs(want.astype(np.float64)).max(initial=0), 1)
    np.testing.assert_allclose(got, want, 0, slack, equal_nan=False, strict=True)


def fuse_as_bert(source, target, has_separate_projections=False):
    options = fusion_options.FusionOptions("bert")
    options.enable_shape_inference = False
    options.use_multi_head_attention = has_separate_projections
    fused = optimizer.optimize_model(str(source), "bert", 12, 384, options, opt_level=0)
    fused.save_model_to_file(str(target))


def fuse_as_a_session_does(source, target):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)


@needs_device
class FusedOps(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "model.onnx")

    def check_node(self, case, is_dynamic, options):
        expected = run_peer(self.path, (case.twin or case).save(self.path))
        actual = run_weft(self.path, case.save(self.path, is_dynamic), options=options)
        share = 3e-3 if expected[0].dtype == np.float16 else 2e-5
        for index, (got, want) in enumerate(zip(actual, expected, strict=True)):
            with self.subTest(str(case), output=index):
                assert case.twin or got.shape == want.shape, (got.shape, want.shape)
                assert_close(case.specified(index, got), case.specified(index, want), share)

    def test_nodes(self):
        # Building the device's programs takes most of the time.
        stride = 1 if DEVICE_NAME == "cpu" else 5
        for family in FAMILIES:
            for number, case in list(enumerate(family()))[::stride]:
                with self.subTest(str(case)):
                    options = ["--no-optimize"] if number % 3 == 2 else []
                    self.check_node(case, number % 2 == 0, options)

    def test_quantised_lstm(self):
        """Its activations stay f32, so it must equal the plain layer that the peer only nears."""
        directions = ("forward", "reverse", "bidirectional")
        forms = [*itertools.product([5], directions, (False, True)), (300, "bidirectional", True)]
        for form in forms:
            case, plain = quantized_lstm(*form)
            with self.subTest(str(case)):
                exact = run_peer(self.path, plain.save(self.path))
                inputs = case.save(self.path)
                results = zip(run_weft(self.path, inputs), run_peer(self.path, inputs), strict=True)
                for (got, peers), want in zip(results, exact, strict=True):
                    assert_close(got, want, 2e-5)
                    assert_close(got, peers, 3e-2)

    def assert_has_ops(self, *names):
        self.assertLessEqual(set(names), {node.op_type for node in onnx.load(self.path).graph.node})

    def test_optimised_minilm(self):
        logging.disable(logging.WARNING)
        source, inputs = model_path("minilm"), sentences(3, 20)
        for fuse, ops in (
            (fuse_as_a_session_does, ["FusedMatMul", "BiasGelu"]),
            (fuse_as_bert, ["EmbedLayerNormalization", "Attention", "SkipLayerNormalization"]),
            (lambda *paths: fuse_as_bert(*paths, True), ["MultiHeadAttention"]),
        ):
            with self.subTest(ops):
                fuse(source, self.path)
                self.assert_has_ops(*ops)
                assert_close(run_weft(self.path, inputs)[0], run_peer(self.path, inputs)[0], 1e-4)

    def test_optimised_and_quantised_minilm(self):
        """A value on the edge of a step may round either way, so the errors' sizes are compared."""
        logging.disable(logging.WARNING)
        inputs = sentences(3, 20)
        (exact,) = run_peer(model_path("minilm"), inputs)
        fused, quantised = (self.path.with_stem(stem) for stem in ("fused", "quantised"))
        fuse_as_bert(model_path("minilm"), fused)
        # With full-range weights, the peer's sums saturate on processors without VNNI.
        options = {"reduce_range": True, "extra_options": {"DefaultTensorType": 1}}
        quantization.quantize_dynamic(fused, quantised, per_channel=True, **options)
        for source, ops in (
            (model_path("minilm_quantized"), ["DynamicQuantizeMatMul", "MatMulIntegerToFloat"]),
            (quantised, ["QEmbedLayerNormalization", "QAttention"]),
        ):
            with self.subTest(ops):
                fuse_as_a_session_does(source, self.path)
                self.assert_has_ops(*ops)
                (got,), (want,) = run_weft(self.path, inputs), run_peer(self.path, inputs)
                self.assertLess(np.linalg.norm(got - want), np.linalg.norm(want - exact))
                self.assertLess(np.linalg.norm(got - exact), 1.1 * np.linalg.norm(want - exact))


if __name__ == "__main__":
    unittest.main()
