"""Write one model of narrow.py, with its inputs, as a case like the corpus's: narrow_models.py NAME FOLDER"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from engine_models import write_case
from huggingface_hub import hf_hub_download
from narrow_decoders import RANDOM, Decoder, GraphWriter, Sizes
from onnxruntime import quantization
from onnxruntime.transformers import float16
from safetensors.numpy import load_file


def small_decoder(encoding: str, folder: Path) -> None:
    """103 million weights."""
    decoder = Decoder(Sizes(tokens=32, layers=8, width=1024, inner=2816, heads=16, key_heads=16), encoding)
    x = RANDOM.standard_normal((32, 1024)).astype(decoder.real)
    decoder.write(write_case(folder, {"x": x}), x)


def llama(sizes: Sizes, encoding: str, folder: Path) -> None:
    x = RANDOM.integers(0, sizes.vocabulary, sizes.tokens)
    path = write_case(folder, {"x": x})
    with open(folder / "weights.data", "wb") as data:
        Decoder(sizes, encoding, data).write(path, x)


def lstm(steps: int, folder: Path) -> None:
    graph, x = GraphWriter(), RANDOM.standard_normal((steps, 1, 64), np.float32)
    weights = [graph.store(RANDOM.standard_normal((1, 256, 64), np.float32) / 8) for _ in range(2)]
    graph.add("LSTM", "x", *weights, hidden_size=64)
    graph.save(write_case(folder, {"x": x}), x, np.float32)


def minilm_float16(folder: Path) -> None:
    tokens = RANDOM.integers(1000, 30000, (1, 128))
    text = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": 0 * tokens}
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    onnx.save(float16.convert_float_to_float16(model, keep_io_types=True), write_case(folder, text))


class ResNet18(GraphWriter):
    """timm's pretrained weights, with the batch norms folded as exporters fold them."""

    def __init__(self) -> None:
        super().__init__()
        self.state = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
        x = self.add("Relu", self.conv("x", "conv1", "bn1", 2))
        x = self.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for block in (f"layer{stage}.{i}." for stage in range(1, 5) for i in range(2)):
            shrinks = block + "downsample.0.weight" in self.state
            y = self.add("Relu", self.conv(x, block + "conv1", block + "bn1", 2 if shrinks else 1))
            shortcut = self.conv(x, block + "downsample.0", block + "downsample.1", 2) if shrinks else x
            x = self.add("Relu", self.add("Add", self.conv(y, block + "conv2", block + "bn2", 1), shortcut))
        x = self.add("Flatten", self.add("GlobalAveragePool", x))
        self.add("Gemm", x, self.store(self.state["fc.weight"]), self.store(self.state["fc.bias"]), transB=1)

    def conv(self, x: str, name: str, norm: str, stride: int) -> str:
        factor = self.state[f"{norm}.weight"] / np.sqrt(self.state[f"{norm}.running_var"] + np.float32(1e-5))
        weights = self.state[f"{name}.weight"] * factor[:, None, None, None]
        bias = self.state[f"{norm}.bias"] - self.state[f"{norm}.running_mean"] * factor
        padding = [weights.shape[-1] // 2] * 4
        return self.add("Conv", x, self.store(weights), self.store(bias), strides=[stride] * 2, pads=padding)


class OneSample(quantization.CalibrationDataReader):
    def __init__(self, x: Any) -> None:
        self.samples = iter([{"x": x}])

    def get_next(self) -> dict[str, Any] | None:
        return next(self.samples, None)


def resnet18_qdq(folder: Path) -> None:
    x = RANDOM.standard_normal((1, 3, 224, 224), np.float32)
    path, source = write_case(folder, {"x": x}), folder / "float32.onnx"
    ResNet18().save(source, x, np.float32)
    quantization.quantize_static(source, path, OneSample(x), per_channel=True)
    source.unlink()


WRITERS: dict[str, Callable[[Path], None]] = {
    **{f"decoder-{kind}": partial(small_decoder, kind) for kind in ("float32", "float16", "int8", "4-bit")},
    "lstm-10000": partial(lstm, 10_000),
    "lstm-50000": partial(lstm, 50_000),
    "minilm-float16": minilm_float16,
    "resnet18-qdq": resnet18_qdq,
    "llama-1b-float16": partial(llama, Sizes(64, 16, 2048, 8192, 32, 8, 128_256), "float16"),
    "llama-8b-4-bit": partial(llama, Sizes(16, 32, 4096, 14336, 32, 8, 128_256), "4-bit"),
}

if __name__ == "__main__":
    WRITERS[sys.argv[1]](Path(sys.argv[2]))
