"""Operators that reduce, make, rearrange or index tensors."""

from tensorflow.lite.python import schema_py_generated as schema

from tools.record.tflite_ops.case import QUANTIZED, case, constant, data, given, real, result, whole


def reductions() -> None:
    for op in "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN".split():
        case(op, [real(2, 3, 2), [0, -1, 2]], keep_dims=op == "SUM")
    for dtype in QUANTIZED:
        case("MEAN", [data(dtype, 2, 3, 3, 8), [1, 2]], result(dtype, -1, 1.5), keep_dims=True)
        case("SUM", [data(dtype, 8, 3), 1], result(dtype, -6, 7), keep_dims=False)
    case("MEAN", [given([[-7, 2], [7, 2]], "int32"), 1], keep_dims=False)
    case("SUM", [real(2, 2), []], keep_dims=False)
    case("REDUCE_MAX", [data("int8", 3, 4), 0], keep_dims=False)
    case("REDUCE_PROD", [data("int8", 6, 2), 1], result("int8", -6, 7), keep_dims=False)
    for op in ("REDUCE_ANY", "REDUCE_ALL"):
        case(op, [given([[0, 0], [0, 1], [1, 1]], "bool"), 1], keep_dims=False)
    case("ARG_MAX", [whole(3, 5, low=0, high=2), 1], result("int64"), output_type=schema.TensorType.INT64)
    case("ARG_MIN", [real(3, 4), [-2]], result("int32"), output_type=schema.TensorType.INT32)
    case("TOPK_V2", [whole(2, 6, low=0, high=3), 3], [result("int32"), result("int32")])
    case("CUMSUM", [real(2, 4), -1], exclusive=True, reverse=True)
    case("SEGMENT_SUM", [real(4, 2), [0, 0, 1, 2]])
    for kind in "SUM PROD MAX MIN".split():
        case(f"UNSORTED_SEGMENT_{kind}", [real(4, 2), given([2, 0, -1, 2], "int32"), 3])
    for dtype in ("float32", *QUANTIZED):
        case("SOFTMAX", [data(dtype, 4, 6)], result(dtype, 0, 1), beta=1.5)
    for high in (0.1, 9, 70):
        case("SOFTMAX", [data("int8", 60, 8, low=-high, high=high)], result("int8", 0, 1), beta=1)
    for dtype in ("float32", "int8", "uint8"):
        case("LOG_SOFTMAX", [data(dtype, 3, 5)], result(dtype, -16, 0))
        case("L2_NORMALIZATION", [data(dtype, 3, 5)], result(dtype, -1, 1), fused_activation_function=0)
    case("LOCAL_RESPONSE_NORMALIZATION", [real(1, 1, 2, 6)], radius=2, bias=1.5, alpha=0.3, beta=0.7)


def shapes() -> None:
    case("RESHAPE", [real(2, 3, 2), [-1, 4]])
    case("RESHAPE", [real(2, 3)], new_shape=[3, 2])
    case("RESHAPE", [real(1, 1), []])
    case("RESHAPE", [real(1)], new_shape=[0])
    case("SQUEEZE", [real(2, 1, 2, 1)], squeeze_dims=[-1])
    case("SQUEEZE", [real(1, 2)], squeeze_dims=[])
    case("EXPAND_DIMS", [real(2, 2), -1])
    case("TRANSPOSE", [real(2, 3, 2), [2, 0, 1]])
    case("SHAPE", [real(2, 1, 3)], result("int64"), out_type=schema.TensorType.INT64)
    case("RANK", [real(2, 1)], result("int32"))
    case("FILL", [[2, 3], real()], result())
    case("ZEROS_LIKE", [whole(2, 2)])
    case("RANGE", [constant(1), constant(-1), constant(-0.3)])
    case("RANGE", [2, given(11, "int32"), 3], result("int32"))
    case("BROADCAST_ARGS", [given([2, 1, 3], "int32"), [4, 1]])
    case("BROADCAST_TO", [real(2, 1), [2, 2, 3]])
    case("TILE", [real(2, 2), [2, 3]])
    case("CONCATENATION", [real(2, 1), real(2, 3)], axis=-1)
    case("CONCATENATION", [data("uint8", 2, 8), data("uint8", 1, 8, high=1)], result("uint8"), axis=0)
    case("PACK", [real(2, 2), real(2, 2)], values_count=2, axis=-1)
    case("UNPACK", [real(3, 2)], [result(), result()], num=2, axis=1)
    case("SPLIT", [-1, real(2, 4)], [result(), result()], num_splits=2)
    case("SPLIT_V", [real(5, 2), [1, -1, 2], 0], [result(), result(), result()], num_splits=3)
    case("SLICE", [real(3, 4), [1, 1], [-1, 2]])
    case(
        "STRIDED_SLICE",
        [real(3, 4, 2), [0, -1, 1], [2, 0, 2], [1, -2, 1]],
        begin_mask=1,
        end_mask=2,
        shrink_axis_mask=4,
    )
    case("STRIDED_SLICE", [real(2, 2, 3), [0, 0, 1], [0, 0, 3], [1, 1, 1]], ellipsis_mask=1, new_axis_mask=2)
    case("STRIDED_SLICE", [real(4, 5), [1, -3], [2, 3], [1, 1]], offset=True)
    for dtype in ("float32", "int8", "uint8"):
        case("PAD", [data(dtype, 2, 2), [[1, 0], [1, 2]]])
    case("PADV2", [real(2, 2), [[0, 1], [1, 0]], real()])
    for mode in (0, 1):
        case("MIRROR_PAD", [real(2, 3), [[1, 0], [2, 1]]], mode=mode)
    case("DILATE", [real(2, 3), [3, 2], real()])
    case("REVERSE_V2", [real(2, 3), [1]])
    case("REVERSE_SEQUENCE", [real(4, 2), given([3, 2], "int32")], seq_dim=0, batch_dim=1)


def indexing() -> None:
    case("GATHER", [real(2, 4), given([[3, 0], [1, 1]], "int64")], axis=-1)
    case("GATHER", [data("int8", 2, 4, 2), given([[3], [1]], "int32")], axis=1, batch_dims=1)
    case("GATHER_ND", [real(2, 3, 2), given([[1, 2], [0, 0]], "int32")])
    case("SCATTER_ND", [given([[2], [0], [2]], "int32"), real(3, 2), [4, 2]], result())
    case("SPARSE_TO_DENSE", [given([[0, 1], [1, 2]], "int32"), [2, 3], real(2), real()], result())
    case("SPARSE_TO_DENSE", [given([0, 3], "int32"), [5], real(), real()], result())
    case("DYNAMIC_UPDATE_SLICE", [real(3, 4), real(2, 2), given([5, 1], "int32")])
    case("ONE_HOT", [given([[0, -1], [2, 3]], "int32"), 3, real(), real()], result(), axis=1)
    case("WHERE", [whole(2, 4, low=0, high=1, dtype="bool")], result("int64"))
    case(
        "UNIQUE",
        [whole(8, low=0, high=3)],
        [result("int32"), result("int32")],
        idx_out_type=schema.TensorType.INT32,
    )
    case("MATRIX_DIAG", [real(2, 2)])
    for shape in ((2, 3), (3, 2)):
        case("MATRIX_SET_DIAG", [real(*shape), real(2)])
    for op in ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"):
        case(op, [[2, 3]], result(), seed=7, seed2=9)
