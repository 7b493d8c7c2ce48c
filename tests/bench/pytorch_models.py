"""Pretrained PyTorch models, exported as their users export them: pytorch_models.py NAME FOLDER"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import timm
import torch
import transformers

SENTENCES = [
    "The ferry left the harbour at dawn, and by noon the coast was only a grey line behind us.",
    "Prices rose again in March.",
]
ANY_SIZE = torch.export.Dim.DYNAMIC


@dataclass
class Source:
    module: torch.nn.Module
    inputs: dict[str, Any]
    dynamic: dict[str, Any] = field(default_factory=dict)

    def export(self) -> torch.export.ExportedProgram:
        shapes = {name: self.dynamic.get(name) for name in self.inputs} if self.dynamic else None
        return torch.export.export(self.module.eval(), (), self.inputs, dynamic_shapes=shapes)


def load(kind: Any, repository: str, **settings: Any) -> Any:
    return kind.from_pretrained(repository, dtype=torch.float32, **settings)


def tokens(repository: str, sentences: list[str]) -> dict[str, Any]:
    batch = transformers.AutoTokenizer.from_pretrained(repository)(
        sentences, padding=True, return_tensors="pt"
    )
    return {name: batch[name] for name in ("input_ids", "attention_mask")}


def resnet18() -> Source:
    return Source(timm.create_model("resnet18.a1_in1k", pretrained=True), {"x": torch.randn(1, 3, 224, 224)})


def dinov2() -> Source:
    model = load(transformers.AutoModel, "facebook/dinov2-small")
    return Source(model, {"pixel_values": torch.randn(1, 3, 224, 224)})


def distilbert() -> Source:
    repository = "distilbert/distilbert-base-uncased"
    inputs = tokens(repository, SENTENCES)
    return Source(
        load(transformers.AutoModel, repository), inputs, dict.fromkeys(inputs, {0: ANY_SIZE, 1: ANY_SIZE})
    )


def whisper() -> Source:
    model = load(transformers.WhisperForConditionalGeneration, "openai/whisper-tiny", use_cache=False)
    prompt = torch.tensor([[50258, 50259, 50359, 50363]])
    inputs = {"input_features": torch.randn(1, 80, 3000) / 2, "decoder_input_ids": prompt}
    return Source(model, inputs, {"decoder_input_ids": {1: ANY_SIZE}})


def t5() -> Source:
    repository = "google-t5/t5-small"
    inputs = tokens(repository, SENTENCES)
    inputs["decoder_input_ids"] = inputs["input_ids"][:, :5].clone()
    # PyTorch's ONNX exporter fails on T5's default attention.
    model = load(
        transformers.T5ForConditionalGeneration, repository, use_cache=False, attn_implementation="eager"
    )
    return Source(model, inputs, dict.fromkeys(inputs, {1: ANY_SIZE}))


class WithCache(torch.nn.Module):
    """A decoder whose cache goes in and out as plain tensors."""

    def __init__(self, decoder: Any) -> None:
        super().__init__()
        self.config, self.model, self.lm_head = decoder.config, decoder.model, decoder.lm_head

    def forward(self, input_ids: Any, attention_mask: Any, position_ids: Any, past: list[Any]) -> Any:
        cache = transformers.DynamicCache(config=self.config)
        for index, layer in enumerate(cache.layers):
            layer.lazy_initialization(past[2 * index], past[2 * index + 1])
            layer.keys, layer.values = past[2 * index], past[2 * index + 1]
        hidden = self.model(input_ids, attention_mask, position_ids, cache, use_cache=True).last_hidden_state
        return self.lm_head(hidden), *(part for layer in cache.layers for part in (layer.keys, layer.values))


def smollm2() -> Source:
    repository = "HuggingFaceTB/SmolLM2-135M-Instruct"
    decoder = load(transformers.AutoModelForCausalLM, repository)
    batch, cached = tokens(repository, SENTENCES[:1]), 6
    with torch.no_grad():
        cache = decoder(batch["input_ids"][:, :cached]).past_key_values
    past = [part.contiguous() for layer in cache.layers for part in (layer.keys, layer.values)]
    inputs = {
        "input_ids": batch["input_ids"][:, cached:].clone(),
        "attention_mask": batch["attention_mask"],
        "position_ids": torch.arange(cached, batch["input_ids"].shape[1])[None],
    }
    dynamic = {**dict.fromkeys(inputs, {1: ANY_SIZE}), "past": [{2: ANY_SIZE}] * len(past)}
    return Source(WithCache(decoder), {**inputs, "past": past}, dynamic)


SOURCES: dict[str, Callable[[], Source]] = {
    source.__name__: source for source in (resnet18, dinov2, distilbert, whisper, t5, smollm2)
}


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.export.save(SOURCES[sys.argv[1]]().export(), Path(sys.argv[2], "model.pt2"))
