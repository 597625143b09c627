"""Models that split at run time, beside ONNX Runtime: a detector, and loops of 10,000 steps."""

from dataclasses import replace
from typing import Any

import numpy as np
from compare import Case, compare_models
from harness import Bench
from models.graphs import Graph, port, save
from onnx import TensorProto

STEPS = 10_000
WIDTH = 16
CLASSES = 20


def detector() -> tuple[Any, list[Any]]:
    """A small single-shot detector with random weights: 6,300 anchors, 20 classes."""
    g = Graph("detector")
    x, channels, side = g("Relu", g.conv("image", 16, 3, 3, 3, strides=[2, 2])), 16, 160
    heads, anchors = [], []
    for wider in (32, 64, 128, 256):
        side //= 2
        for stride in (2, 1):
            x = g("Relu", g.conv(x, channels, 1, 3, 3, group=channels, strides=[stride] * 2))
            x, channels = g("Relu", g.conv(x, wider, channels, 1, 1)), wider
        if side <= 40:
            head = g("Transpose", g.conv(x, 3 * (4 + CLASSES), channels, 1, 1), perm=[0, 2, 3, 1])
            heads.append(g("Reshape", head, [1, -1, 4 + CLASSES]))
            cells = (np.indices((side, side, 3)).reshape(3, -1).T + [0.5, 0.5, 3]) / side
            anchors.append(cells[:, [0, 1, 2, 2]].astype(np.float32))
    priors = np.concatenate(anchors)
    shifts, sizes, logits = g.many(3, "Split", g("Concat", *heads, axis=1), [2, 2, CLASSES], axis=2)
    centres = g("Add", g("Mul", shifts, priors[:, 2:] / 10), priors[:, :2])
    extents = g("Mul", g("Exp", g("Mul", sizes, np.float32(0.2))), priors[:, 2:])
    boxes = g("Concat", centres, extents, axis=2)
    scores = g("Transpose", g("Softmax", g("Mul", logits, np.float32(4))), perm=[0, 2, 1])
    limits = [100], np.array([0.45], "f"), np.array([0.5], "f")
    kept = g("NonMaxSuppression", boxes, scores, *limits, center_point_box=1)
    found = g("Gather", boxes, g("Gather", kept, 2, axis=1), axis=1)
    labels = g("Gather", kept, 1, axis=1)
    outputs = [port(found), port(labels, kind=TensorProto.INT64)]
    return g.finish([port("image", [1, 3, 320, 320])], outputs), [g.noise(1, 3, 320, 320)]


def loop(kind: str) -> tuple[Any, list[Any]]:
    """A step adds to a vector, or is a recurrent cell that reads a row and gives one."""
    g, step = Graph("loop"), Graph("step")
    if kind == "add":
        results = [step("Add", "state", "rows")]
        rows = g.noise(1, WIDTH)
    else:
        mixed = step("MatMul", "state", step.noise(WIDTH, WIDTH, deviation=0.1))
        state = step("Tanh", step("Add", mixed, step("Gather", "rows", "index")))
        results = [state, step("Identity", state)]
        rows = g.noise(STEPS, WIDTH)
    body = step.finish(
        [
            port("index", [], TensorProto.INT64),
            port("going", [], TensorProto.BOOL),
            port("state", [1, WIDTH]),
        ],
        [port(step("Identity", "going"), [], TensorProto.BOOL)]
        + [port(name, [1, WIDTH]) for name in results],
    )
    outputs = g.many(len(results), "Loop", STEPS, True, np.zeros((1, WIDTH), np.float32), body=body)
    return g.finish([port("rows", list(rows.shape))], [port(name) for name in outputs]), [rows]


def run(bench: Bench) -> None:
    graphs = {"detector_nms": detector(), "loop_add": loop("add"), "loop_cell": loop("cell")}
    cases = []
    for name, (graph, inputs) in graphs.items():
        path = bench.models_folder() / f"{name}.onnx"
        save(graph, path)
        cases.append(Case(name, path, inputs))
    compare_models(replace(bench, peers=["onnxruntime"]), cases)
