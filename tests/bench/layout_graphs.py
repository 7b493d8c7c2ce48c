"""Writes TensorFlow graphs of any size, a node at a time and without TensorFlow."""

import os
import random
from collections.abc import Sequence
from pathlib import Path

FLOAT = 1
WIDTH = 16


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def integer(tag: int, number: int) -> bytes:
    return varint(tag << 3) + varint(number)


def field(tag: int, content: bytes, missing: int = 0) -> bytes:
    """A length-delimited field, whose last `missing` bytes the caller supplies."""
    return varint(tag << 3 | 2) + varint(len(content) + missing) + content


def attribute(name: str, value: bytes, missing: int = 0) -> bytes:
    return field(5, field(1, name.encode()) + field(2, value, missing), missing)


def shape(*sizes: int) -> bytes:
    return b"".join(field(2, integer(1, size)) for size in sizes)


def node(name: str, op: str, inputs: Sequence[str], attributes: bytes = b"", missing: int = 0) -> bytes:
    head = field(1, name.encode()) + field(2, op.encode()) + b"".join(field(3, i.encode()) for i in inputs)
    element_type = attribute("T" if inputs else "dtype", integer(6, FLOAT))
    return field(1, head + element_type + attributes, missing)


def placeholder(width: int) -> bytes:
    return node("x", "Placeholder", [], attribute("shape", field(7, shape(1, width))))


def write_residual(path: Path, nodes: int) -> None:
    """Residual blocks with a random number of branches, of random lengths and ops."""
    choose = random.Random(0)
    last, count = "x", 1
    with path.open("wb") as file:
        file.write(placeholder(WIDTH))
        while count < nodes:
            scope, ends = f"stage_{count // 2000}/block_{count}", [last]
            for branch in range(choose.randint(1, 3)):
                source = last
                for step in range(choose.randint(1, 6)):
                    name = f"{scope}/branch_{branch}/op_{step}"
                    file.write(node(name, choose.choice(["Relu", "Tanh", "Sigmoid", "Softmax"]), [source]))
                    source, count = name, count + 1
                ends.append(source)
            last, count = f"{scope}/sum", count + 1
            file.write(node(last, "AddN", ends, attribute("N", integer(3, len(ends)))))


def write_dense(path: Path, weight_bytes: float, layers: int = 20) -> None:
    """A chain of matrix products. The weights are zeros, left as holes so that they take no disk."""
    width = int((weight_bytes / 4 / layers) ** 0.5)
    size = 4 * width * width
    last = "x"
    with path.open("wb") as file:
        file.write(placeholder(width))
        for layer in range(layers):
            tensor = integer(1, FLOAT) + field(2, shape(width, width)) + field(4, b"", size)
            file.write(node(f"w{layer}", "Const", [], attribute("value", field(8, tensor, size), size), size))
            file.seek(size, os.SEEK_CUR)
            file.write(node(f"product{layer}", "MatMul", [last, f"w{layer}"]))
            last = f"product{layer}"
