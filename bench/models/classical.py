"""Fits models of scikit-learn, LightGBM and XGBoost, and exports them with their own converters."""

from typing import Any

import numpy as np
import numpy.typing as npt

OPSETS = {"": 18, "ai.onnx.ml": 3}
Rows = npt.NDArray[np.float32]


def make_data(rows: int, features: int, classes: int) -> tuple[Rows, npt.NDArray[Any]]:
    """For a regression if `classes` is 0."""
    random = np.random.default_rng(classes)
    x = random.standard_normal((rows, features), np.float32)
    signal = np.tanh(x @ random.standard_normal((features, 8))) + random.normal(0, 0.3, (rows, 8))
    return x, signal[:, :classes].argmax(1) if classes else signal.sum(1).astype(np.float32)


def export(estimator: Any, features: int, zipmap: bool = True) -> bytes:
    import onnxmltools
    import skl2onnx
    from onnxmltools.convert.common.data_types import FloatTensorType
    from sklearn.base import is_classifier

    inputs = [("x", FloatTensorType([None, features]))]
    library = type(estimator).__module__.partition(".")[0]
    if library == "lightgbm":
        model = onnxmltools.convert_lightgbm(estimator, initial_types=inputs, zipmap=zipmap)
    elif library == "xgboost":
        model = onnxmltools.convert_xgboost(estimator, initial_types=inputs)
    else:
        options = {"zipmap": False} if is_classifier(estimator) and not zipmap else None
        example = np.zeros((1, features), np.float32)
        model = skl2onnx.to_onnx(estimator, example, options=options, target_opset=OPSETS)
    return bytes(model.SerializeToString())
