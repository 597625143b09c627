"""What Optimum takes from ONNX Runtime's module of this name."""

import importlib
from typing import Any

import numpy as np

from ..._types import DTYPES
from ..values import type_name

_BY_TYPE_NAME = {type_name(dtype): dtype for dtype in DTYPES if dtype}


def _dtype_name(ort_type: str) -> str:
    if ort_type not in _BY_TYPE_NAME:
        raise ValueError(f"{ort_type} is no type of weft's")
    return _BY_TYPE_NAME[ort_type]


class TypeHelper:
    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        return np.dtype(_dtype_name(ort_type)).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        return getattr(importlib.import_module("torch"), _dtype_name(ort_type))
