"""Products, attention, convolutions, pooling, normalization, resizing, recurrent layers and quantization."""

from typing import Any

import torch

from tools.record.pytorch_ops.family import Family, Tensors, each


def layer_inputs(_: bool) -> Tensors:
    mask = torch.rand(2, 1, 5, 7) > 0.3
    mask[0, 0, 1] = False
    return {
        "x": torch.randn(3, 4),
        "y": torch.randn(4),
        "v": torch.randn(2, 4, 9),
        "w": torch.randn(2, 4, 5, 7),
        "c": torch.randn(1, 4, 3, 4, 5),
        "f": torch.randn(4, 4, 3, 2) / 3,
        "key": torch.randn(2, 4, 7, 7),
        "mask": mask,
        "grid": torch.rand(2, 3, 4, 2) * 2.6 - 1.3,
        "boxes": torch.tensor(
            [[0, 0, 0, 4, 3], [1, 1, 0.5, 6.5, 4], [0, 0.2, 0.1, 4, 3.2], [1, 5, 1, 5.5, 2]]
        ),
    }


PRODUCTS = """
F.linear(x, x), F.linear(w, key[0, 0, :4], y), F.linear(y, x, y[:3]), F.linear(x, y)
w @ key, x @ v, y @ v, x @ y, y @ y, torch.mm(x, x.t()), torch.bmm(v.mT, v), torch.mv(x, y), \
    torch.dot(y, y), torch.outer(y, x[:, 0])
torch.addmm(y, x.t(), x), torch.addmm(y, x.t(), x, beta=0.5, alpha=2), \
    torch.baddbmm(y * inf, v, v.mT, beta=0, alpha=0.5)
torch.einsum("bhqd,bhkd->bhqk", w, key), torch.einsum("...ii->...i", key), \
    torch.einsum("ij,j,bjk->bi", x, y, v)
x.long() @ (x * 3).long().t(), F.linear(x.half(), x.half()), F.linear(x.bfloat16(), x.bfloat16())
torch.ops.transformers.grouped_mm_fallback(key.view(-1, 8)[:6], key.view(-1)[:96].view(3, 8, 4), \
    torch.tensor([2, 2, 5], dtype=torch.int32))
torch._grouped_mm(key.view(-1, 8)[:6].bfloat16(), key.view(-1)[:192].view(3, 8, 8).bfloat16(), \
    torch.tensor([2, 2, 6], dtype=torch.int32))
attend(w, key, key), attend(w, key, key, is_causal=True), attend(w, key, key[..., :3], scale=0.7)
attend(w, key, key, mask), attend(w, key, key, w[0, 0]), attend(w, key, key, torch.where(mask, 0.0, -inf))
attend(w, key[:, :2], key[:, 2:], mask, enable_gqa=True), attend(w, key[:, :1], key[:, :1]), \
    attend(w[0], key[0], key[1]), attend(x, x, x)
attend(w.view(2, 2, 2, 5, 7), key.view(2, 2, 2, 7, 7), key.view(2, 2, 2, 7, 7), mask[:, None])
aten._scaled_dot_product_flash_attention_for_cpu(w, key, key, 0.0, True)[0]
F.conv1d(v, f[..., 0], y, 2, 1), F.conv1d(v[0], f[:, :2, :, 0], None, 1, 2, 2, 2), \
    F.conv1d(v, f[:, :, 0], padding="same")
F.conv2d(w, f, y, (2, 1), (1, 0)), F.conv2d(w, f[:, :1], groups=4, padding="same", dilation=(1, 3)), \
    F.conv2d(w[0], f, padding="valid")
F.conv3d(c, f[..., None], y, 1, 1), aten.convolution(w, f, None, [1], [0], [1], False, [0], 1)
F.conv_transpose1d(v, f[..., 0], y, 3, 1, 2), \
    F.conv_transpose2d(w, f[:, :2], y, 2, (1, 0), (1, 1), 2, (1, 2)), \
    F.conv_transpose3d(c, f[..., None], stride=2)
F.batch_norm(w, y, y.abs() + 1, x[0], x[1]), F.batch_norm(x, y, y * y, eps=0.1), \
    F.batch_norm(v, None, None, y, training=True)
a, b = y.clone(), y.abs(); F.batch_norm(w, a, b, training=True)
aten.native_batch_norm(w, y, y, None, None, True, 0.1, 1e-5), \
    aten._native_batch_norm_legit_functional(w, y, y, y, y * y, True, 0.3, 1e-3)
F.instance_norm(w, weight=y, bias=x[0]), F.instance_norm(v, y, y * y + 1, use_input_stats=False)
F.layer_norm(w, (7,)), F.layer_norm(w, (5, 7), w[0, 0], w[1, 1], 0.01), \
    F.layer_norm(x.half(), (4,), y.half()), aten.native_layer_norm(v, [9], None, None, 1e-5)
F.group_norm(w, 2, y, x[0]), F.group_norm(x, 1), aten.native_group_norm(w, y, None, 2, 4, 35, 2, 1e-5), \
    F.local_response_norm(w, 3)
F.rms_norm(w * 1e-4, (7,)), F.rms_norm(x, (4,), y, 0.1), F.rms_norm(x.half() * 1e-2, (4,))
"""

IMAGES = (
    """
F.max_pool1d(v, 3, 2, 1), F.max_pool2d(w, 2), F.max_pool2d(w, 3, 2, 1, ceil_mode=True), \
    F.max_pool2d(w[0], 2, 1, dilation=2), F.max_pool3d(c, 2)
F.max_pool1d(v, 2, return_indices=True), F.max_pool2d(w, 3, 2, 1, return_indices=True), \
    F.max_pool3d(c, 2, 1, return_indices=True)
F.avg_pool1d(v, 4, 3, 1, True), F.avg_pool2d(w, 3, 2, 1), F.avg_pool2d(w, 3, 2, 1, True, False), \
    F.avg_pool2d(w, 2, ceil_mode=True), F.avg_pool2d(w, 2, divisor_override=3), F.avg_pool3d(c, 2)
F.adaptive_avg_pool1d(v, 4), F.adaptive_avg_pool2d(w, 1), F.adaptive_avg_pool2d(w[0], (3, None)), \
    F.adaptive_avg_pool2d(w, (7, 4)), F.adaptive_avg_pool3d(c, (2, 3, 2))
F.adaptive_max_pool1d(v, 4), F.adaptive_max_pool2d(w, 1), F.adaptive_max_pool2d(w, (3, 9)), \
    F.adaptive_max_pool3d(c, 2)
aten.upsample_nearest2d(w, [9, 13], 1.9, 1.9), aten.upsample_bilinear2d(w, [9, 13], False, 1.9, 1.9), \
    aten.upsample_nearest1d(v, [20], 2.3)
vision.roi_align(w, boxes, (2, 3)), vision.roi_align(w, boxes, 2, 0.5, 2, True), \
    vision.nms(boxes[:, 1:], y, 0.5)
"""
    + each(
        'resize(v, 14, mode="@"), resize(c, (4, 9, 2), mode="@"), resize(w, scale_factor=2.0, mode="@"), '
        'resize(w, scale_factor=(0.7, 1.9), mode="@"), resize(w, scale_factor=1.1, mode="@")',
        "nearest nearest-exact",
    )
    + each(
        'resize(w, (8, 3), mode="@"), resize(w, (11, 1), mode="@", align_corners=True), '
        'resize(w, scale_factor=(1.1, 2.7), mode="@"), resize(w, (3, 10), mode="@", antialias=True), '
        'resize(w, scale_factor=0.6, mode="@", antialias=True)',
        "bilinear bicubic",
    )
    + each(
        'F.grid_sample(w, grid, "@", "zeros", False), F.grid_sample(w, grid, "@", "border", True), '
        'F.grid_sample(w, grid, "@", "reflection", False)',
        "bilinear nearest bicubic",
    )
    + """resize(v, 20, mode="linear"), resize(c, scale_factor=1.5, mode="trilinear", align_corners=True), \
    resize(w, (2, 3), mode="area")
aten.grid_sampler_3d(c, grid.view(1, 2, 2, 4, 3), 0, 0, False)
"""
)


def recurrent_weights(
    gates: int, layers: int, directions: int, biases: bool = True, projection: int = 0
) -> list[Any]:
    """For 4 inputs and 3 hidden units."""
    shapes: list[tuple[int, ...]] = []
    for layer in range(layers * directions):
        out = projection or 3
        shapes += [(gates * 3, 4 if layer < directions else out * directions), (gates * 3, out)]
        shapes += [(gates * 3,)] * (2 if biases else 0) + [(projection, 3)] * (1 if projection else 0)
    return [
        torch.randn(shape, generator=torch.Generator().manual_seed(seed)) for seed, shape in enumerate(shapes)
    ]


def recurrent_inputs(_: bool) -> Tensors:
    return {"x": torch.randn(3, 2, 4), "h": torch.randn(4, 2, 3), "c": torch.randn(4, 2, 3)}


WEIGHTS = {
    "deep": recurrent_weights(4, 2, 2),
    "projected": recurrent_weights(4, 1, 1, False, 2),
    "gated": recurrent_weights(3, 2, 1),
    "plain": recurrent_weights(1, 1, 2),
}
RECURRENT = """
torch.lstm(x, (h, c), deep, True, 2, 0.0, False, True, False)
torch.lstm(x.transpose(0, 1), (h[:1, :, :2], c[:1]), projected, False, 1, 0.0, False, False, True)
torch.gru(x, h[:2], gated, True, 2, 0.5, False, False, False)
torch.rnn_tanh(x, h[:2], plain, True, 1, 0.0, False, True, False), \
    torch.rnn_relu(x, h[:2], plain, True, 1, 0.0, False, True, False)
torch.lstm_cell(x[0], (h[0], c[0]), *deep[:4]), torch.gru_cell(x[0], h[0], *gated[:2])
torch.rnn_tanh_cell(x[0], h[0], *plain[:4]), torch.rnn_relu_cell(x[0], h[0], *plain[:4])
"""

QUANTIZATION = """
z = quantized.quantize_per_tensor(w, 0.013, -5, -128, 127, torch.int8); z, \
    quantized.dequantize_per_tensor(z, 0.013, -5, -128, 127, torch.int8)
quantized.quantize_per_tensor(torch.arange(-40.0, 40.0) * 0.05, 0.1, 8, 0, 15, torch.uint8)
s, p = y.abs() / 50, torch.arange(4); \
    z = quantized.quantize_per_channel(w, s, p, 1, -127, 127, torch.int8); z, \
    quantized.dequantize_per_channel(z, s, p, 1, -127, 127, torch.int8)
quantized.dequantize_per_channel((f * 99).to(torch.int8), y.double(), None, 0, -127, 127, torch.int8, \
    out_dtype=torch.float16)
s, p = quantized.choose_qparams.tensor(w, -128, 127, 1e-7, torch.int8); \
    z = quantized.quantize_per_tensor.tensor(w, s, p, -128, 127, torch.int8); s, p, z, \
    quantized.dequantize_per_tensor.tensor(z, s, p, -128, 127, torch.int8)
"""

FAMILIES = {
    "products": Family(
        layer_inputs, PRODUCTS, helpers={"attend": torch.nn.functional.scaled_dot_product_attention}
    ),
    "images": Family(layer_inputs, IMAGES, helpers={"resize": torch.nn.functional.interpolate}),
    "recurrent": Family(recurrent_inputs, RECURRENT, helpers=WEIGHTS),
    "quantization": Family(layer_inputs, QUANTIZATION),
}
