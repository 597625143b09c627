"""Dtypes and the C API's other constants, by name."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .errors import InvalidArgumentError

Array = NDArray[Any]
Handle = Any

# By weft_dtype.
DTYPES = (
    *(None, "float32", "float64", "float16", "bfloat16"),
    *("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "bool"),
)


def constant_of(what: str, name: str, literal: Any) -> int:
    """The Literal lists its names in the order of their constants."""
    names: Sequence[str] = get_args(literal)
    if name not in names:
        raise InvalidArgumentError(f"{what} is {name!r}, but must be one of {', '.join(names)}")
    return names.index(name)


def dtype_constant(dtype: DTypeLike) -> int:
    name = dtype if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype).name
    if name not in DTYPES:
        raise InvalidArgumentError(f"weft has no dtype {name}")
    return DTYPES.index(name)


def widen_bf16(bits: Any) -> Array:
    wide = np.array(bits, np.uint32)
    wide <<= np.uint32(16)
    return wide.view(np.float32)


def narrow_bf16(values: Array) -> Array:
    """The bits for float32 values, rounded to nearest even."""
    bits = np.where(np.isnan(values), np.float32("nan"), values).view(np.uint32).astype(np.int64)
    return np.array((bits + 0x7FFF + (bits >> 16 & 1)) >> 16, np.uint16)
