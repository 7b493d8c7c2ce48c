"""Writes just enough of ONNX, GraphDef, safetensors and .npy for the examples, with no library."""

import json
import struct
from dataclasses import dataclass

Message = list[tuple[int, "int | str | bytes | Message"]]
# Types go by struct's letters: float32, float16, int8 and int32.
ONNX_TYPES = {"f": 1, "e": 10, "b": 3, "i": 6}


@dataclass
class Array:
    shape: list[int]
    values: list[float]
    type: str = "f"

    def raw(self) -> bytes:
        return struct.pack(f"<{len(self.values)}{self.type}", *self.values)

    def npy(self) -> bytes:
        descr = f"<f{struct.calcsize(self.type)}"
        header = str({"descr": descr, "fortran_order": False, "shape": tuple(self.shape)})
        return b"\x93NUMPY\1\0\x76\0" + header.encode().ljust(0x75) + b"\n" + self.raw()


def safetensors(tensors: dict[str, Array]) -> bytes:
    header, data = {}, b""
    for name, array in tensors.items():
        raw = array.raw()
        header[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": [len(data), len(data + raw)]}
        data += raw
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode(message: Message) -> bytes:
    data = b""
    for field, value in message:
        if isinstance(value, int):
            data += varint(field << 3) + varint(value % 2**64)
        else:
            value = encode(value) if isinstance(value, list) else value
            value = value.encode() if isinstance(value, str) else value
            data += varint(field << 3 | 2) + varint(len(value)) + value
    return data


class Onnx:
    """A node's result has the node's name, which each method returns."""

    def __init__(self) -> None:
        self.graph: Message = [(2, "example")]

    def port(self, field: int, name: str, shape: list[int], type: str) -> str:
        dims: Message = [(1, [(1, size)]) for size in shape]
        self.graph.append((field, [(1, name), (2, [(1, [(1, ONNX_TYPES[type]), (2, dims)])])]))
        return name

    def input(self, name: str, shape: list[int], type: str = "f") -> str:
        return self.port(11, name, shape, type)

    def constant(self, name: str, array: Array) -> str:
        dims: Message = [(1, size) for size in array.shape]
        self.graph.append((5, [*dims, (2, ONNX_TYPES[array.type]), (8, name), (9, array.raw())]))
        return name

    def node(self, name: str, op: str, *inputs: str, **attributes: int | list[int]) -> str:
        node: Message = [*((1, source) for source in inputs), (2, name), (3, name), (4, op)]
        for key, value in attributes.items():
            if isinstance(value, int):
                node.append((5, [(1, key), (3, value), (20, 2)]))
            else:
                node.append((5, [(1, key), *((8, item) for item in value), (20, 7)]))
        self.graph.append((1, node))
        return name

    def finish(self, output: str, shape: list[int], type: str = "f") -> bytes:
        self.port(12, output, shape, type)
        return encode([(1, 8), (7, self.graph), (8, [(2, 13)])])


class GraphDef:
    """The same for a frozen TensorFlow graph that computes in float32."""

    def __init__(self) -> None:
        self.graph: Message = []

    def add(self, name: str, op: str, inputs: tuple[str, ...], attributes: dict[str, Message]) -> str:
        pairs: Message = [(5, [(1, key), (2, value)]) for key, value in attributes.items()]
        self.graph.append((1, [(1, name), (2, op), *((3, source) for source in inputs), *pairs]))
        return name

    def input(self, name: str, shape: list[int]) -> str:
        dims: Message = [(2, [(1, size)]) for size in shape]
        return self.add(name, "Placeholder", (), {"dtype": [(6, 1)], "shape": [(7, dims)]})

    def constant(self, name: str, array: Array) -> str:
        type = {"f": 1, "i": 3}[array.type]
        tensor: Message = [(1, type), (2, [(2, [(1, size)]) for size in array.shape]), (4, array.raw())]
        return self.add(name, "Const", (), {"dtype": [(6, type)], "value": [(8, tensor)]})

    def node(self, name: str, op: str, *inputs: str, **attributes: str | list[int]) -> str:
        values: dict[str, Message] = {"T": [(6, 1)]}
        for key, value in attributes.items():
            values[key] = [(2, value)] if isinstance(value, str) else [(1, [(3, item) for item in value])]
        return self.add(name, op, inputs, values)

    def finish(self) -> bytes:
        return encode(self.graph)
