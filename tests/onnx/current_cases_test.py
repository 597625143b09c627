"""The node cases of the onnx package, which holds them as code."""

import copy
import tempfile
import unittest
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
from conformance import ConformanceTest, check
from mutations import Mutator
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

MUTANTS = 5000


def write_case(folder, model, inputs, outputs):
    """Sequences and optionals get no file: weft must refuse their models on loading."""
    (folder / "test_data_set_0").mkdir(parents=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    for kind, values in (("input", inputs), ("output", outputs)):
        for index, (value, port) in enumerate(zip(values, getattr(model.graph, kind), strict=True)):
            if port.type.WhichOneof("value") in ("tensor_type", None):
                tensor = to_tensor(value, port.name).SerializeToString()
                (folder / "test_data_set_0" / f"{kind}_{index}.pb").write_bytes(tensor)


def to_tensor(value, name):
    is_proto = isinstance(value, onnx.TensorProto)
    return numpy_helper.from_array(
        numpy_helper.to_array(value) if is_proto else np.asarray(value), name
    )


def is_one_small_node(case):
    values = [value for values in case.data_sets[0] for value in values]
    plain = all(isinstance(value, np.ndarray | np.generic) for value in values)
    small = plain and all(
        value.dtype.char in "?bBhHiIlLefd" and value.size < 5000 for value in values
    )
    return small and [node.domain for node in case.model.graph.node] == [""]


class CurrentCases(ConformanceTest):
    @classmethod
    def setUpClass(cls):
        cls.enterClassContext(warnings.catch_warnings(action="ignore"))  # overflows, on purpose
        cls.cases = load_model_tests(kind="node")

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_nodes(self):
        for case in self.cases:
            (data_set,) = case.data_sets
            write_case(self.folder / case.name, case.model, *data_set)
        self.assert_conforms(self.folder, 0.85)
        # Their stored outputs need more precision than the f16 nodes that they are spelled out in.
        lossy = self.folder.glob("test_logsoftmax_small_log_probability_float16_*_expanded*")
        self.assert_conforms(self.folder, 0.85, {case.name for case in lossy}, ["--no-optimize"])

    def test_nodes_with_weights(self):
        """Every input but the first is a constant, as in real models."""
        for case in self.cases:
            inputs, outputs = case.data_sets[0]
            model = copy.deepcopy(case.model)
            ports = model.graph.input
            if all(port.type.HasField("tensor_type") for port in ports):
                names = [port.name for port in ports]
                model.graph.initializer.extend(map(to_tensor, inputs[1:], names[1:]))
                del ports[1:]
            write_case(self.folder / case.name, model, inputs[: len(ports)], outputs)
        self.assert_conforms(self.folder, 0.85)

    def test_mutated_nodes_run_or_are_refused(self):
        by_op = defaultdict(list)
        for case in filter(is_one_small_node, self.cases):
            by_op[case.model.graph.node[0].op_type].append(case)
        for seed in range(MUTANTS):
            mutator = Mutator(seed)
            op = mutator.pick(sorted(by_op))
            model, inputs = mutator.mutate(mutator.pick(by_op[op]))
            # No output looks like this, so a case that runs is reported as wrong.
            outputs = [np.zeros((0,) * 7)] * len(model.graph.output)
            write_case(self.folder / f"{op}_{seed}", model, inputs.values(), outputs)
        reports = check([self.folder], ["--memory-limit", "64"]).values()
        self.assertEqual([report for report in reports if report["outcome"] == "broken"], [])
        self.assertGreater(sum(report["outcome"] == "wrong" for report in reports), MUTANTS / 2)


if __name__ == "__main__":
    unittest.main(verbosity=2)
