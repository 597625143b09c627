"""Models: loaded from ONNX files, or compiled from recordings."""

from __future__ import annotations

import itertools
import mmap
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from . import _native
from ._tensor import Operand, Place, Tensor, wrap
from ._types import DTYPES, Array, Handle, constant_of
from .context import Context, context_for
from .errors import InvalidArgumentError
from .session import Session

if TYPE_CHECKING:
    from .variables import Variables

Precision = Literal["default", "exact", "fast"]
Role = Literal["plain", "tokens", "cache", "supplied", "weight"]
Path = str | os.PathLike[str]


@dataclass(frozen=True)
class ValueInfo:
    """An input, an output or an inner value. None stands for what the model does not say."""

    name: str
    dtype: str | None
    shape: tuple[int | str | None, ...] | None
    role: Role


def _value_info(raw: dict[str, Any]) -> ValueInfo:
    axes = zip(raw["shape"][: raw["rank"]], raw["dim_names"], strict=False)
    shape = tuple(extent if extent >= 0 else name for extent, name in axes)
    role = get_args(Role)[raw["role"]]
    return ValueInfo(raw["name"], DTYPES[raw["dtype"]], shape if raw["rank"] >= 0 else None, role)


class Ports(dict[str, int]):
    """The position of each input, or of each output."""

    def __init__(self, kind: str, infos: Sequence[ValueInfo]) -> None:
        super().__init__((info.name, index) for index, info in enumerate(infos))
        self.kind = kind

    def __missing__(self, name: str) -> int:
        names = ", ".join(map(repr, itertools.islice(self, 10))) + (", ..." * (len(self) > 10))
        raise InvalidArgumentError(f"the model has no {self.kind} {name!r}; it has {names}")


def compile_options(
    precision: Precision, optimize: bool, direct_convolution: bool, half_storage: bool
) -> dict[str, Any]:
    return {
        "precision": constant_of("precision", precision, Precision),
        "optimize": optimize,
        "direct_convolution": direct_convolution,
        "half_storage": half_storage,
    }


class Model:
    """An ONNX model, from a path or from bytes. Any number of threads may run one.

    Bytes and other read-only buffers are used where they lie, and must not change meanwhile.
    `outputs` names any values of the graph in place of its own outputs, and `fed_initializers`
    weights that become inputs. docs/python.md has the other options.
    """

    def __init__(
        self,
        source: Path | bytes | bytearray | memoryview | mmap.mmap,
        device: str | Context = "cpu",
        *,
        threads: int = 0,
        precision: Precision = "default",
        optimize: bool = True,
        direct_convolution: bool = False,
        half_storage: bool = False,
        half_cache: bool = False,
        last_logits_only: bool = False,
        outputs: Sequence[str] = (),
        fed_initializers: Sequence[str] = (),
        external_data_folder: Path | None = None,
        max_cached_shapes: int = 16,
    ) -> None:
        if isinstance(outputs, str) or isinstance(fed_initializers, str):
            raise TypeError("outputs and fed_initializers are lists of names")
        context = context_for(device, threads)
        options = compile_options(precision, optimize, direct_convolution, half_storage) | {
            "half_cache": half_cache,
            "last_logits_only": last_logits_only,
            "output_names": outputs or None,
            "output_count": len(outputs),
            "fed_initializers": fed_initializers or None,
            "fed_initializer_count": len(fed_initializers),
            "external_data_folder": external_data_folder and os.fsencode(external_data_folder),
            "max_cached_shapes": max_cached_shapes,
        }
        if isinstance(source, str | os.PathLike):
            handle = _native.weft_model_load(context._handle, os.fsencode(source), options)
        else:
            view = memoryview(source)
            data = np.frombuffer(view if view.readonly and view.c_contiguous else bytes(view), "u1")
            handle = _native.load_borrowed(context._handle, data, data.size, options)
        self._adopt(handle, context)

    def _adopt(self, handle: Handle, context: Context) -> Model:
        self._handle = handle
        self.context = context
        inputs = range(_native.weft_model_input_count(handle))
        outputs = range(_native.weft_model_output_count(handle))
        self.inputs = tuple(_value_info(_native.weft_model_input_info(handle, i)) for i in inputs)
        self.outputs = tuple(
            _value_info(_native.weft_model_output_info(handle, i)) for i in outputs
        )
        self._input_ports = Ports("input", self.inputs)
        self._output_ports = Ports("output", self.outputs)
        self._all_outputs = tuple(outputs)
        self._idle_sessions: list[Handle] = []
        return self

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Gives the output as an array, or a tuple of them if there are several."""
        outputs = self._run(self._arrange(inputs, named), self._all_outputs)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def run(
        self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None
    ) -> dict[str, Array]:
        """Takes and gives arrays by name: all the outputs, or those that are listed."""
        names = list(self._output_ports) if outputs is None else outputs
        wanted = tuple(self._output_ports[name] for name in names)
        return dict(zip(names, self._run(self._arrange((), inputs), wanted), strict=True))

    def session(self) -> Session:
        """For state, profiles and cancelling."""
        return Session(self)

    def apply(self, /, *inputs: Operand, variables: Variables | None = None) -> Any:
        """The model as an op, on tensors. Any `variables` replace the weights of their names."""
        place = Place(inputs)
        if place.recording is None and not any(isinstance(x, Tensor) for x in inputs):
            place.context = self.context
        count = len(self.outputs)
        given = [self._convert(i, x) for i, x in enumerate(self._arrange(inputs, {}))]
        arguments = (given, len(given), count, count)
        with place.scope() as scope:
            if variables is None:
                handles = _native.weft_model_apply(scope, self._handle, *arguments)
            else:
                handles = _native.weft_model_apply_variables(
                    scope, self._handle, variables._handle, *arguments
                )
        outputs = tuple(map(place.result, handles))
        return outputs[0] if count == 1 else outputs

    def save(self, path: Path) -> None:
        """Writes it as ONNX, with the present values of its variables."""
        _native.weft_model_save(self._handle, os.fsencode(path))

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._metadata())

    @property
    def values(self) -> tuple[ValueInfo, ...]:
        """The named values inside a loaded model. Only constants have a known dtype and shape."""
        indices = range(_native.weft_model_value_count(self._handle))
        return tuple(_value_info(_native.weft_model_value_info(self._handle, i)) for i in indices)

    @property
    def needs(self) -> str:
        """The ops and dtypes that a loaded model needs, as the build option -Dmodels reads them."""
        return str(_native.weft_model_needs(self._handle))

    def _metadata(self) -> list[tuple[str, str]]:
        entries = (_native.weft_model_metadata(self._handle, i) for i in itertools.count())
        return [(key, value) for _, key, value in itertools.takewhile(lambda e: e[0], entries)]

    def _arrange(
        self, inputs: Sequence[Any], named: Mapping[str, Any], free: Sequence[int] | None = None
    ) -> list[Any]:
        """A value for each input. Some may be None only if `free` lists the positional ones."""
        values: list[Any] = [None] * len(self.inputs)
        places = range(len(values)) if free is None else free
        if len(inputs) > len(places):
            raise InvalidArgumentError(
                f"the model takes {len(places)} inputs, but {len(inputs)} are given"
            )
        for index, value in zip(places, inputs, strict=False):
            values[index] = value
        for name, value in named.items():
            index = self._input_ports[name]
            if values[index] is not None:
                raise InvalidArgumentError(f"input {name!r} is given twice")
            values[index] = value
        for index, value in enumerate(values):
            if value is None and (
                free is None or (index in free and self.inputs[index].role != "supplied")
            ):
                raise InvalidArgumentError(f"input {self.inputs[index].name!r} is missing")
        return values

    def _convert(self, index: int, value: Any) -> Handle:
        info = self.inputs[index]
        try:
            return wrap(self.context, value, info.dtype)
        except (ValueError, TypeError, BufferError) as error:
            raise InvalidArgumentError(f"input {info.name!r}: {error}") from None

    def _take_session(self) -> Handle:
        try:
            return self._idle_sessions.pop()
        except IndexError:
            return _native.weft_session_create(self._handle)

    def _run(self, inputs: list[Any], wanted: tuple[int, ...]) -> list[Array]:
        session = self._take_session()
        try:
            outputs: list[Array] = _native.run(
                session, self.context._handle, inputs, self._convert, wanted
            )
        finally:
            self._idle_sessions.append(session)
        return outputs

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(list(ports)[:5]) for ports in (self._input_ports, self._output_ports)
        )
        return f"<weft.Model ({inputs}) -> ({outputs}) on {self.context.device}>"
