"""What the files that describe cases share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper

random = np.random.default_rng(1)


@dataclass
class Case:
    node: onnx.NodeProto
    opset: int
    inputs: list[Any]
    atol: float
    # For an op that has no CPU kernel: standard ops, in ONNX's text form, that give the results.
    meaning: str = ""
    note: str = ""  # Part of what opscope's run must say at the node.


def case(
    op: str,
    opset: int,
    /,
    *inputs: Any,
    outputs: str = "y",
    atol: float = 1e-5,
    note: str = "",
    **attributes: Any,
) -> Case:
    """An input of None is left out, and so is an output named _. Opset 0 stands for ONNX Runtime's domain."""
    names = ["" if value is None else f"x{i}" for i, value in enumerate(inputs)]
    results = ["" if name == "_" else name for name in outputs]
    node = helper.make_node(op, names, results, domain="" if opset else "com.microsoft", **attributes)
    return Case(node, opset or 21, list(inputs), atol, note=note)


def normal(*shape: int) -> Any:
    return random.normal(size=shape).astype(np.float32)


def positive(*shape: int) -> Any:
    return random.uniform(0.1, 1, size=shape).astype(np.float32)


def unsigned(*shape: int) -> Any:
    return random.integers(0, 256, size=shape, dtype=np.uint8)


def signed(*shape: int) -> Any:
    """Within 7 bits, where ONNX Runtime's products do not saturate on any processor."""
    return random.integers(-64, 64, size=shape, dtype=np.int8)


def f32(value: Any) -> Any:
    return np.array(value, np.float32)


def i32(value: Any) -> Any:
    return np.array(value, np.int32)


def i64(value: Any) -> Any:
    return np.array(value, np.int64)
