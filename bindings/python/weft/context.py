"""Devices, and the contexts that hold their threads and memory."""

import functools
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from . import _native
from ._types import Handle, constant_of

Simd = Literal["best", "fallback", "sse4", "avx2", "avx512", "neon"]


@dataclass(frozen=True)
class Device:
    id: str
    name: str
    features: str
    compute_units: int
    memory_bytes: int


def devices() -> list[Device]:
    """The CPU, and then each OpenCL device."""
    return [Device(**_native.weft_device_get_info(i)) for i in range(_native.weft_device_count())]


class Context:
    """A device with its threads and memory. Any number of models and threads may share one.

    `threads=0` takes each fast core that the process may use. OpenCL's built programs are kept in
    `cache_folder`, by default the one that the `weft` command uses.
    """

    def __init__(
        self,
        device: str = "cpu",
        *,
        threads: int = 0,
        max_simd: Simd = "best",
        memory_limit_bytes: int = 0,
        cache_folder: str | os.PathLike[str] | None = None,
    ) -> None:
        if cache_folder is None and device != "cpu":
            cache_folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "weft")
        options = {
            "device": device,
            "threads": threads,
            "max_simd": constant_of("max_simd", max_simd, Simd),
            "memory_limit_bytes": memory_limit_bytes,
            "cache_folder": cache_folder and os.fsencode(cache_folder),
        }
        self._handle: Handle = _native.weft_context_create(options)
        self._per_thread = threading.local()
        info = _native.weft_context_get_info(self._handle)
        self.device: str = info["device"]
        self.threads: int = info["threads"]
        self.simd: Simd = get_args(Simd)[info["simd"]]

    @property
    def bytes_in_use(self) -> int:
        """The host's memory that tensors, weights and sessions hold now."""
        return int(_native.weft_context_get_info(self._handle)["bytes_in_use"])

    def tune(self) -> str:
        """Times an OpenCL device's kernel variants, stores the winners, and gives a report."""
        return str(_native.weft_opencl_tune(self._handle))

    def _eager_scope(self) -> Handle:
        if not hasattr(self._per_thread, "scope"):
            self._per_thread.scope = _native.weft_scope_create(self._handle)
        return self._per_thread.scope

    def __repr__(self) -> str:
        return f"weft.Context({self.device!r}, threads={self.threads}, max_simd={self.simd!r})"


@functools.cache
def _shared_context(device: str, threads: int) -> Context:
    return Context(device, threads=threads)


def context_for(device: str | Context = "cpu", threads: int = 0) -> Context:
    """All who name one device and thread count share a context, and so a pool of threads."""
    if not isinstance(device, Context):
        return _shared_context(device, threads)
    if threads not in (0, device.threads):
        raise ValueError(f"threads is {threads}, but the context has {device.threads}")
    return device
