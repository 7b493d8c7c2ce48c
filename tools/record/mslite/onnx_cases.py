"""Small ONNX models for the makers' converter: single ops, and networks in each kind of quantization."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from case import Array, Case, f32, generator, i32, i64, normal, positive
from onnx import helper, numpy_helper


class Net:
    """Arrays given to `op` become constants; `input` makes one a graph input."""

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.inputs: dict[str, Array] = {}

    def input(self, array: Array) -> str:
        name = f"{self.prefix}x{len(self.inputs)}"
        self.inputs[name] = array
        return name

    def constant(self, array: Array) -> str:
        self.constants.append(numpy_helper.from_array(array, f"{self.prefix}c{len(self.constants)}"))
        return self.constants[-1].name

    def ops(self, count: int, op: str, *operands: str | Array, **attributes: Any) -> list[str]:
        name = f"{self.prefix}{op}{len(self.nodes)}"
        names = [x if isinstance(x, str) else self.constant(x) for x in operands]
        outputs = [f"{name}_{i}" for i in range(count)]
        if op.startswith("Conv"):
            # The converter needs these spelled out.
            kernel = np.shape(operands[1])[2:]
            ones = [1] * len(kernel)
            attributes = {"kernel_shape": kernel, "strides": ones, "dilations": ones, **attributes}
        self.nodes.append(helper.make_node(op, names, outputs, name, **attributes))
        return outputs

    def op(self, op: str, *operands: str | Array, **attributes: Any) -> str:
        return self.ops(1, op, *operands, **attributes)[0]

    def graph(self, outputs: list[str]) -> onnx.GraphProto:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            for name, array in self.inputs.items()
        ]
        results = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        return helper.make_graph(self.nodes, self.prefix + "graph", inputs, results, self.constants)

    def case(self, name: str, outputs: list[str], **options: Any) -> Case:
        model = helper.make_model(self.graph(outputs), opset_imports=[helper.make_opsetid("", 12)])
        model.ir_version = 7
        return Case("onnx_" + name, model.SerializeToString(), self.inputs, "ONNX", **options)


def single(name: str, op: str, x: Array, *constants: str | Array, count: int = 1, **attributes: Any) -> Case:
    net = Net()
    return net.case(name, net.ops(count, op, net.input(x), *constants, **attributes))


def elementwise() -> Iterator[Case]:
    for op in "Abs Neg Ceil Floor Round Sin Cos Erf Exp Relu Sigmoid Tanh Softplus Elu HardSigmoid".split():
        yield single(
            op, op, np.append(normal(8) * 2, f32([-2.5, -0.5, 0.5, 1.5, 2.25])) + f32(0.01 * (op == "Round"))
        )
    for op in "Log Sqrt Reciprocal".split():
        yield single(op, op, positive(6))
    for op in "Add Sub Mul Div Max Min Less Greater Equal LessOrEqual".split():
        net = Net()
        yield net.case(op, [net.op(op, net.input(normal(2, 1, 3)), net.input(positive(2, 3)))])
    yield single("Pow", "Pow", positive(5), f32(1.5))
    yield single("Mod", "Mod", normal(8) * 4, f32([1.5]), fmod=1)
    yield single("LeakyRelu", "LeakyRelu", normal(6), alpha=0.3)
    yield single("Clip", "Clip", normal(8), f32(-0.5), f32(0.75))
    yield single("PRelu", "PRelu", normal(1, 3, 2, 2), normal(3, 1, 1))
    yield single("Cast", "Cast", normal(6) * 3, to=onnx.TensorProto.INT32)
    net = Net()
    x = net.input(normal(2, 3))
    yield net.case("Where", [net.op("Where", net.op("Less", x, f32(0)), x, normal(2, 3))])


def layers() -> Iterator[Case]:
    image = normal(1, 4, 5, 6)
    conv: dict[str, Any] = {"kernel_shape": [3, 2], "strides": [2, 1]}
    yield single("Conv", "Conv", image, normal(3, 4, 3, 2), normal(3), pads=[1, 0, 2, 1], **conv)
    yield single("Conv_group", "Conv", image, normal(6, 2, 3, 2), group=2, auto_pad="SAME_UPPER", **conv)
    yield single("Conv_dilated", "Conv", image, normal(4, 1, 3, 2), group=4, dilations=[1, 2], **conv)
    yield single("Conv_1d", "Conv", normal(1, 2, 7), normal(3, 2, 3), kernel_shape=[3], pads=[1, 1])
    small = normal(1, 4, 2, 3)
    up = "ConvTranspose"
    yield single(up, up, small, normal(4, 3, 3, 2), normal(3), pads=[1, 0, 0, 1], **conv)
    yield single(
        up + "_extra", up, small, normal(4, 3, 3, 2), output_padding=[1, 0], pads=[1, 0, 1, 0], **conv
    )
    yield single(up + "_depthwise", up, small, normal(4, 1, 3, 2), group=4, **conv)
    for op in ["MaxPool", "AveragePool"]:
        yield single(op, op, image, pads=[1, 0, 1, 1], **conv)
        yield single(op + "_ceil", op, image, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1)
        yield single("Global" + op, "Global" + op, image)
    yield single("Gemm", "Gemm", normal(2, 3), normal(4, 3), normal(4), transB=1)
    yield single("MatMul", "MatMul", normal(2, 2, 3), normal(3, 4))
    yield single("BatchNorm", "BatchNormalization", small, normal(4), normal(4), normal(4), positive(4))
    yield single("InstanceNorm", "InstanceNormalization", small, normal(4), normal(4), epsilon=0.01)
    yield single("LRN", "LRN", small, size=3, alpha=0.5, beta=0.75, bias=2.0)
    yield single("Softmax", "Softmax", normal(2, 3, 2), axis=1)
    yield single("LogSoftmax", "LogSoftmax", normal(2, 3), axis=1)
    for direction, ways in [("forward", 1), ("bidirectional", 2)]:
        weights = [normal(ways, 8, 3), normal(ways, 8, 2), normal(ways, 16)]
        states = [normal(ways, 2, 2), normal(ways, 2, 2)]
        sizes: dict[str, Any] = {"count": 3, "hidden_size": 2, "direction": direction}
        yield single("LSTM_" + direction, "LSTM", normal(3, 2, 3), *weights, "", *states, **sizes)
    for mode in ["nearest", "linear", "cubic"]:
        for where in ["asymmetric", "align_corners", "half_pixel"]:
            options: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": where}
            sizes_input = [f32([]), f32([]), i64([1, 1, 7, 3])]
            case = single(f"Resize_{mode}_{where}", "Resize", normal(1, 1, 3, 5), *sizes_input, **options)
            departs = (mode, where) in [("nearest", "asymmetric"), ("nearest", "half_pixel")]
            yield replace(case, note="departure" if departs else "")


def movement() -> Iterator[Case]:
    x = normal(2, 3, 4)
    for op in "Mean Max Min Prod Sum SumSquare L2".split():
        yield single("Reduce" + op, "Reduce" + op, x, axes=[0, -1], keepdims=int(len(op) == 3))
    yield single("Reduce_all_axes", "ReduceSum", x)
    yield single("ArgMax", "ArgMax", x, axis=1, keepdims=0)
    yield single("TopK", "TopK", x, i64([2]), count=2)
    yield single("TopK_axis", "TopK", x, i64([2]), count=2, axis=1)
    yield single("CumSum", "CumSum", x, i32(1), exclusive=1, reverse=1)
    yield single("Flatten", "Flatten", x, axis=2)
    yield single("Reshape", "Reshape", x, i64([0, -1, 2]))
    yield single("Squeeze", "Squeeze", normal(1, 3, 1), axes=[2])
    yield single("Unsqueeze", "Unsqueeze", x, axes=[0, 3])
    yield single("Transpose", "Transpose", x, perm=[2, 0, 1])
    yield single("Split", "Split", x, count=2, axis=2, split=[1, 3])
    yield single("Slice", "Slice", x, i64([1, -1]), i64([9, 0]), i64([1, 2]), i64([1, -2]))
    yield single("Slice_open", "Slice", x, i64([1]), i64([2**63 - 1]), i64([-1]))
    yield single("Tile", "Tile", x, i64([1, 2, 1]))
    yield single("Expand", "Expand", normal(3, 1), i64([2, 1, 2]))
    yield single("Gather", "Gather", x, i64([[2, 0], [-1, 1]]), axis=1)
    yield single("Gather_scalar", "Gather", x, i64(1), axis=2)
    yield single("GatherElements", "GatherElements", normal(2, 3), i64([[2, 0], [1, 1]]), axis=1)
    yield single("GatherND", "GatherND", x, i64([[1, 2], [0, 0]]))
    yield single("ScatterND", "ScatterND", normal(3, 2), i64([[2], [0]]), normal(2, 2))
    yield single("OneHot", "OneHot", i32([0, 2, -1]), i32([3]), f32([0.5, 2]), axis=0)
    yield single("Shape", "Shape", x)
    for mode in ["constant", "reflect"]:
        yield single(
            "Pad_" + mode, "Pad", normal(1, 2, 3, 3), i64([0, 0, 1, 2, 0, 0, 0, 1]), f32(2), mode=mode
        )
    for mode in ["DCR", "CRD"]:
        yield single("DepthToSpace_" + mode, "DepthToSpace", normal(1, 8, 1, 2), blocksize=2, mode=mode)
    yield single("SpaceToDepth", "SpaceToDepth", normal(1, 2, 2, 4), blocksize=2)
    net = Net()
    corners = positive(1, 6, 2) / 4
    boxes, scores = net.input(np.concatenate([corners, corners + 1], 2)), net.input(positive(1, 2, 6))
    yield net.case("NMS", [net.op("NonMaxSuppression", boxes, scores, i64([3]), f32([0.6]), f32([0.3]))])


def weights_only(bits: int) -> str:
    return (
        f"[common_quant_param]\nquant_type=WEIGHT_QUANT\nbit_num={bits}\n"
        "min_quant_weight_size=0\nmin_quant_weight_channel=1\n"
    )


def table(name: str, bits: int, weights: Array) -> Case:
    """Gathers every row, so the result is the decoded tensor itself."""
    net = Net()
    rows = net.op("Gather", weights, net.input(i32(range(len(weights)))), axis=0)
    return net.case("weights_" + name, [rows], settings=weights_only(bits))


def with_and_without_version(case: Case, misread: bool) -> Iterator[Case]:
    yield case
    yield replace(
        case, name=case.name + "_versionless", versionless=True, note="departure" if misread else ""
    )


def compressed() -> Iterator[Case]:
    for bits in [1, 3, 4, 7, 8, 9, 12, 15, 16]:
        yield table(f"{bits}_bits", bits, normal(3, 19))
    for bits in [4, 8]:
        yield table(f"few_values_{bits}", bits, f32(generator.choice([-1, -0.25, 0.5, 1], (4, 256))))
    for bits in [4, 8, 12]:
        yield table(f"mostly_zero_{bits}", bits, normal(4, 256) * (generator.random((4, 256)) < 0.03))
    yield table("mixed_bits", 0, normal(8, 256))
    net = Net()
    columns = net.op("Gather", normal(20, 20), net.input(i32([3, 0])), axis=1)
    yield from with_and_without_version(
        net.case("weights_gather_columns", [columns], settings=weights_only(8)), True
    )

    # Square weights with very unequal rows, which only the right channel axis decodes.
    uneven = normal(20, 20) * f32([[1], [0.125], [2], [0.25]] * 5)
    layers: list[tuple[str, Array, Array, dict[str, Any]]] = [
        ("MatMul", normal(2, 20), uneven, {}),
        ("Gemm", normal(2, 20), uneven, {"transB": 1}),
        ("Conv", normal(1, 20, 2, 2), uneven.reshape(20, 20, 1, 1), {}),
        ("ConvTranspose", normal(1, 20, 2, 2), uneven.reshape(20, 20, 1, 1), {}),
    ]
    for op, x, weights, attributes in layers:
        case = single("weights_" + op, op, x, weights, **attributes)
        case.settings = weights_only(8)
        yield from with_and_without_version(case, op == "ConvTranspose")


def network(name: str, **options: Any) -> Case:
    net = Net()
    x = net.input(normal(1, 3, 6, 6))
    first = net.op("Relu", net.op("Conv", x, normal(4, 3, 3, 3) / 4, normal(4), strides=[2, 2], pads=[1] * 4))
    second = net.op("Conv", first, normal(4, 1, 3, 3) / 2, normal(4), group=4, pads=[1] * 4)
    both = net.op("Concat", net.op("Add", first, second), net.op("Mul", first, second), axis=1)
    pooled = net.op("AveragePool", both, kernel_shape=[2, 2])
    logits = net.op("Gemm", net.op("Flatten", pooled), normal(5, 32) / 16, normal(5), transB=1)
    return net.case(name, [net.op("MatMul", logits, normal(5, 3))], **options)


def precisions() -> Iterator[Case]:
    yield network("network_float")
    yield network("network_fp16", fp16=True)
    net = Net()
    y = net.op(
        "MatMul", net.op("Relu", net.op("MatMul", net.input(normal(3, 8)), normal(8, 4))), normal(4, 4)
    )
    dynamic = "[common_quant_param]\nquant_type=DYNAMIC_QUANT\nbit_num=8\nmin_quant_weight_channel=1\n"
    yield net.case("dynamic_quantization", [y], settings=dynamic)


def branches() -> Iterator[Case]:
    for name, sign in [("then", 1), ("else", -1)]:
        net, yes, no = Net(), Net("yes_"), Net("no_")
        x = net.input(positive(2, 3) * sign)
        doubled = net.op("Add", x, x)
        condition = net.op("Greater", net.op("ReduceSum", x, keepdims=0), f32(0))
        then_branch = yes.graph([yes.op("Mul", doubled, normal(3))])
        else_branch = no.graph([no.op("Sub", doubled, normal(3))])
        chosen = net.op("If", condition, then_branch=then_branch, else_branch=else_branch)
        yield net.case("If_" + name, [net.op("Add", chosen, x)])


def loops() -> Iterator[Case]:
    net, body = Net(), Net("body_")
    body.input(i64(0))
    going = body.op("Identity", body.input(np.array(True)))
    state = body.op("Tanh", body.op("MatMul", body.input(normal(2, 3)), normal(3, 3)))
    graph = body.graph([going, state, body.op("Relu", state)])
    graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.BOOL
    results = net.ops(2, "Loop", i64(4), np.array(True), net.input(normal(2, 3)), body=graph)
    yield net.case("Loop_scan", results[1:])


def halves() -> Iterator[Case]:
    yield replace(single("round_half", "Round", f32([0.5, 2.5, 1.2])), note="doubt", keeps_source=True)
    yield replace(single("round_no_half", "Round", f32([0.4, 2.6, 1.2])), keeps_source=True)


def chunks() -> Iterator[Case]:
    """The second of PyTorch's chunks, whose bounds are worked out from the shape."""
    for size, count in [(8, 2), (7, 2), (9, 3)]:
        net = Net()
        x = net.input(normal(2, size))
        length = net.op("Gather", net.op("Shape", x), i64([1]))
        step = net.op("Div", net.op("Add", length, i64([count - 1])), i64([count]))
        bounds = [net.op("Mul", step, i64([multiple])) for multiple in [1, 2]]
        case = net.case(f"chunk_{size}", [net.op("Slice", x, *bounds, i64([1]))])
        yield replace(case, note="" if size == 8 else "doubt")


def cases() -> Iterator[Case]:
    for group in [elementwise, layers, movement, compressed, precisions, branches, loops, halves, chunks]:
        yield from group()
