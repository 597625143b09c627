"""InferenceSession."""

import contextlib
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .. import _native
from ..errors import InvalidArgumentError, UnsupportedError
from ..model import Model, ValueInfo
from .labels import Labels
from .options import EXTERNAL_DATA_FOLDER, RunOptions, SessionOptions
from .values import IOBinding, OrtValue, type_name

CPU_PROVIDER = "CPUExecutionProvider"
OPENCL_PROVIDER = "OpenCLExecutionProvider"
Providers = Sequence[str | tuple[str, Mapping[str, Any]]]
ProviderOptions = Sequence[Mapping[str, Any] | None]


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def _choose_provider(
    providers: Providers | None, options: ProviderOptions | None
) -> tuple[str, dict[str, Any]]:
    """The first that weft has, with its options."""
    for index, entry in enumerate(providers or ()):
        name, own = (
            entry if isinstance(entry, tuple) else (entry, options[index] if options else None)
        )
        if name in (CPU_PROVIDER, OPENCL_PROVIDER):
            return name, dict(own or {})
        warnings.warn(f"weft has no {name}, and passes over it", stacklevel=4)
    return CPU_PROVIDER, {}


class InferenceSession:
    """A provider's options may hold `precision`, and OpenCL's a `device_id`."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **tuning: Any,
    ) -> None:
        self._options = sess_options or SessionOptions()
        if path := self._options.optimized_model_filepath:
            raise UnsupportedError(
                f"optimized_model_filepath is {path!r}, but weft writes no such file"
            )
        self._source = path_or_bytes
        # Optimum and others read this.
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self.set_providers(providers, provider_options)

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        name, settings = _choose_provider(providers, provider_options)
        options = self._options
        self._model = Model(
            self._source,
            "cpu" if name == CPU_PROVIDER else f"opencl:{settings.get('device_id', 0)}",
            threads=max(options.intra_op_num_threads, 0),
            precision=settings.get("precision", "default"),
            optimize=options.graph_optimization_level != 0,
            fed_initializers=list(options._initializers),
            external_data_folder=options._entries.get(EXTERNAL_DATA_FOLDER)
            if self._model_path is None
            else None,
        )
        metadata = self._model.metadata
        self._labels = {
            info.name: Labels(metadata, info.name)
            for info in self._model.outputs
            if Labels.exist(metadata, info.name)
        }
        self._initializers = dict(options._initializers)
        self._providers = {name: settings}
        self._providers.setdefault(CPU_PROVIDER, {})

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        model = self._model
        wanted = (
            tuple(map(model._output_ports.__getitem__, output_names))
            if output_names
            else model._all_outputs
        )
        if len(wanted) > 1 and len(set(wanted)) < len(wanted):
            unique = tuple(set(wanted))
            made = self._call(_native.run, input_feed, unique, run_options)
            outputs: list[Any] = [made[unique.index(index)].copy() for index in wanted]
        else:
            outputs = self._call(_native.run, input_feed, wanted, run_options)
        if self._labels:
            for place, index in enumerate(wanted):
                if labels := self._labels.get(model.outputs[index].name):
                    outputs[place] = labels.attach(outputs[place])
        return outputs

    def _call(
        self,
        function: Callable[..., Any],
        feed: Mapping[str, Any],
        last: Any,
        options: RunOptions | None,
    ) -> Any:
        model = self._model
        inputs = model._arrange((), {**self._initializers, **feed} if self._initializers else feed)
        session = model._take_session()
        if options is not None:
            options._start(session)
        try:
            return function(session, model.context._handle, inputs, model._convert, last)
        finally:
            if options is not None:
                options._end(session)
            model._idle_sessions.append(session)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(x) for x in self.run(output_names, input_dict_ort_values, run_options)]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], None],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        def run() -> None:
            try:
                outputs, message = self.run(output_names, input_feed, run_options), ""
            except Exception as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        threading.Thread(target=run).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        bound = iobinding._outputs
        if not bound:
            raise InvalidArgumentError("no output is bound")
        for name in self._labels:
            if bound.get(name) is not None:
                raise InvalidArgumentError(f"output {name!r} has labels, and so takes no buffer")
        targets = [bound.get(info.name) for info in self._model.outputs]
        if all(target is not None for target in targets):
            # It refuses buffers that overlap, as those of a past and its present may.
            with contextlib.suppress(ValueError):
                self._call(_native.run_into, iobinding._inputs, targets, run_options)
                iobinding._results = [x for x in bound.values() if x is not None]
                return
        results = self.run(list(bound), iobinding._inputs, run_options)
        for (name, target), result in zip(bound.items(), results, strict=True):
            if target is not None and (target.dtype, target.shape) != (result.dtype, result.shape):
                raise InvalidArgumentError(
                    f"output {name!r} is {result.dtype} {result.shape}, "
                    f"but its buffer is {target.dtype} {target.shape}"
                )
        for index, target in enumerate(bound.values()):
            if target is not None:
                target[...] = results[index]
                results[index] = target
        iobinding._results = results

    def _node_arg(self, info: ValueInfo) -> NodeArg:
        fixed = self._options._dimensions
        shape = [
            fixed.get(axis, axis) if isinstance(axis, str) else axis for axis in info.shape or ()
        ]
        if labels := self._labels.get(info.name):
            return NodeArg(info.name, labels.type, [] if labels.is_map else shape)
        return NodeArg(info.name, type_name(info.dtype), shape)

    def get_inputs(self) -> list[NodeArg]:
        return [self._node_arg(x) for x in self._model.inputs if x.name not in self._initializers]

    def get_outputs(self) -> list[NodeArg]:
        return [self._node_arg(info) for info in self._model.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Only `SessionOptions.add_initializer` replaces one."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        # weft's own facts come first and end with the IR's version and the opset. A model may have
        # entries of the same names.
        entries = self._model._metadata()
        keys = [key for key, _ in entries]
        end = keys.index("ir_version") + 1
        end += keys[end : end + 1] == ["opset"]
        facts, custom = dict(entries[:end]), dict(entries[end:])
        for key in ["weft.narrowest_type", *(k for x in self._labels.values() for k in x.keys)]:
            custom.pop(key, None)
        producer = facts.get("producer", "")
        return ModelMetadata(
            producer_name=producer.removesuffix(" " + facts.get("onnx.producer_version", "")),
            graph_name=facts.get("onnx.graph_name", ""),
            graph_description=facts.get("onnx.graph_description", ""),
            domain=facts.get("onnx.domain", ""),
            description=facts.get("onnx.description", ""),
            version=int(facts.get("onnx.model_version", 2**63 - 1)),
            custom_metadata_map=custom,
        )

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, Any]]:
        return dict(self._providers)

    def get_session_options(self) -> SessionOptions:
        return self._options

    def end_profiling(self) -> str:
        raise UnsupportedError("weft writes no profile of ONNX Runtime's; see weft.Session.profile")

    def disable_fallback(self) -> None:
        """A session keeps its provider."""

    enable_fallback = disable_fallback
