"""Rare ops and operands, written field by field. What release 2.0.0 lacks has results from elsewhere."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from case import Array, Case, f32, i32, normal, positive
from writer import Op, Stored

FLOAT, INT, BOOL, BYTE = (Stored(np.zeros((), dtype)) for dtype in [np.float32, np.int32, np.bool_, np.uint8])
NCHW = {3: np.int32(0)}
STRING = {1: np.int32(12)}


def case(name: str, op: Op, *expected: Array) -> Case:
    return Case("rare_" + name, op.file(2), op.inputs, expected={f"y{i}": y for i, y in enumerate(expected)})


def layouts() -> Iterator[Case]:
    cube, scale, offset = normal(2, 3, 3, 3), normal(3), normal(3)
    for name, x in {"nhwc": Stored(cube), "nchw": Stored(cube, NCHW)}.items():
        yield case("instance_norm_" + name, Op("InstanceNorm", x, scale, offset, epsilon=1e-3))
    labelled = Stored(cube, NCHW)
    yield case("bias_nchw", Op("BiasAdd", labelled, offset, format="NCHW"))
    yield case("batch_norm_nchw", Op("BatchNorm", labelled, offset, positive(3), format="NCHW", epsilon=0.1))
    yield case("prelu_nchw", Op("PReLUFusion", labelled, scale))
    image = normal(1, 2, 3, 4)
    yield case(
        "to_nchw",
        Op("FormatTranspose", image, src_format="NHWC", dst_format="NCHW"),
        image.transpose(0, 3, 1, 2).copy(),
    )
    yield case(
        "to_nhwc",
        Op("FormatTranspose", Stored(image, NCHW), src_format="NCHW", dst_format="NHWC"),
        image.transpose(0, 2, 3, 1).copy(),
    )
    for order in [[0, 2, 3, 1], [0, 3, 1, 2]]:
        yield case(f"transpose_three_{order[1]}", Op("Transpose", image[0], i32(order)))
    yield case("transpose_two", Op("Transpose", image[0, 0], i32([0, 2, 3, 1])))
    yield case("rank", Op("Rank", image))
    yield case("random_normal", Op("RandomNormal", image, seed=1, mean=2, scale=0))


def splits() -> Iterator[Case]:
    x = normal(2, 7)
    parts: dict[str, Any] = {"output_num": 3, "axis": 1, "results": (FLOAT,) * 3}
    yield case("split_by_input", Op("Split", x, i32([1, 4, 2]), size_splits=[2, 2, 3], **parts))
    yield case("split_rounded_up", Op("Split", x, **parts), *np.split(x, [3, 6], 1))
    overlap: dict[str, Any] = {"ratio": [1, 2, 1], "extend_top": [0, 1, 2], "extend_bottom": [1, 1, 0]}
    yield case(
        "overlap", Op("SplitWithOverlap", x, split_dim=1, number_split=3, results=(FLOAT,) * 3, **overlap)
    )
    frames = normal(1, 6, 2)
    spliced = Op("Splice", frames, context=[-1, 0, 2], forward_indexes=[0, 1, 3, 2, 3, 5], output_dim=6)
    yield case("splice", spliced)
    affine: dict[str, Any] = {"context": [-1, 0, 2], "output_dim": 6, "activation_type": "TANH"}
    weights, bias = normal(4, 6), normal(4)
    joined = np.concatenate([frames[:, start : start + 3] for start in [0, 1, 3]], 2)
    yield case(
        "affine",
        Op("Affine", frames, weights, bias, transpose_b=True, **affine),
        np.tanh(joined @ weights.T + bias),
    )


def detectors() -> Iterator[Case]:
    image = normal(2, 5, 6, 3)
    window: dict[str, Any] = {"kernel_size": [3, 2], "stride": [2, 1], "dilation": [1, 1], "group": 1}
    window |= {"pad_list": [1, 1, 0, 1], "in_channel": 3, "out_channel": 4}
    weights, bias = normal(4, 3, 2, 3), normal(4)
    padded = np.pad(image, [(0, 0), (1, 1), (0, 1), (0, 0)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 2, 3), (1, 2, 3))[:, ::2]
    distances = bias - abs(patches - weights).sum((4, 5, 6))
    yield replace(case("adder", Op("AdderFusion", image, weights, bias, **window), distances), note="doubt")
    window |= {"kernel_size": [1, 1], "in_channel": 1}
    yield case("adder_one_tap", Op("AdderFusion", normal(1, 3, 3, 1), normal(4, 1, 1, 1), bias, **window))
    regions = f32([[0, 0, 2, 7, 9], [1, 3, 1, 4, 30], [1, -9, 0, 3, 3]])
    yield case("roi_pooling", Op("ROIPooling", image, regions, pooled_h=2, pooled_w=3, scale=0.5))
    anchors: dict[str, Any] = {"min_sizes": [4], "max_sizes": [9], "aspect_ratios": [1, 2], "flip": True}
    anchors |= {"variances": [0.1, 0.1, 0.2, 0.3], "offset": 0.5, "image_size_h": 20, "step_w": 8}
    yield case("prior_box", Op("PriorBox", normal(1, 2, 3, 1), normal(1, 4, 4, 1), **anchors))
    clipped = Op("PriorBox", normal(1, 2, 3, 1), normal(1, 4, 4, 1), clip=True, **anchors | {"step_w": 2})
    yield replace(case("prior_box_clipped", clipped), note="departure")


def sparse() -> Iterator[Case]:
    indices = i32([[3, 1], [0, 2], [3, 0]])
    filled = Op(
        "SparseFillEmptyRows", indices, normal(3), i32([5, 4]), f32(9), results=(INT, FLOAT, BOOL, INT)
    )
    yield case("fill_empty_rows", filled)
    yield case(
        "sparse_reshape", Op("SparseReshape", indices, i32([5, 4]), i32([2, -1, 2]), results=(INT, INT))
    )
    yield case("segment_sum", Op("SparseSegmentSum", normal(4, 2), i32([3, 0, 3]), i32([0, 0, 1])))
    yield case("ragged_int", Op("RaggedRange", i32([0, 5, 2]), i32([5, 3, 3]), i32(2), results=(INT, INT)))
    yield case(
        "ragged_float", Op("RaggedRange", f32([1, 3]), f32(2), f32([0.25, -0.5]), results=(INT, FLOAT))
    )
    # Two strings of one letter: their count, where each starts, where the last ends, and the letters.
    words = Stored(
        np.zeros(2, np.uint8),
        STRING | {6: np.append(i32([2, 16, 17, 18]).view(np.uint8), np.uint8([97, 98]))},
    )
    results = (Stored(np.zeros((), np.uint8), STRING), BYTE)
    yield case(
        "hashtable",
        Op("HashtableLookup", i32([7, 4, 3]), i32([3, 7]), words, results=results, wanted=slice(1, 2)),
    )
    for reduction in ["NONE", "MEAN", "REDUCTION_SUM"]:
        loss = Op(
            "NLLLoss", normal(3, 4), i32([1, 0, 3]), positive(4), reduction=reduction, results=(FLOAT,) * 2
        )
        yield case("nll_" + reduction, loss)


def numpy_weights(module: torch.nn.Module) -> dict[str, Array]:
    return {name: weight.detach().numpy() for name, weight in module.named_parameters()}


def custom() -> Iterator[Case]:
    x = normal(2, 3)
    yield case(
        "is_inf",
        Op("Custom", f32([np.inf, 1, -np.inf]), type="IsInf", results=(BOOL,)),
        np.array([1, 0, 1], bool),
    )
    yield case("masked_fill", Op("Custom", x, x > 0, f32(-9), type="MaskedFill"), f32(np.where(x > 0, -9, x)))
    highest = Op("Custom", f32([1, 5]), i32([[0], [1], [0]]), f32([3, 2, 2]), type="TensorScatterMax")
    yield case("scatter_max", highest, f32([3, 5]))
    image, grid = normal(1, 2, 3, 4), normal(1, 2, 5, 2) * f32(0.9)
    for i, (mode, padding) in enumerate(
        [("bilinear", "zeros"), ("nearest", "border"), ("bicubic", "reflection")]
    ):
        sampled = torch.nn.functional.grid_sample(
            torch.tensor(image), torch.tensor(grid), mode, padding, i == 1
        )
        choices = {
            "interpolation_mode": np.int64(i),
            "padding_mode": np.int64(i),
            "align_corners": np.bool_(i == 1),
        }
        yield case(
            "grid_" + mode, Op("Custom", image, grid, type="GridSampler", attr=choices), sampled.numpy()
        )
    gru, steps, start = torch.nn.GRU(3, 4), normal(3, 2, 3), normal(2, 4)
    sequence = gru(torch.tensor(steps), torch.tensor(start)[None])[0].detach().numpy()
    yield case("gru", Op("Custom", steps, *numpy_weights(gru).values(), start, type="CustomGRU"), sequence)


def projections() -> Iterator[Case]:
    lstm = torch.nn.LSTM(3, 4, bidirectional=True, proj_size=2)
    x, hidden, cell = normal(3, 2, 3), normal(2, 2, 2), normal(2, 2, 4)
    with torch.no_grad():
        sequence, state = lstm(torch.tensor(x), (torch.tensor(hidden), torch.tensor(cell)))
    weights, last = numpy_weights(lstm), [part.numpy() for part in state]

    def both(name: str) -> Array:
        return np.stack([weights[name + "_l0"], weights[name + "_l0_reverse"]])

    def as_onnx(name: str) -> Array:
        return np.concatenate([np.split(both(name), 4, 1)[gate] for gate in [0, 3, 1, 2]], 1)

    options: dict[str, Any] = {"bidirectional": True, "has_bias": True, "results": (FLOAT,) * 3}
    biases = np.concatenate([as_onnx("bias_ih"), as_onnx("bias_hh")], 1)
    separate = Op(
        "LSTM",
        x,
        as_onnx("weight_ih"),
        as_onnx("weight_hh"),
        biases,
        hidden,
        cell,
        both("weight_hr"),
        **options,
    )
    yield case(
        "lstm_projected", separate, sequence.numpy().reshape(3, 2, 2, 2).transpose(0, 2, 1, 3).copy(), *last
    )
    parts = [both("weight_ih"), both("weight_hh"), both("weight_hr"), both("bias_ih") + both("bias_hh")]
    flat = np.concatenate([part.ravel() for part in parts]).reshape(-1, 1, 1)
    yield case(
        "lstm_projected_flat",
        Op("LSTM", x, hidden, cell, flat, proj_size=2, **options),
        sequence.numpy(),
        *last,
    )


def dynamic_quantization() -> Iterator[Case]:
    x = normal(2, 3, 5) * f32([[1], [0.1], [7]])
    kinds: dict[tuple[int, ...], dict[str, Any]] = {
        (0, 2): {"activation_channel": True, "prefer_axis": -2},
        (2,): {"prefer_axes": [0, 1]},
    }
    for shared, attributes in kinds.items():
        low = x.min(shared, keepdims=True)
        scale = (x.max(shared, keepdims=True) - low) / 255
        zero = np.round(-128 - low / scale)
        rounded = (np.clip(np.round(x / scale + zero), -128, 127) - zero) * scale
        written = case(f"dynamic_{len(shared)}", Op("DynamicQuant", x, dst_type=32, **attributes), rounded)
        yield replace(written, tolerance=1e-5)


def cases() -> Iterator[Case]:
    torch.manual_seed(0)
    for group in [layouts, splits, detectors, sparse, custom, projections, dynamic_quantization]:
        yield from group()
