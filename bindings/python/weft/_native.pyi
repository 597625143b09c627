"""The C API under its own names; native/calls.h says how its functions look from Python."""

from collections.abc import Callable
from typing import Any

def __getattr__(name: str) -> Callable[..., Any]: ...
