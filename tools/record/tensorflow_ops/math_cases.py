"""Elementwise ops, reductions and matrix products."""

import itertools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tools.record.tensorflow_ops.recorder import F16, I32, INF, NAN, Recorder


def elementwise(r: Recorder) -> None:
    x = r.fed([-7, -2.5, -0.5, 0, 0.25, 0.5, 1.5, 7, NAN])
    for (
        op
    ) in """Abs Neg Sign Floor Ceil Rint Round Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log Log1p Sin Cos Tan Asin
        Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc Lgamma Sigmoid Square""".split():
        r.case(op, x=x)
    for op in "Relu Relu6 Elu Selu Softplus Softsign LeakyRelu".split():
        r.case(op, features=x)
        r.case(op, features=r.real(6, dtype=F16))
    r.case("LeakyRelu", features=x, alpha=1.5)
    special = r.fed([NAN, INF, -INF, 0, 3e38])
    for op in "IsNan IsInf IsFinite".split():
        r.case(op, x=special)
    i, j = r.fed([-7, 7, -7, 7, 0, 6], I32), r.fed([2, 2, -2, -2, 3, 3], I32)
    for op in "Abs Neg Sign Round Square Invert".split():
        r.case(op, x=i)
    arithmetic = """Add AddV2 Sub Mul Div FloorDiv TruncateDiv Mod TruncateMod FloorMod Minimum Maximum
        SquaredDifference Equal NotEqual Less LessEqual Greater GreaterEqual""".split()
    for op in [*arithmetic, "RealDiv", "Pow", "Atan2"]:
        r.case(op, x=r.batch(2, 1), y=r.real(3))
    for op in [*arithmetic, "BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
        r.case(op, x=i, y=j)
    r.case("Pow", x=i, y=3)
    for op in "LeftShift", "RightShift":
        r.case(op, x=i, y=r.fed([1, 2, 40, 31, 3, -1], I32))
    for op in "DivNoNan MulNoNan Xdivy Xlogy Xlog1py".split():
        r.case(op, x=r.fed([0, 0, 2, INF, 3]), y=r.fed([0, -1, 0, 0, 4]))
    p, q = r.fed([0, 0, 1, 1], bool), r.fed([0, 1, 0, 1], bool)
    r.case("LogicalNot", x=p)
    for op in "LogicalAnd", "LogicalOr", "Equal":
        r.case(op, x=p, y=q)
    r.case("Select", condition=q, t=r.real(4, 4), e=r.real(4, 4, variant=1))
    r.case("Select", condition=q, t=r.real(4), e=r.real(4, variant=1))
    r.case("SelectV2", condition=q, t=r.real(4, 4), e=0.0)
    r.case("AddN", inputs=[x, x, x])
    r.case("AccumulateNV2", inputs=[x, x], shape=[9], like=x + x)
    r.case("ClipByValue", t=x, clip_value_min=-1.0, clip_value_max=0.3)
    r.case("ApproximateEqual", x=r.real(4), y=r.real(4, variant=1), tolerance=1.0)
    for dtype in tf.int32, tf.int64, tf.int8, tf.bool, tf.float16, tf.bfloat16, tf.float64, tf.complex64:
        r.case("Cast", x=r.fed([-2.7, 0, 0.3, 100.9]), DstT=dtype)
    r.case("Cast", x=i, DstT=tf.uint8)
    r.case("Cast", x=q, DstT=tf.float32)


def reductions(r: Recorder) -> None:
    x = r.batch(2, 3, 4)
    for op in "Sum Mean Prod Min Max EuclideanNorm".split():
        r.case(op, input=x, reduction_indices=[-1, 1])
        r.case(op, input=x, reduction_indices=0, keep_dims=True)
    for dtype in np.int8, np.uint8, I32, np.int64:
        whole = r.fed([[3, 4], [2, 9], [0, 0]], dtype)
        r.case("EuclideanNorm", input=whole, reduction_indices=1)
    r.case("EuclideanNorm", input=r.fed([-3, 46000], I32), reduction_indices=np.zeros(0, I32))
    r.case("Sum", input=x, reduction_indices=np.zeros(0, I32))
    r.case("Mean", input=r.fed([[-3, -4], [3, 4]], I32), reduction_indices=1)
    r.case("Max", input=r.real(0, 2), reduction_indices=0)
    for op in "All", "Any":
        r.case(op, input=r.fed([[0, 0], [0, 1], [1, 1]], bool), reduction_indices=1)
    r.case("L2Loss", t=x)
    ties = r.fed([[1, 3, 3, 0], [2, 0, 2, 0]])
    for op in "ArgMax", "ArgMin":
        r.case(op, input=ties, dimension=-1)
        r.case(op, input=x, dimension=1, output_type=tf.int32)
    for op, exclusive, reverse in itertools.product(["Cumsum", "Cumprod"], [False, True], [False, True]):
        r.case(op, x=r.real(3, 2), axis=0, exclusive=exclusive, reverse=reverse)
    r.case("TopKV2", input=ties, k=3)
    r.case("TopKV2", input=x, k=r.fed(1, I32), index_type=tf.int64)
    for reverse in False, True:
        r.case("NthElement", input=x, n=1, reverse=reverse)
    scores = r.fed([[1, 3, 3], [2, 0, 1], [NAN, 0, 1], [1, 2, 3]])
    r.case("InTopK", predictions=scores, targets=[2, 2, 2, 5], k=1)
    r.case("InTopKV2", predictions=scores, targets=[0, 2, 2, -1], k=2)


def products(r: Recorder) -> None:
    for ta, tb in itertools.product([False, True], repeat=2):
        a, b = r.real(*[2, 3][:: -1 if ta else 1]), r.real(*[3, 4][:: -1 if tb else 1])
        r.case("MatMul", a=a, b=b, transpose_a=ta, transpose_b=tb)
    r.case("MatMul", a=r.fed([[1, 2], [3, 4]], I32), b=[[5], [6]])
    r.case("BatchMatMul", x=r.batch(2, 3, 4), y=r.batch(2, 3, 4), adj_y=True)
    r.case("BatchMatMulV2", x=r.real(2, 1, 3, 2), y=r.real(2, 3, 4), adj_x=True)
    r.case("BatchMatMulV3", x=r.fed([[100, -100]], np.int8), y=r.fed([[100], [7]], np.int8), Tout=tf.int32)
    a, b, bias = r.batch(2, 3), r.real(3, 4), r.real(4)
    activations: dict[str, Callable] = {
        "Relu": tf.nn.relu,
        "Relu6": tf.nn.relu6,
        "Elu": tf.nn.elu,
        "LeakyRelu": tf.nn.leaky_relu,
        "Tanh": tf.tanh,
        "Sigmoid": tf.sigmoid,
        "GeluExact": tf.nn.gelu,
        "GeluApproximate": lambda x: tf.nn.gelu(x, approximate=True),
    }
    for name, activation in activations.items():
        r.case(
            "_FusedMatMul", a=a, b=b, args=[bias], fused_ops=["BiasAdd", name], like=activation(a @ b + bias)
        )
    equations: dict[str, list[tuple[int, ...]]] = {
        "ij,jk->ik": [(2, 3), (3, 4)],
        "bqd,dnh->bqnh": [(2, 3, 4), (4, 2, 2)],
        "aecd,abcd->acbe": [(2, 1, 3, 2), (2, 2, 3, 2)],
        "...ij,...kj->...ki": [(2, 1, 3, 2), (3, 4, 2)],
        "i...,i...->...": [(2, 3, 4), (2, 4)],
        "ab,cd->ca": [(2, 3), (3, 4)],
        "iij,jk->ik": [(3, 3, 2), (2, 4)],
        "iji->ji": [(2, 3, 2)],
        "iii->": [(2, 2, 2)],
        "ijk->kj": [(2, 3, 4)],
        ",i->i": [(), (3,)],
    }
    for equation, shapes in equations.items():
        r.case("Einsum", inputs=[r.real(*shape) for shape in shapes], equation=equation)
    r.case("Einsum", inputs=[r.batch(2, 3, 4), r.real(4, 2)], equation="abc,cd->abd")
