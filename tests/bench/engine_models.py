"""Put the large models of engine.py, with their inputs, into a folder, as cases like the corpus's."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper

RANDOM = np.random.default_rng(0)


class ResNet50:
    """With random weights, and batch norms folded as exporters fold them."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.weights: list[Any] = []
        x = self.add("Relu", self.conv("image", 3, 64, 7, 2))
        x = self.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        channels = 64
        for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
            for block in range(blocks):
                x = self.bottleneck(x, channels, width, 2 if block == 0 and width > 64 else 1)
                channels = 4 * width
        x = self.add("Flatten", self.add("GlobalAveragePool", x))
        self.output = self.add("Gemm", x, self.weight(1000, channels), self.weight(1000), transB=1)

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def weight(self, *shape: int) -> str:
        values = RANDOM.standard_normal(shape, np.float32) / np.float32(np.sqrt(np.prod(shape[1:])))
        self.weights.append(numpy_helper.from_array(values, f"weight_{len(self.weights)}"))
        return self.weights[-1].name

    def conv(self, x: str, inputs: int, outputs: int, size: int, stride: int = 1) -> str:
        weights, bias = self.weight(outputs, inputs, size, size), self.weight(outputs)
        return self.add("Conv", x, weights, bias, strides=[stride] * 2, pads=[size // 2] * 4)

    def bottleneck(self, x: str, channels: int, width: int, stride: int) -> str:
        y = self.add("Relu", self.conv(x, channels, width, 1))
        y = self.add("Relu", self.conv(y, width, width, 3, stride))
        shortcut = x if channels == 4 * width else self.conv(x, channels, 4 * width, 1, stride)
        return self.add("Relu", self.add("Add", self.conv(y, width, 4 * width, 1), shortcut))

    def save(self, path: Path) -> None:
        image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 224, 224])
        scores = helper.make_tensor_value_info(self.output, onnx.TensorProto.FLOAT, [1, 1000])
        graph = helper.make_graph(self.nodes, "resnet50", [image], [scores], self.weights)
        onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


def write_case(folder: Path, inputs: dict[str, Any]) -> Path:
    """Gives the path at which the model belongs."""
    folder.mkdir()
    for name, values in inputs.items():
        np.save(folder / f"{name}.npy", values)
    case = {"model": "model.onnx", "inputs": {name: f"{name}.npy" for name in inputs}}
    (folder / "case.json").write_text(json.dumps(case), encoding="utf-8")
    return folder / "model.onnx"


def main() -> None:
    root = Path(sys.argv[1])
    ResNet50().save(write_case(root / "resnet50", {"image": RANDOM.random((1, 3, 224, 224), np.float32)}))
    tokens = RANDOM.integers(1000, 30000, (1, 128))
    text = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": 0 * tokens}
    for name, file in (("minilm", "model.onnx"), ("minilm-int8", "model_quantized.onnx")):
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), write_case(root / name, text))


if __name__ == "__main__":
    main()
