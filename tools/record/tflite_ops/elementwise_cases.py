"""Functions of one or two tensors, and changes of type."""

from tools.record.tflite_ops.case import (
    QUANTIZED,
    RELU,
    RELU6,
    RELU_N1_TO_1,
    case,
    constant,
    data,
    given,
    real,
    result,
    weights,
    whole,
)
from tools.record.tflite_ops.models import Tensor


def unary() -> None:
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
        case("LOGISTIC", [data(dtype, 64, low=-6, high=7)], result(dtype, 0, 1))
        case("TANH", [data(dtype, 64)], result(dtype, -1, 1))
    for dtype in ("int8", "uint8"):
        case("HARD_SWISH", [data(dtype, 128, low=-9, high=11)], result(dtype, -0.4, 11))
        case("HARD_SWISH", [data(dtype, 64, low=-1, high=1.2)], result(dtype, -0.4, 1))
        case("GELU", [data(dtype, 32)], result(dtype))
    case("ELU", [data("int8", 32)], result("int8"))
    case("GELU", [data("int16", 32, low=-40, high=40)], result("int16", 0, 40))
    for dtype in ("int8", "int16"):
        case("ABS", [data(dtype, 32)], result(dtype, 0, 3))
        case("EXP", [data(dtype, 32)], result(dtype, 0, 14))
        case("LOG", [data(dtype, 32, low=0.01)], result(dtype, -5, 1))
        case("RSQRT", [data(dtype, 32, low=0.01)], result(dtype, 0, 12))


def binary() -> None:
    for op in "ADD SUB MUL".split():
        case(op, [real(2, 1, 3), real(4, 1)], fused_activation_function=RELU_N1_TO_1)
        case(op, [whole(2, 3), whole(3)], fused_activation_function=RELU6)
        for dtype in QUANTIZED:
            inputs = [data(dtype, 4, 16), data(dtype, 16, low=-0.7, high=1.3)]
            case(op, inputs, result(dtype, -1, 4), fused_activation_function=RELU if op == "ADD" else 0)
    case("DIV", [real(2, 3), real(3, low=0.5)], fused_activation_function=RELU)
    case("DIV", [data("uint8", 16), data("uint8", 16, low=0.5)], result("uint8"))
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


def conversions() -> None:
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
