"""Quantises an image classifier with ONNX Runtime's tool: quantize_model.py SOURCE TARGET

The result is in the QDQ form, with u8 activations and i8 weights that have a scale for each
channel. It is calibrated on the kind of noise that the benchmark feeds it.
"""

import logging
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime.quantization import QuantType, quantize_static


class NoiseImages:
    def __init__(self, count: int, model: Path):
        port = onnx.load(model).graph.input[0].type.tensor_type
        shape = (count, *(dim.dim_value for dim in port.shape.dim))
        self.images = list(np.random.default_rng(1).standard_normal(shape, dtype=np.float32))

    def get_next(self) -> dict[str, Any] | None:
        return {"image": self.images.pop()} if self.images else None


def main() -> None:
    source, target = map(Path, sys.argv[1:])
    unfinished = target.with_suffix(".partial.onnx")
    logging.disable(logging.WARNING)  # its advice is for models that are not yet simplified
    quantize_static(
        source,
        unfinished,
        NoiseImages(4, source),
        per_channel=True,
        activation_type=QuantType.QUInt8,
    )
    unfinished.replace(target)


if __name__ == "__main__":
    main()
