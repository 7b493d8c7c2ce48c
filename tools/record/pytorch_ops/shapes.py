"""Operators that move, pick, place and make elements."""

import torch

from tools.record.pytorch_ops.family import Family, Tensors, each


def arrays(_: bool) -> Tensors:
    return {
        "x": torch.randn(3, 4),
        "y": torch.randn(4),
        "v": torch.randn(2, 3, 4),
        "w": torch.randn(2, 4, 4, 6),
        "s": torch.tensor(1.5),
        "p": torch.tensor([2, 0, 1]),
        "q": torch.tensor([[1, -1], [0, 1]]),
        "g": torch.tensor([[0, 2, 2], [1, 1, 0]]),
        "m": torch.tensor([[True, False, True, True], [False] * 4, [False, True, False, False]]),
    }


VIEWS = (
    """
v.view(-1, 4), v.reshape(4, 6), x.view_as(x.t()), x.reshape_as(x.t()), aten._unsafe_view(v, [24]), v.ravel()
x.view(torch.int32), x.view(torch.uint8), x.view(torch.int64)
v.flatten(), v.flatten(1), w.flatten(1, 2), s.flatten(), w.unflatten(-1, (2, -1))
v[:1, :, :1].squeeze(), v[:1].squeeze(0), v.squeeze(1), v[:1, :1].squeeze((0, 1, 2)), s.squeeze(0), \
    v.unsqueeze(-1), v[None]
v.permute(2, 0, 1), v.transpose(0, -1), v.swapdims(0, 1), v.swapaxes(1, 2), x.t(), y.t(), v.mT, x.T
w.movedim(1, -1), w.moveaxis((0, 1), (3, 0))
y.expand(2, 3, -1), x[:, :1].expand_as(v), y.broadcast_to(3, 4), torch.broadcast_tensors(v, y, s)
torch.meshgrid(y, y[:3], indexing="ij"), torch.meshgrid(y, y[:3], y[:2], indexing="xy")
v[:, 1:], v[..., ::2], v[..., -3:-1], v[:, 5:], v[:, -9:2], v[1], v[..., -1], v.narrow(2, -3, 2)
w.split(4, -1), w.split([1, 3], 1), w.chunk(4, -1), w.chunk(3, 1), v.unbind(1), w.unsafe_split(3, 1), \
    w.unsafe_chunk(2, 2)
w.tensor_split(4, -1), w.tensor_split([1, 3], 2)
x.diagonal(), w.diagonal(1, 1, 3), w.diagonal(-2, 3, 0), x.diag(), y.diag(-1), w.unfold(3, 3, 2), \
    v.unfold(1, 2, 1)
x.as_strided((2, 2, 2), (4, 1, 2), 1), \
    w.contiguous(memory_format=torch.channels_last).as_strided((3, 5), (7, 2))
x.clone(), x.t().contiguous(), x.detach(), aten.alias(x), torch.tensor([1.0, 2.0]) * s
torch.cat([x, x[:1]]), torch.concat([v, v.double()], -1), torch.concatenate([p, y]), torch.cat([y[:0], v], 1)
torch.stack([x, x * 2], -1), torch.stack([s, s]), torch.hstack([y, s]), torch.hstack([x, x]), \
    torch.vstack([y, x])
x.repeat(2, 1, 3), v.tile(2), x.repeat_interleave(2, 0), x.repeat_interleave(2), x.repeat_interleave(p, 0), \
    torch.repeat_interleave(p)
v.flip(0, 2), v.roll(1, 1), v.roll((-1, 6), (1, 2)), x.roll(5), v.tril(), v.triu(1), x.tril(-1), m.triu()
F.pad(v, (1, 2)), F.pad(v, (-1, 2, 0, 1), value=-inf), F.pad(g, (1, 1), value=7)
F.pixel_shuffle(w, 2), F.pixel_unshuffle(w, 2), F.pixel_shuffle(w[0], 2), F.channel_shuffle(w, 2)
F.unfold(w, (2, 3), dilation=(2, 1), padding=1, stride=2), F.unfold(w[0], 2)
F.fold(F.unfold(w, 3, padding=(1, 0), stride=(1, 2)), (4, 6), 3, padding=(1, 0), stride=(1, 2))
aten.copy(x, p[:, None]), aten.constant_pad_nd(x, [1, 0], 2.0)
"""
    + each(
        'F.pad(v, (2, 1), "@"), F.pad(w, (1, 2, 3, 0), "@"), F.pad(w[None], (1, 1, 2, 0, 1, 2), "@")',
        "reflect replicate circular",
    )
    + each(
        "aten.@_pad1d(v, [2, 1]), aten.@_pad2d(w, [1, 2, 3, 0]), aten.@_pad3d(w, [1, 1, 2, 0, 1, 2])",
        "reflection replication",
    )
)

INDEXING = (
    """
F.embedding(g, x), F.embedding(p, x, padding_idx=0)
x[p], x[:, q], v[q, q], v[q, :, q], w[:, q, p[:2]], w[q[0], :, p[:2, None], :], v[..., p.int()], \
    aten._unsafe_index(x, [p])
x[m], v[:, m], x[m[:, 0]]
x.index_select(1, p), v.index_select(-1, p[0]), x.gather(0, g), x.gather(1, g), \
    torch.take_along_dim(x, g[:1], 1), torch.take_along_dim(x, g)
F.one_hot(g, 4)
x.index_put((p[:2],), y), x.index_put((q, q), s, True), v.index_put((q[0], p[:2]), y), \
    aten._unsafe_index_put(x, [p], y)
z = w.clone(); z[:, p, :, p] = y; z
z = w.clone(); z[:, p[:2], p[1:]] = w[0, 0, :2]; z
z = v.clone(); z[:, m] = s; z
z = x.clone(); z[m] = 5.0; z
z = x.clone(); z[m] = y; z
z = v.clone(); z[m[0, :2]] = -1.0; z
x.index_copy(1, p, x[:, :3] * 2), x.index_add(0, g[0], x, alpha=2), x.index_fill(1, p[:2], -1.0), \
    x.index_fill(0, p[:1], s)
x.scatter(1, p[:, None], x * 3), x.scatter(1, g, 2.5), x.scatter_add(1, g, x), \
    x.scatter(0, g, 2.0, reduce="multiply")
torch.slice_scatter(v, v[..., :2] * 2, 2, 1, None, 2), torch.slice_scatter(x, x * 2), \
    torch.select_scatter(v, x * 2, 0, -1)
torch.diagonal_scatter(v, x[:2, :3], 1, 1, 2), torch.as_strided_scatter(x, q.float(), (2, 2), (1, 5), 2)
x.masked_scatter(m, v), v.masked_scatter(m[0], w)
torch.zeros(2, 3), torch.ones(2, dtype=torch.int32), torch.full((2,), -inf), torch.full((), 2**60 + 1), \
    torch.full((2,), True)
torch.zeros_like(p), torch.ones_like(m), torch.full_like(x, 3, dtype=torch.int8), x.new_zeros(2), \
    p.new_ones(()), x.new_full((1, 2), 0.5)
torch.empty(2, 3).fill_(2), torch.empty_like(x).copy_(y), x.new_empty(3).zero_(), \
    torch.empty_strided((2, 2), (1, 2)).fill_(s)
torch.empty_permuted((2, 3), (1, 0)).fill_(1), torch.scalar_tensor(2.5), torch.eye(3), \
    torch.eye(2, 4, dtype=torch.int64)
torch.arange(5), torch.arange(2, 11, 3), torch.arange(5, 0, -2), torch.arange(0, 1, 0.1), \
    torch.arange(0, 8, 2, dtype=torch.float16), torch.arange(0)
torch.linspace(-1, 1, 7), torch.linspace(0, 5, 1), torch.linspace(0, 9, 4, dtype=torch.int64), \
    torch.linspace(3, 0.1, 6, dtype=torch.float64)
(torch.rand(500).mean() * 3).floor(), (torch.rand_like(w) < 1).all(), torch.randn(900).std().round(), \
    torch.randn_like(w).mean().abs().round()
torch.randperm(9).sort()[0], torch.bernoulli(m.float()), x.clone().bernoulli_(1.0), \
    F.dropout(torch.ones(900), 0.5).max(), F.dropout(torch.ones(900), 0.2).mean().round()
"""
    + each(
        'x.scatter_reduce(1, g, x + 1, "@"), x.scatter_reduce(1, g, x + 1, "@", include_self=False)',
        "sum prod mean amax amin",
    )
    + each(
        'F.embedding_bag(g, x, mode="@"), '
        'F.embedding_bag(g.flatten(), x, p.sort()[0] // 2 * 3, mode="@", padding_idx=1)',
        "sum mean max",
    )
    + """F.embedding_bag(p, x, p.sort()[0] * 3 // 2, mode="sum", per_sample_weights=y[:3], \
    include_last_offset=True)
aten._embedding_bag(x, p, p[1:])[0], aten._embedding_bag_forward_only(x, p, p[1:])[0]
"""
)

SIGNALS = """
torch.view_as_real(torch.view_as_complex(w.view(2, 4, 12, 2)) * torch.polar(x.flatten().abs(), x.flatten()))
z = torch.complex(x, x * 2); z, z.real, z.imag, z.abs(), z * y
torch.fft.rfft(w), torch.fft.rfft(w, 8, 1, "ortho"), torch.fft.rfft(v, dim=1, norm="forward"), \
    aten._fft_r2c(w, [1, 3], 1, True)
z = torch.complex(v, v.flip(0)); torch.fft.irfft(z), torch.fft.irfft(z, 5, 1, "ortho"), \
    aten._fft_c2r(z, [1, 2], 2, 7)
torch.stft(w.view(2, -1), 16, 4, 12, w[0, :2, 0].flatten(), return_complex=True), \
    torch.stft(w.flatten(), 8, window=v[0, :2].flatten(), center=False, normalized=True, return_complex=True)
"""

FAMILIES = {
    "views": Family(arrays, VIEWS),
    "indexing": Family(arrays, INDEXING),
    "signals": Family(arrays, SIGNALS),
}
