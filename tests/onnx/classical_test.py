"""Exports of scikit-learn, LightGBM and XGBoost load as they are, and agree with ONNX Runtime."""

import json
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
from conformance import WEFT, needs_device
from lightgbm import LGBMClassifier, LGBMRegressor
from peer_runs import run_peer
from skl2onnx import to_onnx
from sklearn import ensemble, impute, linear_model, preprocessing, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from weft_runs import run_weft
from xgboost import XGBClassifier, XGBRegressor

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
from models.classical import export, make_data

FEATURES = 6


def as_tensor(expected, name, metadata):
    """What weft gives in place of maps and strings, by the labels in the metadata."""
    if f"labels.{name}" not in metadata:
        return expected
    labels = []
    while (key := f"label.{len(labels)}.{name}") in metadata:
        labels.append(metadata[key])
    if metadata[f"labels.{name}"] == "string":
        return np.array([labels.index(label) for label in expected])
    rows = [{str(key): value for key, value in row.items()} for row in expected]
    return np.array([[row[label] for label in labels] for row in rows], np.float32)


@needs_device
class Classical(unittest.TestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings(action="ignore"))
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory()), "model.onnx")

    def check(self, estimator, x, y, **fitting):
        with self.subTest(estimator=estimator, labels=np.unique(y)[:5]):
            self.path.write_bytes(export(estimator.fit(x[:300], y[:300], **fitting), FEATURES))
            info = json.loads(subprocess.check_output([WEFT, "info", "--json", self.path]))
            inputs = {info["inputs"][0]["name"]: x[300:]}
            results = run_weft(self.path, inputs), run_peer(self.path, inputs)
            for port, actual, expected in zip(info["outputs"], *results, strict=True):
                wanted = as_tensor(expected, port["name"], info["metadata"])
                self.assertEqual(actual.dtype, wanted.dtype)
                self.assertEqual(actual.shape, wanted.shape)
                if wanted.dtype.kind == "f":
                    np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-4)
                else:
                    np.testing.assert_array_equal(actual, wanted)

    def test_classifiers(self):
        for classes in (2, 4):
            x, y = make_data(400, FEATURES, classes)
            for estimator in (
                tree.DecisionTreeClassifier(random_state=0),
                ensemble.RandomForestClassifier(15, min_samples_leaf=3, random_state=0),
                ensemble.GradientBoostingClassifier(n_estimators=20, random_state=0),
                linear_model.LogisticRegression(),
                linear_model.RidgeClassifier(),
                svm.LinearSVC(),
                *(svm.SVC(kernel=kernel) for kernel in ("linear", "poly", "rbf", "sigmoid")),
                svm.SVC(probability=True, random_state=0),
                GaussianNB(),
                MLPClassifier(8, max_iter=50, random_state=0),
                LGBMClassifier(n_estimators=20, verbose=-1),
                XGBClassifier(n_estimators=20),
            ):
                self.check(estimator, x, y)

    def test_text_labels(self):
        x, y = make_data(400, FEATURES, 3)
        for estimator in (
            ensemble.ExtraTreesClassifier(7, min_samples_leaf=3, random_state=0),
            linear_model.LogisticRegression(),
            svm.SVC(probability=True, random_state=0),
            LGBMClassifier(n_estimators=5, verbose=-1),
            # These look their labels up in a tensor, and the last two have members with labels.
            GaussianNB(),
            MLPClassifier(8, max_iter=50, random_state=0),
            KNeighborsClassifier(),
            ensemble.AdaBoostClassifier(n_estimators=3, random_state=0),
            CalibratedClassifierCV(linear_model.LogisticRegression(), cv=2),
        ):
            self.check(estimator, x, np.array(["cat", 'd"og', "émeu"])[y])

    def test_the_leaves_that_rows_end_at(self):
        x, y = make_data(400, FEATURES, 3)
        forest = ensemble.RandomForestClassifier(3, max_depth=3, random_state=0).fit(x, y)
        model = to_onnx(forest, x[:1], options={"decision_leaf": True, "zipmap": False})
        self.path.write_bytes(model.SerializeToString())
        np.testing.assert_array_equal(run_weft(self.path, {"X": x})[2], forest.apply(x))

    def test_regressors_and_outliers(self):
        x, y = make_data(400, FEATURES, 0)
        for estimator in (
            ensemble.RandomForestRegressor(15, random_state=0),
            ensemble.GradientBoostingRegressor(n_estimators=20, random_state=0),
            ensemble.IsolationForest(n_estimators=3, random_state=0),
            linear_model.Ridge(),
            svm.SVR(),
            svm.LinearSVR(),
            svm.OneClassSVM(nu=0.2),
        ):
            self.check(estimator, x, y)

    def test_missing_values_and_categories(self):
        x, y = make_data(400, FEATURES, 0)
        x[:, 0] = np.digitize(y, np.linspace(-4, 4, 9)) * 3 % 10
        x[::7, 1:] = np.nan
        self.check(XGBRegressor(n_estimators=20), x, y)
        boosting = LGBMRegressor(n_estimators=20, min_data_per_group=5, verbose=-1)
        self.check(boosting, x, y, categorical_feature=[0])
        columns = make_column_transformer(
            (preprocessing.OneHotEncoder(handle_unknown="ignore"), [0]),
            (make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler()), [1, 2, 3]),
            (make_pipeline(impute.SimpleImputer(), preprocessing.Normalizer()), [4, 5]),
            sparse_threshold=0,
        )
        self.check(make_pipeline(columns, linear_model.Ridge()), x, y)


if __name__ == "__main__":
    unittest.main(verbosity=2)
