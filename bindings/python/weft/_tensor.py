"""Tensors, and how ops find their scope and operands."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._types import DTYPES, Array, Handle, dtype_constant
from .context import Context, context_for
from .errors import InvalidArgumentError

if TYPE_CHECKING:
    from .recording import Recording

Operand: TypeAlias = Union["Tensor", ArrayLike]
_KEEP_EXTENT = -2
_LONGEST = 2**63 - 1


def wrap(context: Context, value: Any, dtype: str | None = None) -> Handle:
    """A tensor over the value's own memory, if its layout allows that.

    An array keeps its dtype. Lists and numbers take `dtype`, if that loses no fraction or range.
    """
    if isinstance(value, Tensor):
        if value.context is context:
            return value._handle
        value = value.numpy()
    if not isinstance(value, np.ndarray | np.generic) and hasattr(value, "__dlpack__"):
        return _from_dlpack(context, value)
    array = np.asarray(value)
    if dtype is not None and not isinstance(value, np.ndarray):
        if dtype == "bfloat16":
            return _cast_now(context, wrap(context, array, "float64"), dtype)
        array = _convert(array, dtype)
    dtype_constant(array.dtype)
    handle = _native.wrap(context._handle, array) or _native.wrap(
        context._handle, np.array(array, array.dtype.newbyteorder("="), order="C")
    )
    if handle is None:
        raise InvalidArgumentError(f"an array has {array.ndim} axes, but the limit is 8")
    return handle


def _convert(array: Array, dtype: str) -> Array:
    if array.dtype.kind not in "biuf":
        raise InvalidArgumentError(f"values of {array.dtype} are no numbers that weft can take")
    with np.errstate(invalid="ignore"):
        converted = array.astype(dtype)
    if converted.dtype.kind != "f" and not np.array_equal(converted, array):
        raise InvalidArgumentError(f"{array[converted != array].flat[0]} is no value of {dtype}")
    return converted


def _cast_now(context: Context, handle: Handle, dtype: DTypeLike) -> Handle:
    scope = context._eager_scope()
    try:
        return _native.weft_cast(scope, handle, dtype_constant(dtype))
    finally:
        _native.weft_scope_reset(scope)


def _from_dlpack(context: Context, source: Any) -> Handle:
    try:
        capsule = source.__dlpack__(max_version=(1, 0))
    except TypeError:  # the protocol's way to say that it is older
        capsule = source.__dlpack__()
    return _native.from_dlpack(context._handle, capsule)


class Place:
    """Where an op on some operands happens: in the recording of any of them, or else at once."""

    def __init__(self, operands: Sequence[Any], recording: Recording | None = None) -> None:
        tensors = [operand for operand in operands if isinstance(operand, Tensor)]
        self.recording = recording or next((t._recording for t in tensors if t._recording), None)
        owner = self.recording or (tensors[0] if tensors else None)
        self.context = owner.context if owner is not None else context_for()
        self.operands = operands

    def handles(self, like: int | None = None) -> list[Handle]:
        """Python's numbers and lists take the dtype of the other operands, from `like` on."""
        typed = (x for x in self.operands[like:] if isinstance(x, Tensor | np.ndarray))
        dtype = next((str(x.dtype) for x in typed), None) if like is not None else None
        return [
            None if x is None else wrap(self.context, x, dtype if i >= (like or 0) else None)
            for i, x in enumerate(self.operands)
        ]

    @contextmanager
    def scope(self) -> Iterator[Handle]:
        if self.recording is not None:
            yield self.recording._scope
            return
        scope = self.context._eager_scope()
        try:
            yield scope
        finally:
            _native.weft_scope_reset(scope)

    def result(self, handle: Handle) -> Tensor:
        return Tensor(handle, self.context, self.recording)

    def call(self, function: Callable[..., Handle], *arguments: Any) -> Tensor:
        with self.scope() as scope:
            return self.result(function(scope, *arguments))


def call(function: Callable[..., Handle], operands: Sequence[Any], *settings: Any) -> Tensor:
    """An op whose operands come first, and share a dtype."""
    place = Place(operands)
    return place.call(function, *place.handles(like=0), *settings)


def unary(constant: int, x: Operand) -> Tensor:
    place = Place([x])
    return place.call(_native.weft_unary, constant, *place.handles())


def binary(constant: int, a: Operand, b: Operand) -> Tensor:
    place = Place([a, b])
    return place.call(_native.weft_binary, constant, *place.handles(like=0))


def _operator(constant: int, is_reflected: bool = False) -> Callable[[Tensor, Operand], Tensor]:
    def apply(self: Tensor, other: Operand) -> Tensor:
        return binary(constant, other, self) if is_reflected else binary(constant, self, other)

    return apply


class Tensor:
    """Immutable values on a device or, in a recording, a stand-in for them.

    Ops give tensors, and `weft.tensor` makes one. Nothing is promoted: operands share a dtype.
    """

    __slots__ = ("_handle", "_recording", "context", "dtype", "shape")
    __array_priority__ = 100  # so that numpy leaves `array + tensor` to this class

    def __init__(self, handle: Handle, context: Context, recording: Recording | None = None):
        self._handle = handle
        self._recording = recording
        self.context = context
        constant, shape = _native.describe(handle)
        self.dtype = str(DTYPES[constant])
        self.shape: tuple[int, ...] = shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def numpy(self) -> Array:
        """A read-only array, which on the CPU shares the memory. bfloat16 becomes float32."""
        array: Array = _native.to_array(self._handle)
        return array

    def astype(self, dtype: DTypeLike) -> Tensor:
        return call(_native.weft_cast, [self], dtype_constant(dtype))

    def reshape(self, *shape: int | None) -> Tensor:
        """-1 stands for what is left, and None for this axis's own extent, a dynamic one too."""
        return call(_native.weft_reshape, [self], extents(shape), len(shape))

    def transpose(self, *axes: int) -> Tensor:
        order = axes or range(self.ndim)[::-1]
        return call(_native.weft_transpose, [self], order, len(order))

    def __getitem__(self, key: Any) -> Tensor:
        """Takes integers, slices and one ellipsis."""
        keys = list(key) if isinstance(key, tuple) else [key]
        if any(k is ... for k in keys):
            at = next(i for i, k in enumerate(keys) if k is ...)
            keys[at : at + 1] = [slice(None)] * (self.ndim - len(keys) + 1)
        if len(keys) > self.ndim:
            raise IndexError(f"{len(keys)} indices for a tensor of shape {self.shape}")
        result = self
        for axis, k in reversed(list(enumerate(keys))):
            if not isinstance(k, slice):
                index = operator.index(k)
                if self._recording is None and not -self.shape[axis] <= index < self.shape[axis]:
                    raise IndexError(f"index {index} on axis {axis} of shape {self.shape}")
                result = call(_native.weft_gather, [result, np.array(index)], axis)
            elif k != slice(None):
                step = 1 if k.step is None else k.step
                first, last = (0, _LONGEST) if step > 0 else (_LONGEST, -_LONGEST)
                start = first if k.start is None else k.start
                stop = last if k.stop is None else k.stop
                result = call(_native.weft_slice, [result], [axis], [start], [stop], [step], 1)
        return result

    def __iter__(self) -> Iterator[Tensor]:
        if self.ndim == 0:
            raise TypeError("a tensor without axes cannot be iterated")
        return (self[i] for i in range(self.shape[0]))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError("weft exports tensors to the CPU only")
        # A copy is of the older kind, which cannot be read-only.
        shares = max_version is not None and max_version[0] >= 1 and not copy
        if copy is False and not (shares and self.context.device == "cpu"):
            raise BufferError("this export needs a copy")
        handle = self._handle if shares else _cast_now(self.context, self._handle, self.dtype)
        return _native.to_dlpack(handle, shares)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy().item())

    def __int__(self) -> int:
        return int(self.numpy().item())

    def __repr__(self) -> str:
        if self._recording is not None:
            return f"<recorded weft.Tensor {self.dtype} {self.shape}>"
        values = np.array2string(self.numpy(), separator=", ", prefix="weft.tensor(")
        return f"weft.tensor({values}, {self.dtype!r})"

    def __neg__(self) -> Tensor:
        return unary(1, self)

    def __abs__(self) -> Tensor:
        return unary(2, self)

    def __invert__(self) -> Tensor:
        return unary(37, self)

    def __matmul__(self, other: Operand) -> Tensor:
        return call(_native.weft_matmul, [self, other])

    def __rmatmul__(self, other: Operand) -> Tensor:
        return call(_native.weft_matmul, [other, self])

    # The constants are those of weft_binary_op.
    __add__, __radd__ = _operator(101), _operator(101, True)
    __sub__, __rsub__ = _operator(102), _operator(102, True)
    __mul__, __rmul__ = _operator(103), _operator(103, True)
    __truediv__, __rtruediv__ = _operator(104), _operator(104, True)
    __floordiv__, __rfloordiv__ = _operator(105), _operator(105, True)
    __mod__, __rmod__ = _operator(106), _operator(106, True)
    __pow__, __rpow__ = _operator(108), _operator(108, True)
    __eq__, __ne__ = _operator(115), _operator(116)  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = _operator(117), _operator(118), _operator(119), _operator(120)
    __and__, __rand__ = _operator(121), _operator(121, True)
    __or__, __ror__ = _operator(122), _operator(122, True)
    __xor__, __rxor__ = _operator(123), _operator(123, True)
    __lshift__, __rshift__ = _operator(124), _operator(125)


def extents(shape: Sequence[int | None]) -> list[int]:
    return [_KEEP_EXTENT if extent is None else extent for extent in shape]


def tensor(
    values: Operand, dtype: DTypeLike | None = None, device: str | Context = "cpu"
) -> Tensor:
    """A copy of the values on a device. Without `dtype`, Python's floats become float32."""
    context = context_for(device)
    source = Tensor(wrap(context, values), context)
    if dtype is None:
        is_plain = not hasattr(values, "dtype") and source.dtype == "float64"
        dtype = "float32" if is_plain else source.dtype
    return source.astype(dtype)


def from_dlpack(source: Any, device: str | Context = "cpu") -> Tensor:
    """A tensor over another library's memory on the host, which is read afresh at each use."""
    context = context_for(device)
    return Tensor(_from_dlpack(context, source), context)
