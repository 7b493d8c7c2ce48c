"""Saves small files of weights with PyTorch and safetensors, each beside the values that it should give.

usage: python tools/record/weight_files.py

It needs the packages torch, safetensors and numpy. The files were last recorded with torch 2.16.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file

RECORDED = Path(__file__).resolve().parents[2] / "tests/core/formats/weights/recorded"
TYPES = (
    "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz "
    "float8_e8m0fnu int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool complex64"
).split()


def expect(name: str, tensors: dict[str, Any]) -> None:
    """The floats that NumPy lacks are widened to float32."""
    arrays = {}
    for key, given in tensors.items():
        tensor = given.detach().resolve_conj().resolve_neg() if torch.is_tensor(given) else given
        is_narrow = str(tensor.dtype).startswith(("torch.bfloat", "torch.float8"))
        arrays[key] = np.asarray(tensor.float() if is_narrow else tensor).copy(order="C")
    np.savez_compressed(RECORDED / f"{name}.npz", allow_pickle=False, **arrays)


def save_in_each_form(name: str, content: object) -> None:
    torch.save(content, RECORDED / f"{name}.pt")
    torch.save(content, RECORDED / f"{name}-protocol5.pt", pickle_protocol=5)
    torch.save(content, RECORDED / f"{name}-old.pt", _use_new_zipfile_serialization=False)


def record_types() -> None:
    values = torch.randn(2, 3) * 5
    tensors = {name: (values.abs() if name[0] == "u" else values).to(getattr(torch, name)) for name in TYPES}
    tensors |= {"scalar": torch.tensor(3.0), "empty": torch.zeros(0, 3)}
    save_in_each_form("types", tensors)
    save_file(tensors, RECORDED / "types.safetensors", metadata={"format": "pt"})
    expect("types", tensors)


def record_views() -> None:
    base, pairs = torch.randn(2, 3, 4), torch.randn(3, 2, dtype=torch.complex64)
    tensors = {
        "base": base,
        "tied": base.detach(),
        "permuted": base.permute(2, 0, 1),
        "sliced": base[1:, ::2, 3],
        "expanded": base[0, :, :1].expand(3, 5),
        "parameter": torch.nn.Parameter(base[1]),
        "channels_last": torch.randn(1, 3, 2, 2).to(memory_format=torch.channels_last),
        "conjugated": pairs.conj(),
        "negated": pairs.clone().conj().imag,
        "numpy": base.numpy()[0],
        "numpy_by_column": np.asfortranarray(base.numpy()[1]),
    }
    save_in_each_form("views", tensors)
    expect("views", tensors)


def record_training() -> None:
    model = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.BatchNorm1d(4), torch.nn.Linear(4, 2))
    model.add_module("again", model[2])
    optimizer = torch.optim.Adam(model.parameters())
    model[:3](torch.randn(5, 3)).square().sum().backward()
    optimizer.step()
    weights, state = model.state_dict(), optimizer.state_dict()

    # The old form holds the source of each class, so a whole module is saved only in the new one.
    torch.save(model, RECORDED / "module.pt")
    expect("module", weights)

    settings = argparse.Namespace(rate=0.1)
    save_in_each_form("checkpoint", {"epoch": 3, "args": settings, "model": weights, "optimizer": state})
    moments = {f"optimizer.state.{i}.{k}": v for i, own in state["state"].items() for k, v in own.items()}
    expect("checkpoint", {f"model.{name}": tensor for name, tensor in weights.items()} | moments)

    shard_of = {name: f"part-0000{1 + i % 2}-of-00002.bin" for i, name in enumerate(weights)}
    for shard in set(shard_of.values()):
        torch.save({name: weights[name] for name in weights if shard_of[name] == shard}, RECORDED / shard)
    (RECORDED / "module.bin.index.json").write_text(json.dumps({"weight_map": shard_of}) + "\n")


def record_rarities() -> None:
    dense = torch.tensor([[0.0, 2.0], [3.0, 0.0]])
    nibbles = torch.tensor([0x21, 0xF7], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    tensors = {"sparse": dense.to_sparse(), "meta": torch.empty(3, 4, device="meta"), "float4": nibbles}
    torch.save(tensors, RECORDED / "rare.pt")


def main() -> None:
    RECORDED.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    record_types()
    record_views()
    record_training()
    record_rarities()


if __name__ == "__main__":
    main()
