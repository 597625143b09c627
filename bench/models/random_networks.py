"""Networks of well-known shapes with seeded random weights, for machines that can fetch nothing."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from models.graphs import Graph, port, save

IMAGE = (1, 3, 224, 224)
TOKENS, WIDTH, HEADS = 128, 384, 12


def classes_of(g: Graph, x: str, channels: int) -> str:
    features = g("Flatten", g("GlobalAveragePool", x))
    return g("Gemm", features, g.noise(channels, 1000, deviation=channels**-0.5))


def resnet(g: Graph, counts: tuple[int, ...], has_bottlenecks: bool) -> str:
    channels = 64
    x = g("Relu", g.conv("x", channels, 3, 7, 7, strides=[2, 2]))
    x = g("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, count in enumerate(counts):
        inner = 64 << stage
        wider = 4 * inner if has_bottlenecks else inner
        for block in range(count):
            strides = [2 if stage > 0 and block == 0 else 1] * 2
            if has_bottlenecks:
                y = g("Relu", g.conv(x, inner, channels, 1, 1))
                y = g("Relu", g.conv(y, inner, inner, 3, 3, strides=strides))
                y = g.conv(y, wider, inner, 1, 1)
            else:
                y = g("Relu", g.conv(x, inner, channels, 3, 3, strides=strides))
                y = g.conv(y, wider, inner, 3, 3)
            if wider != channels:
                x = g.conv(x, wider, channels, 1, 1, strides=strides)
            x, channels = g("Relu", g("Add", g("Mul", y, np.float32(0.25)), x)), wider
    return classes_of(g, x, channels)


def mobilenet_v2(g: Graph) -> str:
    def relu6(x: str) -> str:
        return g("Clip", x, np.float32(0), np.float32(6))

    channels = 32
    x = relu6(g.conv("x", channels, 3, 3, 3, strides=[2, 2]))
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for wider, count, stride in stages:
        for block in range(count):
            inner, strides = (1 if wider == 16 else 6) * channels, [1 if block else stride] * 2
            y = x if inner == channels else relu6(g.conv(x, inner, channels, 1, 1))
            y = relu6(g.conv(y, inner, 1, 3, 3, group=inner, strides=strides))
            y = g.conv(y, wider, inner, 1, 1)
            x, channels = g("Add", x, y) if block else y, wider
    return classes_of(g, relu6(g.conv(x, 1280, channels, 1, 1)), 1280)


def encoder(g: Graph, is_quantized: bool) -> str:
    """MiniLM-L6's layers, without its embeddings."""

    def products(x: str, depth: int, *widths: int) -> list[str]:
        if is_quantized:
            steps, scale, zero = g.many(3, "DynamicQuantizeLinear", x)
        results = []
        for width in widths:
            weights = g.noise(depth, width, deviation=depth**-0.5)
            if is_quantized:
                unit = np.abs(weights).max(axis=0) / np.float32(127)
                sums = g("MatMulInteger", steps, np.rint(weights / unit).astype(np.int8), zero)
                y = g("Mul", g("Cast", sums, to=1), g("Mul", scale, unit))
            else:
                y = g("MatMul", x, weights)
            results.append(g("Add", y, g.noise(width, deviation=0.1)))
        return results

    def norm(x: str, y: str) -> str:
        return g("LayerNormalization", g("Add", x, y), 1 + g.noise(WIDTH, deviation=0.1))

    x = "x"
    for _ in range(6):
        split = (g("Reshape", y, [1, TOKENS, HEADS, -1]) for y in products(x, *[WIDTH] * 4))
        orders = ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        q, k, v = (g("Transpose", y, perm=order) for y, order in zip(split, orders, strict=True))
        scores = g("Mul", g("MatMul", q, k), np.float32((WIDTH // HEADS) ** -0.5))
        heads = g("Transpose", g("MatMul", g("Softmax", scores), v), perm=[0, 2, 1, 3])
        x = norm(x, *products(g("Reshape", heads, [1, TOKENS, WIDTH]), WIDTH, WIDTH))
        (y,) = products(x, WIDTH, 4 * WIDTH)
        gate = g("Add", g("Erf", g("Div", y, np.float32(2**0.5))), np.float32(1))
        x = norm(x, *products(g("Mul", g("Mul", y, gate), np.float32(0.5)), 4 * WIDTH, WIDTH))
    return x


# Each one's body, and the shape of its input.
NETWORKS: dict[str, tuple[Callable[[Graph], str], tuple[int, ...]]] = {
    "resnet18": (lambda g: resnet(g, (2, 2, 2, 2), False), IMAGE),
    "resnet50": (lambda g: resnet(g, (3, 4, 6, 3), True), IMAGE),
    "mobilenetv2": (mobilenet_v2, IMAGE),
    "encoder": (lambda g: encoder(g, False), (1, TOKENS, WIDTH)),
    "8-bit encoder": (lambda g: encoder(g, True), (1, TOKENS, WIDTH)),
}


def random_network(name: str, folder: Path) -> tuple[Path, Path]:
    """Writes the model and an input for it."""
    body, shape = NETWORKS[name]
    g = Graph("net")
    model, values = folder / "network.onnx", folder / "input.npy"
    result = body(g)
    save(g.finish([port("x", shape)], [port(result)]), model)
    np.save(values, g.noise(*shape))
    return model, values
