"""Nets whose channels and sides fit no vector or tile, beside ONNX Runtime and OpenVINO."""

from collections.abc import Callable

import numpy as np
from compare import Case, compare_models
from harness import Bench
from models.graphs import Graph, port, save

IMAGE = [1, 3, 199, 263]
CLASSES = 101


def relu6(g: Graph, x: str) -> str:
    return g("Clip", x, np.float32(0), np.float32(6))


def residual_blocks(g: Graph) -> tuple[str, int]:
    """Pairs of 3 x 3 convolutions, as in ResNet-18."""
    channels = 37
    x = g("Relu", g.conv("image", channels, 3, 7, 7, strides=[2, 2]))
    x = g("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for wider in (37, 37, 75, 75, 150, 150, 301, 301):
        strides = [1 if wider == channels else 2] * 2
        y = g("Relu", g.conv(x, wider, channels, 3, 3, strides=strides))
        if wider != channels:
            x = g.conv(x, wider, channels, 1, 1, strides=strides)
        x, channels = g("Relu", g("Add", g.conv(y, wider, wider, 3, 3), x)), wider
    return x, channels


def inverted_blocks(g: Graph) -> tuple[str, int]:
    """Expand, depthwise and project layers, as in MobileNetV2."""
    channels = 19
    x = relu6(g, g.conv("image", channels, 3, 3, 3, strides=[2, 2]))
    for wider in (27, 27, 37, 37, 37, 75, 75, 75, 75, 150, 150, 150):
        inner, strides = 5 * channels, [1 if wider == channels else 2] * 2
        y = relu6(g, g.conv(x, inner, channels, 1, 1))
        y = relu6(g, g.conv(y, inner, 1, 3, 3, group=inner, strides=strides))
        y = g.conv(y, wider, inner, 1, 1)
        x, channels = g("Add", x, y) if wider == channels else y, wider
    return x, channels


def classifier(bench: Bench, name: str, body: Callable[[Graph], tuple[str, int]]) -> Case:
    g = Graph(name)
    x, channels = body(g)
    features = g("Flatten", g("GlobalAveragePool", x))
    logits = g("Gemm", features, g.noise(channels, CLASSES), g.noise(CLASSES))
    path = bench.models_folder() / f"{name}.onnx"
    save(g.finish([port("image", IMAGE)], [port(logits, [1, CLASSES])]), path)
    return Case(name, path, [g.noise(*IMAGE)])


def run(bench: Bench) -> None:
    bodies = {"uneven_residual": residual_blocks, "uneven_inverted": inverted_blocks}
    compare_models(bench, [classifier(bench, name, body) for name, body in bodies.items()])
