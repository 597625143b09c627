"""ONNX Runtime's own ops against its results: single nodes, and files that its tools wrote."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
from conformance import DEVICE_NAME, needs_device
from fused_nodes import FAMILIES
from peer_runs import run_peer
from weft_runs import run_weft


def assert_close(got, want, share):
    """The error is measured against the largest value."""
    slack = share * max(np.abs(want.astype(np.float64)).max(initial=0), 1)
    np.testing.assert_allclose(got, want, 0, slack, equal_nan=False, strict=True)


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


if __name__ == "__main__":
    unittest.main()
