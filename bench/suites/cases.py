"""Your own models, laid out as ONNX test cases under --cases, beside ONNX Runtime and OpenVINO.

Each is NAME/model.onnx with NAME/test_data_set_0/input_K.pb. Only f32 models are compared.
"""

from pathlib import Path

import onnx
from compare import Case, compare_models
from harness import Bench

NARROW_TYPES = {onnx.TensorProto.FLOAT16, onnx.TensorProto.INT8, onnx.TensorProto.UINT8}


def is_f32(model: Path) -> bool:
    weights = onnx.load(model, load_external_data=False).graph.initializer
    return not any(tensor.data_type in NARROW_TYPES for tensor in weights)


def read_case(model: Path) -> Case:
    folder = model.parent / "test_data_set_0"
    count = len(list(folder.glob("input_*.pb")))
    tensors = [onnx.load_tensor(folder / f"input_{index}.pb") for index in range(count)]
    inputs = [onnx.numpy_helper.to_array(tensor) for tensor in tensors]
    return Case(model.parent.name, model, inputs, tolerance=1e-3)


def run(bench: Bench) -> None:
    if bench.cases is None:
        print("skipped: no --cases folder was given")
        return
    models = sorted(bench.cases.glob("*/model.onnx"))
    compare_models(bench, [read_case(model) for model in models if is_f32(model)])
