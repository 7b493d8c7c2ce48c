"""Every integer kernel on many values, with scales drawn at random. Too large to keep in the repository."""

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np

from tools.record.tflite_ops.case import (
    QUANTIZED,
    RELU6,
    SAME,
    bias,
    case,
    data,
    given,
    random,
    result,
    weights,
)
from tools.record.tflite_ops.models import Tensor

FUNCTIONS = "ABS ELU EXP GELU HARD_SWISH LOG LOGISTIC NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 TANH".split()
COMPARISONS = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split()


def attempt(op: str, inputs: list[Any], outputs: Any = None, **options: Any) -> None:
    """TFLite has no kernel for some of the types."""
    with contextlib.suppress(RuntimeError):
        case(op, inputs, outputs, **options)


class Sweep:
    """One round for one type. Scales that are powers of two give many ties."""

    def __init__(self, dtype: str, powers_of_two: bool) -> None:
        self.dtype, self.powers_of_two, self.limits = dtype, powers_of_two, np.iinfo(dtype)

    def kind(self, width: float = 8) -> Tensor:
        scale = width * 2 ** random.uniform(-2, 2) / 2**self.limits.bits
        zero = 0 if self.dtype == "int16" else int(random.integers(self.limits.min + 9, self.limits.max - 9))
        return Tensor(self.dtype, scales=[self.rounded(scale)], zero=zero)

    def rounded(self, scale: float) -> float:
        return float(2 ** np.round(np.log2(scale)) if self.powers_of_two else np.float32(scale))

    def values(self, *shape: int, width: float = 8) -> Tensor:
        kind = self.kind(width)
        stored = random.integers(self.limits.min, self.limits.max + 1, shape)
        return given(stored, self.dtype, scales=kind.scales, zero=kind.zero)

    def every_value(self, signed: bool = True) -> Tensor:
        kind = self.kind(16)
        stored = np.arange(self.limits.min if signed else kind.zero, self.limits.max + 1)
        return given(stored, self.dtype, scales=kind.scales, zero=kind.zero)

    def filters(self, *shape: int, axis: int | None, dtype: str = "") -> Tensor:
        w = weights(dtype or self.dtype.replace("16", "8"), *shape, axis=axis)
        return replace(w, scales=[self.rounded(scale) for scale in w.scales])

    def functions(self) -> None:
        for op in FUNCTIONS:
            fixed = {"LOGISTIC": result(self.dtype, 0, 1), "TANH": result(self.dtype, -1, 1)}
            attempt(op, [self.every_value()], fixed.get(op) or self.kind(16))
        attempt("GELU", [self.every_value()], self.kind(), approximate=True)
        for op in ("SQRT", "RSQRT"):
            attempt(op, [self.every_value(signed=False)], self.kind())
        for alpha in (0.2, -0.5):
            attempt("LEAKY_RELU", [self.every_value()], self.kind(), alpha=alpha)
        for target in QUANTIZED:
            attempt("QUANTIZE", [self.every_value()], Sweep(target, self.powers_of_two).kind())
        attempt("DEQUANTIZE", [self.every_value()], result())

    def pairs(self) -> None:
        for shape in ((100, 100), (100,)):
            x, y = self.values(100, 100), self.values(*shape)
            for op in "MUL SQUARED_DIFFERENCE MAXIMUM MINIMUM".split():
                attempt(op, [x, y], self.kind(32))
            attempt("PRELU", [x, self.filters(*shape, axis=None)], self.kind())
            for op in ("ADD", "SUB"):
                attempt(op, [x, y], self.kind(), fused_activation_function=RELU6, pot_scale_int16=False)
                # With broadcasting, TFLite aborts.
                attempt(op, [x, self.values(100, 100)], pot_scale_int16=True)
            for op in COMPARISONS:
                attempt(op, [x, y], result("bool"))
        # Far below one step, a quotient is undefined.
        x, y = data(self.dtype, 9999, low=0.3), data(self.dtype, 9999, low=0.3, high=random.uniform(1, 3))
        attempt("DIV", [x, y], self.kind(4), fused_activation_function=0)
        attempt("CONCATENATION", [self.values(999), self.values(999)], self.kind(), axis=0)

    def reductions(self) -> None:
        for op in ("MEAN", "SUM"):
            for axes in ([1, 2], [3]):
                attempt(op, [self.values(9, 3, 5, 99), axes], self.kind(9), keep_dims=True)
        attempt("REDUCE_PROD", [self.values(9999, 2), 1], self.kind(30), keep_dims=False)
        for width in (1, 30, 3000, 1e6):
            x = self.values(300, int(random.integers(1, 60)), width=width)
            attempt("SOFTMAX", [x], result(self.dtype, 0, 1), beta=random.uniform(0.5, 2))
            attempt("LOG_SOFTMAX", [x], result(self.dtype, -16, 0))
            if self.dtype != "int16":
                attempt("SOFTMAX", [x], Tensor("int16", scales=[2**-16], zero=-32768), beta=1)
        attempt(
            "L2_NORMALIZATION", [self.values(999, 7)], result(self.dtype, -1, 1), fused_activation_function=0
        )

    def images(self) -> None:
        x = self.values(2, *random.integers(2, 30, 2), 5)
        window = {"padding": SAME, "stride_h": 2, "stride_w": 1, "filter_height": 3, "filter_width": 2}
        attempt("AVERAGE_POOL_2D", [x], **window)
        for op in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
            for corners, half in ((False, False), (True, False), (False, True)):
                size = list(random.integers(1, 70, 2))
                attempt(op, [x, size], align_corners=corners, half_pixel_centers=half)

    def layers(self) -> None:
        window = {"padding": SAME, "stride_h": 1, "stride_w": 1}
        for per_channel in (False, True) if self.dtype != "uint8" else (False,):
            first, last = (0, 3) if per_channel else (None, None)
            for bias_type in ("int32", "int64") if self.dtype == "int16" else ("int32",):

                def offsets(x: Tensor, w: Tensor, dtype: str = bias_type) -> Tensor:
                    plain = bias(x, w, 16)
                    return replace(plain, dtype=dtype, data=np.array(plain.data, dtype))

                options: dict[str, Any] = {"quantized_bias_type": {"int32": 2, "int64": 4}[bias_type]}
                x, w = self.values(2, 20, 20, 4), self.filters(16, 2, 2, 4, axis=first)
                attempt("CONV_2D", [x, w, offsets(x, w)], self.kind(), **window, **options)
                inputs = [[2, 20, 20, 16], w, x, offsets(x, w)]
                attempt("TRANSPOSE_CONV", inputs, self.kind(), **window, **options)
                w = self.filters(1, 2, 2, 16, axis=last)
                attempt("DEPTHWISE_CONV_2D", [x, w, offsets(x, w)], self.kind(), depth_multiplier=4, **window)
                for stored in ("int8", "int16") if self.dtype == "int16" else ("",):
                    w = self.filters(16, 4, axis=first, dtype=stored)
                    attempt("FULLY_CONNECTED", [x, w, offsets(x, w)], self.kind(), **options)
        attempt("BATCH_MATMUL", [self.values(2, 99, 4), self.values(2, 4, 99)], self.kind(40), adj_x=False)


def sweep(rounds: int) -> None:
    for index in range(rounds):
        for dtype in QUANTIZED:
            each = Sweep(dtype, powers_of_two=index % 3 == 0)
            for family in (each.functions, each.pairs, each.reductions, each.images, each.layers):
                family()
