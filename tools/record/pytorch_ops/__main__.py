"""Records what PyTorch computes for each case, into tests/core/formats/pt2/recorded.

usage: python -m tools.record.pytorch_ops [FAMILY...]

A family's cases are exported together, as torch.export gives them and decomposed to the core operators. The
expected values are those of eager PyTorch, at sizes other than the export's where a family is dynamic.
"""

import io
import json
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tools.record.pytorch_ops import elementwise, layers, programs, shapes
from tools.record.pytorch_ops.family import Cases, Family

RECORDED = Path(__file__).resolve().parents[3] / "tests/core/formats/pt2/recorded"
FAMILIES = elementwise.FAMILIES | shapes.FAMILIES | layers.FAMILIES | programs.FAMILIES


def without_origins(item: Any) -> Any:
    """They are most of the file, and name this machine's folders."""
    if isinstance(item, dict):
        return {key: {} if key == "metadata" else without_origins(value) for key, value in item.items()}
    return [without_origins(value) for value in item] if isinstance(item, list) else item


def save(program: torch.export.ExportedProgram, path: Path) -> None:
    saved = io.BytesIO()
    torch.export.save(program, saved)
    with zipfile.ZipFile(saved) as archive, zipfile.ZipFile(path, "w") as packed:
        for name in archive.namelist():
            content = archive.read(name)
            if name.endswith("models/model.json"):
                content = json.dumps(without_origins(json.loads(content)), separators=(",", ":")).encode()
            if "/.data/" not in name:
                packed.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)


def as_array(tensor: Any) -> Any:
    tensor = torch.as_tensor(tensor).detach().contiguous()
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()


def record(name: str, family: Family) -> None:
    torch.manual_seed(0)
    module = Cases(family)
    program = torch.export.export(module, (family.inputs(False),), dynamic_shapes=family.dynamic_shapes())
    save(program, RECORDED / f"{name}.pt2")
    if family.decomposes:
        save(program.run_decompositions(), RECORDED / f"{name}.core.pt2")
    inputs = family.inputs(True)
    arrays = {f"in {key}": as_array(tensor).copy() for key, tensor in inputs.items()}
    with torch.no_grad():
        results = module.by_case(inputs)
    for case, tensors in results.items():
        arrays |= {
            f"out {case} #{index}".replace("/", "÷"): as_array(tensor) for index, tensor in enumerate(tensors)
        }
    np.savez_compressed(RECORDED / f"{name}.npz", **arrays)


for family_name in sys.argv[1:] or FAMILIES:
    record(family_name, FAMILIES[family_name])
    print(family_name, flush=True)
