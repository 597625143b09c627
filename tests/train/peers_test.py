"""Gives what weft saved to ONNX's checker, to ONNX Runtime and to Python's safetensors.

TRAIN_TEST and EXTENTS_TEST are the programs that write the files.
"""

import os
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import safetensors
import safetensors.numpy

TOLERANCES = {np.dtype(np.float16): 1e-2}
CHECKPOINT = Path(__file__).with_name("format1.safetensors")


class Saved(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for program in ("TRAIN_TEST", "EXTENTS_TEST"):
            command = [os.environ[program], "--source-file=*save_*test.cc", "--minimal"]
            subprocess.run(command, env={**os.environ, "WEFT_TEST_SAVED": cls.folder}, check=True)
        cls.models = sorted(cls.folder.glob("*.onnx"))
        onnxruntime.disable_telemetry_events()
        onnxruntime.set_default_logger_severity(4)

    def check_runs(self, model):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        if model.stem in ("resize_20", "resize_21", "resize_22"):
            # Its optimiser moves the transposes around a cubic Resize to where its kernel fails.
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        if any("bfloat16" in port.type for port in session.get_inputs() + session.get_outputs()):
            return  # NumPy has no such dtype.
        runs = sorted(self.folder.glob(f"{model.stem}.*.safetensors"))
        self.assertTrue(runs)
        for run in map(safetensors.numpy.load_file, runs):
            feed = {port.name: run[f"input_{i}"] for i, port in enumerate(session.get_inputs())}
            for index, got in enumerate(session.run(None, feed)):
                want = run[f"output_{index}"]
                self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
                if want.dtype.kind in "biu":
                    np.testing.assert_array_equal(got, want)
                else:
                    tolerance = TOLERANCES.get(want.dtype, 1e-3)
                    np.testing.assert_allclose(got, want, tolerance, tolerance / 10)

    def test_every_model_passes_the_checker(self):
        self.assertIn(self.folder / "trained.onnx", self.models)
        for model in self.models:
            with self.subTest(model.stem):
                onnx.checker.check_model(model, full_check=True)

    def test_onnx_runtime_gives_the_same_outputs(self):
        for model in self.models:
            if model.stem.startswith("test_") and model.stem.endswith("_nodes"):
                continue  # ONNX's own nodes, not all of which it implements.
            with self.subTest(model.stem):
                self.check_runs(model)

    def test_a_trained_network_is_plain_onnx(self):
        graph = onnx.load(self.folder / "trained.onnx").graph
        kinds = [node.op_type for node in graph.node]
        self.assertEqual([kinds.count(kind) for kind in ("Conv", "LRN", "Gemm")], [2, 1, 1])
        self.assertLessEqual(len(kinds), 13)

    def test_safetensors_opens_a_checkpoint(self):
        tensors = safetensors.numpy.load_file(self.folder / "checkpoint")
        self.assertEqual(tensors["conv1"].shape, (3, 3, 3, 16))
        self.assertEqual(tensors["weft.adam_step/conv1"], 5)
        weights = onnx.load(self.folder / "trained.onnx").graph.initializer
        dense = next(weight for weight in weights if weight.name == "dense")
        np.testing.assert_array_equal(tensors["dense"], onnx.numpy_helper.to_array(dense))

    def test_the_checksum_is_the_documented_one(self):
        for path in (CHECKPOINT, self.folder / "checkpoint"):
            with safetensors.safe_open(path, "numpy") as file:
                crc = 0
                for name in sorted(file.keys()):
                    entry = file.get_slice(name)
                    title = f"{name} {entry.get_dtype()}[{','.join(map(str, entry.get_shape()))}]"
                    crc = zlib.crc32(title.encode() + file.get_tensor(name).tobytes(), crc)
                self.assertEqual(file.metadata(), {"weft.format": "1", "weft.crc32": str(crc)})


if __name__ == "__main__":
    unittest.main()
