"""Writes the models and inputs of the manual's walk-throughs. The weights are random, with fixed seeds.

usage: python3 make.py FOLDER
"""

import math
import random
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from encoding import ONNX_TYPES, Array, GraphDef, Onnx, safetensors


def noise(seed: str, shape: list[int], spread: float, type: str = "f") -> Array:
    source = random.Random(seed)
    return Array(shape, [source.gauss(0, spread) for _ in range(math.prod(shape))], type)


def encoder(norm_type: str) -> bytes:
    """A float16 sentence encoder. Its layer norm is spelled out, as exporters do before operator set 17."""
    g = Onnx()
    tokens = g.input("tokens", [1, 8, 32], "e")
    up = noise("up", [32, 64], 0.2, "e")
    down = noise("down", [64, 32], 0.1, "e")
    # Trained transformers often have a feature or two that are hundreds of times larger than the rest.
    down.values[7::32] = [400 * abs(value) for value in down.values[7::32]]
    x = g.node("ffn/relu", "Relu", g.node("ffn/up", "MatMul", tokens, g.constant("ffn/up/weight", up)))
    x = g.node("ffn/add", "Add", tokens, g.node("ffn/down", "MatMul", x, g.constant("ffn/down/weight", down)))

    if norm_type != "e":
        x = g.node("norm/widen", "Cast", x, to=ONNX_TYPES[norm_type])
    centred = g.node("norm/centred", "Sub", x, g.node("norm/mean", "ReduceMean", x, axes=[-1]))
    x = g.node("norm/square", "Pow", centred, g.constant("norm/two", Array([], [2], norm_type)))
    x = g.node("norm/variance", "ReduceMean", x, axes=[-1])
    x = g.node("norm/add", "Add", x, g.constant("norm/epsilon", Array([], [1e-5], norm_type)))
    x = g.node("norm/div", "Div", centred, g.node("norm/sqrt", "Sqrt", x))
    if norm_type != "e":
        x = g.node("norm/narrow", "Cast", x, to=ONNX_TYPES["e"])

    x = g.node("pool", "ReduceMean", x, axes=[1], keepdims=0)
    x = g.node("embedding", "Div", x, g.node("length", "ReduceL2", x, axes=[-1]))
    return g.finish(x, [1, 32], "e")


@dataclass
class Conv:
    name: str
    weight: Array  # Outputs, inputs, height, width.
    stride: int = 1
    groups: int = 1


def convolutions() -> list[Conv]:
    """The start of a MobileNet."""
    stem = noise("stem", [16, 3, 3, 3], 0.27)
    depthwise = noise("depthwise", [16, 1, 3, 3], 0.45)
    pointwise = noise("pointwise", [32, 16, 1, 1], 0.35)
    # Folding a batch norm can leave one channel with far larger weights, which its neighbours make up for.
    stem.values[135:162] = [value / 10 for value in stem.values[135:162]]
    depthwise.values[45:54] = [100 * value for value in depthwise.values[45:54]]
    pointwise.values[5::16] = [value / 10 for value in pointwise.values[5::16]]
    return [
        Conv("stem", stem),
        Conv("depthwise", depthwise, groups=16),
        Conv("pointwise", pointwise),
        Conv("reduce", noise("reduce", [32, 32, 3, 3], 0.08), stride=2),
    ]


def classifier_in_tensorflow() -> bytes:
    g = GraphDef()
    x = g.input("image", [1, 8, 8, 3])
    for conv in convolutions():
        outputs, inputs, height, width = conv.weight.shape
        area = height * width
        # TensorFlow's order is height, width, inputs, outputs.
        values = [
            v
            for at in range(area)
            for i in range(inputs)
            for v in conv.weight.values[i * area + at :: inputs * area]
        ]
        shape = [height, width, inputs * conv.groups, outputs // conv.groups]
        weight = g.constant(f"{conv.name}/weight", Array(shape, values))
        op = "DepthwiseConv2dNative" if conv.groups > 1 else "Conv2D"
        x = g.node(
            f"{conv.name}/conv", op, x, weight, strides=[1, conv.stride, conv.stride, 1], padding="SAME"
        )
        x = g.node(f"{conv.name}/relu", "Relu", x)
    x = g.node("pool", "Mean", x, g.constant("pool/axes", Array([2], [1, 2], "i")))
    g.node("logits", "MatMul", x, g.constant("logits/weight", noise("logits", [32, 10], 0.3)))
    return g.finish()


def int8_weight(g: Onnx, name: str, weight: Array, per_channel: bool) -> str:
    shape = weight.shape[:1] if per_channel else []
    size = len(weight.values) // math.prod(shape)
    scales = [max(map(abs, weight.values[at : at + size])) / 127 for at in range(0, len(weight.values), size)]
    steps = replace(
        weight, values=[round(v / scales[at // size]) for at, v in enumerate(weight.values)], type="b"
    )
    inputs = g.constant(f"{name}_int8", steps), g.constant(f"{name}_scale", Array(shape, scales))
    return g.node(name, "DequantizeLinear", *inputs, axis=0)


def classifier_in_onnx(even_padding: bool = False, int8: bool = False, per_channel: bool = False) -> bytes:
    g = Onnx()
    x = g.input("image", [1, 3, 8, 8])
    for conv in convolutions():
        name = f"{conv.name}/weight"
        weight = int8_weight(g, name, conv.weight, per_channel) if int8 else g.constant(name, conv.weight)
        after = conv.weight.shape[-1] // 2
        # With a stride of 2 on an even size, TensorFlow's SAME pads only the bottom and the right.
        before = after if conv.stride == 1 or even_padding else 0
        settings = {"strides": [conv.stride] * 2, "pads": [before, before, after, after]}
        x = g.node(f"{conv.name}/conv", "Conv", x, weight, group=conv.groups, **settings)
        x = g.node(f"{conv.name}/relu", "Relu", x)
    x = g.node("pool", "ReduceMean", x, axes=[2, 3], keepdims=0)
    x = g.node("logits", "MatMul", x, g.constant("logits/weight", noise("logits", [32, 10], 0.3)))
    return g.finish(x, [1, 10])


def checkpoint(gone_wrong: bool = False) -> bytes:
    tensors = {"embedding.weight": noise("embedding", [8, 16], 1)}
    for layer in range(4):
        tensors[f"layers.{layer}.weight"] = noise(f"weight {layer}", [16, 16], 0.25)
        tensors[f"layers.{layer}.bias"] = noise(f"bias {layer}", [16], 0.1)
    if gone_wrong:
        tensors["layers.1.bias"].values[3] += 0.5
        tensors["layers.2.weight"].values[40] = math.nan
        del tensors["layers.3.bias"]
    return safetensors(tensors)


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    image = noise("image", [1, 8, 8, 3], 1)
    planes = Array([1, 3, 8, 8], [value for channel in range(3) for value in image.values[channel::3]])
    files = {
        "encoder.onnx": encoder("e"),
        "encoder-fixed.onnx": encoder("f"),
        "tokens.npy": noise("tokens", [1, 8, 32], 1, "e").npy(),
        "source.pb": classifier_in_tensorflow(),
        "converted.onnx": classifier_in_onnx(even_padding=True),
        "converted-fixed.onnx": classifier_in_onnx(),
        "float.onnx": classifier_in_onnx(),
        "int8.onnx": classifier_in_onnx(int8=True),
        "int8-per-channel.onnx": classifier_in_onnx(int8=True, per_channel=True),
        "image-nhwc.npy": image.npy(),
        "image-nchw.npy": planes.npy(),
        "step-100.safetensors": checkpoint(),
        "step-200.safetensors": checkpoint(gone_wrong=True),
    }
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    main()
