"""Records what TFLite's reference kernels give for small models of every operator that opscope runs.

usage: python -m tools.record.tflite_ops

The result, tests/core/formats/tflite/recorded.tflite, is itself a model, with a subgraph for each case.
A case's first tensors are constants that nothing reads: the tolerance, the inputs, and the outputs.
"""

import struct
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from flatbuffers import flexbuffers
from tensorflow.lite.python import schema_py_generated as schema

from tools.record.tflite_models import Graph, Tensor, Writer, run

RECORDING = Path(__file__).parents[2] / "tests/core/formats/tflite/recorded.tflite"
SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4
QUANTIZED = ("int8", "uint8", "int16")

random = np.random.default_rng(1)
cases: list[Graph] = []


def given(values: Any, dtype: str = "float32", role: str = "input", **details: Any) -> Tensor:
    return Tensor(dtype, np.array(values, dtype.replace("int4", "int8")), role, **details)


def constant(values: Any, dtype: str = "float32", **details: Any) -> Tensor:
    return given(values, dtype, "constant", **details)


def real(*shape: int, low: float = -2, high: float = 2, role: str = "input") -> Tensor:
    return given(random.uniform(low, high, shape), role=role)


def whole(*shape: int, low: int = -9, high: int = 9, dtype: str = "int32") -> Tensor:
    return given(random.integers(low, high + 1, shape), dtype)


def result(dtype: str = "float32", low: float = -3, high: float = 4) -> Tensor:
    """A result that is quantized, if its type is one for that, so as to cover the range."""
    if dtype not in QUANTIZED:
        return Tensor(dtype)
    if dtype == "int16":
        return Tensor(dtype, scales=[max(-low, high) / 32768])
    scale = (high - low) / 256
    return Tensor(dtype, scales=[scale], zero=min(round(-low / scale), 255) + int(np.iinfo(dtype).min))


def like(tensor: Tensor) -> Tensor:
    return Tensor(tensor.dtype, scales=tensor.scales, zero=tensor.zero)


def data(dtype: str, *shape: int, low: float = -2.1, high: float = 2.6) -> Tensor:
    if dtype not in QUANTIZED:
        return given(random.uniform(low, high, shape), dtype)
    kind, limits = result(dtype, min(low, 0), high), np.iinfo(dtype)
    stored = np.round(random.uniform(low, high, shape) / kind.scales[0]) + kind.zero
    return given(stored.clip(limits.min, limits.max), dtype, scales=kind.scales, zero=kind.zero)


def weights(dtype: str, *shape: int, axis: int | None = None, size: float = 0.5) -> Tensor:
    """With an axis, integer weights have a scale for each of its indices."""
    if dtype == "float32":
        return real(*shape, low=-size, high=size, role="constant")
    if dtype == "uint8":
        return replace(data(dtype, *shape, low=-size, high=0.8 * size), role="constant")
    top = {"int4": 7, "int8": 127, "int16": 32767}[dtype]
    scales = list(random.uniform(0.6, 1, 1 if axis is None else shape[axis]) * size / top)
    return constant(random.integers(-top, top + 1, shape), dtype, scales=scales, axis=axis or 0)


def bias(x: Tensor, w: Tensor, count: int) -> Tensor:
    values = random.uniform(-0.5, 0.5, count)
    if not x.scales:
        return constant(values)
    scales = [x.scales[0] * scale for scale in w.scales]
    return constant(np.round(values / scales), "int64" if x.dtype == "int16" else "int32", scales=scales)


def record(graph: Graph, tolerance: float | None = None) -> None:
    """Integers must be equal unless there is a tolerance."""
    graph.name = f"{graph.name}_{sum(case.name.rpartition('_')[0] == graph.name for case in cases)}"
    outputs = run(graph)
    graph.spare = [constant(2e-5 if tolerance is None else tolerance, name="tolerance")]
    graph.spare += [constant(x.data, x.dtype) for x in graph.inputs]
    graph.spare += [constant(y, str(y.dtype)) for y in outputs]
    cases.append(graph)


def case(
    op: str, inputs: list[Any], outputs: Any = None, tolerance: float | None = None, **options: Any
) -> None:
    """By default the one output is stored as the first input is."""
    outputs = outputs or like(inputs[0])
    graph = Graph(f"{op}_{next(x.dtype for x in [*inputs, result('int32')] if isinstance(x, Tensor))}")
    graph.outputs = graph.add(op, inputs, outputs if isinstance(outputs, list) else [outputs], **options)
    record(graph, tolerance)


def within(steps: int, dtype: str) -> float | None:
    return steps if dtype in QUANTIZED else None


def unary_cases() -> None:
    for op in "ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOGISTIC NEG SIGN SIN SQUARE TANH".split():
        case(op, [real(7, low=-4, high=4)])
    for op in "RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1".split():
        case(op, [real(12, low=-3, high=8)])
        for dtype in QUANTIZED if op in ("RELU", "RELU6") else QUANTIZED[:2]:
            case(op, [data(dtype, 32, high=8)], result(dtype, -1.5, 7))
    for op in "LOG SQRT RSQRT".split():
        case(op, [real(6, low=0.1)])
    case("ROUND", [given([-2.5, -0.5, 0.5, 1.5, 2.4])])
    case("GELU", [real(8)], approximate=True)
    case("LOGICAL_NOT", [given([True, False], "bool")])
    case("NEG", [whole(4)])
    for dtype in ("float32", *QUANTIZED):
        case("LEAKY_RELU", [data(dtype, 32)], result(dtype), alpha=0.3)
        precise = dtype != "int16"
        case("LOGISTIC", [data(dtype, 64, low=-6, high=7)], result(dtype, 0, 1), None if precise else 2)
        case("TANH", [data(dtype, 64)], result(dtype, -1, 1), None if precise else 2)
    for dtype in ("int8", "uint8"):
        case("HARD_SWISH", [data(dtype, 128, low=-9, high=11)], result(dtype, -0.4, 11))
        case("HARD_SWISH", [data(dtype, 64, low=-1, high=1.2)], result(dtype, -0.4, 1))
        case("GELU", [data(dtype, 32)], result(dtype))
    case("ELU", [data("int8", 32)], result("int8"))
    case("GELU", [data("int16", 32, low=-40, high=40)], result("int16", 0, 40), 1)
    for dtype in ("int8", "int16"):
        case("ABS", [data(dtype, 32)], result(dtype, 0, 3))
        case("EXP", [data(dtype, 32)], result(dtype, 0, 14), 1)
        case("LOG", [data(dtype, 32, low=0.01)], result(dtype, -5, 1), 1)
        case("RSQRT", [data(dtype, 32, low=0.01)], result(dtype, 0, 12), int(dtype == "int16"))


def binary_cases() -> None:
    for op in "ADD SUB MUL".split():
        case(op, [real(2, 1, 3), real(4, 1)], fused_activation_function=RELU_N1_TO_1)
        case(op, [whole(2, 3), whole(3)], fused_activation_function=RELU6)
        for dtype in QUANTIZED:
            inputs = [data(dtype, 4, 16), data(dtype, 16, low=-0.7, high=1.3)]
            case(op, inputs, result(dtype, -1, 4), fused_activation_function=RELU if op == "ADD" else 0)
    case("DIV", [real(2, 3), real(3, low=0.5)], fused_activation_function=RELU)
    case("DIV", [data("uint8", 16), data("uint8", 16, low=0.5)], result("uint8"), 1)
    for op in "DIV FLOOR_DIV FLOOR_MOD".split():
        case(op, [given([7, -7, 7, -7], "int32"), given([2, 2, -2, -2], "int32")])
    for op in "FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM SQUARED_DIFFERENCE ATAN2".split():
        case(op, [real(6), real(6)])
    for op in "ADD MULTIPLY MAXIMUM MINIMUM".split():
        case(f"STABLEHLO_{op}", [real(4), real(4)])
    for op in "BITWISE_XOR RIGHT_SHIFT STABLEHLO_AND STABLEHLO_SHIFT_LEFT".split():
        case(op, [whole(6, low=-99, high=99), whole(6, low=0, high=5)])
    case("POW", [real(2, 3, low=0.2), real(3)])
    case("SQUARED_DIFFERENCE", [data("int8", 32), data("int8", 32, high=1)], result("int8", 0, 12))
    case("MAXIMUM", [data("int8", 8), data("int8", 8)])
    case("ADD_N", [real(3), real(3), real(3)])
    for dtype in ("float32", "int8", "uint8"):
        case("PRELU", [data(dtype, 1, 3, 3, 4), weights(dtype, 1, 1, 4)], result(dtype))
    for op in "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split():
        case(op, [whole(3, 4, low=0, high=2), whole(4, low=0, high=2)], result("bool"))
    case("LESS", [data("int8", 32), data("int8", 32, high=1)], result("bool"))
    for op in ("LOGICAL_AND", "LOGICAL_OR"):
        case(op, [given([[0], [1]], "bool"), given([0, 1], "bool")])
    case("SELECT", [given([1, 0], "bool"), real(2, 2), real(2, 2)], result())
    case("SELECT_V2", [given([1, 0], "bool"), real(2, 2), real(1)], result())


def conversion_cases() -> None:
    for dtype in QUANTIZED:
        case("QUANTIZE", [real(24, low=-4, high=5)], result(dtype))
        case("DEQUANTIZE", [data(dtype, 8)], result())
    for source, target in (("int8", "uint8"), ("uint8", "int8"), ("int8", "int16"), ("int16", "int8")):
        case("QUANTIZE", [data(source, 32)], result(target))
    case("QUANTIZE", [given([0.25, -0.25, 0.75, -0.75])], Tensor("int8", scales=[0.5], zero=3))
    case("QUANTIZE", [real(4, 2)], Tensor("int8", scales=[0.1, 0.02], axis=1, shape=(4, 2)))
    case("DEQUANTIZE", [weights("int8", 2, 3, 2, axis=1)], result())
    case("DEQUANTIZE", [weights("int4", 3, 4)], result())
    case("DEQUANTIZE", [constant([0.1, -3, 65504], "float16")], result())
    case("FAKE_QUANT", [real(16)], min=-0.9, max=1.4, num_bits=4)
    case("CAST", [given([-1.7, 0, 2.9])], result("int32"))
    case("CAST", [whole(4, low=0, high=1, dtype="int64")], result("bool"))
    case("BITCAST", [whole(3)], Tensor("int16"))
    case("BUCKETIZE", [given([-1, 0, 0.5, 1, 7])], result("int32"), boundaries=[0, 1, 5])
    for op in ("REAL", "IMAG", "COMPLEX_ABS"):
        case(op, [given([3 + 4j, -1 + 0.5j], "complex64")], result())


def audio_cases() -> None:
    case("RFFT2D", [real(2, 3, 10), [4, 8]], result("complex64"))
    case("AudioSpectrogram", [real(20, 1)], window_size=6, stride=5, magnitude_squared=True)
    band = {"lower_frequency_limit": 20, "upper_frequency_limit": 4000, "filterbank_channel_count": 6}
    case("Mfcc", [real(1, 2, 33, low=0.1), 16000], dct_coefficient_count=4, **band)


def sparse_cases() -> None:
    def level(size: int, segments: list[int] | None = None, indices: list[int] | None = None) -> Any:
        if segments is None:
            return schema.DimensionMetadataT(denseSize=size)
        return schema.DimensionMetadataT(
            1, 0, 1, schema.Int32VectorT(segments), 3, schema.Uint8VectorT(indices)
        )

    layouts = [
        (3, [0, 1], None, [level(4), level(0, [0, 2, 2, 3, 3], [0, 5, 2])]),
        (3, [1, 0], None, [level(0, [0, 2], [1, 4]), level(0, [0, 1, 3], [2, 0, 3])]),
        (12, [0, 1, 2, 3], [0, 1], [level(2), level(0, [0, 1, 2], [1, 0]), level(2), level(3)]),
        (6, [0, 1, 2], [1], [level(4), level(0, [0, 1, 1, 3, 3], [2, 0, 1]), level(2)]),
    ]
    for count, order, blocks, levels in layouts:
        sparsity = schema.SparsityParametersT(order, blocks, levels)
        case("DENSIFY", [constant(np.arange(1, count + 1), shape=(4, 6), sparsity=sparsity)])


# The types of a layer's input and weights, and whether each channel has its own scale.
LAYER_TYPES = [
    ("float32", "float32", False),
    ("uint8", "uint8", False),
    ("int8", "int8", True),
    ("int8", "int4", True),
    ("int16", "int8", True),
    ("float32", "int8", True),
    ("float32", "int8", False),
]


def layer_cases() -> None:
    strides = {"stride_h": 2, "stride_w": 1}
    for dtype, stored, per_channel in LAYER_TYPES:
        first, last = (0, 3) if per_channel else (None, None)
        x, w = data(dtype, 2, 4, 4, 3), weights(stored, 4, 3, 2, 3, axis=first)
        case(
            "CONV_2D",
            [x, w, bias(x, w, 4)],
            result(dtype),
            padding=SAME,
            fused_activation_function=RELU6,
            **strides,
        )
        if dtype == stored or per_channel:
            x, w = data(dtype, 1, 5, 5, 2), weights(stored, 1, 2, 2, 4, axis=last)
            options = {"padding": VALID, "depth_multiplier": 2, "dilation_w_factor": 2, **strides}
            case("DEPTHWISE_CONV_2D", [x, w, bias(x, w, 4)], result(dtype), **options)
        if stored != "int4" and (dtype == stored or per_channel):
            x, w = data(dtype, 1, 3, 2, 2), weights(stored, 3, 3, 3, 2, axis=first)
            case(
                "TRANSPOSE_CONV", [[1, 6, 2, 3], w, x, bias(x, w, 3)], result(dtype), padding=SAME, **strides
            )
        x, w = data(dtype, 2, 3, 8), weights(stored, 6, 8, axis=first)
        case("FULLY_CONNECTED", [x, w, bias(x, w, 6)], result(dtype), keep_num_dims=per_channel)
    x, w = real(1, 4, 4, 4), weights("float32", 6, 2, 2, 2)
    case("CONV_2D", [x, w, bias(x, w, 6)], padding=SAME, dilation_h_factor=2, stride_h=1, stride_w=3)
    for padding, kernel, size in ((SAME, 1, 6), (SAME, 4, 5), (VALID, 3, 7), (VALID, 3, 8)):
        inputs = [[1, size, size, 1], weights("float32", 1, kernel, kernel, 2), real(1, 3, 3, 2)]
        case(
            "TRANSPOSE_CONV",
            inputs,
            result(),
            padding=padding,
            stride_h=2,
            stride_w=2,
            fused_activation_function=RELU,
        )
    volume = {"padding": SAME, "stride_d": 2, "stride_h": 1, "stride_w": 2}
    case("CONV_3D", [real(1, 3, 3, 4, 2), weights("float32", 2, 2, 3, 2, 2), weights("float32", 2)], **volume)
    inputs = [[1, 4, 2, 3, 1], weights("float32", 3, 2, 2, 1, 2), real(1, 2, 2, 2, 2), weights("float32", 1)]
    case("CONV_3D_TRANSPOSE", inputs, result(), **volume)

    inputs = [real(1, 2, 4, 2), weights("float32", 2, 3, 3, 2), weights("float32", 2)]
    case(
        "Convolution2DTransposeBias",
        inputs,
        Tensor("float32", shape=(1, 4, 8, 2)),
        raw=struct.pack("<3i", 1, 2, 2),
    )


def product_cases() -> None:
    case("FULLY_CONNECTED", [real(2, 2, 3), weights("float32", 3, 6), None], fused_activation_function=RELU)
    case(
        "FULLY_CONNECTED",
        [real(3, 16, low=-1), weights("int8", 4, 16), None],
        asymmetric_quantize_inputs=True,
    )
    case("FULLY_CONNECTED", [given(np.zeros((1, 4))), weights("int8", 2, 4), weights("float32", 2)])
    case("FULLY_CONNECTED", [real(2, 8), replace(weights("int8", 3, 8), dtype="uint8"), None])
    x, w = data("int8", 8, 8), weights("int8", 8, 8)
    case("FULLY_CONNECTED", [x, w, bias(x, w, 8)], result("int8"), fused_activation_function=RELU)
    blocked = replace(
        weights("int4", 4, 64), scales=[], blocks=(constant(random.uniform(0.01, 0.1, (4, 2)), "float16"), 32)
    )
    case("FULLY_CONNECTED", [real(2, 64), blocked, None])
    for table in (weights("float32", 4, 6), weights("int8", 4, 6), weights("int4", 4, 6, axis=0), blocked):
        case("EMBEDDING_LOOKUP", [given([3, 0], "int32"), table], result())
    case("BATCH_MATMUL", [real(2, 1, 4, 2), real(3, 2, 4)], adj_x=True, adj_y=True)
    for dtype in ("int8", "int16"):
        case("BATCH_MATMUL", [data(dtype, 2, 4, 5), data(dtype, 2, 5, 4)], result(dtype, -9, 9), adj_x=False)
    for asymmetric in (False, True):
        case("BATCH_MATMUL", [real(2, 3, 8), weights("int8", 8, 2)], asymmetric_quantize_inputs=asymmetric)


def image_cases() -> None:
    window = {"padding": SAME, "stride_h": 2, "stride_w": 1, "filter_height": 3, "filter_width": 2}
    case("L2_POOL_2D", [real(1, 4, 3, 2)], **window)
    for dtype in ("float32", *QUANTIZED):
        case("AVERAGE_POOL_2D", [data(dtype, 1, 4, 4, 3)], **window)
        case("MAX_POOL_2D", [data(dtype, 1, 4, 3, 2)], fused_activation_function=RELU_N1_TO_1, **window)
        for corners, half in ((False, False), (True, False), (False, True)):
            modes = {"align_corners": corners, "half_pixel_centers": half}
            case(
                "RESIZE_BILINEAR",
                [data(dtype, 1, 3, 5, 1), [7, 3]],
                None,
                1 if dtype == "uint8" else None,
                **modes,
            )
            if dtype == "int8":
                case("RESIZE_NEAREST_NEIGHBOR", [data(dtype, 1, 3, 5, 1), [7, 3]], **modes)
    case("RESIZE_BILINEAR", [data("int8", 1, 1, 60, 1), [1, 180]], half_pixel_centers=True)
    for dtype in ("float32", "int8"):
        case("SPACE_TO_BATCH_ND", [data(dtype, 1, 3, 4, 1), [2, 2], [[1, 0], [0, 2]]])
    case("BATCH_TO_SPACE_ND", [real(4, 2, 2, 1), [2, 2], [[1, 0], [0, 1]]])
    case("SPACE_TO_DEPTH", [real(1, 2, 4, 2)], block_size=2)
    case("DEPTH_TO_SPACE", [real(1, 1, 2, 8)], block_size=2)


def detection_cases() -> None:
    corners = random.uniform(0, 0.4, (10, 2))
    inputs = [
        given(np.hstack([corners, corners + 0.5])),
        real(10, low=0, high=1),
        8,
        constant(0.4),
        constant(0.2),
    ]
    case("NON_MAX_SUPPRESSION_V4", inputs, [result("int32"), result("int32")])
    for overlap, sigma in ((0.4, 0), (1, 0.5)):
        inputs[3:] = [constant(overlap), constant(0.2), constant(sigma)]
        case("NON_MAX_SUPPRESSION_V5", inputs, [result("int32"), result(), result("int32")])
    options = {
        "num_classes": 3,
        "nms_iou_threshold": 0.4,
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 4.0,
    }
    for dtype, regular, count in (
        ("float32", False, 3),
        ("uint8", False, 2),
        ("float32", True, 4),
        ("uint8", True, 30),
    ):
        anchors = replace(data(dtype, 12, 4, low=0.2, high=0.8), role="constant")
        case(
            "TFLite_Detection_PostProcess",
            [data(dtype, 1, 12, 4), data(dtype, 1, 12, 4, low=0, high=1), anchors],
            [result() for _ in range(4)],
            max_detections=count,
            max_classes_per_detection=2 if count == 3 else 1,
            use_regular_nms=regular,
            nms_score_threshold=0.5,
            **options,
        )


def reduction_cases() -> None:
    for op in "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN".split():
        case(op, [real(2, 3, 2), [0, -1, 2]], keep_dims=op == "SUM")
    for dtype in QUANTIZED:
        case("MEAN", [data(dtype, 2, 3, 3, 8), [1, 2]], result(dtype, -1, 1.5), keep_dims=True)
        case("SUM", [data(dtype, 8, 3), 1], result(dtype, -6, 7), 1, keep_dims=False)
    case("MEAN", [given([[-7, 2], [7, 2]], "int32"), 1], keep_dims=False)
    case("SUM", [real(2, 2), []], keep_dims=False)
    case("REDUCE_MAX", [data("int8", 3, 4), 0], keep_dims=False)
    case("REDUCE_PROD", [data("int8", 6, 2), 1], result("int8", -6, 7), 1, keep_dims=False)
    for op in ("REDUCE_ANY", "REDUCE_ALL"):
        case(op, [given([[0, 0], [0, 1], [1, 1]], "bool"), 1], keep_dims=False)
    case("ARG_MAX", [whole(3, 5, low=0, high=2), 1], result("int64"), output_type=schema.TensorType.INT64)
    case("ARG_MIN", [real(3, 4), [-2]], result("int32"), output_type=schema.TensorType.INT32)
    case("TOPK_V2", [whole(2, 6, low=0, high=3), 3], [result("int32"), result("int32")])
    case("CUMSUM", [real(2, 4), -1], exclusive=True, reverse=True)
    case("SEGMENT_SUM", [real(4, 2), [0, 0, 1, 2]])
    for kind in "SUM PROD MAX MIN".split():
        case(f"UNSORTED_SEGMENT_{kind}", [real(4, 2), given([2, 0, -1, 2], "int32"), 3])
    for dtype in ("float32", *QUANTIZED):
        case("SOFTMAX", [data(dtype, 4, 6)], result(dtype, 0, 1), int(dtype == "int16") or None, beta=1.5)
    for high in (0.1, 9, 70):
        case("SOFTMAX", [data("int8", 60, 8, low=-high, high=high)], result("int8", 0, 1), beta=1)
    for dtype in ("float32", "int8", "uint8"):
        case("LOG_SOFTMAX", [data(dtype, 3, 5)], result(dtype, -16, 0), within(1, dtype))
        case(
            "L2_NORMALIZATION",
            [data(dtype, 3, 5)],
            result(dtype, -1, 1),
            within(1, dtype),
            fused_activation_function=0,
        )
    case("LOCAL_RESPONSE_NORMALIZATION", [real(1, 1, 2, 6)], radius=2, bias=1.5, alpha=0.3, beta=0.7)


def shape_cases() -> None:
    case("RESHAPE", [real(2, 3, 2), [-1, 4]])
    case("RESHAPE", [real(2, 3)], new_shape=[3, 2])
    case("RESHAPE", [real(1, 1), []])
    case("RESHAPE", [real(1)], new_shape=[0])
    case("SQUEEZE", [real(2, 1, 2, 1)], squeeze_dims=[-1])
    case("SQUEEZE", [real(1, 2)], squeeze_dims=[])
    case("EXPAND_DIMS", [real(2, 2), -1])
    case("TRANSPOSE", [real(2, 3, 2), [2, 0, 1]])
    case("SHAPE", [real(2, 1, 3)], result("int64"), out_type=schema.TensorType.INT64)
    case("RANK", [real(2, 1)], result("int32"))
    case("FILL", [[2, 3], real()], result())
    case("ZEROS_LIKE", [whole(2, 2)])
    case("RANGE", [constant(1), constant(-1), constant(-0.3)])
    case("RANGE", [2, given(11, "int32"), 3], result("int32"))
    case("BROADCAST_ARGS", [given([2, 1, 3], "int32"), [4, 1]])
    case("BROADCAST_TO", [real(2, 1), [2, 2, 3]])
    case("TILE", [real(2, 2), [2, 3]])
    case("CONCATENATION", [real(2, 1), real(2, 3)], axis=-1)
    case("CONCATENATION", [data("uint8", 2, 8), data("uint8", 1, 8, high=1)], result("uint8"), axis=0)
    case("PACK", [real(2, 2), real(2, 2)], values_count=2, axis=-1)
    case("UNPACK", [real(3, 2)], [result(), result()], num=2, axis=1)
    case("SPLIT", [-1, real(2, 4)], [result(), result()], num_splits=2)
    case("SPLIT_V", [real(5, 2), [1, -1, 2], 0], [result(), result(), result()], num_splits=3)
    case("SLICE", [real(3, 4), [1, 1], [-1, 2]])
    case(
        "STRIDED_SLICE",
        [real(3, 4, 2), [0, -1, 1], [2, 0, 2], [1, -2, 1]],
        begin_mask=1,
        end_mask=2,
        shrink_axis_mask=4,
    )
    case("STRIDED_SLICE", [real(2, 2, 3), [0, 0, 1], [0, 0, 3], [1, 1, 1]], ellipsis_mask=1, new_axis_mask=2)
    case("STRIDED_SLICE", [real(4, 5), [1, -3], [2, 3], [1, 1]], offset=True)
    for dtype in ("float32", "int8", "uint8"):
        case("PAD", [data(dtype, 2, 2), [[1, 0], [1, 2]]])
    case("PADV2", [real(2, 2), [[0, 1], [1, 0]], real()])
    for mode in (0, 1):
        case("MIRROR_PAD", [real(2, 3), [[1, 0], [2, 1]]], mode=mode)
    case("DILATE", [real(2, 3), [3, 2], real()])
    case("REVERSE_V2", [real(2, 3), [1]])
    case("REVERSE_SEQUENCE", [real(4, 2), given([3, 2], "int32")], seq_dim=0, batch_dim=1)


def indexing_cases() -> None:
    case("GATHER", [real(2, 4), given([[3, 0], [1, 1]], "int64")], axis=-1)
    case("GATHER", [data("int8", 2, 4, 2), given([[3], [1]], "int32")], axis=1, batch_dims=1)
    case("GATHER_ND", [real(2, 3, 2), given([[1, 2], [0, 0]], "int32")])
    case("SCATTER_ND", [given([[2], [0], [2]], "int32"), real(3, 2), [4, 2]], result())
    case("SPARSE_TO_DENSE", [given([[0, 1], [1, 2]], "int32"), [2, 3], real(2), real()], result())
    case("SPARSE_TO_DENSE", [given([0, 3], "int32"), [5], real(), real()], result())
    case("DYNAMIC_UPDATE_SLICE", [real(3, 4), real(2, 2), given([5, 1], "int32")])
    case("ONE_HOT", [given([[0, -1], [2, 3]], "int32"), 3, real(), real()], result(), axis=1)
    case("WHERE", [whole(2, 4, low=0, high=1, dtype="bool")], result("int64"))
    case(
        "UNIQUE",
        [whole(8, low=0, high=3)],
        [result("int32"), result("int32")],
        idx_out_type=schema.TensorType.INT32,
    )
    case("MATRIX_DIAG", [real(2, 2)])
    for shape in ((2, 3), (3, 2)):
        case("MATRIX_SET_DIAG", [real(*shape), real(2)])
    for op in ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"):
        case(op, [[2, 3]], result(), seed=7, seed2=9)


def state(*shape: int, kind: Tensor | None = None) -> Tensor:
    return replace(kind or result(), role="variable", shape=shape)


def lstm_tensors(dtype: str, input_gate: bool = True, extras: bool = False) -> list[Tensor | None]:
    """For 3 features and 4 cells. The extras are peepholes and a projection to 2."""

    def per_gate(count: int, make: Callable[[], Tensor | None]) -> list[Tensor | None]:
        return [make() if gate > 0 or input_gate else None for gate in range(count)]

    return [
        *per_gate(4, lambda: weights(dtype, 4, 3, size=1)),
        *per_gate(4, lambda: weights(dtype, 4, 2 if extras else 4, size=1)),
        *per_gate(3, lambda: weights(dtype, 4) if extras else None),
        *per_gate(4, lambda: weights("float32", 4)),
        *([weights(dtype, 2, 4), weights("float32", 2)] if extras else [None, None]),
    ]


def lstm_cases() -> None:
    op, tanh = "UNIDIRECTIONAL_SEQUENCE_LSTM", {"fused_activation_function": TANH}
    for dtype in ("float32", "int8"):
        case(op, [real(2, 5, 3), *lstm_tensors(dtype), state(2, 4), state(2, 4)], time_major=False, **tanh)
        norms = [None, *(weights("float32", 4, size=1) for _ in range(3))]
        inputs = [real(4, 2, 3), *lstm_tensors(dtype, False, True), state(2, 2), state(2, 4), *norms]
        case(
            op,
            inputs,
            time_major=True,
            cell_clip=0.4,
            proj_clip=0.45,
            asymmetric_quantize_inputs=True,
            **tanh,
        )
    case(
        "LSTM",
        [real(2, 3), *lstm_tensors("float32", True, True), state(2, 2), state(2, 4)],
        fused_activation_function=RELU,
    )
    for merged in (False, True):
        inputs = [
            real(2, 2, 3),
            *lstm_tensors("float32"),
            *lstm_tensors("float32"),
            *(state(2, 4) for _ in range(4)),
        ]
        inputs += [None if merged else real(2, 2, 3), *[None] * 8]
        outputs = [result()] if merged else [result(), result()]
        case("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, outputs, merge_outputs=merged, time_major=merged, **tanh)
    for input_gate in (True, False):
        x, hidden = data("int8", 2, 20, 3), result("int8", -0.9, 1)
        tensors = lstm_tensors("int8", input_gate)
        tensors[11:15] = [w and bias(x, w, 4) for w in tensors[:4]]
        inputs = [
            x,
            *tensors,
            state(2, 4, kind=hidden),
            state(2, 4, kind=Tensor("int16", scales=[2**-12])),
            *[None] * 4,
        ]
        intermediates = [*(Tensor("float32") for _ in range(4)), like(hidden)]
        case(op, inputs, hidden, 1, time_major=False, cell_clip=10, intermediates=intermediates, **tanh)


def rnn_cases() -> None:
    def rnn_tensors(dtype: str = "float32") -> list[Tensor]:
        return [weights(dtype, 4, 3), weights(dtype, 4, 4), weights("float32", 4), state(2, 4)]

    case("RNN", [real(2, 3), *rnn_tensors()], fused_activation_function=RELU)
    for dtype in ("float32", "int8"):
        case(
            "UNIDIRECTIONAL_SEQUENCE_RNN",
            [real(2, 3, 3), *rnn_tensors(dtype)],
            fused_activation_function=TANH,
        )
    inputs = [real(3, 2, 3), *rnn_tensors(), *rnn_tensors(), None, None, None]
    case(
        "BIDIRECTIONAL_SEQUENCE_RNN",
        inputs,
        time_major=True,
        merge_outputs=True,
        fused_activation_function=TANH,
    )

    # Several calls share one state, so that the memory fills.
    for dtype, stored in (("float32", "float32"), ("float32", "int8"), ("int8", "int8")):
        integer = dtype == "int8"
        memory = state(2, 12, kind=result("int16", -4, 4) if integer else None)
        over_time = weights("int16" if integer else stored, 4, 3)
        offsets = bias(replace(memory, dtype="int8"), over_time, 2)
        shared = [weights(stored, 4, 5), over_time, offsets, memory]
        graph = Graph(f"SVDF_{dtype}")
        for _ in range(4):
            inputs = [data(dtype, 2, 5), *shared]
            graph.outputs += graph.add(
                "SVDF", inputs, [result(dtype, 0, 2)], rank=2, fused_activation_function=RELU
            )
        record(graph)


def function(op: str, arguments: list[Tensor], operands: list[Any], output: Tensor) -> Graph:
    graph = Graph(inputs=arguments)
    graph.outputs = graph.add(op, operands, [output])
    return graph


def argument(dtype: str = "float32", *shape: int) -> Tensor:
    return Tensor(dtype, shape=shape)


def handle(graph: Graph, name: str) -> Tensor:
    return graph.add("VAR_HANDLE", [], [Tensor("resource")], shared_name=name)[0]


def counting_loop(graph: Graph, count: int, start: Tensor, step: Callable[[Graph, Tensor], Tensor]) -> Tensor:
    i, x = argument("int32"), argument("float32", 2)
    body = function("ADD", [i, x], [i, 1], result("int32"))
    body.outputs = [*body.outputs, step(body, x)]
    condition = function("LESS", [i, x], [i, count], result("bool"))
    outputs = [result("int32"), result()]
    return graph.add("WHILE", [0, start], outputs, cond_subgraph_index=condition, body_subgraph_index=body)[1]


def control_cases() -> None:
    x = argument("float32", 2)
    branches: dict[str, Any] = {
        "then_subgraph_index": function("EXP", [x], [x], result()),
        "else_subgraph_index": function("NEG", [x], [x], result()),
    }
    for truth in (True, False):
        case("IF", [given([truth], "bool"), real(2)], result(), **branches)
    case(
        "STABLEHLO_COMPOSITE",
        [real(2)],
        name="exp",
        composite_attributes=list(flexbuffers.Dumps({})),
        decomposition_subgraph_index=branches["then_subgraph_index"],
    )
    for count in (0, 3):
        graph = Graph("WHILE")
        graph.outputs = [
            counting_loop(
                graph, count, real(2), lambda g, x: g.add("CONCATENATION", [x, x], [result()], axis=0)[0]
            )
        ]
        record(graph)

    def read(graph: Graph) -> Tensor:
        return graph.add("READ_VARIABLE", [handle(graph, "total")], [argument("float32", 2)])[0]

    def accumulate(graph: Graph, x: Tensor) -> Tensor:
        total = graph.add("ADD", [read(graph), x], [result()])[0]
        graph.add("ASSIGN_VARIABLE", [handle(graph, "total"), total], [])
        return graph.add("SIN", [x], [result()])[0]

    setup, graph = Graph(), Graph("variables")
    setup.add("ASSIGN_VARIABLE", [handle(setup, "total"), constant([10, 20])], [])
    graph.add("CALL_ONCE", [], [], init_subgraph_index=setup)
    before = read(graph)
    accumulate(graph, real(2))
    between = read(graph)
    counting_loop(graph, 3, real(2), accumulate)
    after = read(graph)
    graph.outputs = [before, between, after, *graph.add("SUB", [after, before], [result()])]
    record(graph)


def main() -> None:
    for name, make in list(globals().items()):
        if name.endswith("_cases"):
            make()
    RECORDING.write_bytes(Writer(cases).write())
    print(f"{len(cases)} cases, {RECORDING.stat().st_size} bytes")


if __name__ == "__main__":
    main()
