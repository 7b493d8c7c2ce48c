"""Records ONNX Runtime's profile of a small model, with and without node names, into tests/app/export/."""

import json
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

FOLDER = Path(__file__).parents[2] / "tests/app/export"


def build() -> onnx.ModelProto:
    nodes = [
        helper.make_node("Constant", [], ["half"], value=numpy_helper.from_array(np.float32(0.5))),
        helper.make_node("Conv", ["x", "w"], ["features"], name="stem/conv"),
        helper.make_node("Relu", ["features"], ["active"], name="stem/relu"),
        helper.make_node("Softmax", ["active"], ["soft"]),
        helper.make_node("Pow", ["soft", "half"], ["y"], name="head/root"),
    ]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 3, 8, 8])
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 16, 8, 8])
    weights = [numpy_helper.from_array(np.ones((16, 3, 1, 1), np.float32), "w")]
    graph = helper.make_graph(nodes, "profiled", [x], [y], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


def main() -> None:
    onnx.save(build(), FOLDER / "profiled.onnx")
    with tempfile.TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.enable_profiling, options.profile_file_prefix, options.intra_op_num_threads = (
            True,
            f"{scratch}/run",
            1,
        )
        session = onnxruntime.InferenceSession(FOLDER / "profiled.onnx", options)
        for _ in range(3):
            session.run(None, {"x": np.ones((1, 3, 8, 8), np.float32)})
        profile = Path(session.end_profiling()).read_text()
    (FOLDER / "onnx_runtime_profile.json").write_text(profile)
    for event in json.loads(profile):
        print(event["name"], event["dur"])


if __name__ == "__main__":
    main()
