"""Records ONNX Runtime's results on small models into tests/core/formats/onnx/recorded.pb.

The cases cover what ONNX's node tests leave out: ONNX Runtime's ops, old operator sets and rare attributes.
The file is protobuf data. Each field 1 is a case: 1 name, 2 model, 3 inputs, 4 outputs, 5 absolute tolerance.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

OUTPUT = Path(__file__).parents[2] / "tests/core/formats/onnx/recorded.pb"
random = np.random.default_rng(1)


@dataclass
class Case:
    node: onnx.NodeProto
    opset: int
    inputs: list[Any]
    atol: float


def case(
    op: str, opset: int, /, *inputs: Any, outputs: str = "y", atol: float = 1e-5, **attributes: Any
) -> Case:
    """An input of None is left out, and so is an output named _. Opset 0 stands for ONNX Runtime's domain."""
    names = ["" if value is None else f"x{i}" for i, value in enumerate(inputs)]
    results = ["" if name == "_" else name for name in outputs]
    node = helper.make_node(op, names, results, domain="" if opset else "com.microsoft", **attributes)
    return Case(node, opset or 21, list(inputs), atol)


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


def old_semantics() -> Iterator[Case]:
    x = normal(2, 3, 2, 2)
    for op in ("Softmax", "LogSoftmax", "Hardmax"):
        yield case(op, 11, x)
        yield case(op, 7, x, axis=2)
    yield case("Clip", 7, f32([-np.inf, -1, 2, np.inf]), min=0.0)
    yield case("Slice", 9, x, starts=[1, -1], ends=[9, 2], axes=[1, 3])
    yield case("Slice", 13, x, i64([-1]), i64([2**63 - 1]), i64([1]), i64([-1]))
    yield case("Slice", 13, x, i64([-9]), i64([-99]), i64([1]), i64([-1]))
    yield case("Pad", 7, x, pads=[0, 0, 1, -1, 0, -1, 0, 2], value=1.5)
    yield case("Split", 11, x, outputs="ab", axis=1, split=[1, 2])
    yield case("Squeeze", 11, normal(1, 2, 1), axes=[-1])
    yield case("ReduceSum", 11, x, axes=[0, -1], keepdims=0)
    yield case("ReduceMean", 13, i32([[1, 2], [-3, -4]]), axes=[1])
    yield case("ReduceLogSumExp", 13, f32([[200, 201], [-300, -301]]), axes=[1])
    yield case("TopK", 9, x, outputs="ab", k=2, axis=1)
    yield case("Scatter", 9, normal(2, 3), i64([[2], [0]]), normal(2, 1), axis=1)
    yield case("OneHot", 9, i64([1, -1, 5]), i64([3]), f32([2, 7]))
    yield case("Dropout", 7, x, ratio=0.3)
    yield case("BatchNormalization", 7, x, *(positive(3, 2, 2) for _ in range(4)), spatial=0)
    yield case("BatchNormalization", 9, normal(4, 3), *(positive(3) for _ in range(4)))
    yield case("LayerNormalization", 11, x, normal(2, 2), normal(2, 2), axis=2)
    yield case("MeanVarianceNormalization", 8, normal(1, 3, 2, 2), across_channels=1)
    yield case("MeanVarianceNormalization", 8, x)
    yield case("MeanVarianceNormalization", 8, x, normalize_variance=0)
    yield case("ImageScaler", 8, x, scale=0.5, bias=[1.0, 2.0, 3.0])
    yield case("Crop", 8, normal(1, 1, 4, 5), border=[1, 2, 0, 1])
    yield case("Affine", 8, x, alpha=2.0, beta=1.0)
    yield case("ScaledTanh", 8, x, alpha=2.0, beta=0.5)
    yield case("ParametricSoftplus", 8, x, alpha=2.0, beta=0.5)
    yield case("Pow", 15, i32([2, 3, 10]), f32([0.5, 2, 3]))
    yield case("Det", 11, normal(2, 4, 4))
    yield case("NonZero", 13, f32([[0, np.nan], [1, 0]]))


def windows() -> Iterator[Case]:
    x = normal(1, 2, 5, 4)
    for padding in ("SAME_UPPER", "SAME_LOWER", "VALID"):
        yield case("Conv", 11, x, normal(2, 2, 2, 3), auto_pad=padding, strides=[2, 2])
        yield case(
            "ConvTranspose", 11, normal(1, 2, 2, 2), normal(2, 1, 3, 4), auto_pad=padding, strides=[2, 2]
        )
        yield case("AveragePool", 11, x, kernel_shape=[2, 3], auto_pad=padding, count_include_pad=1)
    for size in ([6], [7], [8]):
        yield case(
            "ConvTranspose", 11, normal(1, 2, 3), normal(2, 2, 4), strides=[2], output_shape=size, group=2
        )
    yield case("MaxPool", 12, normal(2, 2, 3, 4), outputs="yi", kernel_shape=[2, 2], storage_order=1)
    yield case(
        "MaxPool", 12, x, outputs="yi", kernel_shape=[2, 2], strides=[2, 2], pads=[1, 0, 1, 0], ceil_mode=1
    )
    yield case(
        "AveragePool",
        19,
        x,
        kernel_shape=[3, 3],
        strides=[2, 2],
        pads=[1] * 4,
        ceil_mode=1,
        count_include_pad=1,
    )
    yield case("GlobalLpPool", 11, x, p=3)


def resizing() -> Iterator[Case]:
    x = normal(1, 1, 3, 7)
    for mode in ("nearest", "linear"):
        yield case("Upsample", 7, x, mode=mode, scales=[1.0, 1.0, 2.0, 1.3])
        yield case("Upsample", 9, x, f32([1, 1, 1.5, 1]), mode=mode)
        yield case("Resize", 10, x, f32([1, 1, 1.7, 0.6]), mode=mode)
    ways = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn")
    roundings = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    settings: list[dict[str, Any]] = [{"nearest_mode": rounding} for rounding in roundings] + [
        {"mode": "linear"},
        {"mode": "cubic"},
    ]
    for way, setting in itertools.product(ways, settings):
        yield case(
            "Resize",
            11,
            normal(3, 6),
            f32([]),
            f32([]),
            i64([5, 4]),
            coordinate_transformation_mode=way,
            **setting,
        )
    boxes = f32([[0.5, 1, 4, 3.5], [-2, -2, 9, 2], [2, 2, 2.2, 2.1]])
    for opset, mode, ratio in itertools.product((10, 16), ("avg", "max"), (0, 2)):
        yield case(
            "RoiAlign",
            opset,
            normal(2, 1, 4, 5),
            boxes,
            i64([0, 1, 1]),
            mode=mode,
            sampling_ratio=ratio,
            output_height=2,
            output_width=2,
        )
    for mode, padding, corners in itertools.product(
        ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection"), (0, 1)
    ):
        yield case(
            "GridSample",
            16,
            normal(2, 1, 3, 4),
            normal(2, 2, 3, 2),
            mode=mode,
            padding_mode=padding,
            align_corners=corners,
        )


def recurrent() -> Iterator[Case]:
    def weights(gates: int, ways: int) -> list[Any]:
        size = 2 * gates
        return [
            normal(3, 2, 2),
            normal(ways, size, 2),
            normal(ways, size, 2),
            normal(ways, 2 * size),
            i32([3, 2]),
            normal(ways, 2, 2),
        ]

    for direction, ways in (("forward", 1), ("reverse", 1), ("bidirectional", 2)):
        common: dict[str, Any] = {"hidden_size": 2, "direction": direction}
        yield case("RNN", 14, *weights(1, ways), outputs="yh", activations=["Relu"] * ways, **common)
        for late in (0, 1):
            yield case("GRU", 14, *weights(3, ways), outputs="yh", linear_before_reset=late, **common)
        yield case(
            "LSTM", 14, *weights(4, ways), normal(ways, 2, 2), normal(ways, 6), outputs="yhc", **common
        )
    yield case("LSTM", 7, *weights(4, 1), outputs="_hc", hidden_size=2, input_forget=1, clip=0.7)
    yield case("GRU", 7, *weights(3, 1), hidden_size=2, clip=0.7)
    yield case(
        "LSTM",
        14,
        *weights(4, 1),
        hidden_size=2,
        activations=["HardSigmoid", "Tanh", "LeakyRelu"],
        activation_alpha=[0.3, 0.2],
        activation_beta=[0.4],
    )


def quantized_recurrent() -> Iterator[Case]:
    for shape in ((2,), (2, 8)):
        ranges = [positive(*shape) / 30, np.zeros(shape, np.int8)] * 2
        inputs = [
            normal(3, 1, 3),
            signed(2, 3, 8),
            signed(2, 2, 8),
            normal(2, 16),
            None,
            None,
            None,
            None,
            *ranges,
        ]
        yield case("DynamicQuantizeLSTM", 0, *inputs, outputs="yhc", hidden_size=2, direction="bidirectional")


def fused() -> Iterator[Case]:
    x = normal(2, 3, 4)
    for op in ("Gelu", "QuickGelu", "FastGelu"):
        yield case(op, 0, x)
    for op in ("BiasGelu", "FastGelu"):
        yield case(op, 0, x, normal(4))
    yield case("SimplifiedLayerNormalization", 14, x, normal(4))
    yield case(
        "SkipLayerNormalization", 0, x, normal(2, 3, 4), normal(4), normal(4), normal(4), outputs="y__s"
    )
    yield case("SkipSimplifiedLayerNormalization", 0, x, normal(3, 4), normal(4), normal(4), outputs="y__s")
    ids = i32([[1, 4, 0], [2, 2, 3]])
    tables = [normal(5, 4), normal(5, 4), normal(2, 4), normal(4), normal(4)]
    yield case(
        "EmbedLayerNormalization", 0, ids, ids % 2, *tables, i32([[1, 1, 0], [1, 1, 1]]), outputs="yms"
    )
    yield case(
        "EmbedLayerNormalization", 0, ids, None, *tables[:2], None, *tables[3:], None, ids[:1], outputs="ym"
    )
    yield case("FusedMatMul", 0, x, normal(2, 5, 3), transA=1, transB=1, alpha=0.5)
    yield case("FusedMatMul", 0, x, normal(4, 3, 5), transBatchA=1, transBatchB=1)
    yield case("FusedGemm", 0, x[0], normal(4, 2), normal(2), activation="LeakyRelu", activation_alpha=0.3)
    image = normal(1, 2, 3, 3)
    yield case("FusedConv", 0, image, normal(2, 2, 2, 2), normal(2), normal(1, 2, 2, 2), activation="Relu")
    for activation in ("Clip", "HardSigmoid"):
        yield case(
            "FusedConv", 0, image, normal(2, 2, 2, 2), activation=activation, activation_params=[0.1, 0.6]
        )


def attention() -> Iterator[Case]:
    x, weights, bias = normal(2, 3, 4), normal(4, 12), normal(12)
    flags = i32([[1, 1, 0], [1, 0, 1]])
    for mask in (None, i32([2, 3]), i32([3, 2, 1, 0]), flags, i32(np.tril(np.ones((2, 3, 3))))):
        yield case("Attention", 0, x, weights, bias, mask, num_heads=2)
    yield case(
        "Attention",
        0,
        x,
        weights,
        bias,
        None,
        normal(2, 2, 2, 2, 2),
        outputs="yp",
        num_heads=2,
        unidirectional=1,
    )
    yield case(
        "Attention",
        0,
        x,
        weights,
        bias,
        None,
        None,
        normal(1, 2, 3, 3),
        num_heads=2,
        scale=0.3,
        qkv_hidden_sizes=[2, 2, 8],
    )
    yield case(
        "QAttention",
        0,
        unsigned(2, 3, 4),
        signed(4, 12),
        bias,
        f32(0.01),
        f32(0.02),
        i32([2, 3]),
        np.uint8(120),
        np.int8(1),
        num_heads=2,
    )
    key, value = normal(2, 3, 4), normal(2, 3, 4)
    yield case("MultiHeadAttention", 0, x, key, value, bias, flags, normal(2, 1, 3, 3), num_heads=2)
    yield case("MultiHeadAttention", 0, x, normal(2, 2, 5, 2), normal(2, 2, 5, 2), num_heads=2)
    past = [normal(2, 2, 2, 2), normal(2, 2, 2, 2)]
    yield case(
        "MultiHeadAttention",
        0,
        x,
        key,
        value,
        None,
        None,
        None,
        *past,
        outputs="ykv",
        num_heads=2,
        unidirectional=1,
    )

    angles = [normal(8, 2), normal(8, 2)]
    positions = i64([[0, 1, 2], [5, 3, 7]])
    for interleaved in (0, 1):
        yield case("RotaryEmbedding", 0, normal(2, 3, 8), positions, *angles, interleaved=interleaved)
    yield case("RotaryEmbedding", 0, normal(2, 1, 3, 4), i64([2]), *angles)
    yield case(
        "RotaryEmbedding", 0, normal(2, 3, 12), positions, *angles, num_heads=2, rotary_embedding_dim=4
    )


def grouped_attention() -> Iterator[Case]:
    def grouped(steps: int, lengths: list[int], room: int, *extra: Any, **attributes: Any) -> Case:
        batch = len(lengths)
        inputs = [normal(batch, steps, 32), normal(batch, steps, 16), normal(batch, steps, 16)]
        inputs += [normal(batch, 2, room, 8), normal(batch, 2, room, 8)] if room else [None, None]
        inputs += [i32(lengths) - 1, i32(max(lengths)), *extra]
        return case(
            "GroupQueryAttention", 0, *inputs, outputs="ykv", num_heads=4, kv_num_heads=2, **attributes
        )

    yield grouped(3, [3], 0, softcap=1.5)
    yield grouped(1, [3, 2], 2)
    yield grouped(1, [2], 3, smooth_softmax=1)
    yield grouped(2, [4], 2, local_window_size=2, scale=0.2)
    yield grouped(2, [3], 1, None, None, None, normal(1, 1, 2, 3), normal(4))
    for steps, interleaved in ((3, 0), (1, 1)):
        past = [normal(1, 1, 3 - steps, 16), normal(1, 1, 3 - steps, 16)]
        yield case(
            "GroupQueryAttention",
            0,
            normal(1, steps, 64),
            None,
            None,
            *past,
            i32([2]),
            i32(3),
            normal(4, 8),
            normal(4, 8),
            outputs="ykv",
            num_heads=2,
            kv_num_heads=1,
            do_rotary=1,
            rotary_interleaved=interleaved,
        )


def quantized() -> Iterator[Case]:
    def triple(*shape: int) -> list[Any]:
        return [unsigned(*shape), f32(random.uniform(0.01, 0.03)), unsigned()]

    result = [f32(0.03), np.uint8(110)]
    for op in ("QLinearAdd", "QLinearMul"):
        yield case(op, 0, *triple(2, 5), *triple(5), *result)
    yield case("QLinearSigmoid", 0, *triple(9), f32(1 / 256), np.uint8(0))
    yield case("QLinearLeakyRelu", 0, *triple(9), *result, alpha=0.2)
    yield case("QLinearSoftmax", 0, *triple(2, 2, 3), f32(1 / 256), np.uint8(0), axis=1, opset=11)
    yield case("QLinearConcat", 0, *result, *triple(2, 2), *triple(2, 3), axis=1)
    yield case("QLinearWhere", 0, normal(6) > 0, *triple(6), *triple(6), *result)
    for last in (0, 1):
        yield case("QLinearGlobalAveragePool", 0, *triple(1, 2, 3, 3), *result, channels_last=last)
        yield case(
            "QLinearAveragePool",
            0,
            *triple(1, 2, 3, 3),
            *result,
            channels_last=last,
            kernel_shape=[2, 2],
            pads=[1] * 4,
        )
    filters = [signed(4, 1, 2, 2), positive(4) / 50, np.zeros(4, np.int8)]
    yield case(
        "QLinearConv",
        10,
        *triple(1, 2, 3, 3),
        *filters,
        *result,
        i32([900, -900, 0, 5]),
        group=2,
        pads=[1] * 4,
    )
    yield case("QLinearConv", 0, *triple(1, 3, 3, 2), *filters, *result, group=2, channels_last=1)
    yield case("NhwcMaxPool", 0, unsigned(1, 3, 3, 2), kernel_shape=[2, 2])
    weights, scales, zeros = signed(4, 3), positive(3) / 50, signed(3) // 8
    yield case("MatMulInteger", 10, unsigned(2, 4), weights, unsigned(), zeros)
    yield case("QLinearMatMul", 10, *triple(2, 4), weights, scales, zeros, *result)
    yield case(
        "QGemm", 0, *triple(2, 4), weights.T, scales, zeros, i32([900, -900, 0]), *result, transB=1, alpha=0.5
    )
    yield case("QGemm", 0, *triple(4, 2), weights, scales, zeros, transA=1)
    yield case(
        "MatMulIntegerToFloat", 0, unsigned(2, 4), weights, f32(0.1), scales, unsigned(), zeros, normal(3)
    )
    yield case("DynamicQuantizeMatMul", 0, normal(2, 2, 4), weights, scales, zeros, normal(3))
    yield case("DynamicQuantizeLinear", 11, f32([0, 0]), outputs="ysz")


def block_quantized() -> Iterator[Case]:
    x = normal(2, 40)
    for bits in (2, 4, 8):
        codes, scales = unsigned(2, 3, 2 * bits), positive(6) / 2**bits
        for zeros in (None, unsigned(2 * ((3 * bits + 7) // 8))):
            yield case(
                "MatMulNBits",
                0,
                x,
                codes,
                scales,
                zeros,
                None,
                normal(2),
                K=40,
                N=2,
                bits=bits,
                block_size=16,
            )
    yield case(
        "MatMulNBits",
        0,
        x,
        unsigned(2, 3, 8),
        positive(6),
        positive(6) * 8,
        K=40,
        N=2,
        block_size=16,
        atol=1e-4,
    )
    for kind in (0, 1):
        yield case("MatMulBnb4", 0, x, unsigned(60), positive(8), K=40, N=3, block_size=16, quant_type=kind)
    indices = i64([[2, 0], [-1, 1]])
    for zeros in (None, unsigned(3, 1)):
        yield case("GatherBlockQuantized", 0, unsigned(3, 16), indices, positive(3, 2), zeros, block_size=16)


def field(number: int, payload: bytes) -> bytes:
    header = bytearray([number << 3 | 2])
    size = len(payload)
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + payload


def record(index: int, item: Case) -> bytes:
    feeds = {
        name: np.array(value, order="C")
        for name, value in zip(item.node.input, item.inputs, strict=True)
        if name
    }
    tensors = [numpy_helper.from_array(value) for value in feeds.values()]
    inputs = [
        helper.make_tensor_value_info(name, t.data_type, t.dims)
        for name, t in zip(feeds, tensors, strict=True)
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in item.node.output if name]
    opsets = [helper.make_opsetid("", item.opset), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([item.node], "g", inputs, outputs)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    results = onnxruntime.InferenceSession(model, options).run(None, feeds)
    parts = [
        field(1, f"{index} {item.node.op_type}".encode()),
        field(2, model),
        field(5, str(item.atol).encode()),
    ]
    parts += [field(3, tensor.SerializeToString()) for tensor in tensors]
    parts += [field(4, numpy_helper.from_array(result).SerializeToString()) for result in results]
    return field(1, b"".join(parts))


def main() -> None:
    groups = (
        old_semantics,
        windows,
        resizing,
        recurrent,
        fused,
        attention,
        grouped_attention,
        quantized,
        block_quantized,
        quantized_recurrent,
    )
    cases = [item for group in groups for item in group()]
    OUTPUT.write_bytes(b"".join(record(index, item) for index, item in enumerate(cases)))


if __name__ == "__main__":
    main()
