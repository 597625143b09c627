"""Tree ensembles from scikit-learn, LightGBM and XGBoost, beside ONNX Runtime."""

from dataclasses import replace

import onnx
from compare import Case, compare_models
from harness import Bench
from models.classical import export, make_data

FEATURES = 32


def run(bench: Bench) -> None:
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
    from xgboost import XGBClassifier

    cases = []
    for name, classes, estimator in (
        # Leaves of one sample would give tied votes, which rounding decides.
        ("forest", 4, RandomForestClassifier(100, min_samples_leaf=3, random_state=0)),
        (
            "boosting",
            0,
            GradientBoostingRegressor(n_estimators=100, max_features=4, random_state=0),
        ),
        ("lightgbm", 0, LGBMRegressor(n_estimators=500, verbose=-1)),
        ("lightgbm2", 2, LGBMClassifier(n_estimators=100, num_leaves=127, verbose=-1)),
        ("xgboost", 5, XGBClassifier(n_estimators=100)),
    ):
        x, y = make_data(6000, FEATURES, classes)
        path = bench.models_folder() / f"trees_{name}.onnx"
        if not path.exists():
            model = onnx.load_from_string(
                export(estimator.fit(x[1000:], y[1000:]), FEATURES, False)
            )
            # LightGBM's converter declares one label, and the peer holds bound outputs to that.
            model.graph.output[0].type.tensor_type.ClearField("shape")
            onnx.save(model, path)
        cases += [Case(f"{name} x {rows}", path, [x[:rows]]) for rows in (1, 1000)]
    compare_models(replace(bench, peers=["onnxruntime"]), cases)
