"""The standard's ops that the node tests of Debian 12, which are those of ONNX 1.12, lack."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from onnx import TensorProto

from tools.record.onnx_runtime.case import Case, case, f32, i32, i64, normal, positive


def later_ops() -> Iterator[Case]:
    x = normal(2, 4, 3)
    for op in "BitwiseAnd", "BitwiseOr", "BitwiseXor":
        yield case(op, 18, i32([12, -3]), i32([10, 6]))
    yield case("BitwiseNot", 18, i32([12, -3]))
    yield case("BitCast", 26, x, to=TensorProto.INT32)
    yield case("CumProd", 26, x, i64(1), exclusive=1, reverse=1)
    yield case("Mish", 18, x)
    yield case("Gelu", 20, x, approximate="tanh")
    yield case("Swish", 24, x, alpha=0.5)
    yield case("CenterCropPad", 18, x, i64([1, 6]), axes=[1, 2])
    yield case("Col2Im", 18, normal(1, 4, 4), i64([3, 3]), i64([2, 2]))
    yield case("DeformConv", 19, normal(1, 2, 3, 3), normal(1, 2, 2, 2), normal(1, 8, 2, 2), normal(1))
    yield case("GroupNormalization", 21, x, normal(4), normal(4), num_groups=2)
    yield case("LpNormalization", 13, x, axis=1, p=1)
    yield case("RMSNormalization", 23, x, normal(3))
    yield case("RotaryEmbedding", 23, normal(1, 2, 3, 4), normal(5, 2), normal(5, 2), i64([[4, 0, 2]]))
    yield case("TensorScatter", 24, x, normal(2, 2, 3), i64([1, 3]), mode="circular")


def by_their_definitions() -> Iterator[Case]:
    """ONNX Runtime has no CPU kernel for these, so it runs the standard ops that they stand for."""
    x, y = normal(2, 3), normal(2, 3)
    one = "one = Constant<value_float=1.0>()"
    for item, meaning in [
        (case("Expm1", 29, x), f"{one}; e = Exp(x0); y = Sub(e, one)"),
        (case("Log1p", 29, positive(2, 3)), f"{one}; s = Add(x0, one); y = Log(s)"),
        (case("GeGLU", 29, x, y), "g = Gelu(x0); y = Mul(g, x1)"),
        (case("SwiGLU", 28, x, y), "s = Sigmoid(x0); g = Mul(s, x0); y = Mul(g, x1)"),
        (
            case("LogCumSumExp", 29, x, axis=1),
            "a = Constant<value_int=1>(); e = Exp(x0); s = CumSum(e, a); y = Log(s)",
        ),
        (
            case("GroupedMatMul", 29, x, normal(4, 3, 2), i64([[3, 0], [1, 3]])),
            'w = Gather(x1, x2); y = Einsum<equation="td,tkdn->tkn">(x0, w)',
        ),
        (
            case("CausalConvWithState", 27, normal(1, 2, 4), normal(2, 1, 3)),
            "y = Conv<group=2, pads=[2, 0]>(x0, x1)",
        ),
        (case("DynamicSlice", 1, x, i64([1]), i64([3]), i64([1])), "y = Slice(x0, x1, x2, x3)"),
        (case("Scale", 1, x, scale=2.0), "y = Add(x0, x0)"),
        (case("MemcpyFromHost", 21, x), "y = Identity(x0)"),
        (case("MemcpyToHost", 21, x), "y = Identity(x0)"),
    ]:
        yield replace(item, meaning=meaning)


def in_the_runtimes_domain() -> Iterator[Case]:
    """ONNX Runtime had these before the standard did."""
    x = normal(1, 2, 3, 3)
    yield case("Trilu", 0, x, i64(1), upper=0)
    yield case("GridSample", 0, x, normal(1, 2, 2, 2), padding_mode="border")
    yield case("QuantizeLinear", 0, x, f32(0.02), np.array(3, np.int16))
    yield case("DequantizeLinear", 0, np.array([-300, 7], np.int16), f32(0.02), np.array(3, np.int16))


def random_ops() -> Iterator[Case]:
    """With next to no spread, every generator gives the same."""
    note = "random numbers"
    yield case("RandomNormal", 13, shape=[2, 3], mean=4.0, scale=1e-9, note=note)
    yield case("RandomNormalLike", 13, normal(2, 3), mean=4.0, scale=1e-9, note=note)
    yield case("RandomUniform", 13, shape=[2, 3], low=2.0, high=2.0, note=note)
    yield case("Multinomial", 13, f32(np.eye(3) * 200), sample_size=2, note=note)
