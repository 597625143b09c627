"""Options of sessions and runs. Those that only tune ONNX Runtime are accepted, and do nothing."""

import threading
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from .. import _native
from .._types import Handle
from ..errors import InvalidArgumentError, UnsupportedError


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


EXTERNAL_DATA_FOLDER = "session.model_external_initializers_file_folder_path"
_REFUSED_ENTRIES = {
    ("ep.context_enable", "1"): "weft writes no file for a provider's context",
    ("session.load_model_format", "ORT"): "weft reads ONNX files, and not the ORT format",
}


@dataclass(slots=True)
class SessionOptions:
    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    optimized_model_filepath: str = ""  # must stay empty

    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _entries: dict[str, str] = field(default_factory=dict, repr=False)
    _initializers: dict[str, Any] = field(default_factory=dict, repr=False)
    _dimensions: dict[str, int] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        if reason := _REFUSED_ENTRIES.get((key, value)):
            raise UnsupportedError(f"{key} is {value!r}, but {reason}")
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidArgumentError(f"the options have no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, extent: int) -> None:
        self._dimensions[name] = extent

    def add_free_dimension_override_by_denotation(self, denotation: str, extent: int) -> None:
        """weft compiles for the shapes that it is given."""

    def add_initializer(self, name: str, value: Any) -> None:
        """The OrtValue replaces the model's initializer of that name."""
        self._initializers[name] = value

    def add_external_initializers(self, names: list[str], values: list[Any]) -> None:
        self._initializers.update(zip(names, values, strict=True))

    def register_custom_ops_library(self, path: str) -> None:
        raise UnsupportedError(f"weft cannot load ops that were built for ONNX Runtime: {path!r}")


class RunOptions:
    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}
        self._terminate = False
        self._running: list[Handle] = []
        self._lock = threading.Lock()

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return self._entries[key]

    @property
    def terminate(self) -> bool:
        """Any thread may set it, to end the runs that have these options."""
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        with self._lock:
            self._terminate = bool(value)
            for session in self._running:
                _native.set_cancelled(session, self._terminate)

    def _start(self, session: Handle) -> None:
        with self._lock:
            self._running.append(session)
            _native.set_cancelled(session, self._terminate)

    def _end(self, session: Handle) -> None:
        with self._lock:
            self._running.remove(session)
            _native.set_cancelled(session, False)
