"""Writes more seeds for the onnx_model target: conformance_seeds.py FOLDER

They are a few of the onnx package's cases for each op, and some random graphs.
"""

import sys
import warnings
from collections import defaultdict
from pathlib import Path

import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "onnx"))
from random_graph import RandomGraph

MAX_BYTES = 3000
CASES_PER_OP = 4
RANDOM_GRAPHS = 40


def with_constants(case):
    """Every input but the first is stored in the model, where the fuzzer can change its values."""
    model = case.model
    ports = model.graph.input
    for port, value in list(zip(ports, case.data_sets[0][0], strict=True))[1:]:
        tensor = value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(value)
        tensor.name = port.name
        model.graph.initializer.append(tensor)
    del ports[1:]
    for port in model.graph.output:
        port.ClearField("type")
    model.ClearField("producer_name")
    model.graph.ClearField("name")
    return model.SerializeToString()


def conformance_cases():
    by_op = defaultdict(list)
    for case in load_model_tests(kind="node"):
        graph = case.model.graph
        is_plain = all(port.type.HasField("tensor_type") for port in graph.input)
        if is_plain and len(graph.node) == 1 and len(seed := with_constants(case)) <= MAX_BYTES:
            by_op[graph.node[0].op_type].append(seed)
    for seeds in by_op.values():
        yield from seeds[:: -(-len(seeds) // CASES_PER_OP)]


def random_graphs():
    for seed in range(RANDOM_GRAPHS):
        graph = RandomGraph(seed, shape=(1, 2, 4, 5))
        outputs = [onnx.ValueInfoProto(name=name) for name in graph.grow()]
        image = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, graph.input.shape)
        proto = helper.make_graph(graph.nodes, "", [image], outputs, graph.initializers)
        opsets = [helper.make_opsetid("", graph.opset)]
        yield helper.make_model(proto, opset_imports=opsets).SerializeToString()


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # some cases overflow on purpose
    for index, contents in enumerate([*conformance_cases(), *random_graphs()]):
        Path(sys.argv[1], f"conformance_{index}").write_bytes(contents)
