"""Tiny sizes, special values and padding: where the standard is silent, or easy to misread."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from tools.record.onnx_runtime.case import Case, case, f32, i32, i64, normal


def limits() -> Iterator[Case]:
    special = f32([-np.inf, np.inf, np.nan, -2, 0.25, 3])
    for opset, dtype in itertools.product((10, 11, 13), (np.float16, np.float32)):
        yield case("Clip", opset, special.astype(dtype))
    yield case("Clip", 10, special.astype(np.float16), min=0.0)
    yield case("ThresholdedRelu", 21, special)
    yield case("Shrink", 21, special, bias=0.25)
    large = np.array([6e4, -6e4], np.float16)
    yield case("Mean", 13, large, large)
    yield case("ReduceL2", 13, i32([300_000, 400_000]))
    yield case("ReduceLogSum", 13, i32([2**31 - 1, 9]))
    yield case("ReduceMean", 13, normal(0, 2), axes=[0], note="no elements")


def windows() -> Iterator[Case]:
    small = normal(1, 2, 2, 5)
    overhanging: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2], "note": "one pixel"}
    yield case("MaxPool", 12, small, outputs="yi", **overhanging)
    yield case("LpPool", 18, small, **overhanging)
    for opset, counted in itertools.product((11, 19), (0, 1)):
        yield case("AveragePool", opset, small, count_include_pad=counted, **overhanging)
    yield case("MaxPool", 12, small, kernel_shape=[4, 3], strides=[2, 2])
    yield case("MaxPool", 12, small, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    for padding in ("SAME_UPPER", "SAME_LOWER"):
        sparse: dict[str, Any] = {"strides": [5, 5], "auto_pad": padding, "note": "skips the first"}
        yield case("Conv", 11, normal(1, 1, 9, 10), normal(2, 1, 1, 1), **sparse)
        yield case("MaxPool", 12, normal(1, 2, 9, 10), outputs="yi", kernel_shape=[1, 1], **sparse)
        yield case(
            "ConvTranspose",
            11,
            normal(1, 1, 3),
            normal(1, 1, 2),
            strides=[4],
            auto_pad=padding,
            note="less than",
        )
    yield case(
        "MaxUnpool", 11, normal(1, 1, 2), i64([[[1, 4]]]), i64([1, 1, 5]), kernel_shape=[2], strides=[2]
    )


def resizing() -> Iterator[Case]:
    def resize(x: Any, scales: Any, way: str, region: Any = None, **rest: Any) -> Case:
        return case("Resize", 19, x, region, f32(scales), coordinate_transformation_mode=way, **rest)

    x = normal(1, 1, 5, 7)
    for mode in ("nearest", "linear", "cubic"):
        yield resize(x, [1, 1, 0.5, 0.5], "align_corners", mode=mode)
        yield resize(x, [1, 1, 1.1, 1.1], "half_pixel", mode=mode, note="is copied")
        yield resize(x, [1, 1, 1.1, 0.5], "half_pixel", mode=mode)
    yield resize(x, [1, 1, 1.1, 0.5], "half_pixel", mode="linear", antialias=1, note="is copied")
    yield resize(normal(1, 3, 3, 2), [1, 1.1, 2, 1], "half_pixel", mode="cubic", note="is copied")
    region = f32([0, 0, 0.2, 0.3, 1, 1, 0.7, 0.8])
    yield resize(x, [1, 1, 1, 0.5], "tf_crop_and_resize", region, mode="linear", note="is copied")
    yield case("Upsample", 9, x, f32([1, 1, 1.1, 1]), mode="linear", note="is copied")
    pixels = np.array([[[[-7, 10], [100, -3]]]], np.int8)
    yield resize(pixels, [1, 1, 2, 2], "half_pixel", mode="linear", note="toward zero")
    tie: dict[str, Any] = {
        "coordinate_transformation_mode": "asymmetric",
        "nearest_mode": "round_prefer_ceil",
    }
    yield case("Resize", 19, normal(7), None, None, i64([8]), **tie)
    halfway = f32([[[[x / 2, 0] for x in range(-6, 7)]]])
    yield case("GridSample", 20, normal(1, 1, 1, 4), halfway, mode="nearest", padding_mode="reflection")
    yield case("AffineGrid", 20, normal(1, 2, 3), i64([1, 1, 1, 3]), align_corners=1, note="one pixel")


def attention() -> Iterator[Case]:
    def grouped(lengths: list[int], *more: Any, **rest: Any) -> Case:
        steps = [normal(2, 3, 32), normal(2, 3, 16), normal(2, 3, 16)]
        counts = [i32(lengths) - 1, i32(3)]
        return case(
            "GroupQueryAttention",
            0,
            *steps,
            None,
            None,
            *counts,
            *more,
            outputs="ykv",
            num_heads=2,
            kv_num_heads=1,
            **rest,
        )

    angles = [normal(9, 8), normal(9, 8)]
    yield grouped([1, 3])
    yield grouped([2, 1], *angles, do_rotary=1, smooth_softmax=1)
    yield grouped([1, 3], local_window_size=2, note="padding query")
    yield grouped([3, 3], local_window_size=0)
    yield grouped([3, 3], *angles, i64([[2, 3, 4]] * 2), do_rotary=1)
    yield grouped([3, 3], *angles, i64([[2, 0, 4], [5, 6, 7]]), do_rotary=1, note="position_ids")
    longer = [normal(1, 2, 4), normal(1, 4, 4), normal(1, 4, 4)]
    yield case("MultiHeadAttention", 0, *longer, num_heads=2, unidirectional=1, note="last query")
    keys = [normal(1, 1, 2, 4) for _ in range(4)]
    yield case(
        "Attention",
        23,
        normal(1, 1, 1, 4),
        *keys[:2],
        None,
        *keys[2:],
        outputs="ykv",
        is_causal=1,
        note="single query",
    )
