"""Any ONNX op by its name, and ops of your own."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._tensor import Operand, Place, Tensor, wrap
from ._types import DTYPES, Array, dtype_constant, narrow_bf16, widen_bf16
from .context import Context, context_for
from .errors import InvalidArgumentError

# As native/custom_ops.h describes them.
RawOperand = tuple[int, Sequence[int], Any]
RawAttribute = tuple[str, int, Sequence[Any]]

# Of weft_attribute_type.
_FLOAT, _INT, _STRING, _TENSOR = 1, 2, 3, 4
_LIST = 5  # added to the type of its items
_INTEGERS = (int, np.integer, np.bool_)


class ArrayType(NamedTuple):
    """What a shape function knows of an input."""

    dtype: str
    shape: tuple[int, ...]


def _dense(values: ArrayLike, constant: int) -> Array:
    is_bf16 = DTYPES[constant] == "bfloat16"
    dtype = "float32" if is_bf16 else DTYPES[constant]
    array = np.asarray(values).astype(dtype, order="C", casting="same_kind", copy=False)
    return narrow_bf16(array) if is_bf16 else array


def _raw_attribute(name: str, value: Any) -> RawAttribute:
    if isinstance(value, np.ndarray | Tensor):
        constant = dtype_constant(value.dtype)
        return name, _TENSOR, [(constant, value.shape, _dense(value, constant))]
    is_list = isinstance(value, Sequence) and not isinstance(value, str | bytes)
    items = list(value) if is_list else [value]
    if all(isinstance(x, _INTEGERS) for x in items):
        kind, items = _INT, [int(x) for x in items]
    elif all(isinstance(x, (float, np.floating, *_INTEGERS)) for x in items):
        kind = _FLOAT
    elif all(isinstance(x, str | bytes) for x in items):
        kind = _STRING
    else:
        raise InvalidArgumentError(f"the attribute {name!r} cannot be {value!r}")
    return name, kind + _LIST * is_list, items


def call(op: str, /, *inputs: Operand | None, outputs: int = 1, **attributes: Any) -> Any:
    """Applies an ONNX op, as "TopK" or "com.microsoft.FastGelu", or one from `register_op`.

    It has the form of opset 23, or of the first that has it; "Softmax-11" asks for another. None
    leaves an input or an attribute out. Python's integers and empty lists are int64, and its
    floats take the dtype of the first float operand, or else float32. Gives a tensor, or a tuple of
    the first `outputs`.
    """
    place = Place(inputs)
    dtypes = (str(x.dtype) for x in inputs if isinstance(x, Tensor | np.ndarray | np.generic))
    floats = next((dtype for dtype in dtypes if "float" in dtype), "float32")
    if op.partition("-")[0] in ("Resize", "Upsample"):
        floats = "float32"  # as ONNX has their scales, on which the output's shape depends

    def dtype_for(x: Any) -> str | None:
        if hasattr(x, "dtype") or hasattr(x, "__dlpack__"):
            return None
        values = np.asarray(x)
        return "int64" if values.size == 0 else floats if values.dtype.kind == "f" else None

    given = [None if x is None else wrap(place.context, x, dtype_for(x)) for x in inputs]
    listed = [_raw_attribute(name, x) for name, x in attributes.items() if x is not None]
    with place.scope() as scope:
        made = _native.weft_call(
            scope, op, given, len(given), listed, len(listed), outputs, outputs
        )
    results = tuple(map(place.result, made))
    return results[0] if outputs == 1 else results


def _array(operand: RawOperand) -> Array:
    constant, shape, data = operand
    if DTYPES[constant] == "bfloat16":
        return widen_bf16(np.ndarray(shape, np.uint16, data))
    return np.ndarray(shape, DTYPES[constant], data)


def _keywords(attributes: list[RawAttribute]) -> dict[str, Any]:
    return {
        name: _array(values[0]) if kind == _TENSOR else values if kind > _LIST else values[0]
        for name, kind, values in attributes
    }


def _first(results: Sequence[Any], count: int) -> Sequence[Any]:
    if len(results) < count:
        raise InvalidArgumentError(f"it gave {len(results)} outputs, but {count} are needed")
    return results[:count]


def _shape(
    function: Callable[..., Any],
    inputs: list[RawOperand],
    outputs: list[RawOperand],
    attributes: list[RawAttribute],
) -> list[RawOperand]:
    types = [ArrayType(str(DTYPES[c]), tuple(shape)) if c else None for c, shape, _ in inputs]
    results = _first(function(*types, **_keywords(attributes)), len(outputs))
    if not all(isinstance(x, tuple | list) and len(x) == 2 for x in results):
        raise InvalidArgumentError("a shape function must give a list of (dtype, shape) pairs")
    return [(dtype_constant(dtype), tuple(shape), None) for dtype, shape in results]


def _compute(
    function: Callable[..., Any],
    inputs: list[RawOperand],
    outputs: list[RawOperand],
    attributes: list[RawAttribute],
) -> list[RawOperand]:
    made = function(*(_array(x) if x[0] else None for x in inputs), **_keywords(attributes))
    results = _first(made if isinstance(made, tuple) else (made,), len(outputs))
    filled: list[RawOperand] = []
    for index, ((constant, shape, _), result) in enumerate(zip(outputs, results, strict=True)):
        array = _dense(result, constant)
        if array.shape != tuple(shape):
            raise InvalidArgumentError(
                f"output {index} has the shape {array.shape}, but must have {tuple(shape)}"
            )
        filled.append((constant, shape, array))
    return filled


def register_op(
    name: str,
    compute: Callable[..., ArrayLike | tuple[ArrayLike, ...]],
    *,
    shape: Callable[..., Sequence[tuple[DTypeLike, Sequence[int]]]] | None = None,
    device: str | Context = "cpu",
) -> None:
    """Adds an op, as "com.example.Scale", for `call` and for models that are loaded from now on.

    `compute` gets an array of its own, or None, for each input, and the attributes as keywords. It
    gives an array, or a tuple of them, from those alone: a call on constants may be made early, and
    a repeated or unused one left out. `shape` gets an `ArrayType` in place of each array, and gives
    a list with each output's (dtype, shape). Without it, they are those of the first input.

    Both may run on any thread, and must not use the context. The context keeps them, so one that
    refers to it keeps it alive for good. The op has no gradient.
    """
    if not callable(compute) or not (shape is None or callable(shape)):
        raise TypeError("compute and shape must be functions")
    domain, _, own_name = name.rpartition(".")
    _native.register_op(
        context_for(device)._handle,
        domain,
        own_name,
        None if shape is None else functools.partial(_shape, shape),
        functools.partial(_compute, compute),
    )
