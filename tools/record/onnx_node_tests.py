"""Writes the installed onnx package's node tests to a folder, laid out like Debian's libonnx-testdata.

usage: onnx_node_tests.py FOLDER
Only cases whose inputs and outputs are all tensors are written.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests


def as_tensor(value: object) -> onnx.TensorProto | None:
    if isinstance(value, onnx.TensorProto):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return onnx.numpy_helper.from_array(np.asarray(value))
    return None


def main() -> None:
    with warnings.catch_warnings(action="ignore"):
        cases = load_model_tests(kind="node")
    for case in cases:
        assert case.model and case.data_sets
        inputs, outputs = case.data_sets[0]
        tensors = {f"input_{i}.pb": as_tensor(value) for i, value in enumerate(inputs)}
        tensors |= {f"output_{i}.pb": as_tensor(value) for i, value in enumerate(outputs)}
        files = {name: tensor for name, tensor in tensors.items() if tensor is not None}
        if len(files) < len(tensors):
            continue
        folder = Path(sys.argv[1]) / case.name / "test_data_set_0"
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(case.model, folder.parent / "model.onnx")
        for name, tensor in files.items():
            (folder / name).write_bytes(tensor.SerializeToString())


if __name__ == "__main__":
    main()
