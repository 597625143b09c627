"""Ops on tensors and arrays. They run at once, or are recorded if an operand is.

docs/ops.md says what each computes. Arithmetic, comparisons and slices are operators of Tensor.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._tensor import Operand, Place, Tensor, binary, call, extents, unary
from ._types import constant_of, dtype_constant
from .errors import InvalidArgumentError

Axes = int | Sequence[int]
PadMode = Literal["constant", "reflect", "symmetric", "edge", "wrap"]
DataFormat = Literal["nhwc", "nchw"]
FilterFormat = Literal["hwio", "oihw", "hwcm"]
PaddingName = Literal["valid", "explicit", "same", "same_lower"]
# A name, one amount for all sides, or the amounts for the top, bottom, left and right.
Padding = PaddingName | int | Sequence[int]
Pair = int | Sequence[int]
Interpolation = Literal["linear", "nearest", "cubic"]
Coordinates = Literal["half_pixel", "asymmetric", "align_corners"]
PixelFormat = Literal["rgb", "bgr", "gray", "rgba", "bgra", "yuyv", "nv12", "nv21", "i420"]
YuvStandard = Literal["bt601", "bt601_full", "bt709", "bt709_full"]
Fit = Literal["stretch", "letterbox", "crop"]
Rectangle = tuple[int, int, int, int]  # left, top, width, height


def _unary(constant: int) -> Callable[[Operand], Tensor]:
    return lambda x: unary(constant, x)


def _binary(constant: int) -> Callable[[Operand, Operand], Tensor]:
    return lambda a, b: binary(constant, a, b)


sign = _unary(3)
relu = _unary(4)
floor = _unary(5)
ceil = _unary(6)
round = _unary(7)
trunc = _unary(8)
sqrt = _unary(9)
rsqrt = _unary(10)
reciprocal = _unary(11)
exp = _unary(12)
expm1 = _unary(13)
log = _unary(14)
log1p = _unary(15)
sin = _unary(16)
cos = _unary(17)
tan = _unary(18)
asin = _unary(19)
acos = _unary(20)
atan = _unary(21)
sinh = _unary(22)
cosh = _unary(23)
tanh = _unary(24)
asinh = _unary(25)
acosh = _unary(26)
atanh = _unary(27)
erf = _unary(28)
sigmoid = _unary(29)
softplus = _unary(30)
silu = _unary(31)
hard_swish = _unary(32)
gelu = _unary(33)
gelu_tanh = _unary(34)
is_nan = _unary(35)
is_inf = _unary(36)
fmod = _binary(107)
pow_propagate_nan = _binary(109)
maximum = _binary(110)
minimum = _binary(111)
squared_difference = _binary(112)
atan2 = _binary(113)
prelu = _binary(114)


def where(condition: Operand, a: Operand, b: Operand) -> Tensor:
    place = Place([condition, a, b])
    return place.call(_native.weft_where, *place.handles(like=1))


def clamp(x: Operand, low: Operand | None = None, high: Operand | None = None) -> Tensor:
    return call(_native.weft_clamp, [x, low, high])


def leaky_relu(x: Operand, slope: float = 0.01) -> Tensor:
    return call(_native.weft_leaky_relu, [x], slope)


def elu(x: Operand, alpha: float = 1.0) -> Tensor:
    return call(_native.weft_elu, [x], alpha)


def hard_sigmoid(x: Operand, slope: float = 0.2, offset: float = 0.5) -> Tensor:
    return call(_native.weft_hard_sigmoid, [x], slope, offset)


# ---- Data movement ----


def _listed(values: Any, count: int = 1) -> list[Any]:
    return [values] * count if np.ndim(values) == 0 else list(values)


def _pairs(what: str, pairs: Sequence[tuple[int, int]], count: int) -> list[int]:
    if np.shape(pairs) != (count, 2) and (count, len(pairs)) != (0, 0):
        raise InvalidArgumentError(f"{what} must be {count} pairs, but is {pairs!r}")
    return [amount for pair in pairs for amount in pair]


def broadcast_to(x: Operand, shape: Sequence[int | None]) -> Tensor:
    return call(_native.weft_broadcast, [x], extents(shape), len(shape))


def flip(x: Operand, axis: Axes) -> Tensor:
    return call(_native.weft_flip, [x], _listed(axis), len(_listed(axis)))


def concat(tensors: Sequence[Operand], axis: int = 0) -> Tensor:
    place = Place(tensors)
    return place.call(_native.weft_concat, place.handles(like=0), len(tensors), axis)


def gather(x: Operand, indices: Operand, axis: int = 0) -> Tensor:
    place = Place([x, indices])
    return place.call(_native.weft_gather, *place.handles(), axis)


def pad(
    x: Operand,
    paddings: Sequence[tuple[int, int]],
    mode: PadMode = "constant",
    fill: Operand | None = None,
) -> Tensor:
    """`paddings` has a pair (before, after) for each axis."""
    place = Place([x, fill])
    values, filler = place.handles(like=0)
    amounts = _pairs("paddings", paddings, len(paddings))
    return place.call(
        _native.weft_pad, values, amounts, len(paddings), constant_of("mode", mode, PadMode), filler
    )


def space_to_batch(
    x: Operand, block: Sequence[int], paddings: Sequence[tuple[int, int]] | None = None
) -> Tensor:
    amounts = None if paddings is None else _pairs("paddings", paddings, len(block))
    return call(_native.weft_space_to_batch_nd, [x], block, amounts, len(block))


def batch_to_space(
    x: Operand, block: Sequence[int], crops: Sequence[tuple[int, int]] | None = None
) -> Tensor:
    amounts = None if crops is None else _pairs("crops", crops, len(block))
    return call(_native.weft_batch_to_space_nd, [x], block, amounts, len(block))


# ---- Reductions and products ----


def _reduce(constant: int, x: Operand, axis: Axes | None, keepdims: bool) -> Tensor:
    place = Place([x])
    axes = None if axis is None else _listed(axis)
    return place.call(
        _native.weft_reduce, constant, *place.handles(), axes, len(axes or ()), keepdims
    )


def sum(x: Operand, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    return _reduce(1, x, axis, keepdims)


def mean(x: Operand, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    return _reduce(2, x, axis, keepdims)


def prod(x: Operand, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    return _reduce(3, x, axis, keepdims)


def max(x: Operand, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    return _reduce(4, x, axis, keepdims)


def min(x: Operand, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    return _reduce(5, x, axis, keepdims)


def argmax(x: Operand, axis: int = -1, keepdims: bool = False) -> Tensor:
    place = Place([x])
    return place.call(_native.weft_arg_reduce, 4, *place.handles(), axis, keepdims)


def argmin(x: Operand, axis: int = -1, keepdims: bool = False) -> Tensor:
    place = Place([x])
    return place.call(_native.weft_arg_reduce, 5, *place.handles(), axis, keepdims)


def softmax(x: Operand, axis: int = -1) -> Tensor:
    return call(_native.weft_softmax, [x], axis)


def log_softmax(x: Operand, axis: int = -1) -> Tensor:
    return call(_native.weft_log_softmax, [x], axis)


def matmul(a: Operand, b: Operand) -> Tensor:
    return call(_native.weft_matmul, [a, b])


# ---- Images ----


def _window(
    stride: Pair, padding: Padding, dilation: Pair, data_format: DataFormat
) -> dict[str, Any]:
    name = padding if isinstance(padding, str) else "explicit"
    return {
        "strides": _listed(stride, 2),
        "dilations": _listed(dilation, 2),
        "padding": constant_of("padding", name, PaddingName),
        "pads": _listed(0 if isinstance(padding, str) else padding, 4),
        "data_format": constant_of("data_format", data_format, DataFormat),
    }


def conv2d(
    x: Operand,
    filter: Operand,
    bias: Operand | None = None,
    *,
    stride: Pair = 1,
    padding: Padding = "valid",
    dilation: Pair = 1,
    groups: int = 1,
    data_format: DataFormat = "nhwc",
    filter_format: FilterFormat = "hwio",
) -> Tensor:
    options = _window(stride, padding, dilation, data_format) | {"groups": groups}
    options["filter_format"] = constant_of("filter_format", filter_format, FilterFormat)
    return call(_native.weft_conv2d, [x, filter, bias], options)


def conv2d_transpose(
    y: Operand,
    filter: Operand,
    shape: Sequence[int | None],
    *,
    stride: Pair = 1,
    padding: Padding = "valid",
    dilation: Pair = 1,
    groups: int = 1,
    data_format: DataFormat = "nhwc",
    filter_format: FilterFormat = "hwio",
) -> Tensor:
    """The result has `shape`. The options are those of the convolution that leads back to y."""
    if len(shape) != 4:
        raise InvalidArgumentError(f"shape must have four extents, but is {shape!r}")
    options = _window(stride, padding, dilation, data_format) | {"groups": groups}
    options["filter_format"] = constant_of("filter_format", filter_format, FilterFormat)
    return call(_native.weft_conv2d_backprop_input, [y, filter], extents(shape), options)


def max_pool(
    x: Operand,
    window: Pair,
    *,
    stride: Pair | None = None,
    padding: Padding = "valid",
    dilation: Pair = 1,
    ceil_mode: bool = False,
    data_format: DataFormat = "nhwc",
) -> Tensor:
    """The stride is the window unless it is given."""
    options = _window(window if stride is None else stride, padding, dilation, data_format)
    return call(
        _native.weft_max_pool, [x], options | {"window": _listed(window, 2), "ceil_mode": ceil_mode}
    )


def avg_pool(
    x: Operand,
    window: Pair,
    *,
    stride: Pair | None = None,
    padding: Padding = "valid",
    dilation: Pair = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    data_format: DataFormat = "nhwc",
) -> Tensor:
    options = _window(window if stride is None else stride, padding, dilation, data_format)
    options |= {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad}
    return call(_native.weft_avg_pool, [x], options | {"window": _listed(window, 2)})


def lrn(
    x: Operand,
    *,
    axis: int = -1,
    below: int = 5,
    above: int = 5,
    bias: float = 1.0,
    scale: float = 1.0,
    beta: float = 0.5,
) -> Tensor:
    window = {"axis": axis, "below": below, "above": above}
    return call(_native.weft_lrn, [x], window | {"bias": bias, "scale": scale, "beta": beta})


def batch_norm(
    x: Operand,
    scale: Operand,
    bias: Operand,
    mean: Operand,
    variance: Operand,
    axis: int = -1,
    epsilon: float = 1e-5,
) -> Tensor:
    return call(_native.weft_batch_norm, [x, scale, bias, mean, variance], axis, epsilon)


def resize(
    x: Operand,
    shape: Sequence[int | None],
    interpolation: Interpolation = "linear",
    *,
    coordinates: Coordinates = "half_pixel",
    antialias: bool = False,
    cubic_coefficient: float = -0.75,
) -> Tensor:
    """None in `shape` keeps an axis as it is."""
    options = {
        "interpolation": constant_of("interpolation", interpolation, Interpolation),
        "coordinates": constant_of("coordinates", coordinates, Coordinates),
        "antialias": antialias,
        "cubic_coefficient": cubic_coefficient,
    }
    return call(_native.weft_resize, [x], extents(shape), len(shape), options)


def frame_to_input(
    planes: Sequence[Operand],
    size: tuple[int, int],
    format: PixelFormat = "rgb",
    *,
    yuv: YuvStandard = "bt601",
    region: Rectangle = (0, 0, 0, 0),
    fit: Fit = "stretch",
    interpolation: Interpolation = "linear",
    antialias: bool = False,
    fill: float = 0.0,
    channels: PixelFormat = "rgb",
    data_format: DataFormat = "nchw",
    mean: float | Sequence[float] = 0.0,
    deviation: float | Sequence[float] = 255.0,
    dtype: DTypeLike = "float32",
    scale: float = 1 / 255,
    zero_point: int = 0,
) -> Tensor:
    """From the planes of a camera's frame to a batch of one image of `size` (height, width)."""
    options = {
        "format": constant_of("format", format, PixelFormat),
        "yuv": constant_of("yuv", yuv, YuvStandard),
        "region": region,
        "fit": constant_of("fit", fit, Fit),
        "interpolation": constant_of("interpolation", interpolation, Interpolation),
        "antialias": antialias,
        "fill": fill,
        "channels": constant_of("channels", channels, PixelFormat),
        "data_format": constant_of("data_format", data_format, DataFormat),
        "mean": _listed(mean, 3),
        "deviation": _listed(deviation, 3),
        "dtype": dtype_constant(dtype),
        "scale": scale,
        "zero_point": zero_point,
    }
    place = Place(planes)
    return place.call(_native.weft_frame_to_input, place.handles(), len(planes), *size, options)


def frame_placement(
    frame_size: tuple[int, int],
    size: tuple[int, int],
    fit: Fit = "stretch",
    region: Rectangle = (0, 0, 0, 0),
) -> tuple[Rectangle, Rectangle]:
    """Which rectangle of the frame fills which of the result of `frame_to_input`."""
    options = {"fit": constant_of("fit", fit, Fit), "region": region}
    source, target = _native.weft_frame_placement(*frame_size, *size, options)
    return tuple(source), tuple(target)


# ---- Training ----


def cross_entropy(logits: Operand, labels: Operand) -> Tensor:
    """The mean over rows, for integer classes or for probabilities."""
    place = Place([logits, labels])
    return place.call(_native.weft_cross_entropy, *place.handles())


def squared_error(a: Operand, b: Operand) -> Tensor:
    return call(_native.weft_squared_error, [a, b])


def stop_gradient(x: Operand) -> Tensor:
    return call(_native.weft_stop_gradient, [x])
