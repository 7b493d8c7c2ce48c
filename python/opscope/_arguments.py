"""Turns arrays and keyword arguments into the words of a command line."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._program import Error

PathLike = str | os.PathLike[str]


def path_of(path: PathLike) -> str:
    """The program may have been started in another folder."""
    return str(Path(path).absolute())


def is_torch(value: object, kind: str) -> bool:
    """Whoever holds such a value has imported the framework, so this never does."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor if kind == "tensor" else torch.nn.Module)


def to_array(value: Any) -> Any:
    if is_torch(value, "tensor"):
        value = value.detach().cpu()
        is_foreign = value.is_floating_point() and not str(value.dtype).startswith(
            ("torch.float16", "torch.float64")
        )
        value = (value.float() if is_foreign else value).resolve_conj().numpy()
    array = np.asarray(value)
    if array.dtype == object:
        if not all(isinstance(element, str | bytes) for element in array.flat):
            raise Error(
                f"an input must be an array, a tensor or a file's path, not this {type(value).__name__}"
            )
        return np.array(array.tolist())
    return array


def _file_for(value: Any, path: Path) -> str:
    if isinstance(value, str | os.PathLike):
        return path_of(value)
    np.save(path, to_array(value))
    return str(path)


def input_words(inputs: Any, folder: Path) -> list[str]:
    if inputs is None:
        return []
    if isinstance(inputs, Mapping):
        files = [
            _file_for(value, folder / f"input{number}.npy") for number, value in enumerate(inputs.values())
        ]
        return [f"--input={name}={file}" for name, file in zip(inputs, files, strict=True)]
    if isinstance(inputs, tuple):
        np.savez(folder / "inputs.npz", *map(to_array, inputs))
        return [f"--input={folder / 'inputs.npz'}"]
    return [f"--input={_file_for(inputs, folder / 'input.npy')}"]


def option_words(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if value is True:
            words.append(option)
        elif isinstance(value, Mapping):
            words += [f"{option}={key}={item}" for key, item in value.items()]
        elif isinstance(value, list | tuple):
            words += [f"{option}={item}" for item in value]
        elif value is not None and value is not False:
            is_path = isinstance(value, os.PathLike) or name in ("tokenizer", "labels", "catalog")
            words.append(f"{option}={path_of(value) if is_path else value}")
    return words
