"""What applications use of ONNX Runtime's Python API, on weft.

    import weft.onnxruntime as ort

`python -m weft.onnxruntime script.py` runs a program that imports `onnxruntime` itself.
"""

from .options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from .session import CPU_PROVIDER, InferenceSession, ModelMetadata, NodeArg
from .values import IOBinding, OrtValue

# The release whose API this follows. Programs compare it with the least that they need.
__version__ = "1.32.0"
__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
]


def get_available_providers() -> list[str]:
    """Without OpenCL: programs pass this list on, and a CPU's driver would only be slower."""
    return [CPU_PROVIDER]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def get_version_string() -> str:
    return __version__


def _without_effect(*arguments: object, **named: object) -> None:
    """weft has no log, no telemetry and no libraries to load."""


set_default_logger_severity = set_default_logger_verbosity = _without_effect
enable_telemetry_events = disable_telemetry_events = preload_dlls = _without_effect
