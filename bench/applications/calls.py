"""Times calls of a model that adds two short vectors, as programs.py times its programs."""

import json
import timeit

import numpy as np
import onnxruntime
from onnx import TensorProto, helper

CALLS = 100_000

if __name__ == "__main__":
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Add", ["x", "x"], ["y"])], "add", [x], [y])
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)])
    session = onnxruntime.InferenceSession(model.SerializeToString())
    feed = {"x": np.arange(4, dtype=np.float32)}
    seconds = timeit.timeit(lambda: session.run(None, feed), number=CALLS)
    answer = session.run(None, feed)[0].tolist()
    print(json.dumps({"runtime": onnxruntime.__name__, "seconds": seconds, "answer": answer}))
