"""OrtValue and I/O binding. Both hold arrays in the host's memory."""

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from .._types import Array
from ..errors import InvalidArgumentError, UnsupportedError

if TYPE_CHECKING:
    from .session import InferenceSession

# By their numbers in ONNX's TensorProto.
ELEMENT_TYPES = {
    **{1: "float32", 2: "uint8", 3: "int8", 4: "uint16", 5: "int16", 6: "int32", 7: "int64"},
    **{9: "bool", 10: "float16", 11: "float64", 12: "uint32", 13: "uint64"},
}


def type_name(dtype: str | None) -> str:
    names = {"float32": "float", "float64": "double", "object": "string", None: "undefined"}
    return f"tensor({names.get(dtype, dtype)})"


def _dtype_of(element_type: DTypeLike | int) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    if element_type not in ELEMENT_TYPES:
        raise UnsupportedError(f"numpy has no dtype for ONNX's element type {element_type}")
    return np.dtype(ELEMENT_TYPES[element_type])


def _require_cpu(device_type: str) -> None:
    if device_type != "cpu":
        raise UnsupportedError(f"values must lie on the 'cpu', and not on {device_type!r}")


def _array_at(address: int, element_type: DTypeLike | int, shape: Sequence[int]) -> Array:
    dtype = _dtype_of(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return np.empty(shape, dtype)
    if not address:
        raise InvalidArgumentError(f"the buffer for {dtype} {tuple(shape)} is null")
    return np.ndarray(shape, dtype, memoryview((ctypes.c_byte * size).from_address(address)))


class OrtValue:
    def __init__(self, array: Array) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        """It shares the array's memory."""
        _require_cpu(device_type)
        return cls(np.asarray(numpy_obj))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike | int,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> "OrtValue":
        _require_cpu(device_type)
        return cls(np.zeros(shape, _dtype_of(element_type)))

    def numpy(self) -> Array:
        return self._array

    def update_inplace(self, np_arr: Array) -> None:
        np.copyto(self._array, np.reshape(np_arr, self._array.shape), casting="no")

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_name(self._array.dtype.name)

    def element_type(self) -> int:
        return next(
            number for number, name in ELEMENT_TYPES.items() if name == self._array.dtype.name
        )

    def data_ptr(self) -> int:
        return int(self._array.ctypes.data)

    def tensor_size_in_bytes(self) -> int:
        return self._array.nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return True

    def is_tensor(self) -> bool:
        return True

    @property
    def __array_struct__(self) -> Any:
        return self._array.__array_struct__


class IOBinding:
    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, Array | None] = {}  # None for those that each run allocates
        self._results: list[Array] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        self._session._model._input_ports[name]
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue.numpy())

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_cpu(device_type)
        self.bind_cpu_input(name, _array_at(buffer_ptr, element_type, shape))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        self._session._model._output_ports[name]
        if buffer_ptr is None:
            self._outputs[name] = None
        elif element_type is None or shape is None:
            raise InvalidArgumentError(
                f"output {name!r} has a buffer, and so needs a type and a shape"
            )
        else:
            self._outputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._session._model._output_ports[name]
        self._outputs[name] = ortvalue.numpy()

    def get_outputs(self) -> list[OrtValue]:
        return [OrtValue(array) for array in self._results]

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [array.copy() for array in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """A run is done when it returns."""

    synchronize_outputs = synchronize_inputs
