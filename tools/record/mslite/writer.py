"""Writes .ms files of one node, with the slots and numbers in metadata/mslite.json."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from case import Array

CATALOG = json.loads((Path(__file__).resolve().parents[3] / "metadata/mslite.json").read_text())
TYPE_NUMBERS = {"bool": 30, "int8": 32, "int16": 33, "int32": 34, "int64": 35, "uint8": 37, "float32": 43}

# A table maps field ids to numpy scalars, numpy vectors, strings, tables and lists of tables.
Table = dict[int, Any]


def emit(builder: flatbuffers.Builder, value: Any) -> int:
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [emit(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    offsets = {slot: emit(builder, x) for slot, x in value.items() if not isinstance(x, np.generic)}
    builder.StartObject(max(value, default=0) + 1)
    for slot, x in value.items():
        if slot in offsets:
            builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
        else:
            getattr(builder, f"Prepend{x.dtype.name.capitalize()}Slot")(slot, x.item(), None)
    return builder.EndObject()


def encode(attribute: dict[str, Any], value: Any) -> Any:
    kind = attribute["type"]
    if "values" in attribute:
        values = attribute["values"]
        names = values.items() if isinstance(values, dict) else enumerate(values)
        return np.dtype(attribute["storage"]).type(next(int(key) for key, name in names if name == value))
    if kind == "table":
        return {0: [{0: np.array(row, np.int64)} for row in value]}
    if kind == "table[]":
        return [{0: name, 1: np.frombuffer(x.tobytes(), np.uint8)} for name, x in value.items()]
    if kind.endswith("[]"):
        return np.array(value, kind[:-2])
    return value if kind == "string" else np.dtype(kind.replace("boolean", "bool")).type(value)


@dataclass
class Stored:
    """A tensor with more to it than its array: `fields` go into its table."""

    array: Array
    fields: Table = field(default_factory=dict)


def quantized(array: Array, scales: list[float], zero_point: int = 0) -> Stored:
    return Stored(
        array, {7: [{0: np.float64(x), 1: np.int32(zero_point), 6: np.bool_(True)} for x in scales]}
    )


def tensor_table(name: str, tensor: Stored, constant: bool) -> Table:
    array = tensor.array
    table = {
        0: np.int32(0 if constant else 2),
        1: np.int32(TYPE_NUMBERS[array.dtype.name]),
        3: np.int32(1),
        9: name,
    }
    table[2] = np.array(array.shape, np.int32)
    if constant:
        table[6] = np.frombuffer(array.tobytes(), np.uint8)
    return table | tensor.fields


class Op:
    """A node whose `given` operands are the model's inputs, and whose others are constants.

    Its `wanted` results are the model's outputs.
    """

    def __init__(
        self,
        name: str,
        *operands: Array | Stored,
        given: slice = slice(1),
        results: tuple[Stored, ...] = (Stored(np.zeros((), np.float32)),),
        wanted: slice = slice(None),
        quant_type: int = 0,
        **attributes: Any,
    ) -> None:
        self.name, self.results, self.quant_type, self.attributes = name, results, quant_type, attributes
        self.operands = [x if isinstance(x, Stored) else Stored(x) for x in operands]
        self.given = np.arange(len(operands), dtype=np.uint32)[given]
        self.wanted = wanted
        self.inputs = {f"x{i}": self.operands[i].array for i in self.given}

    def primitive(self, generation: int) -> Table:
        entry = next(op for op in CATALOG if (op["name"], op["version"]) == (self.name, generation))
        known = {attribute["name"]: attribute for attribute in entry.get("attributes", [])}
        options = {known[name]["slot"]: encode(known[name], x) for name, x in self.attributes.items()}
        return {0: np.uint8(entry["ids"][0]), 1: options}

    def file(self, generation: int) -> bytes:
        tensors = [tensor_table(f"x{i}", x, i not in self.given) for i, x in enumerate(self.operands)]
        tensors += [tensor_table(f"y{i}", y, False) for i, y in enumerate(self.results)]
        indices = np.arange(len(tensors), dtype=np.uint32)
        inputs, operands, outputs = self.given, indices[: len(self.operands)], indices[len(self.operands) :]
        node = {
            0: "node",
            2: self.primitive(generation),
            3: operands,
            4: outputs,
            5: np.int32(self.quant_type),
        }
        outputs = outputs[self.wanted]
        graph = {0: "main", 1: inputs, 2: outputs, 3: np.zeros(1, np.uint32), 4: indices}
        version = f"MindSpore Lite {'2.0.0' if generation == 2 else '1.1.0'}"
        builder = flatbuffers.Builder()
        root = emit(
            builder, {0: "model", 1: version, 3: inputs, 4: outputs, 6: [node], 7: tensors, 8: [graph]}
        )
        builder.Finish(root, f"MSL{generation}".encode())
        return bytes(builder.Output())
