"""What the files that describe cases share."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
generator = np.random.default_rng(0)


@dataclass
class Case:
    name: str
    model: bytes
    inputs: dict[str, Array]
    kind: str = ""  # What the converter reads: "ONNX", "TFLITE" or "TF". Empty for a finished .ms file.
    settings: str = ""
    fp16: bool = False
    versionless: bool = False  # As the converter writes it when it is called from Python.
    keeps_source: bool = False  # For tests of diff.
    node_by_node: bool = False  # Keeps the result of each node too.
    # Inputs from which the converter takes the ranges of a full int8 model.
    calibration: list[dict[str, Array]] = field(default_factory=list)
    # Results from another source, for a file that the runtime cannot run.
    expected: dict[str, Array] = field(default_factory=dict)
    # As a share of the largest result. The runtime approximates rsqrt, cos and tanh.
    tolerance: float = 3e-4
    # What the run must say of the runtime: that it departs from the file, or that its result is in doubt.
    note: Literal["", "departure", "doubt"] = ""
    # Files that must give the same results, but that the runtime does not read.
    twins: dict[str, bytes] = field(default_factory=dict)


def normal(*shape: int) -> Array:
    # Sixteenths keep the archive small.
    return np.asarray(np.round(generator.normal(size=shape) * 16) / 16, np.float32)


def positive(*shape: int) -> Array:
    return np.asarray(np.abs(normal(*shape)) + 0.25, np.float32)


def i32(values: Any) -> Array:
    return np.array(values, np.int32)


def i64(values: Any) -> Array:
    return np.array(values, np.int64)


def f32(values: Any) -> Array:
    return np.array(values, np.float32)
