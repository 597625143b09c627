"""Seeded random ONNX graphs over 4-D f32 values, with attributes drawn at random."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from peer_runs import run_peer


class RandomGraph:
    def __init__(self, seed, opset=None, shape=None):
        self.random = np.random.default_rng(seed)
        self.opset = opset or self.pick(13, 17, 19, 21)
        self.input = self.noise(*shape or [self.count(1, most) for most in (2, 9, 9, 18)])
        self.nodes = []
        self.initializers = []
        self.shapes = {"x": self.input.shape}

    def count(self, least, most):
        return int(self.random.integers(least, most + 1))

    def counts(self, least, most, length):
        return [self.count(least, most) for _ in range(length)]

    def pick(self, *choices):
        return choices[self.count(0, len(choices) - 1)]

    def noise(self, *shape):
        return np.asarray(self.random.standard_normal(shape), np.float32)

    def name_of(self, operand):
        if isinstance(operand, str):
            return operand
        name = f"constant{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(operand), name))
        return name

    def add(self, op, *operands, **attributes):
        """An operand that is no name becomes an initializer."""
        name = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, map(self.name_of, operands), [name], **attributes))
        return name

    def shape_of(self, name):
        image = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.input.shape)
        ports = [onnx.ValueInfoProto(name=name)]
        graph = helper.make_graph(self.nodes, "test", [image], ports, self.initializers)
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        return run_peer(model.SerializeToString(), {"x": self.input})[0].shape

    def grow(self):
        """Gives the names of the last value and of some earlier ones."""
        steps = [getattr(self, name) for name in sorted(dir(self)) if name.startswith("step_")]
        names = ["x"]
        for _ in range(self.count(3, 9)):
            x = self.pick(names[-1], names[-1], names[-1], self.pick(*names))
            y = self.pick(*steps)(x, self.shapes[x])
            shape = self.shape_of(y)
            if 0 < np.prod(shape) <= 8000:
                self.shapes[y] = shape
                names.append(y)
        return [name for name in names[1:-1] if self.count(0, 3) == 0] + names[-1:]

    def window(self, shape):
        sizes = [self.count(1, min(extent, 3)) for extent in shape[2:]]
        pads = [self.count(0, size - 1) for size in sizes * 2]
        return {"kernel_shape": sizes, "pads": pads, "strides": self.counts(1, 2, len(sizes))}

    def step_conv(self, x, shape):
        window = self.window(shape)
        group = self.pick(1, 1, shape[1])
        width = group * self.count(1, 2) if group > 1 else self.count(1, 18)
        w = self.noise(width, shape[1] // group, *window["kernel_shape"])
        return self.add("Conv", x, w / w[0].size ** 0.5, self.noise(width), group=group, **window)

    def step_conv_transpose(self, x, shape):
        window = self.window(shape)
        window["pads"][2:] = [0, 0]
        group = self.pick(1, shape[1])
        w = self.noise(shape[1], self.count(1, 3), *window["kernel_shape"]) / 3
        extra = [self.count(0, stride - 1) for stride in window["strides"]]
        options = {"group": group, "dilations": self.counts(1, 2, 2), "output_padding": extra}
        return self.add("ConvTranspose", x, w, self.noise(w.shape[1] * group), **options, **window)

    def step_volume(self, x, shape):
        """A window over three axes, or over one."""
        inner = self.pick((shape[0], 1, *shape[1:]), (shape[0] * shape[1], *shape[2:]))
        window = self.window(inner)
        op = self.pick("Conv", "MaxPool", "AveragePool")
        weights = [self.noise(2, inner[1], *window["kernel_shape"]) / 3] if op == "Conv" else []
        y = self.add(op, self.add("Reshape", x, inner), *weights, **window)
        return self.add("Reshape", y, [0, 0, 0, -1])

    def step_pool(self, x, shape):
        op = self.pick("MaxPool", "AveragePool", "LpPool")
        options = {"count_include_pad": self.count(0, 1)} if op == "AveragePool" else {}
        return self.add(op, x, **self.window(shape), **options)

    def step_activation(self, x, shape):
        op = self.pick("Relu", "Tanh", "Erf", "Elu", "Softplus", "HardSigmoid", "Sigmoid", "Selu")
        y = self.add(op, x)
        return self.pick(y, y, self.add("Mul", x, y), self.add("Clip", y, *np.float32([0.1, 0.6])))

    def step_combine(self, x, shape):
        peers = [name for name, other in self.shapes.items() if other == shape]
        constant = self.noise(*[self.pick(1, extent) for extent in shape[self.count(0, 4) :]])
        operands = [x, self.pick(constant, self.pick(*peers))][:: self.pick(1, -1)]
        return self.add(self.pick("Add", "Add", "Sub", "Mul", "Max", "Min"), *operands)

    def step_normalise(self, x, shape):
        vectors = [self.noise(shape[1]), self.noise(shape[1])]
        op = self.pick("BatchNormalization", "InstanceNormalization", "LayerNormalization")
        if op == "LayerNormalization" and self.opset >= 17:
            axis = self.count(2, 3)
            return self.add(op, x, self.noise(*shape[axis:]), axis=axis, epsilon=0.1)
        if op == "InstanceNormalization":
            return self.add(op, x, *vectors, epsilon=0.1)
        return self.add("BatchNormalization", x, *vectors, vectors[1], abs(vectors[0]) + 0.5)

    def step_along_axis(self, x, shape):
        axis = self.count(-4, 3)
        op = self.pick("Softmax", "LogSoftmax", "CumSum", "ReduceMean", "ReduceL2", "ReduceMax")
        if op == "CumSum":
            return self.add(op, x, axis, reverse=self.count(0, 1), exclusive=self.count(0, 1))
        if not op.startswith("Reduce"):
            return self.add(op, x, axis=axis)
        return self.add(op, x, [axis]) if self.opset >= 18 else self.add(op, x, axes=[axis])

    def step_view(self, x, shape):
        order = self.random.permutation(4)
        if self.count(0, 2) == 0:
            return self.add("Reshape", x, self.add("Gather", self.add("Shape", x), order))
        return self.add("Transpose", x, perm=order)

    def step_slice(self, x, shape):
        axes = self.random.permutation(4)[:2]
        steps = [self.pick(1, 2, -1, -3) for _ in axes]
        starts = [self.count(-shape[axis], shape[axis] - 1) for axis in axes]
        return self.add(
            "Slice", x, starts, [99 if step > 0 else -99 for step in steps], axes, steps
        )

    def step_pad(self, x, shape):
        pads = [self.pick(0, self.count(0, min(extent - 1, 2))) for extent in shape * 2]
        fill = self.pick(np.float32(0), self.noise())
        return self.add("Pad", x, pads, fill, mode=self.pick("constant", "reflect", "edge"))

    def step_resize(self, x, shape):
        mode = self.pick("nearest", "linear", "cubic")
        # A neighbour's choice at a tie would hang on rounding, so its sizes are odd multiples.
        sizes = [n * self.pick(1, 3) if mode == "nearest" else self.count(2, 12) for n in shape[2:]]
        coordinates = self.pick("half_pixel", "asymmetric", "pytorch_half_pixel")
        options = {"mode": mode, "coordinate_transformation_mode": coordinates}
        return self.add("Resize", x, "", "", [*shape[:2], *sizes], **options)

    def step_index(self, x, shape):
        axis = self.count(0, 3)
        extent = shape[axis]
        op = self.pick("Gather", "GatherElements", "Concat", "Tile")
        if op == "Tile":
            return self.add(op, x, self.counts(1, 2, 4))
        if op == "Concat":
            return self.add(op, x, self.add("Neg", x), axis=axis)
        indices = self.random.integers(-extent, extent, 3 if op == "Gather" else shape)
        return self.add(op, x, indices, axis=axis)

    def step_product(self, x, shape):
        form = self.count(0, 2)
        if form == 0:
            return self.add("MatMul", x, self.noise(shape[3], self.count(1, 20)) / shape[3] ** 0.5)
        if form == 1:
            equation = self.pick("nchw,wk->nkch", "...hw,wk->...kh", "nchw,wk->cnhk")
            return self.add("Einsum", x, self.noise(shape[3], 3) / 3, equation=equation)
        bounded = self.add("Tanh", x)
        scores = self.add("MatMul", bounded, self.add("Transpose", bounded, perm=[0, 1, 3, 2]))
        return self.add("MatMul", self.add("Softmax", self.add("Div", scores, np.float32(3))), x)

    def step_recurrent(self, x, shape):
        op, gates = self.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
        direction = self.pick("forward", "reverse", "bidirectional")
        count, size, batch = (
            1 + (direction == "bidirectional"),
            self.count(1, 9),
            shape[0] * shape[1],
        )
        weights = [self.noise(count, gates * size, n) / 4 for n in (shape[3], size)]
        lengths = self.pick("", np.int32(self.counts(1, shape[2], batch)))
        options = {"linear_before_reset": self.count(0, 1)} if op == "GRU" else {}
        options |= {"hidden_size": size, "direction": direction}
        rows = self.add("Transpose", self.add("Reshape", x, [batch, *shape[2:]]), perm=[1, 0, 2])
        return self.add(op, rows, *weights, self.noise(count, 2 * gates * size), lengths, **options)

    def step_regions(self, x, shape):
        corners = np.sort(self.random.uniform(-2, 12, (3, 2, 2)), 1).reshape(3, 4).astype("f")
        images = self.counts(0, shape[0] - 1, 3)
        if self.opset >= 16 and self.count(0, 1):
            grid = self.noise(shape[0], 3, 4, 2)
            outside = self.pick("zeros", "border", "reflection")
            return self.add("GridSample", x, grid, padding_mode=outside)
        if self.count(0, 1):
            regions = np.column_stack([images, corners]).astype("f")
            return self.add("MaxRoiPool", x, regions, pooled_shape=[2, 3], spatial_scale=0.75)
        options = {"output_height": 2, "output_width": 3, "sampling_ratio": self.count(0, 2)}
        return self.add("RoiAlign", x, corners, images, **options)
