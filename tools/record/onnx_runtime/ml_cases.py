"""The ops of ai.onnx.ml, with the attributes that exporters seldom write."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import numpy_helper

from tools.record.onnx_runtime.case import Case, case, f32, i32, i64, normal, positive

TRANSFORMS = ("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO", "PROBIT")
# Below, at and above the thresholds 0 and 1, and missing.
ROWS = f32(list(itertools.product([-np.inf, 0, 0.5, np.nan], [0, 1, 2, np.nan])))


def ml(op: str, version: int, /, *inputs: Any, **attributes: Any) -> Case:
    item = case(op, version, *inputs, **attributes)
    item.node.domain = "ai.onnx.ml"
    return item


def tensor(values: Any, dtype: Any = np.float32) -> Any:
    return numpy_helper.from_array(np.array(values, dtype))


def words(*values: str) -> Any:
    return np.array(values, object)


def forest(
    kind: str, targets: list[int], weights: Any, modes: tuple[str, str] = ("LEQ", "GT")
) -> dict[str, Any]:
    """A tree with three leaves and a tree that is one leaf. Each leaf has one target and one weight."""
    return {
        "nodes_treeids": [0, 0, 0, 0, 0, 7],
        "nodes_nodeids": [0, 1, 2, 3, 4, 0],
        "nodes_featureids": [0, 1, 0, 0, 0, 0],
        "nodes_modes": [f"BRANCH_{mode}" for mode in modes] + ["LEAF"] * 4,
        "nodes_values": [0.0, 1.0, 0.0, 0.0, 0.0, 0.0],
        "nodes_truenodeids": [1, 2, 0, 0, 0, 0],
        "nodes_falsenodeids": [4, 3, 0, 0, 0, 0],
        "nodes_missing_value_tracks_true": [1, 0, 0, 0, 0, 0],
        f"{kind}_treeids": [0, 0, 0, 7],
        f"{kind}_nodeids": [2, 3, 4, 0],
        f"{kind}_ids": targets,
        f"{kind}_weights": weights,
    }


def trees() -> Iterator[Case]:
    weights = [0.25, 0.5, 0.125, 0.0625]
    mixed = [-1.0, 0.25, -0.5, -0.125]

    def regressor(x: Any, modes: tuple[str, str] = ("LEQ", "GT"), **rest: Any) -> Case:
        return ml(
            "TreeEnsembleRegressor",
            3,
            x,
            n_targets=2,
            **forest("target", [0, 1, 0, 0], weights, modes),
            **rest,
        )

    for modes in (("LT", "GTE"), ("EQ", "NEQ"), ("GT", "LEQ")):
        yield regressor(ROWS, modes)
    for function, transform in zip(("SUM", "AVERAGE", "MIN", "MAX", "SUM"), TRANSFORMS, strict=True):
        yield regressor(ROWS, aggregate_function=function, post_transform=transform)
    yield regressor(ROWS, base_values=[1.0, 2.0], note="without its base value")
    yield regressor(np.array([[1e-60, 1 + 1e-12], [0, 1 + 1e-12]]))
    yield regressor(normal(0, 2))

    def classifier(classes: list[int], scores: list[float], count: int, **rest: Any) -> Case:
        labels = [9, 4, 7][:count]
        attributes = forest("class", classes, scores) | rest
        return ml("TreeEnsembleClassifier", 3, ROWS, outputs="yz", classlabels_int64s=labels, **attributes)

    yield classifier([0, 1, 2, 2], mixed, 3)
    yield classifier([0, 1, 2, 2], mixed, 3, base_values=[0.5, 0.0, 0.25], post_transform="SOFTMAX")
    yield classifier([0] * 4, weights, 2)
    yield classifier([0] * 4, mixed, 2, base_values=[0.25])
    yield classifier([0] * 4, mixed, 2, post_transform="LOGISTIC")
    yield classifier([0] * 4, weights, 2, post_transform="LOGISTIC", note="logit of 0.5")
    yield classifier([0] * 4, mixed, 2, post_transform="SOFTMAX", note="not applied")
    yield classifier([0] * 4, mixed, 2, base_values=[0.5, 2.0], note="two base values")
    yield classifier([1] * 4, weights, 2, note="two scores")
    yield classifier([0, 0, 0, 1], mixed, 2, base_values=[0.5, 0.75], note="two scores")

    members = f32([[value, value] for value in [*range(9), np.nan]])
    for dtype, code in ((np.float32, 0), (np.float64, 1), (np.float32, 2)):
        yield ml(
            "TreeEnsemble",
            5,
            members.astype(dtype),
            n_targets=2,
            post_transform=code,
            tree_roots=[0, 2],
            nodes_featureids=[0, 1, 0],
            nodes_modes=tensor([6, 1, 6], np.uint8),
            nodes_splits=tensor([0, 4, 0], dtype),
            membership_values=tensor([7, 1, 4, 2, 5, np.nan, 3, np.nan], dtype),
            nodes_missing_value_tracks_true=[0, 0, 1],
            nodes_truenodeids=[1, 0, 3],
            nodes_trueleafs=[0, 1, 1],
            nodes_falsenodeids=[2, 1, 4],
            nodes_falseleafs=[1, 1, 1],
            leaf_targetids=[0, 1, 0, 1, 0],
            leaf_weights=tensor([1, 2, 3, 4, 5], dtype),
            note="other way round" if code else "",
        )


def linear_models() -> Iterator[Case]:
    x = normal(4, 2)
    for transform in TRANSFORMS:
        yield ml(
            "LinearRegressor",
            1,
            positive(3, 2),
            coefficients=positive(4) / 2,
            targets=2,
            post_transform=transform,
        )
    yield ml("LinearRegressor", 1, x, coefficients=normal(2), post_transform="LOGISTIC", note="not applied")
    two: dict[str, Any] = {"outputs": "yz", "classlabels_strings": ["no", "yes"]}
    plain: dict[str, Any] = {"kernel_params": [0.0, 0.0, 0.0], "rho": [0.25]}
    for transform in ("NONE", "LOGISTIC"):
        single: dict[str, Any] = two | {"post_transform": transform, "coefficients": [1.0, -1.0]}
        yield ml("LinearClassifier", 1, x, intercepts=[0.25], **single)
        yield ml(
            "SVMClassifier", 1, x, vectors_per_class=[1, 1], support_vectors=normal(4), **plain, **single
        )
    yield ml("SVMClassifier", 1, x, coefficients=normal(4), note="high enough", **plain, **two)
    yield ml("SVMRegressor", 1, x, coefficients=normal(2), one_class=1, **plain)
    radial: dict[str, Any] = {"kernel_type": "RBF", "kernel_params": [0.5, 0.0, 3.0], "rho": [0.25]}
    distant = f32([[1e4, 1e4 + 1], [np.inf, 0]])
    yield ml(
        "SVMRegressor", 1, distant, n_supports=1, support_vectors=[1e4, 1e4], coefficients=[2.0], **radial
    )
    platt: dict[str, Any] = two | radial | {"prob_a": [-2.0], "prob_b": [0.5], "vectors_per_class": [1, 1]}
    yield ml(
        "SVMClassifier", 1, ROWS, support_vectors=normal(4), coefficients=[1.0, -1.0], note="NaN", **platt
    )


def features() -> Iterator[Case]:
    x = f32([[-4, 1, 2], [0, 0, 0], [-1, -2, -3]])
    for norm in ("MAX", "L1", "L2"):
        yield ml("Normalizer", 1, x, norm=norm, note="largest value" if norm == "MAX" else "")
    yield ml("Scaler", 1, i32(x), offset=[0.5], scale=[2.0])
    yield ml("Scaler", 1, np.array([[1e9 + 1, 2]]), offset=[1e9, 0.0], scale=[2.0, 3.0])
    yield ml("Imputer", 1, i64(x), imputed_value_int64s=[7, 8, 9], replaced_value_int64=0)
    yield ml("Imputer", 1, ROWS, imputed_value_floats=[7.0], replaced_value_float=0.5)
    yield ml("Binarizer", 1, x, threshold=1.0)
    yield ml("FeatureVectorizer", 1, x, normal(3, 1), inputdimensions=[2, 2])
    yield ml("ArrayFeatureExtractor", 1, normal(2, 2, 3), i64([[2], [0]]))
    yield ml("ArrayFeatureExtractor", 1, words("a", "b"), i64([1, 1, 0]))
    yield ml("OneHotEncoder", 1, f32([[1.5, -1], [np.nan, 4]]), cats_int64s=[1, 0, -1])
    yield ml("OneHotEncoder", 1, words("b", "?", "a"), cats_strings=["a", "b"])
    for given in (words("b", "?", "a"), i64([1, 5, 0])):
        yield ml("CategoryMapper", 1, given, cats_strings=["a", "b"], cats_int64s=[5, 1])
        yield ml("LabelEncoder", 1, given, classes_strings=["a", "b"], default_int64=9)
    table: dict[str, Any] = {
        "keys_floats": [2.0, np.nan, -np.inf, 0.5, 1.0],
        "values_int64s": [5, 6, 7, 8, 9],
    }
    yield ml("LabelEncoder", 2, ROWS, note="NaN matches nothing", **table)
    yield ml("LabelEncoder", 4, ROWS, **table)
    yield ml(
        "LabelEncoder", 2, i64([1, 2]), keys_int64s=[1, 1], values_floats=[5.0, 6.0], note="listed twice"
    )
    yield ml("ZipMap", 1, x, classlabels_int64s=[9, 4, 7], note="each class: 4, 7, 9")
    yield ml("ZipMap", 1, x, classlabels_strings=["b", "c", "a"], note="each class: a, b, c")
    yield case("Equal", 19, words("a", "b"), words("b"))
    yield case("Where", 16, np.array([True, False]), words("a", "b"), words("c", "d"))
    yield case("Slice", 13, words("a", "b", "c"), i64([1]), i64([3]))
