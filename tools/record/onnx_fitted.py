"""Fits small models, exports them with default options, and records ONNX Runtime's results on them into
tests/core/formats/onnx/fitted.pb. Each result is first checked against the library that fitted the model.

usage: python -m tools.record.onnx_fitted

Needs scikit-learn, skl2onnx, pandas, onnxmltools, lightgbm and xgboost.
"""

from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np
import onnxmltools
import pandas
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn import compose, ensemble, impute, linear_model, neighbors, preprocessing, svm, tree
from sklearn.pipeline import make_pipeline

from tools.record.onnx_runtime.recording import FOLDER, encode, run

random = np.random.default_rng(1)
ROWS = random.normal(size=(52, 3)).astype(np.float32)
GAPPED = np.where(random.random(ROWS.shape) < 0.2, np.float32("nan"), ROWS)
VALUES = ROWS[:, 0] + ROWS[:, 1] * ROWS[:, 2]
TWO = np.where(VALUES > 0, 7, -3)
FOUR = np.digitize(VALUES, [-0.8, 0, 0.8])
NAMES = np.array(["cat", "dog", "eel"])[np.digitize(VALUES, [-0.5, 0.5])]
FITTED = 40  # The other rows are the test's inputs.


def table_pipeline() -> tuple[Any, Any, Any]:
    table = pandas.DataFrame({"size": GAPPED[:, 0], "count": FOUR})
    for name, choices in (("colour", ["red", "blue", ""]), ("shape", ["flat", "round"])):
        table[name] = pandas.Series(random.choice(choices, len(ROWS)), dtype=object)
    filler = impute.SimpleImputer(missing_values="", strategy="constant", fill_value="none")
    columns = compose.make_column_transformer(
        (make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler()), ["size"]),
        (make_pipeline(filler, preprocessing.OneHotEncoder()), ["colour", "shape"]),
        (preprocessing.OrdinalEncoder(), ["count"]),
    )
    return make_pipeline(columns, linear_model.LogisticRegression()), table, NAMES


def models() -> Iterator[tuple[Any, Any, Any]]:
    few: dict[str, Any] = {"n_estimators": 2, "max_depth": 2, "random_state": 0}
    for labels in (TWO, NAMES):
        yield ensemble.RandomForestClassifier(**few), ROWS, labels
        yield ensemble.GradientBoostingClassifier(**few), ROWS, labels
        yield linear_model.LogisticRegression(), ROWS, labels
        yield svm.LinearSVC(random_state=0), ROWS, labels
        yield svm.SVC(kernel="poly", coef0=0.5), ROWS, labels
        yield svm.SVC(probability=True, random_state=0), ROWS, labels
        yield lightgbm.LGBMClassifier(min_child_samples=4, verbose=-1, **few), GAPPED, labels
    yield svm.SVC(kernel="sigmoid", probability=True, random_state=0), ROWS, FOUR
    yield ensemble.HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=9), GAPPED, TWO
    yield ensemble.AdaBoostClassifier(n_estimators=2, random_state=0), ROWS, NAMES
    yield neighbors.KNeighborsClassifier(), ROWS, NAMES
    yield xgboost.XGBClassifier(**few), GAPPED, FOUR
    yield xgboost.XGBClassifier(**few), GAPPED, TWO > 0
    yield xgboost.XGBRegressor(**few), GAPPED, VALUES
    yield tree.DecisionTreeRegressor(random_state=0), ROWS, VALUES
    yield ensemble.RandomForestRegressor(**few), ROWS, np.stack([VALUES, FOUR], 1)
    yield linear_model.Ridge(), ROWS, VALUES
    yield make_pipeline(preprocessing.StandardScaler(), tree.DecisionTreeRegressor(max_depth=2)), ROWS, VALUES
    yield svm.SVR(), ROWS, VALUES
    yield svm.OneClassSVM(), ROWS, None
    yield (
        make_pipeline(preprocessing.Normalizer(), preprocessing.Binarizer(), svm.SVR(kernel="linear")),
        ROWS,
        VALUES,
    )
    yield table_pipeline()


def export(model: Any, sample: Any) -> Any:
    library = type(model).__module__.split(".")[0]
    if library == "sklearn":
        return to_onnx(model, sample)
    convert = getattr(onnxmltools, f"convert_{library}")
    return convert(model, initial_types=[("x", FloatTensorType([None, sample.shape[1]]))])


def check(model: Any, rows: Any, results: list[Any]) -> None:
    predicted = model.predict(rows).ravel()
    if predicted.dtype.kind == "f":
        np.testing.assert_allclose(results[0].ravel(), predicted, atol=1e-5)
    else:
        np.testing.assert_array_equal(results[0].ravel(), predicted)
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(results[1], model.predict_proba(rows), atol=1e-5)


def record(index: int, model: Any, rows: Any, labels: Any) -> bytes:
    model.fit(rows[:FITTED], None if labels is None else labels[:FITTED])
    exported = export(model, rows[:1])
    exported.graph.name = type(model).__name__  # Some exporters draw a random one.
    exported.opset_import.sort(key=lambda opset: opset.domain)
    rows = rows[FITTED:]
    is_table = isinstance(rows, pandas.DataFrame)
    feeds = {port.name: rows[[port.name]].to_numpy() if is_table else rows for port in exported.graph.input}
    results = run(exported.SerializeToString(), feeds)
    check(model, rows, results)
    note = "a column for each class" if any(node.op_type == "ZipMap" for node in exported.graph.node) else ""
    return encode(f"{index} {exported.graph.name}", exported.SerializeToString(), feeds, results, 1e-5, note)


def main() -> None:
    (FOLDER / "fitted.pb").write_bytes(b"".join(record(index, *item) for index, item in enumerate(models())))


if __name__ == "__main__":
    main()
