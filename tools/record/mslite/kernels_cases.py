"""Nodes that the runtime does not compute as their file says, each beside one that it does."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from case import Case, f32, generator, i32, normal, positive
from writer import Op, Stored, quantized

INT = Stored(np.zeros((), np.int32))
FULLY_QUANTIZED = 5
ONE_STEP = 1.5 / 127  # As a share of a result that spans most of int8.


def case(name: str, op: Op, note: Literal["", "departure", "doubt"] = "", tolerance: float = 3e-4) -> Case:
    return Case("kernel_" + name, op.file(2), op.inputs, note=note, tolerance=tolerance)


def int8(*shape: int, scale: float = 0.05, zero: int = -30, least: int = -128) -> Stored:
    return quantized(generator.integers(least, 128, shape).astype(np.int8), [scale], zero)


def every_int8(zero: int = -30, most: int = 127) -> Stored:
    return quantized(np.arange(-128, most + 1).astype(np.int8), [0.05], zero)


def into(scale: float = 0.05, zero: int = -30) -> dict[str, Any]:
    return {"results": (quantized(np.zeros((), np.int8), [scale], zero),), "quant_type": FULLY_QUANTIZED}


def arithmetic() -> Iterator[Case]:
    x, whole = normal(3, 7), i32([7, -7, 6, -6] * 5)
    yield case("floor_div", Op("FloorDiv", whole, i32([2]), results=(INT,)), "departure")
    yield case("floor_div_positive", Op("FloorDiv", abs(whole), i32([2]), results=(INT,)))
    yield case("power_of_int", Op("PowFusion", x, i32([2]), scale=1), "departure")
    yield case("power_of_negative_int", Op("PowFusion", positive(5), i32([-2]), scale=1), "doubt")
    yield case("exp_base", Op("ExpFusion", x, base=2, scale=1), "departure")
    yield case("exp_shift", Op("ExpFusion", x, base=2, scale=0.5, shift=1), "departure")
    yield case("exp_plain_shift", Op("ExpFusion", x, base=-1, scale=1, shift=1))
    yield case("round_half", Op("Round", f32([0.5, 2.5, 1.2])), "doubt")
    yield case("round_odd_half", Op("Round", f32([1.5, -3.5, 1.2])))
    yield case("log_zero", Op("Log", f32([0, 1] * 8)), "doubt")
    yield case("softplus_large", Op("Activation", f32([200, 1] * 8), activation_type="SOFTPLUS"), "doubt")
    for axes in [[1], [2], [1, 2], [2, 1], [0], [0, 2], []]:
        highest = Op("ReduceFusion", -positive(1, 3, 9), *([i32(axes)] if axes else []), mode="ReduceMax")
        yield case(
            "max" + "".join(map(str, axes)), highest, "" if axes in [[2], [2, 1], [0]] else "departure"
        )
    shared = quantized(i32([1, -2, 3, 4, 5, 6, 7]), [0.1] * 7)
    norm = Op(
        "LayerNormFusion",
        x,
        normal(7),
        shared,
        begin_norm_axis=1,
        begin_params_axis=1,
        elementwise_affine=True,
    )
    yield case("quantized_bias", norm, "doubt")
    for op in ["SubFusion", "DivFusion"]:
        yield case(op, Op(op, x, positive(7), activation_type="RELU"), "departure")
    yield case("dense_tanh", Op("FullConnection", x, normal(3, 7), activation_type="TANH"), "departure")
    yield case("l2_tanh", Op("L2NormalizeFusion", x, axis=[1], activation_type="TANH"), "departure")


def shapes() -> Iterator[Case]:
    image = normal(1, 5, 6, 3)
    window: dict[str, Any] = {"kernel_size": [3, 3], "stride": [1, 1], "pad_mode": "VALID", "group": 1}
    window |= {"in_channel": 3, "out_channel": 2}
    padded = Op("Conv2DFusion", image, normal(2, 3, 3, 3), dilation=[1, 1], pad_list=[1] * 4, **window)
    yield case("valid_with_pads", padded, "departure")
    dilated = Op(
        "Conv2dTransposeFusion", image, normal(3, 3, 3, 2), dilation=[2, 2], pad_list=[0] * 4, **window
    )
    yield case("valid_dilated", dilated, "departure")
    adder = Op("AdderFusion", image, normal(2, 3, 3, 3), dilation=[1, 1], pad_list=[0] * 4, **window)
    yield case("adder", adder, "doubt")
    yield case("squeeze_unsorted", Op("Squeeze", normal(1, 3, 1), axis=[2, 0]), "doubt")
    bounds = [i32([0, 1]), i32([0, 2]), i32([1, 1])]
    yield case("ellipsis", Op("StridedSlice", image, *bounds, ellipsis_mask=1), "doubt")
    yield case("ellipsis_of_one", Op("StridedSlice", normal(2, 3), *bounds, ellipsis_mask=1))
    boxes = [f32([[0.1, 0.2, 0.9, 0.7]]), i32([0]), i32([3, 4])]
    yield case("crop_nearest", Op("CropAndResize", image, *boxes, method="NEAREST"), "departure")


def resizing() -> Iterator[Case]:
    for mode in ["ASYMMETRIC", "ALIGN_CORNERS", "HALF_PIXEL"]:
        size: dict[str, Any] = {"new_height": 11, "new_width": 4, "coordinate_transform_mode": mode}
        note: Literal["", "departure"] = "departure" if mode == "HALF_PIXEL" else ""
        for method in ["NEAREST", "CUBIC"]:
            op = Op("Resize", normal(1, 5, 6, 2), method=method, cubic_coeff=-0.75, **size)
            yield case(f"resize_{method}_{mode}", op, note)
        for method, zero in [("NEAREST", -30), ("LINEAR", -30), ("LINEAR", 0)]:
            op = Op("Resize", int8(1, 5, 6, 2, zero=zero), method=method, **size, **into(zero=zero))
            yield case(
                f"int8_resize_{method}_{mode}_{zero}",
                op,
                note,
                ONE_STEP if (method, zero) == ("LINEAR", -30) else 0,
            )
    size = {"new_height": 1, "new_width": 4, "coordinate_transform_mode": "ALIGN_CORNERS"}
    yield case("resize_one_row", Op("Resize", normal(1, 5, 6, 2), method="CUBIC", **size), "doubt")


def int8_functions() -> Iterator[Case]:
    sigmoid: dict[str, Any] = {"activation_type": "SIGMOID", **into(1 / 256, -128)}
    yield case("int8_sigmoid", Op("Activation", every_int8(), **sigmoid), "departure", 0)
    yield case("int8_sigmoid_below_top", Op("Activation", every_int8(most=126), **sigmoid), "", 0)
    leaky: dict[str, Any] = {"activation_type": "LEAKY_RELU", "alpha": 0.1, **into(0.04)}
    yield case("int8_leaky", Op("Activation", every_int8(), **leaky), "departure", ONE_STEP)
    yield case("int8_leaky_symmetric", Op("Activation", every_int8(0), **leaky), "", ONE_STEP)
    yield case(
        "int8_relu6", Op("Activation", every_int8(), activation_type="RELU6", **into(0.04)), "", ONE_STEP
    )
    yield case(
        "int8_relu6_wraps", Op("Activation", every_int8(), activation_type="RELU6", **into(0.02)), "doubt"
    )
    yield case("int8_hswish", Op("Activation", every_int8(), activation_type="HSWISH", **into(3e-4)), "doubt")
    yield case("int8_round", Op("Round", every_int8(0), **into(0.04)), "departure", ONE_STEP)
    rows = int8(4, 9)
    yield case("int8_softmax", Op("Softmax", rows, axis=[-1], **into(1 / 400, -128)), "departure", ONE_STEP)
    yield case("int8_l2", Op("L2NormalizeFusion", rows, axis=[1], **into(1 / 200, 10)), "departure", ONE_STEP)
    for op in ["SubFusion", "MulFusion", "DivFusion"]:
        fused = Op(op, rows, int8(4, 9, least=0), activation_type="RELU", **into(0.08))
        yield case("int8_" + op, fused, "departure", ONE_STEP * (2 if op == "DivFusion" else 1))
    scale = Op("ScaleFusion", rows, int8(9, scale=0.01), int8(9), axis=1, activation_type="RELU", **into())
    yield case("int8_scale", scale, "departure", ONE_STEP)
    yield case("int8_add_row", Op("AddFusion", rows, int8(9), **into(0.08)), "", ONE_STEP)
    yield case("int8_add_column", Op("AddFusion", rows, int8(4, 1), **into(0.08)), "doubt")
    squares = Op(
        "ReduceFusion", int8(1, 3, 2, 4), i32([1, 2]), mode="ReduceSumSquare", keep_dims=True, **into(2)
    )
    yield case("int8_sum_of_squares", squares, "doubt")


def int8_images() -> Iterator[Case]:
    image = int8(1, 4, 4, 12)
    window: dict[str, Any] = {"kernel_size": [2, 3], "strides": [2, 2], "pad_mode": "SAME"}
    for op in ["MaxPoolFusion", "AvgPoolFusion"]:
        yield case("int8_" + op, Op(op, image, **window, **into(0.07, 5)), "", 0)
        yield case(f"int8_{op}_wraps", Op(op, image, **window, **into(0.01)), "doubt")
        yield case(
            f"int8_{op}_relu", Op(op, image, activation_type="RELU", **window, **into()), "departure", 0
        )
    whole: dict[str, Any] = {"kernel_size": [14, 14], "strides": [1, 1], **into()}
    yield case("int8_average_large", Op("AvgPoolFusion", int8(1, 14, 14, 8), **whole), "", 0)
    yield case("int8_average_overflows", Op("AvgPoolFusion", int8(1, 14, 14, 8, least=60), **whole), "doubt")
    for name, moved in {
        "transpose": Op("Transpose", image, i32([0, 3, 1, 2]), **into(0.04)),
        "unsqueeze": Op("Unsqueeze", image, axis=[0], **into(0.04)),
        "strided": Op(
            "StridedSlice", image, i32([0, 1, 1, 1]), i32([1, 4, 3, 9]), i32([1] * 4), **into(0.04)
        ),
        "pad": Op("PadFusion", image, i32([[0, 0], [1, 0], [0, 1], [0, 0]]), f32(1), **into()),
        "crd": Op("DepthToSpace", image, block_size=2, format="NHWC", mode="CRD", **into()),
    }.items():
        yield case("int8_" + name, moved, "departure", 0)
    blocks = Op("SpaceToBatchND", image, block_shape=[2, 2], paddings=[[1, 1], [0, 0]], **into())
    yield case("int8_space_to_batch", blocks, "doubt")
    for channels in [4, 5]:
        shape: dict[str, Any] = {
            "kernel_size": [2, 2],
            "stride": [2, 2],
            "dilation": [1, 1],
            "pad_list": [0] * 4,
        }
        shape |= {"group": 1, "in_channel": 12, "out_channel": channels}
        up = Op(
            "Conv2dTransposeFusion", image, int8(12, 2, 2, channels, scale=0.01, zero=0), **shape, **into(0.2)
        )
        yield case(f"int8_transposed_{channels}", up, "doubt" if channels > 4 else "", ONE_STEP)


def cases() -> Iterator[Case]:
    for group in [arithmetic, shapes, resizing, int8_functions, int8_images]:
        yield from group()
