"""Elementwise operators, type promotion and reductions."""

import math

import torch

from tools.record.pytorch_ops.family import Family, Tensors, each


def numbers(_: bool) -> Tensors:
    return {
        "x": torch.randn(3, 4) * 2,
        "y": torch.randn(4) * 2,
        "u": torch.rand(3, 4) * 0.9 + 0.05,
        "v": torch.randn(2, 3, 4),
        "odd": torch.tensor(
            [0.0, -0.0, 0.5, -2.5, 1.5, math.inf, -math.inf, math.nan, 1e-30, 100.0, -100.0, 8.0]
        ),
        "i": torch.tensor([[7, -7, 0, 3], [1, 2, -3, 100], [5, 5, -1, 2**40 + 1]]),
        "j": torch.tensor([2, -3, 5, 1], dtype=torch.int32),
        "n": torch.tensor([0, 3, 200, 255], dtype=torch.uint8),
        "m": torch.tensor([[True, False, True, True], [False] * 4, [True] * 4]),
        "k": torch.tensor([True, False, False, True]),
        "s": torch.tensor(0.3, dtype=torch.float64),
        "h": (torch.randn(3, 4) * 30).half(),
    }


FUNCTIONS = (
    each(
        "torch.@(odd)",
        "abs absolute neg negative sign sgn floor ceil trunc round frac sqrt rsqrt reciprocal square",
    )
    + each(
        "torch.@(odd)",
        "exp exp2 expm1 log log2 log10 log1p atan arctan tanh erf erfc sigmoid relu asinh deg2rad",
    )
    + each("torch.@(odd)", "isnan isinf isposinf isneginf isfinite nan_to_num logical_not positive")
    + each("torch.@(u)", "sin cos tan asin arcsin acos arccos sinh cosh atanh logit lgamma")
    + each("torch.@(j)", "abs neg sign sigmoid exp floor round bitwise_not isnan isfinite square reciprocal")
    + each("x.clone().@_()", "abs neg floor exp sigmoid tanh relu zero")
    + each("F.@(odd[:5] * 3)", "relu6 hardtanh leaky_relu elu selu celu gelu silu mish hardswish hardsigmoid")
    + each("F.@(x * 9)", "logsigmoid softplus hardshrink softshrink glu softsign tanhshrink")
    + each("F.@(h)", "gelu silu hardswish softplus mish")
    + """torch.acosh(u + 1)
torch.round(x * 10, decimals=1), torch.round(x * 100, decimals=-1)
torch.logit(x, eps=0.01)
torch.nan_to_num(odd, 1.0, 2.0, -3.0)
~m
F.gelu(x, approximate="tanh"), F.elu(x, 0.5), F.celu(x, 2.0), F.leaky_relu(x, 0.3), F.softplus(x, 2, 1)
aten.elu(x, 0.5, 2.0, 3.0)
F.hardtanh(x.clone(), -0.5, 2.0, inplace=True), F.silu(x.clone(), inplace=True), F.threshold(odd, 0.5, -1.0)
F.prelu(v, y[:3]), F.prelu(y, y[:1])
F.softmax(v, 1), F.log_softmax(v, -1), F.softmax(h, -1, dtype=torch.float32), F.softmax(s, 0)
aten._safe_softmax(x.masked_fill(~m, -inf), -1), F.softmax(x.masked_fill(~m, -inf), -1)
F.dropout(x, 0.5, False), F.dropout(x, 0.0, True), F.dropout1d(v, 0.5, False), F.alpha_dropout(x, 0.5, False)
F.feature_alpha_dropout(v, 0.5, False), aten.native_dropout(x, 0.5, False)
"""
)

ARITHMETIC = (
    each(
        "torch.@(x, y)",
        "add sub subtract mul multiply div divide true_divide floor_divide remainder fmod atan2",
    )
    + each("torch.@(i, j)", "add sub mul div floor_divide remainder fmod maximum minimum max min atan2")
    + each("torch.@(i, j)", "bitwise_and bitwise_or bitwise_xor logical_and logical_or logical_xor")
    + each("torch.@(odd, 0.5)", "eq ne not_equal lt less le less_equal gt greater ge greater_equal")
    + each("i @ 5, i @ j, j @ 1.5, n @ j, h @ s", "== != < <= > >=")
    + each("x @ 3, 3 @ x, j @ 2.5, j @ y, n @ 7, h @ y, h @ s, j @ s", "+ - * / // %")
    + each("h @ 0.1, h.bfloat16() @ 0.1, h.bfloat16() @ h, h @ h.flip(0)", "+ - * /")
    + each("m @ k, i @ 6", "& | ^")
    + each("z = i.clone(); z @= j.abs(); z", "& | ^ << >> + - * // %")
    + each("torch.pow(odd, @)", "2 3 0.5 -0.5 -1 -2 0 1.7")
    + """i << 2, i >> j.abs(), torch.bitwise_left_shift(j, 3), torch.bitwise_right_shift(i, 1)
i + (2**53 + 1), i == 2**40, m + k, m * k, m + 1, m * 0.5, n + n, n.to(torch.int8) + n
torch.add(x, y, alpha=0.5), torch.sub(i, j, alpha=3), torch.rsub(x, 2, alpha=3)
torch.div(i, j, rounding_mode="trunc"), torch.div(i, j, rounding_mode="floor"), \
    torch.div(x, 0.3, rounding_mode="trunc")
torch.ones_like(y) // 0.1, odd // 2, odd // 0, odd % 2, odd % -3
u**x, 2**x, j**2, j.abs() ** j.abs(), j**0.5, 10000.0 ** (j / 8), h**2
torch.maximum(odd, odd.flip(0)), torch.minimum(odd, odd.flip(0))
odd.clamp(-1, 1), odd.clamp(min=0), odd.clip(max=0), x.clamp(y - 1, y), x.clamp_min(y), x.clamp_max(0.5), \
    j.clamp(0.5, 3), x.clamp(2, 1)
torch.lerp(x, u, 0.3), torch.lerp(x, y, u), torch.addcmul(x, u, y, value=2), torch.addcdiv(x, y, u)
torch.where(m, x, y), torch.where(m, x, 0), torch.where(k, 1.5, -inf), torch.where(m, j, h), \
    torch.where(k, 1, i)
x.masked_fill(k, -inf), i.masked_fill(m, 2**60 + 1), h.masked_fill(m, s), x.clone().masked_fill_(m, 3)
h.clone().add_(x), h.clone().mul_(s), x.clone().div_(j), x.clone().lt_(0), x.clone().clamp_(0, 1)
x.to(torch.int32), i.float(), x.half(), x.bfloat16(), x.bool(), m.long(), x.type_as(j), x.to("cpu"), \
    x.to(h), i.to(torch.uint8)
x.to(torch.float8_e4m3fn).float(), x.to(torch.float8_e5m2).float()
"""
)

REDUCTIONS = (
    each(
        "torch.@(v), torch.@(v, 1), torch.@(v, -1, keepdim=True)",
        "sum mean prod amax amin max min argmax argmin",
    )
    + each("torch.@(v, (0, 2)), torch.@(s, 0)", "sum mean amax amin logsumexp")
    + each("torch.@(odd), torch.@(odd, 0)", "max min argmax argmin amax")
    + each(
        "torch.@(v), torch.@(v, 1, False), torch.@(v, (0, 2), correction=2, keepdim=True)",
        "var std var_mean std_mean",
    )
    + each(
        "torch.@(m), torch.@(m, 1), torch.@(x, 0, True), torch.@(m, (0, 1)), torch.@(m, ()), torch.@(n)",
        "any all",
    )
    + each(
        "torch.linalg.vector_norm(v, @, (1, 2)), torch.linalg.norm(v, @, 1, True), aten.norm(v, @, [0])",
        "2 1 0 3 inf -inf",
    )
    + """m.sum(), n.sum(), j.sum(dtype=torch.float32), j.float().mean(dtype=torch.float64), h.sum(1), \
    h.mean(), j.prod(), x[:0].sum(0)
torch.argmax(v, keepdim=True), torch.max(i, 1), torch.count_nonzero(i), torch.count_nonzero(m, 1)
torch.logsumexp(x.masked_fill(~m, -inf), 1)
v.cumsum(1), m.cumsum(-1), j.cumprod(0), s.cumsum(0), j.cumsum(0, dtype=torch.float32)
v.norm(), torch.linalg.norm(v), F.normalize(v, dim=1), torch._weight_norm(v, y[:2].view(2, 1, 1), 0), \
    torch._weight_norm(v, y.view(1, 1, 4), 2)
F.cosine_similarity(v, x, -1), torch.cdist(v, u), torch.cdist(x, u, 1.0), F.pdist(x), F.pdist(x, 3.0)
torch.topk(v, 2), torch.topk(v, 2, 1, False), torch.topk(odd[2:], 3), torch.topk(y, 4)
torch.sort(v, 1), torch.sort(i, descending=True, stable=True), torch.argsort(odd[1:]), \
    torch.argsort(m.int(), dim=1, stable=True)
torch.bucketize(x, y.sort()[0]), torch.bucketize(j, j.sort()[0], right=True, out_int32=True), \
    torch.searchsorted(u.sort()[0], x)
torch.searchsorted(j.sort()[0], i, side="right"), torch.isin(i, j), torch.isin(i, 5, invert=True)
torch.histc(x, 5, -2, 2), torch.histc(j.float(), 6, 0, 5), torch.bincount(j.abs(), minlength=3), \
    torch.bincount(j.abs(), y.double())
m.nonzero(), torch.argwhere(i), torch.where(m), m.nonzero(as_tuple=True), x.masked_select(k)
torch.diff(v), torch.diff(i, 2, 1, prepend=i[:, :1] - 1), torch.diff(m, dim=0, append=m)
"""
)

FAMILIES = {
    "functions": Family(numbers, FUNCTIONS),
    "arithmetic": Family(numbers, ARITHMETIC),
    "reductions": Family(numbers, REDUCTIONS),
}
