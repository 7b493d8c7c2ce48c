"""Writes metadata/keras.json: one line for each class of layer or operation.

usage: python -m tools.metadata.keras

Options and their defaults come from the installed Keras 3; categories and summaries from keras_summaries.txt.
"""

import inspect
from typing import Any

import keras
from keras.src.ops import core, math, nn, numpy

from tools.metadata.files import read_summaries, write_catalog

TYPES = {bool: "boolean", int: "int64", float: "float32", str: "string", tuple: "int64[]"}
UNLISTED = ("self", "name", "kwargs", "args", "weights", "dtype", "initializer", "regularizer", "constraint")
# Every layer has these.
COMMON = [
    {"name": "dtype", "type": "string", "default": "float32"},
    {"name": "trainable", "type": "boolean", "default": True, "visible": False},
]


def options_of(kind: type | None) -> list[dict[str, Any]]:
    options = []
    for name, parameter in inspect.signature(kind).parameters.items() if kind else ():
        if not name.endswith(UNLISTED):
            known = TYPES.get(type(parameter.default))
            options.append({"name": name} | ({"type": known, "default": parameter.default} if known else {}))
    return options


def describe(name: str, summary: dict[str, str]) -> dict[str, Any]:
    arguments = {"inputs": [{"name": "input", "list": True}], "outputs": [{"name": "output", "list": True}]}
    if name.startswith("ops."):
        name = name.removeprefix("ops.")
        kind = next(getattr(module, name) for module in (numpy, nn, math, core) if hasattr(module, name))
        return {"name": name, "module": "keras.ops"} | summary | arguments | {"attributes": options_of(kind)}
    exported = "GroupQueryAttention" if name == "GroupedQueryAttention" else name
    options = options_of(getattr(keras.layers, exported, None))
    return {"name": name} | summary | arguments | {"attributes": options + COMMON}


if __name__ == "__main__":
    write_catalog("keras", [describe(*entry) for entry in sorted(read_summaries("keras").items())])
