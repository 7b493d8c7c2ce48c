"""Makes the models and samples that repair.py measures: python repair_models.py FOLDER."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
import timm
import torch
from onnxruntime.quantization import QuantFormat, quantize_dynamic, quantize_static
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from repair_calibration import Calibration
from transformers import AutoModelForCausalLM, AutoTokenizer, T5EncoderModel

TEXTS = [
    "The house is wonderful, and the garden behind it is larger than anyone had expected it to be.",
    "A compiler turns the text of a program into instructions that a processor can carry out one by one.",
    "She walked to the station in the rain, only to find that the last train had left an hour before.",
    "Water boils at a lower temperature on a mountain, because the pressure of the air is lower there.",
    "The committee met on Tuesday and agreed to postpone the vote until the new figures had been checked.",
    "To make bread, mix flour with water, salt and yeast, and leave the dough to rise in a warm place.",
    "In the second half the visitors scored twice, and the home crowd began to leave well before the end.",
    "If you divide both sides of the equation by three, you find that the unknown must be equal to seven.",
]
PHOTOS = ("astronaut", "chelsea", "coffee", "rocket", "cat", "immunohistochemistry")


class FirstResult(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]


def export(folder: Path, module: Any, samples: list[dict[str, Any]]) -> None:
    """Half of the samples are kept from opscope."""
    for number, sample in enumerate(samples):
        part = folder / ("seen" if number % 2 == 0 else "unseen")
        part.mkdir(parents=True, exist_ok=True)
        np.savez(part / f"{number:02}.npz", **sample)
    example = tuple(torch.from_numpy(array) for array in samples[0].values())
    torch.onnx.export(
        module.eval(),
        example,
        folder / "float.onnx",
        input_names=list(samples[0]),
        external_data=False,
        verbose=False,
    )


def token_samples(name: str) -> list[dict[str, Any]]:
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokens = [np.array([tokenizer(text)["input_ids"][:16]]) for text in TEXTS]
    return [{"input_ids": ids, "attention_mask": np.ones_like(ids)} for ids in tokens]


def resnet(folder: Path) -> None:
    random = np.random.default_rng(0)
    samples = []
    for name in PHOTOS:
        photo = getattr(skimage.data, name)()
        for _ in range(4):
            top, left = (random.integers(0, size - 224) for size in photo.shape[:2])
            crop = (photo[top : top + 224, left : left + 224] / 255 - [0.485, 0.456, 0.406]) / [
                0.229,
                0.224,
                0.225,
            ]
            samples.append({"image": np.ascontiguousarray(crop.transpose(2, 0, 1)[None], np.float32)})
    export(folder, timm.create_model("resnet18.a1_in1k", pretrained=True), samples)
    quantize_static(
        folder / "float.onnx",
        folder / "qdq.onnx",
        Calibration(samples[::2]),
        QuantFormat.QDQ,
        per_channel=False,
    )


def llama(folder: Path) -> None:
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    export(
        folder,
        FirstResult(
            AutoModelForCausalLM.from_pretrained(
                name, dtype=torch.float32, use_cache=False, attn_implementation="eager"
            )
        ),
        token_samples(name),
    )
    quantizer = MatMulNBitsQuantizer(str(folder / "float.onnx"), block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.save_model_to_file(str(folder / "nbits.onnx"))


def encoder(folder: Path, name: str) -> None:
    export(
        folder,
        FirstResult(T5EncoderModel.from_pretrained(name, attn_implementation="eager")),
        token_samples(name),
    )
    quantize_dynamic(folder / "float.onnx", folder / "dynamic.onnx", op_types_to_quantize=["MatMul"])


if __name__ == "__main__":
    root = Path(sys.argv[1])
    encoder(root / "t5-small", "google-t5/t5-small")
    encoder(root / "flan-t5-small", "google/flan-t5-small")
    resnet(root / "resnet18")
    llama(root / "smollm2")
