"""Files that the converter does not make, written field by field and run by the makers' runtime.

That runtime no longer reads the old operator set. So a case may have a twin that says the same in the old
set, as upstream's own translation of old files has it, and that must give the same results.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from case import Array, Case, f32, generator, i32, normal, positive
from writer import Op, Stored, quantized

FLOAT, INT, BOOL = (Stored(np.zeros((), dtype)) for dtype in [np.float32, np.int32, np.bool_])
WEIGHTS_ONLY = 4
SCALES = [0.5, 0.25, 1, 2]


def case(name: str, new: Op, old: Op | None = None) -> Case:
    return Case(name, new.file(2), new.inputs, twins={"old": old.file(1)} if old else {})


def same(new: str, old: str, *operands: Array, suffix: str = "", **options: Any) -> Case:
    """For ops whose operands and attribute names are alike in both sets."""
    return case(new + suffix, Op(new, *operands, **options), Op(old, *operands, **options) if old else None)


def by_formula(written: Case, expected: Array) -> Case:
    """For ops that this build of the runtime has no working kernel for."""
    written.expected = {"y0": expected}
    return written


def elementwise() -> Iterator[Case]:
    x, y = normal(2, 6) * 3, positive(2, 6)
    for kind in [
        "RELU6",
        "LEAKY_RELU",
        "HSWISH",
        "HSIGMOID",
        "HARD_TANH",
        "SWISH",
        "ELU",
        "SOFTPLUS",
        "TANH",
    ]:
        more: dict[str, Any] = {"alpha": 0.3, "min_val": -0.5, "max_val": 2}
        yield case(
            kind, Op("Activation", x, activation_type=kind, **more), Op("Activation", x, type=kind, **more)
        )
    for tanh in [False, True]:
        gelu = Op("Activation", x, activation_type="GELU", approximate=tanh)
        yield case(f"GELU_{tanh}", gelu, Op("GeLU", x, approximate=tanh))
    leaky = Op("Activation", x, activation_type="LEAKY_RELU", alpha=0.2)
    yield case("default_alpha", leaky, Op("Activation", x, type="LEAKY_RELU"))
    yield case("leaky", leaky, Op("LeakyReLU", x, negativeSlope=0.2))
    yield case("elu", Op("Activation", x, activation_type="ELU", alpha=1), Op("Elu", x))
    yield same("Clip", "Clip", x, min=0, max=6)
    yield same("GLU", "", x, axis=1)
    yield same("Log1p", "", y)
    yield same("GreaterEqual", "GreaterEqual", x, y, results=(BOOL,))
    yield same("ExpFusion", "Exp", x, base=2, scale=0.5)
    power = Op("PowFusion", y, f32([1.5]), scale=2, shift=1)
    yield case("Power", power, Op("Power", y, power=1.5, scale=2, shift=1))
    for mode in ["PROD", "SUM", "MAXIMUM"]:
        yield same("Eltwise", "Eltwise", x, y, suffix="_" + mode, mode=mode)
    for op in ["Add", "Mul"]:
        yield case(op, Op(op + "Fusion", x, y, activation_type="RELU6"), Op(op, x, y, activationType="RELU6"))
    yield same("SubFusion", "Sub", x, y)
    yield same("DivFusion", "Div", x, y)
    yield case("Softmax", Op("Softmax", x, axis=[-1]), Op("SoftMax", x))
    yield case("Cast", Op("Cast", x, i32([34]), results=(INT,)), Op("Cast", x, results=(INT,), dstT=34))


def windows() -> Iterator[Case]:
    image, bias = normal(1, 5, 6, 2), normal(3)
    new: dict[str, Any] = {
        "kernel_size": [3, 2],
        "stride": [2, 1],
        "dilation": [1, 1],
        "pad_list": [1, 0, 0, 1],
    }
    old: dict[str, Any] = {"strideH": 2, "strideW": 1, "padUp": 1, "padRight": 1}
    kernel = old | {"kernelH": 3, "kernelW": 2, "dilateH": 1, "dilateW": 1}
    weights, turned, single = normal(3, 3, 2, 2), normal(2, 3, 2, 3), normal(2, 3, 2, 1)
    plain = new | {"group": 1, "in_channel": 2, "out_channel": 3}
    depthwise = new | {"group": 2, "in_channel": 2, "out_channel": 2}
    conv, deconv = "Conv2DFusion", "Conv2dTransposeFusion"
    yield case("conv", Op(conv, image, weights, bias, **plain), Op("Conv2D", image, weights, bias, **kernel))
    yield case(
        "depthwise", Op(conv, image, single, **depthwise), Op("DepthwiseConv2D", image, single, **kernel)
    )
    yield case(
        "deconv", Op(deconv, image, turned, bias, **plain), Op("DeConv2D", image, turned, bias, **kernel)
    )
    twin = Op("DeDepthwiseConv2D", image, single, **kernel)
    yield case("deconv_depthwise", Op(deconv, image, single, **depthwise), twin)
    yield same(deconv, "", image, turned, suffix="_same", pad_mode="SAME", output_paddings=[1, 0], **plain)
    for op, mode in [("MaxPoolFusion", "MAX_POOLING"), ("AvgPoolFusion", "MEAN_POOLING")]:
        pool = Op(op, image, kernel_size=[3, 2], strides=[2, 1], pad=[1, 0, 0, 1], round_mode="CEIL")
        yield case(
            op, pool, Op("Pooling", image, poolingMode=mode, windowH=3, windowW=2, roundMode="CEIL", **old)
        )
        yield same(op, "", image, suffix="_large", kernel_size=[7, 7], strides=[2, 2], pad=[0] * 4)
    for method in ["LINEAR", "NEAREST"]:
        resize = Op(
            "Resize",
            image,
            method=method,
            new_height=3,
            new_width=11,
            coordinate_transform_mode="ALIGN_CORNERS",
        )
        twin = Op("Resize", image, method=method, newHeight=3, newWidth=11, alignCorners=True)
        yield case("resize_" + method, resize, twin)
    for name, size in {"factors": f32([1, 1.5, 0.5, 1]), "zoom": i32([2]), "four": i32([1, 2, 7, 2])}.items():
        yield same("Resize", "Resize", image, size, suffix="_" + name, method="LINEAR")


def layers() -> Iterator[Case]:
    x, channels = normal(2, 4, 2, 3), [normal(3), normal(3), normal(3), positive(3)]
    weights, bias, image = normal(5, 6), normal(5), normal(1, 4, 2, 3)
    dense = Op("FullConnection", x, weights, bias, has_bias=True, use_axis=True, axis=2)
    yield case("dense", dense, Op("FullConnection", x, weights, bias, hasBias=True, useAxis=True, axis=2))
    matrix = normal(5, 2)
    product = Op("MatMulFusion", x, matrix, transpose_a=True, transpose_b=True)
    yield case("matmul", product, Op("MatMul", x, matrix, transposeA=True, transposeB=True))
    yield same("ScaleFusion", "Scale", x, normal(4, 2), normal(4, 2), axis=1)
    yield same("BatchNorm", "BatchNorm", x, *channels[2:], epsilon=0.01)
    yield same("FusedBatchNorm", "FusedBatchNorm", x, *channels, epsilon=0.01)
    scale, offset, groups = normal(4), normal(4), image.reshape(2, -1)
    unit = (groups - groups.mean(1, keepdims=True)) / np.sqrt(groups.var(1, keepdims=True) + 1e-5)
    grouped = (unit.reshape(4, -1) * scale[:, None] + offset[:, None]).reshape(image.shape)
    yield by_formula(same("GroupNormFusion", "", image, scale, offset, num_groups=2), grouped)
    yield same("L2NormalizeFusion", "L2Norm", image, axis=[0, 1, 2, 3])
    affine = [normal(2, 3), normal(2, 3)]
    norm = Op("LayerNormFusion", x, *affine, begin_norm_axis=2, begin_params_axis=2, elementwise_affine=True)
    yield case("layer_norm", norm, Op("LayerNorm", x, *affine, normalizedShape=[2, 3]))
    yield same("LayerNormFusion", "", x, *channels[:2], begin_norm_axis=1, begin_params_axis=-1)


def recurrent() -> Iterator[Case]:
    x, hidden, cell = normal(3, 2, 3), normal(2, 2, 8), normal(2, 2, 8)
    lstm = [x, normal(2, 32, 3), normal(2, 32, 8) / 4, normal(2, 64), hidden, cell]
    both: dict[str, Any] = {"results": (FLOAT,) * 3, "bidirectional": True}
    yield case("lstm", Op("LSTM", *lstm, **both), Op("Lstm", *lstm, results=(FLOAT,) * 3, bidirection=True))
    yield case("lstm_zoneout", Op("LSTM", *lstm, zoneout_cell=0.25, zoneout_hidden=0.5, **both))
    for biases in [1, 2]:
        flat = normal(2 * 32 * (3 + 8 + biases), 1, 1) / 4
        sizes: dict[str, Any] = {"input_size": 3, "hidden_size": 8, "num_layers": 1, "has_bias": True}
        yield case(f"lstm_flat_{biases}", Op("LSTM", x, hidden, cell, flat, **sizes, **both))
    gru = [normal(3, 1, 3), normal(2, 24, 3), normal(2, 24, 8) / 4, normal(2, 48), normal(2, 1, 8)]
    for name, operands in {"gru": gru, "gru_length": [*gru, i32([2])]}.items():
        new = Op("GRU", *operands, results=(FLOAT,) * 2, bidirectional=True)
        yield case(name, new, Op("Gru", *operands, results=(FLOAT,) * 2, bidirection=True))


def movement() -> Iterator[Case]:
    x, image = normal(2, 3, 4), normal(1, 4, 4, 2)
    yield case("reshape", Op("Reshape", x, i32([0, -1])), Op("Reshape", x, shape=[0, -1]))
    yield case("transpose", Op("Transpose", x, i32([1, 2, 0])), Op("Transpose", x, perm=[1, 2, 0]))
    yield case("layout", Op("Transpose", image, i32([0, 3, 1, 2])), Op("Nhwc2Nchw", image))
    yield case("expand", Op("ExpandDims", x, i32(-1)), Op("ExpandDims", x, dim=-1))
    yield case("tile", Op("TileFusion", x, i32([1, 2, 1])), Op("Tile", x, multiples=[2], dims=[1]))
    yield case(
        "broadcast", Op("BroadcastTo", x, shape=[2, 2, 3, 4]), Op("BroadcastTo", x, dst_shape=[2, 2, 3, 4])
    )
    parts: dict[str, Any] = {"results": (FLOAT,) * 2}
    split = Op("Split", x, output_num=2, size_splits=[1, 3], axis=2, **parts)
    yield case("split", split, Op("Split", x, numberSplit=2, sizeSplits=[1, 3], splitDim=2, **parts))
    cut = Op("SliceFusion", x, i32([1, 0, 1]), i32([1, -1, 2]), axes=[0, 1, 2])
    yield case("slice", cut, Op("Slice", x, axes=[0, 1, 2], begin=[1, 0, 1], size=[1, -1, 2]))
    cut = Op(
        "StridedSlice", x, i32([1, 2, 0]), i32([2, 0, 4]), i32([1, 1, 2]), end_mask=2, shrink_axis_mask=1
    )
    twin = Op(
        "StridedSlice", x, begin=[1, 2, 0], end=[2, 0, 4], stride=[1, 1, 2], endMask=2, shrinkAxisMask=1
    )
    yield case("strided_slice", cut, twin)
    for offsets in [[1], [0, 2, 1]]:
        yield same(
            "Crop", "Crop", image, normal(1, 2, 2, 1), suffix=f"_{len(offsets)}", axis=1, offsets=offsets
        )
    pads = [[0, 0], [1, 0], [0, 2], [0, 1]]
    pad = Op("PadFusion", image, i32(pads), constant_value=3)
    yield case("pad", pad, Op("Pad", image, paddings=np.ravel(pads), constantValue=3))
    blocks = Op("SpaceToBatchND", image, block_shape=[2, 3], paddings=pads[:3:2])
    yield case(
        "space_to_batch", blocks, Op("SpaceToBatchND", image, blockShape=[2, 3], paddings=[0, 0, 0, 2])
    )
    yield case(
        "space_to_depth",
        Op("SpaceToDepth", image, block_size=2, format="NHWC"),
        Op("SpaceToDepth", image, blockSize=2),
    )


def selection() -> Iterator[Case]:
    x, rows = normal(2, 3, 4), i32([2, 0, 2])
    reductions: dict[str, dict[str, Any]] = {
        "sum": {"mode": "ReduceASum"},
        "unused_coefficient": {"mode": "ReduceSum", "coeff": 3},
    }
    for name, new in reductions.items():
        yield case("reduce_" + name, Op("ReduceFusion", x, i32([1]), **new), Op("Reduce", x, axes=[1], **new))
    to_end = Op("ReduceFusion", x, i32([1]), mode="ReduceSum", reduce_to_end=True, coeff=0.5)
    yield case(
        "reduce_to_end", to_end, Op("Reduce", x, axes=[1], mode="ReduceSum", reduceToEnd=True, coeff=0.5)
    )
    yield case(
        "mean", Op("ReduceFusion", x, i32([0, 2]), keep_dims=True), Op("Mean", x, axis=[0, 2], keepDims=True)
    )
    yield same("CumSum", "", x, i32(1), exclusive=True, reverse=True)
    for op in ["ArgMax", "ArgMin"]:
        yield case(
            op, Op(op + "Fusion", x, axis=1, top_k=1, results=(INT,)), Op(op, x, axis=1, results=(INT,))
        )
        values = Op(op + "Fusion", x, axis=2, top_k=2, out_max_value=True)
        yield case(op + "_values", values, Op(op, x, axis=2, topK=2, outMaxValue=True))
    pair: dict[str, Any] = {"results": (FLOAT, INT), "sorted": False}
    yield case("top_k", Op("TopKFusion", x, i32([3]), axis=-1, **pair), Op("TopK", x, k=3, **pair))
    yield case("gather", Op("Gather", x, rows, i32([1])), Op("Gather", x, rows, axis=1))
    yield same("ScatterNd", "", i32([[2], [0]]), normal(2, 2), i32([4, 2]))
    yield same("TensorScatterAdd", "", normal(3, 2), i32([[2], [2]]), normal(2, 2))
    sparse = same("SparseToDense", "SparseToDense", i32([[0, 1], [1, 2]]), i32([2, 3]), f32([5, 7]), f32(1))
    yield by_formula(sparse, f32([[1, 5, 1], [1, 1, 7]]))
    yield same("InvertPermutation", "InvertPermutation", i32([2, 0, 3, 1]), results=(INT,))
    yield by_formula(same("NonZero", "NonZero", x > 1, results=(INT,)), i32(np.nonzero(x > 1)))
    yield by_formula(same("Triu", "", x, i32(1)), np.triu(x, 1))
    yield by_formula(same("Tril", "", x, i32(-1)), np.tril(x, -1))
    yield same("Size", "Size", x, results=(INT,))
    yield same("ZerosLike", "ZerosLike", x)
    yield case("fill", Op("Fill", f32([2]), i32([2, 3])), Op("Fill", f32([2]), dims=[2, 3]))
    filled = Op("ConstantOfShape", i32([2, 3]), data_type=43, value=[1.5])
    yield case("constant_of_shape", filled, Op("ConstantOfShape", i32([2, 3]), dataType=43, value=[1.5]))


def detection() -> Iterator[Case]:
    anchors = f32(np.concatenate([generator.random((12, 2)), np.full((12, 2), 0.5)], 1))
    operands = [normal(1, 12, 4), f32(generator.random((1, 12, 4))), anchors]
    for regular in [False, True]:
        shared: dict[str, Any] = {"given": slice(2), "results": (FLOAT,) * 4}
        new: dict[str, Any] = {"scale": [5, 4, 10, 8], "nms_iou_threshold": 0.4, "nms_score_threshold": 0.3}
        new |= {
            "max_detections": 4,
            "detections_per_class": 2,
            "max_classes_per_detection": 1,
            "num_classes": 3,
        }
        old: dict[str, Any] = {"hScale": 5, "wScale": 4, "xScale": 10, "yScale": 8, "NmsIouThreshold": 0.4}
        old |= {"NmsScoreThreshold": 0.3, "MaxDetections": 4, "DetectionsPerClass": 2, "NumClasses": 3}
        op = "DetectionPostProcess"
        twin = Op(op, *operands, MaxClassesPerDetection=1, UseRegularNms=regular, **old, **shared)
        yield case(f"detection_{regular}", Op(op, *operands, use_regular_nms=regular, **new, **shared), twin)
    boxes = f32(np.concatenate([anchors[:, :2], anchors[:, :2] + 1], 1))
    limits = [i32(5), f32(0.5), f32(0.2)]
    yield same(
        "NonMaxSuppression", "NonMaxSuppression", boxes, f32(generator.random(12)), *limits, results=(INT,)
    )


def bits(text: str) -> Array:
    return np.packbits([int(digit) for digit in text])


def encoded_weights() -> dict[str, Stored]:
    values = generator.choice([-7, 0, 0, 0, 0, 3, 100], (4, 6)).astype(np.int8)
    codes = {0: "1", -7: "00", 3: "010", 100: "0110", 128: "0111"}
    table = " ".join(map(str, codes)) + " #" + " ".join(codes.values()) + " #"
    stream = bits("".join(codes[value] for value in [*values.ravel().tolist(), 128]))
    huffman = np.concatenate([np.frombuffer(table.encode(), np.uint8), stream])

    palette = [-7, 0, 3, 100]
    listed = f"{len(palette):08b}" + "".join(f"{value + 128:08b}" for value in palette)
    indexed = bits(listed + "".join(f"{palette.index(value):02b}" for value in values.ravel()))
    places = np.flatnonzero(values)
    gaps = "".join(f"{gap:05b}" for gap in np.diff(places, prepend=-1) - 1)
    entries = "".join(f"{palette.index(value):02b}" for value in values.ravel()[places])
    sparse = bits(f"{5:08b}{len(places):032b}" + listed + entries + gaps)

    parameters = quantized(values, SCALES).fields
    return {
        "huffman": Stored(values, parameters | {6: huffman, 10: np.bool_(True)}),
        "indexed": Stored(values, parameters | {6: indexed, 11: np.int32(1)}),
        "sparse": Stored(values, parameters | {6: sparse, 11: np.int32(2)}),
        "clusters": Stored(values, {8: normal(256)}),
    }


def quantization() -> Iterator[Case]:
    for name, weights in encoded_weights().items():
        rows = Op("Gather", weights, i32([0, 1, 2, 3]), i32([0]), given=slice(1, 2), quant_type=WEIGHTS_ONLY)
        written = case("weights_" + name, rows, rows if name in ["huffman", "clusters"] else None)
        yield by_formula(written, f32(weights.array.T * SCALES).T) if name == "huffman" else written
    signed = quantized(np.array([-128, -1, 0, 127], np.int8), [0.5], -3)
    unsigned = quantized(np.array([0, 1, 128, 255], np.uint8), [0.5], 125)
    halves = Stored(f32([-100, -0.75, -0.25, 0.25, 0.75, 1.75, 2.25, 100]))
    numbers = {"int8": 32, "uint8": 37, "float32": 43}
    for source, target in [
        (halves, signed),
        (signed, FLOAT),
        (unsigned, signed),
        (signed, unsigned),
        (unsigned, FLOAT),
    ]:
        types = [source.array.dtype.name, target.array.dtype.name]
        result = (Stored(np.zeros((), target.array.dtype), target.fields),)
        new = Op("QuantDTypeCast", source, results=result, src_t=numbers[types[0]], dst_t=numbers[types[1]])
        old = Op("QuantDTypeCast", source, results=result, srcT=numbers[types[0]], dstT=numbers[types[1]])
        yield case("_to_".join(types), new, old)


def losses() -> Iterator[Case]:
    logits, classes = normal(3, 4), i32([1, 0, 3])
    labels, chances = f32(np.eye(4)[classes]), 1 / (1 + np.exp(-logits))
    entropy = -np.log((np.exp(logits) / np.exp(logits).sum(1, keepdims=True) * labels).sum(1, keepdims=True))
    binary = -(labels * np.log(chances) + (1 - labels) * np.log(1 - chances))
    distance = np.abs(logits - labels)
    softmax, sigmoid = "SoftmaxCrossEntropy", "SigmoidCrossEntropyWithLogits"
    yield by_formula(same(softmax + "WithLogits", softmax, logits, labels), entropy)
    yield by_formula(same(f"Sparse{softmax}WithLogits", "Sparse" + softmax, logits, classes), entropy.mean(0))
    yield by_formula(same(sigmoid, sigmoid, logits, labels), binary)
    yield by_formula(same("BinaryCrossEntropy", "", chances, labels, reduction="MEAN"), f32([binary.mean()]))
    smooth = np.where(distance < 0.5, distance**2, distance - 0.25)
    yield by_formula(same("SmoothL1Loss", "SmoothL1Loss", logits, labels, beta=0.5), smooth)


def cases() -> Iterator[Case]:
    for group in [
        elementwise,
        windows,
        layers,
        recurrent,
        movement,
        selection,
        detection,
        quantization,
        losses,
    ]:
        yield from group()
