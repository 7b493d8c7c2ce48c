"""What the files that describe cases share."""

from dataclasses import replace
from typing import Any

import numpy as np

from tools.record.tflite_ops.models import Graph, Tensor, run

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4
QUANTIZED = ("int8", "uint8", "int16")

random = np.random.default_rng(1)
cases: list[Graph] = []


def given(values: Any, dtype: str = "float32", role: str = "input", **details: Any) -> Tensor:
    return Tensor(dtype, np.array(values, dtype.replace("int4", "int8")), role, **details)


def constant(values: Any, dtype: str = "float32", **details: Any) -> Tensor:
    return given(values, dtype, "constant", **details)


def real(*shape: int, low: float = -2, high: float = 2, role: str = "input") -> Tensor:
    return given(random.uniform(low, high, shape), role=role)


def whole(*shape: int, low: int = -9, high: int = 9, dtype: str = "int32") -> Tensor:
    return given(random.integers(low, high + 1, shape), dtype)


def result(dtype: str = "float32", low: float = -3, high: float = 4) -> Tensor:
    """A result that is quantized, if its type is one for that, so as to cover the range."""
    if dtype not in QUANTIZED:
        return Tensor(dtype)
    if dtype == "int16":
        return Tensor(dtype, scales=[max(-low, high) / 32768])
    scale = (high - low) / 256
    return Tensor(dtype, scales=[scale], zero=min(round(-low / scale), 255) + int(np.iinfo(dtype).min))


def like(tensor: Tensor) -> Tensor:
    return Tensor(tensor.dtype, scales=tensor.scales, zero=tensor.zero)


def data(dtype: str, *shape: int, low: float = -2.1, high: float = 2.6) -> Tensor:
    if dtype not in QUANTIZED:
        return given(random.uniform(low, high, shape), dtype)
    kind, limits = result(dtype, min(low, 0), high), np.iinfo(dtype)
    stored = np.round(random.uniform(low, high, shape) / kind.scales[0]) + kind.zero
    return given(stored.clip(limits.min, limits.max), dtype, scales=kind.scales, zero=kind.zero)


def weights(dtype: str, *shape: int, axis: int | None = None, size: float = 0.5) -> Tensor:
    """With an axis, integer weights have a scale for each of its indices."""
    if dtype == "float32":
        return real(*shape, low=-size, high=size, role="constant")
    if dtype == "uint8":
        return replace(data(dtype, *shape, low=-size, high=0.8 * size), role="constant")
    top = {"int4": 7, "int8": 127, "int16": 32767}[dtype]
    scales = list(random.uniform(0.6, 1, 1 if axis is None else shape[axis]) * size / top)
    return constant(random.integers(-top, top + 1, shape), dtype, scales=scales, axis=axis or 0)


def bias(x: Tensor, w: Tensor, count: int) -> Tensor:
    values = random.uniform(-0.5, 0.5, count)
    if not x.scales:
        return constant(values)
    scales = [x.scales[0] * scale for scale in w.scales]
    return constant(np.round(values / scales), "int64" if x.dtype == "int16" else "int32", scales=scales)


def record(graph: Graph, tolerance: float | None = None) -> None:
    """Integers must be equal unless there is a tolerance."""
    graph.name = f"{graph.name}_{sum(case.name.rpartition('_')[0] == graph.name for case in cases)}"
    outputs = run(graph)
    graph.spare = [constant(2e-5 if tolerance is None else tolerance, name="tolerance")]
    graph.spare += [constant(x.data, x.dtype) for x in graph.inputs]
    graph.spare += [constant(y, str(y.dtype)) for y in outputs]
    cases.append(graph)


def case(
    op: str, inputs: list[Any], outputs: Any = None, tolerance: float | None = None, **options: Any
) -> None:
    """By default the one output is stored as the first input is."""
    outputs = outputs or like(inputs[0])
    graph = Graph(f"{op}_{next(x.dtype for x in [*inputs, result('int32')] if isinstance(x, Tensor))}")
    graph.outputs = graph.add(op, inputs, outputs if isinstance(outputs, list) else [outputs], **options)
    record(graph, tolerance)
