"""Runs a model in ONNX Runtime, and writes it with its results as one case of a recording.

A recording is protobuf data. Each field 1 is a case: 1 name, 2 model, 3 inputs, 4 outputs, 5 absolute
tolerance, 6 part of what opscope's run must say, or nothing if it must say nothing.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from onnx import numpy_helper

FOLDER = Path(__file__).parents[3] / "tests/core/formats/onnx"


def field(number: int, payload: bytes) -> bytes:
    header = bytearray([number << 3 | 2])
    size = len(payload)
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + payload


def run(model: bytes, feeds: dict[str, Any]) -> list[Any]:
    """ZipMap's list of maps becomes a table, whose columns are in the order of the sorted labels."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return [
        np.array([list(row.values()) for row in result], np.float32) if isinstance(result, list) else result
        for result in onnxruntime.InferenceSession(model, options).run(None, feeds)
    ]


def encode(
    name: str, model: bytes, feeds: dict[str, Any], results: list[Any], atol: float, note: str
) -> bytes:
    parts = [field(1, name.encode()), field(2, model), field(5, str(atol).encode()), field(6, note.encode())]
    parts += [field(3, numpy_helper.from_array(value).SerializeToString()) for value in feeds.values()]
    parts += [field(4, numpy_helper.from_array(result).SerializeToString()) for result in results]
    return field(1, b"".join(parts))
