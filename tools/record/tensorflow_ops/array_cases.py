"""Ops that make, rearrange or index tensors, dense or sparse."""

from typing import Any

import numpy as np
import tensorflow as tf

from tools.record.tensorflow_ops.recorder import F32, I32, I64, Recorder, apply


def shapes(r: Recorder) -> None:
    x = r.batch(2, 3, 2)
    r.case("Shape", input=x)
    r.case("ShapeN", input=[x, r.real()], out_type=tf.int64)
    r.case("Size", input=x)
    r.case("Rank", input=x)
    r.case("BroadcastArgs", s0=tf.shape(x), s1=[4, 1, 1, 1])
    r.case("Fill", dims=tf.shape(x), value=r.real())
    r.case("ZerosLike", x=x)
    r.case("OnesLike", x=r.fed([0, 1], bool))
    r.case("Empty", shape=[2, 2], dtype=tf.int32, init=True)
    r.case("Range", start=7, limit=-3, delta=-3)
    r.case("Range", start=0.0, limit=r.fed(1), delta=0.3)
    r.case("Range", start=0, limit=tf.shape(x)[0], delta=1)
    for count in 1, 4:
        r.case("LinSpace", start=r.real(), stop=3.0, num=count)
    r.case("Reshape", tensor=x, shape=[-1, 6])
    r.case("Reshape", tensor=x, shape=tf.stack([tf.shape(x)[0], tf.reduce_prod(tf.shape(x)[1:])]))
    r.case("Reshape", tensor=r.real(1), shape=np.zeros(0, I32))
    r.case("ExpandDims", input=x, dim=-1)
    r.case("Squeeze", input=r.real(1, 2, 1))
    r.case("Squeeze", input=r.batch(1, 2, 1), squeeze_dims=[-1])
    r.case("Transpose", x=x, perm=[2, 0, 1])
    r.case("BroadcastTo", input=r.real(3, 1), shape=[2, 3, 2])
    r.case("Tile", input=x, multiples=[2, 1, 2])
    r.case("Bitcast", input=r.real(2), type=tf.uint8)
    r.case("Bitcast", input=r.fed([[1, 2], [3, 4]], np.int16), type=tf.int32)
    r.case("Roll", input=x, shift=[-4, 1, 3], axis=[1, 0, -1])
    r.case("Reverse", tensor=x, dims=[True, True, False])
    r.case("ReverseV2", tensor=x, axis=[-2, 0])
    r.case("ReverseSequence", input=x, seq_lengths=r.fed([2, 3], I64), seq_dim=1)
    r.case("ReverseSequence", input=x, seq_lengths=r.fed([2, 0, 1], I32), seq_dim=0, batch_dim=1)
    r.case("Concat", concat_dim=0, values=[x, x])
    r.case("ConcatV2", values=[x, r.real(2, 1, 2), r.real(2, 0, 2)], axis=-2)
    r.case("Pack", values=[x, x], axis=-1)
    r.case("Unpack", value=x, num=3, axis=-2)
    r.case("Split", split_dim=-1, value=x, num_split=2)
    r.case("SplitV", value=x, size_splits=[1, -1, 0], split_dim=1, num_split=3)
    r.case("Pad", input=x, paddings=[[0, 0], [1, 0], [0, 2]])
    r.case("PadV2", input=x, paddings=[[1, 0], [0, 0], [0, 1]], constant_values=-1.0)
    for mode in "REFLECT", "SYMMETRIC":
        r.case("MirrorPad", input=x, paddings=[[0, 0], [2, 1], [0, 1]], mode=mode)
    for op in "SpaceToDepth", "DepthToSpace":
        image = r.batch(1, 2, 4, 8)
        r.case(op, input=image, block_size=2)
        moved = apply(op, input=tf.transpose(r.batch(1, 8, 2, 4), [0, 2, 3, 1]), block_size=2)
        r.case(
            op,
            input=r.batch(1, 8, 2, 4),
            block_size=2,
            data_format="NCHW",
            like=tf.transpose(moved, [0, 3, 1, 2]),
        )
    r.case("SpaceToBatchND", input=r.batch(2, 3, 4, 1), block_shape=[2, 3], paddings=[[1, 0], [0, 2]])
    r.case("SpaceToBatchND", input=x, block_shape=[2], paddings=[[0, 1]])
    r.case("BatchToSpaceND", input=r.batch(12, 2, 1, 2), block_shape=[2, 3], crops=[[1, 0], [0, 1]])
    r.case("SpaceToBatch", input=r.batch(2, 3, 4, 1), paddings=[[0, 1], [0, 0]], block_size=2)
    r.case("BatchToSpace", input=r.batch(12, 2, 1, 2), crops=[[0, 1], [0, 0]], block_size=2)


def slices(r: Recorder) -> None:
    x, s = r.batch(2, 3, 4), np.s_
    for index in [
        s[1],
        s[:, -1],
        s[..., 1:3],
        s[:, ::-1, ::2],
        s[None, :, None, ..., 0, None],
        s[:, 2:0:-1, -9:9],
        s[:, 2:1],
        s[-1, ..., -2],
        s[0, 1, 2],
        s[:1, None, 1, 5::-3],
    ]:
        r.keep(x[index])
    r.keep(x[:, r.fed(1, I32)])
    r.keep(x[:, : r.fed(2, I32)])
    r.case("StridedSlice", input=x, begin=[1], end=[0], strides=[1], begin_mask=1, shrink_axis_mask=1)
    r.case(
        "StridedSlice", input=x, begin=[0, 1], end=[0, 2], strides=[1, 1], new_axis_mask=1, shrink_axis_mask=1
    )
    r.case("Slice", input=x, begin=[0, 1, 1], size=[-1, -1, 2])
    r.case("Slice", input=x, begin=r.fed([1, 3, 0], I64), size=np.array([1, 0, 4], I64))
    r.case(
        "TensorStridedSliceUpdate",
        input=x,
        begin=[0, 2],
        end=[0, 0],
        strides=[1, -1],
        value=r.real(2, 2, 4),
        begin_mask=1,
        end_mask=1,
    )

    for k, rows, columns in (0, -1, -1), (1, -1, -1), (-2, -1, 5), (1, 4, -1), (0, 3, 4):
        r.case(
            "MatrixDiagV3", diagonal=r.batch(2, 3), k=k, num_rows=rows, num_cols=columns, padding_value=9.0
        )
    r.case("MatrixDiagV2", diagonal=r.real(3), k=-1, num_rows=-1, num_cols=-1, padding_value=0.0)
    r.case("MatrixDiag", diagonal=r.batch(2, 3))
    r.case("MatrixDiagPart", input=x)
    r.case("MatrixDiagPartV2", input=x, k=2, padding_value=0.0)
    r.case("MatrixDiagPartV3", input=x, k=-1, padding_value=0.0)
    r.case("MatrixSetDiag", input=x, diagonal=r.batch(2, 3))
    r.case("MatrixSetDiagV2", input=x, diagonal=r.real(2, 2), k=2)
    r.case("MatrixSetDiagV3", input=x, diagonal=r.real(2, 2), k=-1)
    r.case("Diag", diagonal=r.real(2, 2))
    r.case("DiagPart", input=r.real(2, 3, 2, 3))
    for lower, upper in (-1, 0), (0, -1), (1, 2):
        r.case("MatrixBandPart", input=x, num_lower=lower, num_upper=upper)


def bands(r: Recorder) -> None:
    """Several diagonals at once, of wide and tall matrices."""
    for rows, columns, low, high in (3, 4, -1, 2), (4, 3, -3, -1), (3, 5, 1, 4), (4, 4, -2, 1):
        x, k = r.real(2, rows, columns), [low, high]
        packed = r.real(2, high - low + 1, min(rows + min(high, 0), columns - max(low, 0)))
        for align in "RIGHT_LEFT", "LEFT_RIGHT", None:
            version = "V3" if align else "V2"
            options: dict[str, Any] = {"align": align} if align else {}
            r.case(f"MatrixDiagPart{version}", input=x, k=k, padding_value=9.0, **options)
            r.case(f"MatrixSetDiag{version}", input=x, diagonal=packed, k=k, **options)
            sizes: dict[str, Any] = {"num_rows": rows, "num_cols": columns, "padding_value": 9.0}
            r.case(f"MatrixDiag{version}", diagonal=packed, k=k, **sizes, **options)
    for k, rows, columns in (
        ([-1, 1], -1, -1),
        ([1, 3], -1, -1),
        ([-3, -1], -1, -1),
        ([0, 2], -1, 5),
        ([-2, 0], 6, -1),
    ):
        sizes = {"num_rows": rows, "num_cols": columns, "padding_value": 0}
        r.case(
            "MatrixDiagV3", diagonal=r.fed(np.arange(9).reshape(3, 3), I32), k=k, align="RIGHT_RIGHT", **sizes
        )


def indexing(r: Recorder) -> None:
    x, rows = r.real(2, 3, 2), r.real(4, 2)
    indices = r.fed([[2, 0], [1, 1]], I32, batch=True)
    r.case("Gather", params=rows, indices=indices)
    r.case("GatherV2", params=x, indices=indices, axis=-2)
    r.case("GatherV2", params=x, indices=1, axis=2)
    for batch_dims in 1, -1:
        r.case("GatherV2", params=x, indices=indices, axis=1, batch_dims=batch_dims)
    r.case("GatherNd", params=x, indices=r.fed([[[1, 2]], [[0, 1]]], I64))
    r.case("GatherNd", params=x, indices=[1, 2, 0])
    # A variable takes its initializer's value.
    table = tf.compat.v1.Variable(np.arange(12, dtype=F32).reshape(2, 3, 2), use_resource=True)
    plain = table.initial_value
    for batch_dims in 0, 1:
        like = tf.gather(plain, [[1], [0]], batch_dims=batch_dims)
        r.case(
            "ResourceGather",
            resource=table.handle,
            indices=[[1], [0]],
            batch_dims=batch_dims,
            dtype=tf.float32,
            like=like,
        )
    r.case(
        "ResourceGatherNd",
        resource=table.handle,
        indices=[[1, 2]],
        dtype=tf.float32,
        like=tf.gather_nd(plain, [[1, 2]]),
    )

    places, updates = r.fed([[3], [0], [3]], I32), r.real(3, 2)
    r.case("ScatterNd", indices=places, updates=updates, shape=[4, 2])
    r.case("ScatterNd", indices=[[0], [0], [2]], updates=r.fed([1, 0, 1], bool), shape=[3])
    for op in "Add Sub Min Max".split():
        r.case("TensorScatter" + op, tensor=rows, indices=places, updates=updates)
    r.case("TensorScatterUpdate", tensor=rows, indices=indices, updates=r.real(2))
    r.case("ScatterNdNonAliasingAdd", input=rows, indices=places, updates=updates)
    for axis in -1, 0, 1:
        r.case(
            "OneHot",
            indices=r.fed([[0, -1], [2, 3]], I64, batch=True),
            depth=3,
            on_value=5.0,
            off_value=-1.0,
            axis=axis,
        )
    r.case("Where", input=r.fed([[0, 1], [1, 1]], bool))
    r.case("Where", input=r.fed([0, 0.5, 0]))
    r.case("DynamicPartition", data=x, partitions=r.fed([[0, 2, 0], [2, 2, 0]], I32), num_partitions=3)
    r.case("DynamicStitch", indices=[[3, 0, 1], 1, [[2]]], data=[updates, r.real(2), r.real(1, 1, 2)])
    r.case("ParallelDynamicStitch", indices=[r.fed([2, 0], I32), [1]], data=[r.real(2), r.real(1)])
    repeats = r.fed([4, 1, 4, 7, 1, 4], I64)
    r.case("Unique", x=repeats)
    r.case("UniqueWithCounts", x=r.fed([0.5, -1, 0.5]), out_idx=tf.int64)
    r.case("UniqueV2", x=r.fed([[1, 0, 1], [2, 0, 2]], I32), axis=[1])
    r.case("UniqueWithCountsV2", x=repeats, axis=np.zeros(0, I32))
    r.case("ListDiff", x=repeats, y=np.array([9, 1], I64))
    for op in "LowerBound", "UpperBound":
        r.case(
            op,
            sorted_inputs=r.fed([[0, 3, 3, 3, 9], [1, 2, 3, 4, 5]]),
            values=r.fed([[3, -1, 10], [5, 1, 2.5]]),
        )
    r.case("Bucketize", input=r.fed([[-5, 0], [10, 150]]), boundaries=[0, 10, 100])
    r.case("Bucketize", input=repeats, boundaries=[1.5, 4])
    r.case("UnravelIndex", indices=r.fed([22, 41, 0], I32), dims=[7, 6])
    r.case("InvertPermutation", x=r.fed([3, 0, 1, 2], I32))


def sparse(r: Recorder) -> None:
    data, ascending, unsorted = r.real(4, 2), r.fed([0, 0, 0, 2], I32), r.fed([2, -1, 0, 2], I64)
    for kind in "Sum Prod Min Max Mean".split():
        r.case("Segment" + kind, data=data, segment_ids=ascending)
        if kind != "Mean":
            r.case("UnsortedSegment" + kind, data=data, segment_ids=unsorted, num_segments=4)
    r.case(
        "UnsortedSegmentMin", data=r.fed([[1, 2], [3, 4]], I64), segment_ids=[[0, 2], [2, 0]], num_segments=3
    )
    for kind in "Sum Mean SqrtN".split():
        r.case("SparseSegment" + kind, data=data, indices=[3, 0, 3, 1], segment_ids=ascending)
        r.case(
            f"SparseSegment{kind}WithNumSegments",
            data=data,
            indices=[3, 0, 3, 1],
            segment_ids=ascending,
            num_segments=4,
        )
    numbers, none = r.fed([[1, 1, 5], [0, 2, 3]], I32), np.zeros(0, F32)
    r.case("Bincount", arr=numbers, size=4, weights=none)
    r.case("DenseBincount", input=numbers, size=3, weights=r.real(2, 3))
    r.case("DenseBincount", input=numbers, size=3, weights=none, binary_output=True)
    indices, values, shape = r.fed([[0, 1], [0, 3], [2, 0]], I64), r.real(3), np.array([4, 4], I64)
    r.case(
        "SparseToDense", sparse_indices=indices, output_shape=shape, sparse_values=values, default_value=7.0
    )
    r.case("SparseToDense", sparse_indices=[1, 3], output_shape=[5], sparse_values=True, default_value=False)
    r.case("SparseReshape", input_indices=indices, input_shape=shape, new_shape=[2, -1, 2])
    r.case(
        "SparseReorder",
        input_indices=r.fed([[2, 0], [0, 3], [0, 1]], I64),
        input_values=values,
        input_shape=shape,
    )
    r.case("SparseFillEmptyRows", indices=indices, values=values, dense_shape=shape, default_value=7.0)
    r.case("SparseTensorDenseMatMul", a_indices=indices, a_values=values, a_shape=shape, b=data)
    r.case(
        "SparseTensorDenseMatMul",
        a_indices=indices,
        a_values=values,
        a_shape=shape,
        b=r.real(2, 4),
        adjoint_a=True,
        adjoint_b=True,
    )
