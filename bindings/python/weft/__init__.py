"""weft: a small, fast tensor runtime.

    model = weft.Model("resnet18.onnx")
    scores = model(image)

`weft.ops` has the ops, and `weft.onnxruntime` stands in for ONNX Runtime.
"""

import threading

import numpy as np

from . import _native, _types, errors, ops
from ._tensor import Tensor, from_dlpack, tensor
from .by_name import ArrayType, call, register_op
from .context import Context, Device, devices
from .errors import (
    CancelledError,
    DeviceError,
    Error,
    FileError,
    InvalidArgumentError,
    InvalidModelError,
    LimitError,
    OutOfMemoryError,
    UnsupportedError,
)
from .model import Model, ValueInfo
from .recording import Recording
from .session import Session, SessionInfo, Step
from .variables import Variables

_native.set_hooks(
    errors.from_status,
    errors.to_status,
    np.asarray,
    _types.widen_bf16,
    threading.main_thread().ident,
)

__version__: str = _native.weft_version()
__all__ = [
    "ArrayType",
    "CancelledError",
    "Context",
    "Device",
    "DeviceError",
    "Error",
    "FileError",
    "InvalidArgumentError",
    "InvalidModelError",
    "LimitError",
    "Model",
    "OutOfMemoryError",
    "Recording",
    "Session",
    "SessionInfo",
    "Step",
    "Tensor",
    "UnsupportedError",
    "ValueInfo",
    "Variables",
    "call",
    "devices",
    "from_dlpack",
    "ops",
    "register_op",
    "tensor",
]
