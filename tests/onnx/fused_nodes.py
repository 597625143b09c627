"""Single nodes of ONNX Runtime's own domain, with random operands, in many of their forms."""

import itertools
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

random = np.random.default_rng(0)


def noise(*shape):
    return random.standard_normal(shape).astype(np.float32)


def integers(dtype, low, high, *shape):
    return np.asarray(random.integers(low, high, shape), dtype)


def i32(values):
    return np.array(values, np.int32)


def f32(values):
    return np.array(values, np.float32)


@dataclass
class Weight:
    """An operand that the file holds."""

    array: np.ndarray


@dataclass
class Case:
    op: str
    operands: list[Any]  # arrays, weights, and None where there is none
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    # Gives the part of an output, by its index, that the op specifies.
    specified: Any = lambda _index, array: array
    # An equivalent case, for a form that ONNX Runtime's CPU kernels lack.
    twin: Any = None

    def save(self, path, is_dynamic=False):
        """Gives the inputs."""
        names = ["" if x is None else f"in{k}" for k, x in enumerate(self.operands)]
        named = list(zip(names, self.operands, strict=True))
        inputs = {name: x for name, x in named if isinstance(x, np.ndarray)}
        weights = [numpy_helper.from_array(x.array, n) for n, x in named if isinstance(x, Weight)]
        ports = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(x.dtype),
                [None] * x.ndim if is_dynamic else x.shape,
            )
            for name, x in inputs.items()
        ]
        results = [f"out{k}" for k in range(self.outputs)]
        domain = "" if self.op in {"LSTM", "SimplifiedLayerNormalization"} else "com.microsoft"
        node = helper.make_node(self.op, names, results, domain=domain, **self.attributes)
        outputs = [helper.make_empty_tensor_value_info(name) for name in results]
        if self.op == "MultiHeadAttention":  # the type of its scores follows from nothing
            outputs = [helper.make_tensor_value_info(name, 1, None) for name in results]
        graph = helper.make_graph([node], "test", ports, outputs, weights)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
        return inputs

    def in_f16(self):
        def narrow(x):
            if isinstance(x, Weight):
                return Weight(narrow(x.array))
            return x.astype(np.float16) if x is not None and x.dtype == np.float32 else x

        operands = [narrow(x) for x in self.operands]
        return Case(self.op, operands, self.attributes, self.outputs, self.specified)

    def __str__(self):
        shapes = [getattr(getattr(x, "array", x), "shape", None) for x in self.operands]
        return f"{self.op} {self.attributes} {shapes}"


def rotary_tables(positions, pairs):
    angles = noise(positions, pairs) * 3
    return [Weight(np.cos(angles)), Weight(np.sin(angles))]


def grouped(step, packed=False, pairs=0, extra=(), **attributes):
    """A step has the count of new tokens, each sequence's length with them, and the past's size."""
    count, lengths, held = step
    batch, heads, key_heads, size = len(lengths), 4, 2, 32
    parts = [noise(batch, count, n * size) for n in (heads, key_heads, key_heads)]
    operands = [np.concatenate(parts, 2), None, None] if packed else parts
    operands += [None if held is None else noise(batch, key_heads, held, size) for _ in "kv"]
    operands += [i32(lengths) - 1, i32(max(lengths))]
    operands += rotary_tables(40, pairs) if pairs else [None, None]
    attributes |= {"num_heads": heads, "kv_num_heads": key_heads, "do_rotary": int(pairs > 0)}

    def specified(index, array):
        """Padding is left out: the queries, and the rows of the cache, past a sequence's end."""
        axis = 1 if index == 0 else 2
        keys = slice(max(lengths)) if index == 3 else slice(None)
        rows = [np.moveaxis(array[..., keys], axis, 1)[k, :n] for k, n in enumerate(lengths)]
        return np.concatenate(rows)

    outputs = 4 if "qk_output" in attributes else 3
    return Case("GroupQueryAttention", [*operands, *extra], attributes, outputs, specified)


STEPS = [
    (7, [7], None),  # a first prompt
    (7, [7, 3, 1], 0),
    (1, [1], 0),
    (1, [9], 8),  # one more token
    (1, [9, 2, 6], 8),
    (5, [14], 9),  # a later prompt
    (7, [7, 4], 20),  # the same in a buffer with room
    (1, [9, 2], 20),
    (1, [20], 20),
    (5, [14], 20),
]


def group_query_attention():
    for step in STEPS:
        count, lengths, _ = step
        batch, total = len(lengths), max(lengths)
        yield grouped(step)
        yield grouped(step, packed=True, pairs=16, scale=0.3)
        yield grouped(step, pairs=8, rotary_interleaved=1, local_window_size=3)
        yield grouped(step, packed=True, pairs=8, softcap=1.5, local_window_size=1)
        yield grouped(step, pairs=16, extra=[integers(np.int64, 0, 30, batch, count)])
        yield grouped(step, extra=[None, noise(batch, 1, count, total)], softcap=2.0)
        yield grouped(step, extra=[None, noise(1, 4, count, total)], local_window_size=4)
        yield grouped(step, smooth_softmax=1)
        yield grouped(step, extra=[None, None, Weight(noise(4))], local_window_size=5)
        yield grouped(step, causal=0)
        yield grouped(step, qk_output=1, softcap=2.0, extra=[None, noise(1, 4, count, total)])
        yield grouped(step, qk_output=2, local_window_size=3)
        yield grouped(step, packed=True, pairs=16).in_f16()
        yield with_norms(grouped(step, pairs=16))
    for step in [(7, [7], 4), (1, [3], 4), (1, [5], 4), (3, [6], 4)]:
        case = grouped(step, pairs=16, local_window_size=3, sliding_window_cache=1)
        case.twin = replace(case)  # the presents differ in length, and are left out
        case.specified = lambda index, array, rows=case.specified: (
            rows(0, array) if index == 0 else f32([])
        )
        yield case
    yield padded_chunks()
    borrower = grouped((1, [9, 4], 9), pairs=16)
    borrower.operands[1:3] = [noise(2, 0, 64)] * 2
    yield borrower


def with_norms(twin):
    operands = [*twin.operands, *[None] * 5]
    for k, epsilon in enumerate((0.5, 0.25)):
        weight, x = noise(32), twin.operands[k]
        rows = x.reshape(-1, 32)
        rows = rows / np.sqrt((rows**2).mean(1, keepdims=True) + epsilon) * weight
        twin.operands[k] = rows.reshape(x.shape)
        operands.append(Weight(weight))
    attributes = twin.attributes | {"qk_norm_epsilon": 0.5, "k_norm_epsilon": 0.25}
    return Case(twin.op, operands, attributes, 3, twin.specified, twin)


def padded_chunks():
    counts = [4, 1, 0]
    case = grouped((4, [9, 6, 3], 16), pairs=16, extra=[*[None] * 7, i32(counts)])
    cache_rows = case.specified
    case.specified = lambda index, array: (
        cache_rows(index, array)
        if index
        else np.concatenate([array[k, :n] for k, n in enumerate(counts)])
    )
    return case


# Where it hides every key, the usual -10000 leaves only a few digits of the scores.
MILD_MASK = {"mask_filter_value": -20.0}


def masks(count, total):
    """For a batch of two."""
    yield None
    yield i32([total, 2])
    yield i32([total, 0])
    yield i32([total - 1, total, 1, 2])
    yield i32([total, 2, *[0] * 6])
    yield integers(np.int32, 0, 2, 2, total)
    yield integers(np.int32, 0, 2, 2, count, total)


def multi_head_attention():
    op, heads = "MultiHeadAttention", {"num_heads": 3}
    for (count, added, held), causal in itertools.product(
        [(5, 5, None), (4, 7, None), (1, 7, None), (1, 1, 6), (3, 3, 4), (3, 3, 0)], (0, 1)
    ):
        total = added + (held or 0)
        attributes = heads | MILD_MASK | {"unidirectional": causal}
        for mask in masks(count, total):
            if mask is not None and mask.shape == (4,):
                continue  # only Attention has starts
            past = [None if held is None else noise(2, 3, held, 8) for _ in "kv"]
            parts = [noise(2, n, 24) for n in (count, added, added)]
            bias = noise(1, 3, count, total) if random.random() < 0.5 else None
            operands = [*parts, Weight(noise(72)), mask, bias, *past]
            yield Case(op, operands, attributes, 1 if held is None else 3)
    q, k, v, bias = noise(2, 5, 24), noise(2, 5, 24), noise(2, 5, 24), Weight(noise(72))
    yield Case(op, [q, k, noise(2, 5, 12), None, i32([5, 2])], heads | {"scale": 0.7})
    yield Case(op, [q, k, v, None, i32([5, 2])], heads | {"mask_filter_value": -1.0}, 4)
    yield Case(op, [q, noise(2, 3, 9, 8), noise(2, 3, 9, 8), bias], heads)
    twin = Case(op, [q, k, v, bias], heads)
    split = [x.reshape(2, 5, 3, 8) for x in (q, k, v)]
    yield Case(op, [np.stack(split, 3), None, None, bias], heads, twin=twin)
    yield Case(op, [q, np.stack(split[1:], 3)], heads, twin=Case(op, [q, k, v], heads))
    for count, mask in itertools.product((1, 3), (False, True)):
        parts, buffers = [noise(2, count, 24) for _ in "qkv"], [noise(2, 3, 10, 8) for _ in "kv"]
        parts += [None, integers(np.int32, 0, 2, 2, 4 + count) if mask else None, None]
        attributes = heads | MILD_MASK | {"unidirectional": 1}
        twin = Case(op, [*parts, *(x[:, :, :4] for x in buffers)], attributes, 3)

        def used(index, array, length=4 + count):
            return array[:, :, :length] if index else array

        yield Case(op, [*parts, *buffers, i32([4])], attributes, 3, used, twin)


def attention():
    for (count, held), causal in itertools.product([(5, None), (1, 6), (3, 4)], (0, 1)):
        total = count + (held or 0)
        attributes = MILD_MASK | {"num_heads": 3, "unidirectional": causal}
        outputs = 1 if held is None else 2
        for mask in masks(count, total):
            past = None if held is None else noise(2, 2, 3, held, 8)
            bias = noise(2, 3, count, total) if held is None else None
            layer = [noise(2, count, 10), Weight(noise(10, 72) / 3), Weight(noise(72))]
            yield Case("Attention", [*layer, mask, past, bias], attributes, outputs)
            columns = (72,) if causal else ()
            operands = [integers(np.uint8, 0, 256, 2, count, 10), *integer_weights(10, 72)[:1]]
            operands += [layer[2], f32(0.01), Weight(f32(random.uniform(0.005, 0.01, columns)))]
            operands += [mask, np.array(120, np.uint8), Weight(integers(np.int8, -3, 3, *columns))]
            yield Case("QAttention", [*operands, past], attributes, outputs)
    x, weights, bias = noise(2, 5, 10), Weight(noise(10, 60) / 3), Weight(noise(60))
    sizes = {"num_heads": 3, "qkv_hidden_sizes": [24, 24, 12], "scale": 0.2}
    yield Case("Attention", [x, weights, bias], sizes)
    layer, past = [x, weights, bias], noise(2, 2, 2, 12, 10)
    mask = integers(np.int32, 0, 2, 2, 1, 12, 12)
    twin = Case("Attention", [*layer, mask[:, 0, 3:8, :8], past[:, :, :, :3]], {"num_heads": 2}, 2)
    yield Case("Attention", [*layer, mask, past[:, :, :, :3]], twin.attributes, 2, twin=twin)
    yield Case(
        "Attention",
        [*layer, twin.operands[3], past, None, i32([3])],
        twin.attributes | {"past_present_share_buffer": 1},
        2,
        lambda index, array: array[:, :, :, :8] if index else array,
        twin,
    )


def rotary_embedding():
    for interleaved, shape, ids in itertools.product(
        (0, 1), [(2, 5, 48), (2, 3, 5, 16)], [np.array([7]), integers(np.int64, 0, 20, 2, 5)]
    ):
        whole = {"interleaved": interleaved}
        yield Case("RotaryEmbedding", [noise(*shape), ids, *rotary_tables(20, 8)], whole)
        part = whole | {"num_heads": 3, "rotary_embedding_dim": 6}
        case = Case("RotaryEmbedding", [noise(*shape), ids, *rotary_tables(20, 3)], part)
        yield from (case, case.in_f16())


def norms():
    def vector():
        return Weight(noise(20))

    for axis, scale in ((-1, vector()), (1, Weight(noise(5, 20)))):
        attributes = {"axis": axis, "epsilon": 0.1}
        yield Case("SimplifiedLayerNormalization", [noise(2, 5, 20), scale], attributes, 2)
    for skip, extras in itertools.product([(2, 5, 20), (1, 5, 20), (5, 20)], range(3)):
        operands = [noise(2, 5, 20), noise(*skip), *(vector() for _ in range(1 + extras))]
        attributes = {"epsilon": 0.1} if extras else {}
        case = Case("SkipLayerNormalization", operands, attributes, 4)
        yield from (case, case.in_f16())
        yield Case("SkipSimplifiedLayerNormalization", operands[:4], attributes, 4)
    for segments, has_mask, batch in itertools.product((False, True), (False, True), (0, 1, 2)):
        ids = [integers(np.int32, 0, 9, 2, 5), integers(np.int32, 0, 2, 2, 5) if segments else None]
        shapes = [(9, 20), (7, 20), (2, 20) if segments else None, (20,), (20,)]
        mask = i32([[1] * 5, [1, 1, 0, 0, 0]]) if has_mask else None
        places = integers(np.int32, 0, 7, batch, 5) if batch else None
        tables = [shape and Weight(noise(*shape)) for shape in shapes]
        yield Case("EmbedLayerNormalization", [*ids, *tables, mask, places], {}, 3)
        if batch:
            continue
        tables = [shape and Weight(integers(np.uint8, 0, 256, *shape)) for shape in shapes]
        scales = [shape and Weight(f32(random.uniform(0.01, 0.02))) for shape in shapes]
        zeros = [shape and Weight(integers(np.uint8, 100, 150)) for shape in shapes]
        yield Case("QEmbedLayerNormalization", [*ids, *tables, mask, *scales, *zeros], {}, 2)


def layers():
    x, bias = noise(2, 5, 20) * 2, Weight(noise(20))
    yield from (Case(op, [x]) for op in ("Gelu", "FastGelu", "QuickGelu"))
    yield from (Case(op, [x, bias]) for op in ("BiasGelu", "FastGelu"))
    yield from (Case("QuickGelu", [x], {"alpha": alpha}) for alpha in (1.0, -0.5))
    names = ("transA", "transB", "transBatchA", "transBatchB")
    for flags in itertools.product((0, 1), repeat=4):
        attributes = dict(zip(names, flags, strict=True)) | {"alpha": 0.5}
        yield Case("FusedMatMul", [noise(3, 3, 3, 3), noise(3, 3, 3, 3)], attributes)
    yield Case("FusedMatMul", [x, Weight(noise(7, 20))], {"transB": 1})
    yield Case("FusedMatMul", [noise(20), x], {"transA": 1, "transB": 1})
    for name, values in {
        **dict.fromkeys(("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign"), ()),
        **dict.fromkeys(("LeakyRelu", "Elu", "ThresholdedRelu"), (0.3,)),
        **dict.fromkeys(("HardSigmoid", "ScaledTanh", "ParametricSoftplus", "Selu"), (0.3, 0.6)),
    }.items():
        keys = ("activation_alpha", "activation_gamma" if name == "Selu" else "activation_beta")
        attributes = dict(zip(keys, values, strict=False))
        attributes |= {"activation": name, "transB": 1, "alpha": 0.5, "beta": 2.0}
        yield Case("FusedGemm", [noise(5, 8), Weight(noise(20, 8)), bias], attributes)
    for name, values in {
        **dict.fromkeys(("Relu", "Tanh", "Sigmoid"), ()),
        "LeakyRelu": (0.3,),
        "Clip": (-0.5, 2.0),
        "HardSigmoid": (0.3, 0.6),
    }.items():
        attributes = {"activation": name, "pads": [1] * 4, "group": 2, "strides": [1, 2]}
        attributes |= {"activation_params": values} if values else {}
        operands = [noise(2, 4, 6, 6), Weight(noise(20, 2, 3, 3) / 4)]
        yield Case("FusedConv", operands, attributes)
        yield Case("FusedConv", [*operands, bias, noise(2, 20, 6, 3)], attributes)


def integer_weights(*shape, columns=(), dtype=np.int8):
    """Values, a scale and a zero point. With seven bits, no sum saturates in the peer's kernels."""
    low = -64 if dtype == np.int8 else 0
    return [
        Weight(integers(dtype, low, low + 128, *shape)),
        Weight(f32(random.uniform(0.005, 0.01, columns))),
        Weight(integers(dtype, low + 60, low + 68, *columns)),
    ]


def integer_layers():
    for dtype, columns, extras in itertools.product((np.int8, np.uint8), ((), (20,)), (0, 1)):
        values, scale, zero = integer_weights(33, 20, columns=columns, dtype=dtype)
        rest = [zero, Weight(noise(20))] if extras else []
        yield Case("DynamicQuantizeMatMul", [noise(2, 5, 33), values, scale, *rest])
        x = integers(np.uint8, 0, 256, 2, 5, 33)
        rest = [np.array(120, np.uint8), *rest] if extras else []
        yield Case("MatMulIntegerToFloat", [x, values, f32(0.01), scale, *rest])


def quantized_lstm(steps, direction, per_column):
    """The case, and a plain LSTM with the weights that its integers stand for."""
    count = 2 if direction == "bidirectional" else 1
    columns = (count, 32) if per_column else (count,)
    stored = [integer_weights(count, depth, 32, columns=columns) for depth in (10, 8)]
    real = []
    for values, scale, zero in stored:
        if per_column:
            zero.array[:] = 0  # the peer takes no other
        shift, factor = (x.array.reshape(count, 1, -1) for x in (zero, scale))
        real.append(Weight(((f32(values.array) - shift) * factor).transpose(0, 2, 1)))
    x = noise(steps, 2, 10)
    rest = [Weight(noise(count, 64)), i32([steps, 3]), noise(count, 2, 8), noise(count, 2, 8)]
    rest.append(Weight(noise(count, 24) / 4))
    attributes = {"direction": direction, "hidden_size": 8}
    operands = [x, stored[0][0], stored[1][0], *rest, *stored[0][1:], *stored[1][1:]]
    plain = Case("LSTM", [x, *real, *rest], attributes, 3)
    return Case("DynamicQuantizeLSTM", operands, attributes, 3), plain


FAMILIES = [
    group_query_attention,
    multi_head_attention,
    attention,
    rotary_embedding,
    norms,
    layers,
    integer_layers,
]
