"""The node cases of the onnx package, which holds them as code."""

import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
from conformance import ConformanceTest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests


def write_values(folder, prefix, values, ports):
    """Sequences and optionals get no file: weft must refuse their models on loading."""
    for index, (value, port) in enumerate(zip(values, ports, strict=True)):
        if not port.type.HasField("tensor_type"):
            continue
        is_proto = isinstance(value, TensorProto)
        tensor = value if is_proto else numpy_helper.from_array(np.asarray(value), port.name)
        (folder / f"{prefix}_{index}.pb").write_bytes(tensor.SerializeToString())


def write_cases(root):
    with warnings.catch_warnings(action="ignore"):  # the cases overflow on purpose
        cases = load_model_tests(kind="node")
    for case in cases:
        for index, (inputs, outputs) in enumerate(case.data_sets):
            folder = root / case.name / f"test_data_set_{index}"
            folder.mkdir(parents=True)
            write_values(folder, "input", inputs, case.model.graph.input)
            write_values(folder, "output", outputs, case.model.graph.output)
        (root / case.name / "model.onnx").write_bytes(case.model.SerializeToString())


class CurrentCases(ConformanceTest):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        write_cases(cls.folder)

    def test_nodes(self):
        self.assert_conforms(self.folder, 0.85)

    def test_nodes_unoptimised(self):
        self.assert_conforms(self.folder, 0.85, options=["--no-optimize"])


if __name__ == "__main__":
    unittest.main(verbosity=2)
