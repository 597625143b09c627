"""A classifier's labels, which weft keeps in the metadata and ONNX Runtime gives in its outputs."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._types import Array

_TYPES = {
    "string": "tensor(string)",
    "map of int64": "seq(map(int64,tensor(float)))",
    "map of string": "seq(map(string,tensor(float)))",
}


class Labels:
    """Those of one output."""

    def __init__(self, metadata: Mapping[str, str], output: str) -> None:
        kind = metadata[f"labels.{output}"]
        numbered = (f"label.{index}.{output}" for index in itertools.count())
        keys = list(itertools.takewhile(metadata.__contains__, numbered))
        self.keys = [f"labels.{output}", *keys]
        self.type = _TYPES[kind]
        self.is_map = kind != "string"
        parse = int if kind == "map of int64" else str
        self._labels = np.array([parse(metadata[key]) for key in keys], object)
        self._order = np.argsort(self._labels, kind="stable")  # ONNX Runtime's maps are sorted

    @staticmethod
    def exist(metadata: Mapping[str, str], output: str) -> bool:
        return metadata.get(f"labels.{output}") in _TYPES and f"label.0.{output}" in metadata

    def attach(self, values: Array) -> Any:
        if not self.is_map:
            return self._labels[values]
        labels = self._labels[self._order].tolist()
        rows = values.reshape(-1, len(labels))[:, self._order].tolist()
        return [dict(zip(labels, row, strict=True)) for row in rows]
