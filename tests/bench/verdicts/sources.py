"""The pretrained models of the campaign, exported to ONNX, with real inputs."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
import skimage.transform
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download

Feeds = dict[str, Any]

SENTENCES = [
    "The ferry left the harbour at dawn, and by noon the coast was only a grey line behind us.",
    "Prices rose again in March.",
    "She tuned the old piano twice before the concert, but one string kept slipping.",
    "Water boils at a lower temperature on a mountain, so rice takes longer to cook there.",
]


def photographs(height: int, width: int) -> list[Any]:
    """Channels last, from 0 to 1."""
    pictures = [getattr(skimage.data, name)() for name in ("chelsea", "astronaut", "coffee", "rocket")]
    return [
        skimage.transform.resize(picture, (height, width))[None].astype(np.float32) for picture in pictures
    ]


def image_samples() -> list[Feeds]:
    return [
        {"image": ((image - 0.45) / 0.226).transpose(0, 3, 1, 2).copy()} for image in photographs(224, 224)
    ]


def text_samples(repository: str, names: list[str]) -> list[Feeds]:
    """Batches of two, so that one sentence of each is padded."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batches = [tokenizer(SENTENCES[i : i + 2], padding=True, return_tensors="np") for i in (0, 2)]
    return [{name: batch.get(name, 0 * batch["input_ids"]) for name in names} for batch in batches]


class FirstResult(torch.nn.Module):
    def __init__(self, inner: Any, names: list[str], **fixed: Any) -> None:
        super().__init__()
        self.inner, self.names, self.fixed = inner, names, fixed

    def forward(self, *arguments: Any) -> Any:
        return self.inner(**dict(zip(self.names, arguments, strict=True)), **self.fixed)[0]


def export(module: Any, samples: list[Feeds], path: Path, dynamo: bool = True) -> list[Feeds]:
    arguments = tuple(torch.from_numpy(value) for value in samples[0].values())
    names = list(samples[0])
    torch.onnx.export(
        module.eval(),
        arguments,
        path,
        input_names=names,
        output_names=["result"],
        dynamo=dynamo,
        opset_version=18,
        verbose=False,
    )
    shape = [value.shape for value in samples[0].values()]
    return [sample for sample in samples if [value.shape for value in sample.values()] == shape]


def resnet18(path: Path) -> list[Feeds]:
    return export(timm.create_model("resnet18.a1_in1k", pretrained=True), image_samples(), path, dynamo=False)


def dinov2(path: Path) -> list[Feeds]:
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    return export(FirstResult(model, ["pixel_values"]), image_samples(), path)


def minilm(path: Path) -> list[Feeds]:
    shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    return text_samples(
        "sentence-transformers/all-MiniLM-L6-v2", ["input_ids", "attention_mask", "token_type_ids"]
    )


def resnet50(path: Path) -> list[Feeds]:
    model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    return export(FirstResult(model, ["pixel_values"]), image_samples(), path)


def distilgpt2(path: Path) -> list[Feeds]:
    repository, names = "distilbert/distilgpt2", ["input_ids", "attention_mask"]
    model = transformers.AutoModelForCausalLM.from_pretrained(repository)
    return export(FirstResult(model, names, use_cache=False), text_samples(repository, names), path)


def distilbert(path: Path) -> list[Feeds]:
    repository, names = (
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        ["input_ids", "attention_mask"],
    )
    model = transformers.AutoModelForSequenceClassification.from_pretrained(repository)
    return export(FirstResult(model, names), text_samples(repository, names), path)


def t5_encoder(path: Path) -> list[Feeds]:
    names = ["input_ids", "attention_mask"]
    model = transformers.T5EncoderModel.from_pretrained("google-t5/t5-small", attn_implementation="eager")
    return export(FirstResult(model, names), text_samples("google-t5/t5-small", names), path)


def smollm2(path: Path) -> list[Feeds]:
    repository, names = "HuggingFaceTB/SmolLM2-135M-Instruct", ["input_ids", "attention_mask"]
    model = transformers.AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)
    return export(FirstResult(model, names, use_cache=False), text_samples(repository, names), path)


def whisper_encoder(path: Path) -> list[Feeds]:
    seconds = np.arange(5 * 16000) / 16000
    vowels = np.sin(2 * np.pi * (120 + 20 * seconds) * seconds) ** 9 * np.sin(2 * np.pi * 2 * seconds) ** 2
    extractor = transformers.WhisperFeatureExtractor.from_pretrained("openai/whisper-tiny")
    features = extractor(0.3 * vowels, sampling_rate=16000, return_tensors="np")["input_features"]
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    return export(FirstResult(model, ["input_features"]), [{"features": features}], path)


# Each writes its model and gives its samples. With it go the conversions that are usual for its kind.
SOURCES: dict[str, tuple[Callable[[Path], list[Feeds]], list[str]]] = {
    "resnet18": (resnet18, ["copy", "float16", "qdq", "qdq-per-tensor", "qoperator"]),
    "minilm": (minilm, ["copy", "fused", "float16", "published-int8", "qdq", "4-bit"]),
    "resnet50": (resnet50, ["optimized", "float16", "qdq"]),
    "distilgpt2": (distilgpt2, ["optimized", "float16", "dynamic"]),
    "distilbert": (distilbert, ["fused", "float16", "dynamic", "4-bit"]),
    "t5-encoder": (t5_encoder, ["optimized", "dynamic", "4-bit"]),
    "dinov2": (dinov2, ["optimized", "float16", "dynamic"]),
    "whisper-encoder": (whisper_encoder, ["float16"]),
    "smollm2": (smollm2, ["4-bit"]),
}
