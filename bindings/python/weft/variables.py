"""Named tensors that models share and training changes."""

import os
from collections.abc import Iterator, Mapping

from . import _native
from ._tensor import Operand, Tensor, tensor, wrap
from ._types import Array, Handle
from .context import Context, context_for
from .model import Model, Path


class Variables(Mapping[str, Array]):
    """Reading one gives its value now, as an array that later steps leave alone.

    The seed decides initial values and all random numbers. In a pattern, * stands for any text.
    """

    def __init__(self, seed: int = 0, device: str | Context = "cpu", *, threads: int = 0) -> None:
        self.context = context_for(device, threads)
        self._handle: Handle = _native.weft_variables_create(self.context._handle, seed)

    def add(self, name: str, value: Operand, trainable: bool = True) -> None:
        copy = tensor(value, device=self.context)
        _native.weft_variables_add(self._handle, name, copy._handle, trainable)

    def add_weights(self, model: Model, pattern: str = "*") -> None:
        """Adds a loaded model's weights, for `Model.apply`."""
        _native.weft_variables_add_weights(self._handle, model._handle, pattern)

    def set_trainable(self, pattern: str, trainable: bool) -> None:
        _native.weft_variables_set_trainable(self._handle, pattern, trainable)

    @property
    def trainable(self) -> list[str]:
        return [name for name, trains in self._entries() if trains]

    def save(self, path: Path) -> None:
        """Writes a safetensors file, with the optimiser's state."""
        _native.weft_variables_save(self._handle, os.fsencode(path))

    def load(self, path: Path) -> None:
        _native.weft_variables_load(self._handle, os.fsencode(path))

    def _entries(self) -> Iterator[tuple[str, bool]]:
        for index in range(len(self)):
            info = _native.weft_variables_get_info(self._handle, index)
            yield info["name"], bool(info["trainable"])

    def _tensor(self, name: str) -> Tensor:
        try:
            return Tensor(_native.weft_variables_get(self._handle, name, 1)[0], self.context)
        except ValueError:
            raise KeyError(name) from None

    def __getitem__(self, name: str) -> Array:
        return self._tensor(name).numpy()

    def __setitem__(self, name: str, value: Operand) -> None:
        handle = wrap(self.context, value, self._tensor(name).dtype)
        _native.weft_variables_set(self._handle, name, handle)

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._entries())

    def __len__(self) -> int:
        return int(_native.weft_variables_count(self._handle))
