"""Writes through views, dynamic sizes, and control flow."""

from typing import Any

import torch

from tools.record.pytorch_ops.family import Family, Tensors


def sized(for_run: bool) -> Tensors:
    rows, columns = (5, 9) if for_run else (4, 6)
    return {
        "x": torch.randn(rows, columns),
        "v": torch.randn(2, 3, 4),
        "n": torch.tensor(3 if for_run else 2),
    }


@torch.no_grad()
def write_without_gradients(target: Any, other: Any) -> Any:
    target[0] += 1
    other.mul_(2)
    return other, target[1]


def under_autocast(x: Any, enabled: bool) -> Any:
    with torch.autocast("cpu", torch.bfloat16, enabled):
        y = torch.nn.functional.linear(x, x) + 1
        return y, torch.softmax(y.float(), -1) @ x


@torch.compiler.nested_compile_region
def region(x: Any) -> Any:
    return x.sin() * 2


# Each gives the tensors that were made before the write.
WRITES = """
z = v.clone(); z[0] = 1.0; z
z = v.clone(); z[:, 1:, ::2] *= 3; z[..., 0] += z[..., 1]; z[1, 2] = -z[0, 0]; z
z = v.clone(); a, b = z[0], z[:, 1]; before = b * 1; a.neg_(); z, a, b, before
z = v.clone(); a = z.transpose(0, 2)[1:3]; z.add_(5); a, z
z = v.clone(); a, b = z.chunk(2, -1); a.zero_(); b.sigmoid_(); z, a, b
z = v.clone(); a = z.view(6, 4); b = a.t(); b[2].fill_(7); c = a[1:3]; z[0, 1] = 9; z, a, b, c
z = v.clone(); a = z.reshape(4, 6); a[0] = 0; z, a
z = v.clone(); a = z.transpose(1, 2).reshape(4, 6); a[0] = 0; z, a
z = v.clone(); a = z[:, :, :2].reshape(6, 2); a += 1; z, a
z = v.clone(); a = z[:, :2].flatten(); a += 1; z, a
z = v.clone(); a = z[0].contiguous(); b = z[:, 0].contiguous(); a += 1; b += 2; z, a, b
z = v.clone(); a = z[0].to(torch.float32); b = z[1].to(torch.float64); \
    c = z[1].to(torch.float32, copy=True); a += 1; b += 1; c += 1; z, b, c
z = v.clone(); a = z[0]; F.dropout(z, 0.5, False).relu_(); a, z
z = v.clone(); a = z.detach(); a[1].abs_(); z
z = v.clone(); a = z[0, 0].expand(2, 4); z[0] *= 2; a
z = v.clone(); z[0].diagonal().fill_(0); z.unbind(1)[2].mul_(2); z.narrow(2, 1, 1).squeeze(2).add_(1); z
z = v.clone(); z[1].masked_fill_(v[0] > 0, 0.0); z[0].index_copy_(0, n.view(1) - 1, v[1, :1]); \
    z[:, 0].clamp_(min=0); z
z = v.clone(); a = z[0]; a.unsqueeze_(0); a.transpose_(1, 2); a += v[1].t(); z, a
z = v.clone(); a = z.view_as(v.transpose(0, 2))[0]; a.copy_(n); z
z = v.clone(); o = v * 2; a = o[0]; r = write_without_gradients(z[1], o); z, o, a, r
z = x.clone(); z[:, x.shape[1] // 2 :] = 0; z[-1] += 1; z
z = x.clone(); a = z.view(-1)[x.shape[0] :]; z.t()[1] = 4; a
"""

SIZES = """
r, c = x.shape; x.view(r * c), x.new_zeros(r + c, c - 1), x[:, : c // 2], x.expand(c % 4 + 1, r, c), \
    torch.arange(c) + r, x * c, x / c**2
r, c = x.shape; x * (r / c), x * torch.sym_float(r), x + torch.sym_max(r * 2, c), x + torch.sym_min(r, 7), \
    x * -r, x * torch.sym_sqrt(c), x * math.trunc(c / 2)
r, c = x.shape; torch.full((2,), c > r * 2), torch.full((2,), r <= c), torch.full((2,), r != c), \
    torch.full((2,), c == 9), torch.full((2,), c < 7), torch.full((2,), c >= 9)
r, c = x.shape; x * torch.sym_ite(r > 4, r, c), torch.full((2,), (r > 4) & (c > 9)), \
    torch.full((2,), (r > 4) | (c > 9)), torch.full((2,), torch.sym_not(r > 4))
x * x.numel(), x.flatten()[-x.shape[0] :], x.split([2, x.shape[1] - 2], 1)
x[:1].squeeze(), F.pad(x, (0, x.shape[0])), x.repeat(1, x.shape[0]), x.var(1), \
    F.interpolate(x[None], x.shape[0] * 3), torch.eye(x.shape[0]), x.tril(), F.avg_pool1d(x, 2)
k = n.item(); torch._check(k >= 0); torch._check(k <= 4); v[..., :k], torch.arange(k), v * k
k = v.sum().item(); v * k
z = x[x > 0]; z, z.new_ones(z.shape[0] + 1)
torch._assert_async(n > 0); k = n.item(); aten.sym_constrain_range(k, min=0, max=9); \
    aten.sym_constrain_range_for_size(k); v + k
"""

CONTROL = """
torch.cond(n > 2, lambda a: a.sin(), lambda a: a.cos(), (x,)), \
    torch.cond(n > 5, lambda a, b: (a + 1, b + 1), lambda a, b: (a - 1, b * 2), (x, v.clone() * 1))[0]
torch.cond(x.shape[0] > 4, lambda a: a * a.shape[1], lambda a: -a, (x,))
torch.while_loop(lambda i, a: i < n, lambda i, a: (i + 1, torch.cond(i == 1, lambda b: b * 2, \
    lambda b: b + 1, (a,))), (n * 0, v))
torch.while_loop(lambda a: a.sum() > 1e9, lambda a: (a * 2,), (v,))
region(v) + region(v * 2)
under_autocast(v[0], True), under_autocast(v[0], False)
"""

ROWS_AND_COLUMNS: dict[str, tuple[int, ...]] = {"x": (0, 1)}
FAMILIES = {
    "writes": Family(
        sized, WRITES, ROWS_AND_COLUMNS, helpers={"write_without_gradients": write_without_gradients}
    ),
    "sizes": Family(sized, SIZES, ROWS_AND_COLUMNS),
    "control": Family(
        sized, CONTROL, ROWS_AND_COLUMNS, helpers={"under_autocast": under_autocast, "region": region}
    ),
}
