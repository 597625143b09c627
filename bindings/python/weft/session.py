"""Sessions: one caller's working memory and state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from ._types import Array, Handle

if TYPE_CHECKING:
    from .model import Model


@dataclass(frozen=True)
class SessionInfo:
    allocates: bool  # the model splits at values that depend on the data
    arena_bytes: int
    weight_bytes: int
    step_count: int
    launch_count: int


@dataclass(frozen=True)
class Step:
    """One kernel of a compiled model. The times are those of the last profiled run."""

    kernel: str
    label: str
    device: str
    description: str
    flops: float
    bytes: int
    start_ns: int
    duration_ns: int


class Session:
    """Runs a model for one thread at a time. Tied inputs and outputs are left out of its calls."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._handle: Handle = _native.weft_session_create(model._handle)
        self._free_inputs = list(range(len(model.inputs)))
        self._free_outputs = model._all_outputs
        self._is_cancelled = False

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Gives the output as an array, or a tuple of them if there are several."""
        outputs = self._call(_native.run, inputs, named, self._free_outputs)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def run(
        self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None
    ) -> dict[str, Array]:
        """Takes and gives arrays by name. A tied output that is listed is copied."""
        ports = self.model._output_ports
        wanted = self._free_outputs if outputs is None else tuple(ports[name] for name in outputs)
        names = (self.model.outputs[index].name for index in wanted)
        return dict(zip(names, self._call(_native.run, (), inputs, wanted), strict=True))

    def run_into(self, inputs: Mapping[str, Any], outputs: Mapping[str, Array]) -> None:
        """Writes each untied output into a row-major array of yours."""
        targets: list[Array | None] = [None] * len(self.model.outputs)
        for name, array in outputs.items():
            targets[self.model._output_ports[name]] = array
        self._call(_native.run_into, (), inputs, targets)

    def prepare(self, /, *inputs: Any, **named: Any) -> None:
        """Compiles for inputs of these shapes, and reserves the working memory."""
        handles = self._handles(inputs, named)
        _native.weft_session_prepare(self._handle, handles, len(handles))

    def _call(
        self, function: Any, inputs: Sequence[Any], named: Mapping[str, Any], last: Any
    ) -> Any:
        model = self.model
        values = model._arrange(inputs, named, self._free_inputs)
        return function(self._handle, model.context._handle, values, model._convert, last)

    def _handles(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> list[Handle]:
        values = self.model._arrange(inputs, named, self._free_inputs)
        return [None if x is None else self.model._convert(i, x) for i, x in enumerate(values)]

    @property
    def cancelled(self) -> bool:
        """Any thread may set it. The current run and all later ones then raise CancelledError."""
        return self._is_cancelled

    @cancelled.setter
    def cancelled(self, value: bool) -> None:
        self._is_cancelled = bool(value)
        _native.set_cancelled(self._handle, self._is_cancelled)

    # ---- State ----

    def tie(self, output: str, input: str, initial: Any) -> None:
        """Feeds an output back to an input, as state that starts as a copy of `initial`."""
        source, target = self.model._output_ports[output], self.model._input_ports[input]
        _native.weft_session_tie(self._handle, source, target, self.model._convert(target, initial))
        self._free_inputs.remove(target)
        self._free_outputs = tuple(i for i in self._free_outputs if i != source)

    def tie_cache(self) -> None:
        """Ties all of a decoder's cache, empty. Its mask and positions may then be left out."""
        _native.weft_session_tie_cache(self._handle)
        inputs, outputs = self.model.inputs, self.model.outputs
        self._free_inputs = [i for i in self._free_inputs if inputs[i].role != "cache"]
        self._free_outputs = tuple(i for i in self._free_outputs if outputs[i].role != "cache")

    def reserve(self, length: int, /, *inputs: Any, **named: Any) -> None:
        """Makes room for a cache of `length`, given inputs shaped like those of one step."""
        handles = self._handles(inputs, named)
        _native.weft_session_reserve(self._handle, handles, len(handles), length)

    @property
    def cache_length(self) -> int:
        return int(_native.weft_session_cache_length(self._handle))

    def truncate_cache(self, length: int) -> None:
        _native.weft_session_truncate_cache(self._handle, length)

    def reset_state(self) -> None:
        _native.weft_session_reset_state(self._handle)

    def copy_state_from(self, source: Session) -> None:
        """From a session of the same model with the same ties."""
        if source is not self:
            _native.weft_session_copy_state(self._handle, source._handle)

    # ---- What it last prepared or ran ----

    @property
    def info(self) -> SessionInfo:
        raw = _native.weft_session_get_info(self._handle)
        return SessionInfo(**raw | {"allocates": bool(raw["allocates"])})

    @property
    def steps(self) -> list[Step]:
        count = self.info.step_count
        return [Step(**_native.weft_session_step_info(self._handle, i)) for i in range(count)]

    def profile(self, /, *inputs: Any, **named: Any) -> list[Step]:
        """Runs once, and gives each step with its time."""
        _native.weft_session_set_profiling(self._handle, True)
        try:
            self(*inputs, **named)
            return self.steps
        finally:
            _native.weft_session_set_profiling(self._handle, False)

    def describe(self, as_dot: bool = False) -> str:
        """The steps as a listing, or as a Graphviz graph."""
        return str(_native.weft_session_describe(self._handle, as_dot))
