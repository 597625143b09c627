"""The cases of Debian's libonnx-testdata, or those in the folder that WEFT_ONNX_TESTDATA names."""

import os
import unittest
from pathlib import Path

from conformance import ConformanceTest

DATA = Path(os.environ.get("WEFT_ONNX_TESTDATA", "/usr/share/libonnx-testdata/data"))
# Later releases of ONNX changed these cases' outputs to what weft gives.
DISPUTED = {
    "test_maxunpool_export_with_output_shape",
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
}


@unittest.skipUnless(DATA.is_dir(), f"{DATA} is missing")
class DebianCases(ConformanceTest):
    def test_nodes(self):
        self.assert_conforms(DATA / "node", 0.92, DISPUTED)

    def test_nodes_unoptimised(self):
        self.assert_conforms(DATA / "node", 0.92, DISPUTED, options=["--no-optimize"])

    def test_old_pytorch_exports(self):
        self.assert_conforms(DATA / "pytorch-converted", 1)
        self.assert_conforms(DATA / "pytorch-operator", 1)

    def test_small_models(self):
        self.assert_conforms(DATA / "simple", 0.8)


if __name__ == "__main__":
    unittest.main(verbosity=2)
