"""Integer operators on enough values that rounding in another way would show."""

from typing import Any

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from tools.record.tflite_ops.case import case, constant, data, given, like, record, result, weights
from tools.record.tflite_ops.models import Graph, Tensor
from tools.record.tflite_ops.recurrent_cases import integer_lstm


def rounding() -> None:
    for low, high in ((0.3, 2.6), (-2.1, -0.3)):
        case("DIV", [data("int16", 40, 1), data("int16", 50, low=low, high=high)], result("int16", -5, 5))
    case("DIV", [data("int8", 64, low=0.3), data("int8", 64, low=-2, high=-0.3)], result("int8", -4, 1))
    for dtype in ("int8", "int16"):
        case("REDUCE_PROD", [data(dtype, 2, 50, 2), [0, 2]], result(dtype, -6, 7), keep_dims=True)
    for depth in (1, 2, 7):
        case(
            "L2_NORMALIZATION",
            [data("uint8", 100, depth)],
            result("uint8", -1, 1),
            fused_activation_function=0,
        )
    case("RSQRT", [data("int16", 2000, low=0.05, high=7)], result("int16", 0, 7))
    for cell_scale in (2**-15, 2**-11, 2**-9):
        integer_lstm(True, cell_scale, 0.7)


def on_all_of_int16(op: str, scale: float, kind: Tensor, first: int = -32768, **options: Any) -> None:
    """The graph makes its own input, and gives the sums of 32 runs of results, so that it stays small."""
    graph = Graph(f"{op}_int16")
    x = graph.add("RANGE", [first, 32768, 1], [result("int32")])
    x = graph.add("CAST", x, [Tensor("int16", scales=[scale])])
    x = graph.add("CAST", graph.add(op, x, [kind], **options), [result("int32")])
    x = graph.add("RESHAPE", [*x, [32, -1]], [result("int32")])
    graph.outputs = graph.add("SUM", [*x, 1], [result("int32")], keep_dims=False)
    record(graph)


def all_of_int16() -> None:
    for scale in (2**-12, 2**-11, 3.1e-7, 7.7e-5, 6.1e-4, 1.7):
        on_all_of_int16("LOGISTIC", scale, result("int16", 0, 1))
        on_all_of_int16("TANH", scale, result("int16", 0, 1))
    for scale in (7.7e-5, 6.1e-4):
        kind = Tensor("int16", scales=[scale * 0.83])
        for approximate in (False, True):
            on_all_of_int16("GELU", scale, kind, approximate=approximate)
        for op in "ABS EXP LOG RELU".split():
            on_all_of_int16(op, scale, kind)
        on_all_of_int16("SQRT", scale, kind, first=0)


def ties() -> None:
    """With scales that are powers of two, many results lie halfway between two steps."""
    steps = np.arange(-24, 24)
    x = given(steps, "int8", scales=[0.25])
    case("ABS", [x], Tensor("int8", scales=[0.5]))
    case("LEAKY_RELU", [x], alpha=-0.5)
    case("SQRT", [data("int8", 32, low=0.01)], result("int8", 0, 2))
    for dtype, stored in (("int8", "int8"), ("int16", "int8"), ("int16", "int16")):
        x = given(steps.reshape(-1, 1), dtype, scales=[0.25])
        inputs = [x, constant([[1], [3]], stored, scales=[0.5]), None]
        case("FULLY_CONNECTED", inputs, quantized_bias_type=schema.TensorType.INT32)
    for op in ("ADD", "SUB"):
        x, y = given(steps % 7 * 9 - 30, "int16", scales=[2**-9]), given(steps, "int16", scales=[2**-10])
        case(op, [x, y], pot_scale_int16=True)
    case("RESIZE_BILINEAR", [data("uint8", 1, 5, 7, 4), [15, 10]], half_pixel_centers=True)
    case("RESIZE_BILINEAR", [data("uint8", 1, 4, 6, 4), [13, 11]], align_corners=True)


def softmaxes() -> None:
    for dtype in ("int8", "uint8"):
        # With the second, the kernel gives up on logits that are 15.5 below the largest.
        for high in (3, 16.1, 9000):
            case("LOG_SOFTMAX", [data(dtype, 40, 9, low=-high, high=high)], result(dtype, -16, 0))
        x = data(dtype, 8, 9, low=-9000, high=9000)
        case("SOFTMAX", [x], result(dtype, 0, 1), beta=1)
        case("SOFTMAX", [data(dtype, 8, 9)], Tensor("int16", scales=[2**-16], zero=-32768), beta=1)
    # A mask of -1e9 makes the kernel overflow.
    case("SOFTMAX", [data("int16", 4, 9, low=-1e9, high=1e6)], result("int16", 0, 1), beta=1)


def stored_as_is() -> None:
    """Kernels that heed the scales in part, or not at all."""
    case("NEG", [data("int8", 16)], result("int8"))
    x, y = data("int16", 40, low=-0.01, high=0.01), data("int16", 40, low=-0.003, high=0.003)
    case("CONCATENATION", [x, y], axis=0)
    for op in ("EQUAL", "NOT_EQUAL", "LESS", "GREATER_EQUAL"):
        case(op, [x, y], result("bool"))


def zero_scales() -> None:
    """The converter gives the scale 0 to a tensor in which it saw only zeros, such as a first state."""
    for dtype in ("int8", "int16"):
        zeros = given(np.zeros((2, 4)), dtype, scales=[0.0])
        inputs = [zeros, weights("int8", 3, 4), None]
        case("FULLY_CONNECTED", inputs, result(dtype), quantized_bias_type=schema.TensorType.INT32)
        case("LOGISTIC", [zeros], result(dtype, 0, 1))
        case("DEQUANTIZE", [zeros], result())
        graph = Graph(f"MUL_{dtype}")
        x = data(dtype, 2, 4)
        product = graph.add("MUL", [x, zeros], [like(zeros)], fused_activation_function=0)
        graph.outputs = graph.add("MUL", [*product, x], [result(dtype)], fused_activation_function=0)
        record(graph)
