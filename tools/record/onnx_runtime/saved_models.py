"""Records small models as ONNX Runtime saves them, into tests/core/formats/onnx/saved_BLOCK.pb.

usage: python -m tools.record.onnx_runtime.saved_models

The processor settles the size of the channel blocks: 16 with AVX-512, else 8. On the former, run it again
under `valgrind --tool=none`, which hides AVX-512.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, parser

from tools.record.onnx_runtime.case import f32, i64, normal, random
from tools.record.onnx_runtime.recording import FOLDER, encode

EVERY_OP = """g (float[2,3,8,8] x, float[2,4,4,16] last) => (float[2,6,6,5] y, float[2,16,1,1] z) {
  c = Conv<pads = [1, 1, 1, 1]>(x, first, bias)   a = LeakyRelu(c)
  means = GlobalAveragePool(a)   shifted = Add(a, means)
  p = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(shifted)
  q = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(p)
  d = Conv<group = 16, pads = [2, 2, 2, 2], dilations = [2, 2]>(q, depthwise)
  t = Transpose<perm = [0, 3, 1, 2]>(last)   e = Conv(t, pointwise)   sum = Add(e, d)   r = Relu(sum)
  u = Resize<mode = "linear">(r, , scales)
  v = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(r, , scales)
  both = Concat<axis = 1>(u, v)   g = Conv<group = 2>(both, grouped)
  f = Conv(g, final)   y = Transpose<perm = [0, 2, 3, 1]>(f)   z = GlobalMaxPool(r)
}"""
CHAIN = (
    """g (float[1,16,2,2] x) => (float[1,16,2,2] y) { h = Conv(x, wide)  r = Relu(h)  y = Conv(r, narrow) }"""
)
LOOP = """g (float[2,3] x) => (float[2,3] y, float[4,2,3] z, float[2,3] q) {
  r = Relu(x)   list = SequenceConstruct(x, r)   q = SequenceAt(list, one)
  y, z = Loop(four, yes, x) <body = b
      (int64 i, bool c, float[2,3] v) => (bool go, float[2,3] w, float[2,3] o) {
    go = Identity(c)   early = Less(i, one)
    w = If(early) <then_branch = t () => (float[2,3] a) { a = Mul(v, factors) },
                   else_branch = e () => (float[2,3] s) { s = Add(v, r) }>
    o = LeakyRelu<alpha = 0.3>(w)
  }>
}"""


def filters(*shape: int) -> Any:
    """They differ in strength, as trained ones do."""
    return f32(normal(*shape) * random.lognormal(0, 0.7, (shape[0], 1, 1, 1)) / np.sqrt(np.prod(shape[1:])))


def saved(text: str, weights: dict[str, Any], extension: str) -> tuple[bytes, dict[str, Any], list[Any]]:
    model = parser.parse_model('<ir_version: 9, opset_import: ["": 17]>' + text)
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in weights.items())
    feeds = {
        port.name: normal(*(dim.dim_value for dim in port.type.tensor_type.shape.dim))
        for port in model.graph.input
    }
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = f"{folder}/model{extension}"
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
        return Path(options.optimized_model_filepath).read_bytes(), feeds, results


def block_size() -> int:
    text = "g (float[1,3,2,2] x) => (float[1,1,2,2] y) { y = Conv(x, w) }"
    padded = onnx.load_from_string(saved(text, {"w": filters(1, 3, 1, 1)}, ".onnx")[0]).graph.initializer[0]
    return int(padded.dims[0])


def main() -> None:
    block = block_size()
    every_op = {
        "first": filters(16, 3, 3, 3),
        "bias": normal(16),
        "depthwise": filters(16, 1, 3, 3),
        "pointwise": filters(16, 16, 1, 1),
        "scales": f32([1, 1, 2, 2]),
        "grouped": filters(32, 16, 1, 1),
        "final": filters(5, 32, 3, 3),
    }
    chain = {"wide": filters(512, 16, 1, 1), "narrow": filters(16, 512, 1, 1)}
    loop = {"one": i64(1), "four": i64(4), "yes": np.array(True), "factors": normal(3)}
    models = [
        ("every op", EVERY_OP, every_op, ".ort"),
        ("blocks that only the weights show", CHAIN, chain, ".onnx"),
        (
            "blocks that nothing shows",
            CHAIN,
            {"wide": normal(16, 16, 1, 1), "narrow": normal(16, 16, 1, 1)},
            ".onnx",
        ),
        *([("loop", LOOP, loop, ".ort")] if block == 16 else []),
    ]
    cases = [
        encode(f"{name} {block}", *saved(text, weights, extension), 1e-4, "")
        for name, text, weights, extension in models
    ]
    (FOLDER / f"saved_{block}.pb").write_bytes(b"".join(cases))


if __name__ == "__main__":
    main()
