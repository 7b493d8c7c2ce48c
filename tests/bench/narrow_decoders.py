"""Language models of a Llama's shape with random weights, in each of the encodings that narrow.py times."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper, numpy_helper

RANDOM = np.random.default_rng(0)


class GraphWriter:
    """With a data file, large weights go there one by one, so that no model has to fit in memory."""

    def __init__(self, data: BinaryIO | None = None) -> None:
        self.data = data
        self.nodes: list[Any] = []
        self.weights: list[Any] = []

    def add_many(self, op: str, inputs: list[str], outputs: int, **attributes: Any) -> list[str]:
        names = [f"{op}_{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, names[0], **attributes))
        return names

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        return self.add_many(op, list(inputs), 1, **attributes)[0]

    def store(self, values: Any) -> str:
        values, name = np.asarray(values), f"weight_{len(self.weights)}"
        if self.data is None or values.nbytes < 4096:
            self.weights.append(numpy_helper.from_array(values, name))
            return name
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        weight = onnx.TensorProto(name=name, data_type=kind, dims=values.shape)
        weight.data_location = onnx.TensorProto.EXTERNAL
        place = {"location": Path(self.data.name).name, "offset": self.data.tell(), "length": values.nbytes}
        for key, value in place.items():
            weight.external_data.add(key=key, value=str(value))
        self.data.write(values.data)
        self.weights.append(weight)
        return name

    def save(self, path: Path, x: Any, result_type: Any) -> None:
        """The input is named x, and the last node gives the result."""
        code = helper.np_dtype_to_tensor_dtype
        source = helper.make_tensor_value_info("x", code(x.dtype), x.shape)
        result = helper.make_tensor_value_info(self.nodes[-1].output[0], code(np.dtype(result_type)), None)
        graph = helper.make_graph(self.nodes, path.parent.name, [source], [result], self.weights)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)


@dataclass
class Sizes:
    tokens: int
    layers: int
    width: int
    inner: int
    heads: int
    key_heads: int
    vocabulary: int = 0  # Without one, the model takes and gives hidden states.


def many(pool: Any, *shape: int) -> Any:
    """Drawing billions of numbers would take longer than the benchmark, so a pool of them is repeated."""
    return np.resize(np.roll(pool, RANDOM.integers(pool.size)), shape)


class Decoder(GraphWriter):
    """`encoding` is float32, float16, int8 (quantized dynamically) or 4-bit (in blocks of 32)."""

    def __init__(self, sizes: Sizes, encoding: str, data: BinaryIO | None = None) -> None:
        super().__init__(data)
        self.sizes, self.encoding = sizes, encoding
        self.real = np.float16 if encoding == "float16" else np.float32
        self.normal = RANDOM.standard_normal(250_007, np.float32)
        self.codes = RANDOM.integers(0, 256, 250_007, np.uint8)

    def write(self, path: Path, x: Any) -> None:
        sizes, state, table = self.sizes, "x", ""
        if sizes.vocabulary:
            table = self.store(many(self.normal.astype(np.float16), sizes.vocabulary, sizes.width))
            kind = helper.np_dtype_to_tensor_dtype(np.dtype(self.real))
            state = self.add("Cast", self.add("Gather", table, "x"), to=kind)
        for _ in range(sizes.layers):
            state = self.add("Add", state, self.attention(self.normalized(state)))
            state = self.add("Add", state, self.feed_forward(self.normalized(state)))
        if table and self.encoding == "float16":
            self.add("Gemm", self.normalized(state), table, transB=1)
        elif table:
            self.linear(self.normalized(state), sizes.width, sizes.vocabulary)
        self.save(path, x, self.real)

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        gain = inputs**-0.5
        if self.encoding == "4-bit":
            codes = self.store(many(self.codes, outputs, inputs // 32, 16))
            scales = self.store(np.full(outputs * inputs // 32, gain / 10, self.real))
            sizes = {"K": inputs, "N": outputs, "bits": 4, "block_size": 32}
            return self.add("MatMulNBits", x, codes, scales, domain="com.microsoft", **sizes)
        if self.encoding == "int8":
            stored, scale, zero_point = self.add_many("DynamicQuantizeLinear", [x], 3)
            weights = self.store(many(self.codes.view(np.int8) // 2, inputs, outputs))
            sums = self.add("MatMulInteger", stored, weights, zero_point)
            factor = self.add("Mul", scale, self.store(self.real(gain / 50)))
            return self.add("Mul", self.add("Cast", sums, to=onnx.TensorProto.FLOAT), factor)
        return self.add(
            "MatMul", x, self.store(many((self.normal * gain).astype(self.real), inputs, outputs))
        )

    def normalized(self, x: str) -> str:
        power = self.add("ReduceMean", self.add("Mul", x, x), self.store([-1]))
        return self.add("Div", x, self.add("Sqrt", self.add("Add", power, self.store(self.real(1e-3)))))

    def attention(self, x: str) -> str:
        sizes, depth = self.sizes, self.sizes.width // self.sizes.heads

        def heads(count: int, order: list[int]) -> str:
            shape = self.store([sizes.tokens, sizes.key_heads, -1, depth])
            rows = self.add("Reshape", self.linear(x, sizes.width, count * depth), shape)
            return self.add("Transpose", rows, perm=order)

        scores = self.add("MatMul", heads(sizes.heads, [1, 2, 0, 3]), heads(sizes.key_heads, [1, 2, 3, 0]))
        shares = self.add("Softmax", self.add("Mul", scores, self.store(self.real(depth**-0.5))))
        mixed = self.add("MatMul", shares, heads(sizes.key_heads, [1, 2, 0, 3]))
        rows = self.add(
            "Reshape", self.add("Transpose", mixed, perm=[2, 0, 1, 3]), self.store([sizes.tokens, -1])
        )
        return self.linear(rows, sizes.width, sizes.width)

    def feed_forward(self, x: str) -> str:
        width, inner = self.sizes.width, self.sizes.inner
        gate = self.linear(x, width, inner)
        swish = self.add("Mul", gate, self.add("Sigmoid", gate))
        return self.linear(self.add("Mul", swish, self.linear(x, width, inner)), inner, width)
