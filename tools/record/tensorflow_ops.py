"""Records what TensorFlow computes for small cases of every op that has a compute rule.

Usage: python tools/record/tensorflow_ops.py    (needs the tensorflow package)

Writes one GraphDef for each family to tests/core/formats/tensorflow_rules/recorded/. Besides the cases it
holds a constant "NAME/fed" for each placeholder, and "NAME/expectedK" for output K of each case. The latter's
attribute "_inferred" is the shape that TensorFlow inferred without running.
"""

import itertools
import os
import pathlib
from collections.abc import Callable, Sequence
from typing import Any

# oneDNN's kernels round differently from machine to machine.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_library, op_def_registry

FOLDER = pathlib.Path(__file__).parents[2] / "tests/core/formats/tensorflow_rules/recorded"
NAN, INF = np.nan, np.inf
I32, I64, F16, F32, F64 = np.int32, np.int64, np.float16, np.float32, np.float64


def apply(op: str, **arguments: Any) -> Any:
    """Adds any registered op, also one that tf.raw_ops lacks. Attributes left out take their defaults."""
    definition = op_def_registry.get(op)
    inferred = {name for arg in definition.input_arg for name in (arg.type_attr, arg.number_attr)}
    defaults = {
        a.name: None for a in definition.attr if a.HasField("default_value") and a.name not in inferred
    }
    return op_def_library.apply_op(op, op.lstrip("_"), **{**defaults, **arguments})


def part_for(tensors: Sequence[Any]) -> tf.compat.v1.GraphDef:
    """What the tensors or ops of the default graph depend on."""
    graph = tf.compat.v1.get_default_graph().as_graph_def()
    return tf.compat.v1.graph_util.extract_sub_graph(graph, [item.name.split(":")[0] for item in tensors])


class Recorder:
    """Builds the cases of one family in the default graph."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.feeds: dict[tf.Tensor, np.ndarray] = {}
        self.floats: dict[tuple, tf.Tensor] = {}
        self.results: list[tuple[tf.Tensor, tf.Tensor]] = []  # An output, and what gives its expected value.

    def fed(self, values: Any, dtype: Any = F32, batch: bool = False) -> tf.Tensor:
        """A placeholder, so that nothing is folded. With `batch` its first size is left open."""
        array = np.asarray(values).astype(dtype)
        shape = (None, *array.shape[1:]) if batch else array.shape
        placeholder = tf.compat.v1.placeholder(array.dtype, shape, name="x")
        self.feeds[placeholder] = array
        return placeholder

    def real(self, *shape: int, dtype: Any = F32, batch: bool = False, variant: int = 0) -> tf.Tensor:
        """Numbers in (-2, 2). Equal arguments give the same placeholder, which keeps the files small."""
        key = (shape, dtype, batch, variant)
        if key not in self.floats:
            self.floats[key] = self.fed(self.random.uniform(-2, 2, shape), dtype, batch)
        return self.floats[key]

    def batch(self, *shape: int) -> tf.Tensor:
        return self.real(*shape, batch=True)

    def case(
        self, op: str, outputs: int | None = None, like: tf.Tensor | None = None, **arguments: Any
    ) -> None:
        """One op. Checks its first `outputs` outputs, or with `like`, the first against that tensor."""
        result = apply(op, **arguments)
        tensors = tf.nest.flatten(result)[:outputs]
        self.results += [(tensor, tensor if like is None else like) for tensor in tensors]

    def keep(self, tensor: tf.Tensor) -> None:
        """The result of several ops."""
        self.results.append((tensor, tensor))

    def expected_values(self) -> list[np.ndarray]:
        """Runs just their sources, since a session refuses a graph with an op that it cannot run."""
        sources = [source for _, source in self.results]
        part = part_for([*self.feeds, *sources])
        config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        with tf.compat.v1.Session(graph=tf.Graph(), config=config) as session:
            tf.import_graph_def(part, name="")
            feeds = {placeholder.name: array for placeholder, array in self.feeds.items()}
            return session.run([source.name for source in sources], feeds)

    def record(self) -> tf.compat.v1.GraphDef:
        values = self.expected_values()
        initializers = [variable.initializer for variable in tf.compat.v1.global_variables()]
        graph = part_for([*self.feeds, *initializers, *(output for output, _ in self.results)])
        strip_defaults(graph)
        for placeholder, array in self.feeds.items():
            add_constant(graph, f"{placeholder.op.name}/fed", array)
        for (output, _), value in zip(self.results, values, strict=True):
            node = add_constant(graph, f"{output.op.name}/expected{output.value_index}", value, output.dtype)
            node.attr["_inferred"].shape.CopyFrom(output.shape.as_proto())
        return graph


def strip_defaults(graph: tf.compat.v1.GraphDef) -> None:
    """As exported models do; the rules must then find them in the catalogue."""
    for node in graph.node:
        for attribute in op_def_registry.get(node.op).attr:
            if attribute.name in node.attr and node.attr[attribute.name] == attribute.default_value:
                del node.attr[attribute.name]


def add_constant(
    graph: tf.compat.v1.GraphDef, name: str, value: Any, dtype: Any = None
) -> tf.compat.v1.NodeDef:
    node = graph.node.add(name=name, op="Const")
    node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(value, dtype))
    node.attr["dtype"].type = node.attr["value"].tensor.dtype
    return node


def elementwise(r: Recorder) -> None:
    x = r.fed([-7, -2.5, -0.5, 0, 0.25, 0.5, 1.5, 7, NAN])
    for (
        op
    ) in """Abs Neg Sign Floor Ceil Rint Round Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log Log1p Sin Cos Tan Asin
        Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc Lgamma Sigmoid Square""".split():
        r.case(op, x=x)
    for op in "Relu Relu6 Elu Selu Softplus Softsign LeakyRelu".split():
        r.case(op, features=x)
        r.case(op, features=r.real(6, dtype=F16))
    r.case("LeakyRelu", features=x, alpha=1.5)
    special = r.fed([NAN, INF, -INF, 0, 3e38])
    for op in "IsNan IsInf IsFinite".split():
        r.case(op, x=special)
    i, j = r.fed([-7, 7, -7, 7, 0, 6], I32), r.fed([2, 2, -2, -2, 3, 3], I32)
    for op in "Abs Neg Sign Round Square Invert".split():
        r.case(op, x=i)
    arithmetic = """Add AddV2 Sub Mul Div FloorDiv TruncateDiv Mod TruncateMod FloorMod Minimum Maximum
        SquaredDifference Equal NotEqual Less LessEqual Greater GreaterEqual""".split()
    for op in [*arithmetic, "RealDiv", "Pow", "Atan2"]:
        r.case(op, x=r.batch(2, 1), y=r.real(3))
    for op in [*arithmetic, "BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
        r.case(op, x=i, y=j)
    r.case("Pow", x=i, y=3)
    for op in "LeftShift", "RightShift":
        r.case(op, x=i, y=r.fed([1, 2, 40, 31, 3, -1], I32))
    for op in "DivNoNan MulNoNan Xdivy Xlogy Xlog1py".split():
        r.case(op, x=r.fed([0, 0, 2, INF, 3]), y=r.fed([0, -1, 0, 0, 4]))
    p, q = r.fed([0, 0, 1, 1], bool), r.fed([0, 1, 0, 1], bool)
    r.case("LogicalNot", x=p)
    for op in "LogicalAnd", "LogicalOr", "Equal":
        r.case(op, x=p, y=q)
    r.case("Select", condition=q, t=r.real(4, 4), e=r.real(4, 4, variant=1))
    r.case("Select", condition=q, t=r.real(4), e=r.real(4, variant=1))
    r.case("SelectV2", condition=q, t=r.real(4, 4), e=0.0)
    r.case("AddN", inputs=[x, x, x])
    r.case("AccumulateNV2", inputs=[x, x], shape=[9], like=x + x)
    r.case("ClipByValue", t=x, clip_value_min=-1.0, clip_value_max=0.3)
    r.case("ApproximateEqual", x=r.real(4), y=r.real(4, variant=1), tolerance=1.0)
    for dtype in tf.int32, tf.int64, tf.int8, tf.bool, tf.float16, tf.bfloat16, tf.float64, tf.complex64:
        r.case("Cast", x=r.fed([-2.7, 0, 0.3, 100.9]), DstT=dtype)
    r.case("Cast", x=i, DstT=tf.uint8)
    r.case("Cast", x=q, DstT=tf.float32)


def reductions(r: Recorder) -> None:
    x = r.batch(2, 3, 4)
    for op in "Sum Mean Prod Min Max EuclideanNorm".split():
        r.case(op, input=x, reduction_indices=[-1, 1])
        r.case(op, input=x, reduction_indices=0, keep_dims=True)
    r.case("Sum", input=x, reduction_indices=np.zeros(0, I32))
    r.case("Mean", input=r.fed([[-3, -4], [3, 4]], I32), reduction_indices=1)
    r.case("Max", input=r.real(0, 2), reduction_indices=0)
    for op in "All", "Any":
        r.case(op, input=r.fed([[0, 0], [0, 1], [1, 1]], bool), reduction_indices=1)
    r.case("L2Loss", t=x)
    ties = r.fed([[1, 3, 3, 0], [2, 0, 2, 0]])
    for op in "ArgMax", "ArgMin":
        r.case(op, input=ties, dimension=-1)
        r.case(op, input=x, dimension=1, output_type=tf.int32)
    for op, exclusive, reverse in itertools.product(["Cumsum", "Cumprod"], [False, True], [False, True]):
        r.case(op, x=r.real(3, 2), axis=0, exclusive=exclusive, reverse=reverse)
    r.case("TopKV2", input=ties, k=3)
    r.case("TopKV2", input=x, k=r.fed(1, I32), index_type=tf.int64)
    for reverse in False, True:
        r.case("NthElement", input=x, n=1, reverse=reverse)
    scores = r.fed([[1, 3, 3], [2, 0, 1], [NAN, 0, 1], [1, 2, 3]])
    r.case("InTopK", predictions=scores, targets=[2, 2, 2, 5], k=1)
    r.case("InTopKV2", predictions=scores, targets=[0, 2, 2, -1], k=2)


def products(r: Recorder) -> None:
    for ta, tb in itertools.product([False, True], repeat=2):
        a, b = r.real(*[2, 3][:: -1 if ta else 1]), r.real(*[3, 4][:: -1 if tb else 1])
        r.case("MatMul", a=a, b=b, transpose_a=ta, transpose_b=tb)
    r.case("MatMul", a=r.fed([[1, 2], [3, 4]], I32), b=[[5], [6]])
    r.case("BatchMatMul", x=r.batch(2, 3, 4), y=r.batch(2, 3, 4), adj_y=True)
    r.case("BatchMatMulV2", x=r.real(2, 1, 3, 2), y=r.real(2, 3, 4), adj_x=True)
    r.case("BatchMatMulV3", x=r.fed([[100, -100]], np.int8), y=r.fed([[100], [7]], np.int8), Tout=tf.int32)
    a, b, bias = r.batch(2, 3), r.real(3, 4), r.real(4)
    activations: dict[str, Callable] = {
        "Relu": tf.nn.relu,
        "Relu6": tf.nn.relu6,
        "Elu": tf.nn.elu,
        "LeakyRelu": tf.nn.leaky_relu,
        "Tanh": tf.tanh,
        "Sigmoid": tf.sigmoid,
        "GeluExact": tf.nn.gelu,
        "GeluApproximate": lambda x: tf.nn.gelu(x, approximate=True),
    }
    for name, activation in activations.items():
        r.case(
            "_FusedMatMul", a=a, b=b, args=[bias], fused_ops=["BiasAdd", name], like=activation(a @ b + bias)
        )
    equations: dict[str, list[tuple[int, ...]]] = {
        "ij,jk->ik": [(2, 3), (3, 4)],
        "bqd,dnh->bqnh": [(2, 3, 4), (4, 2, 2)],
        "aecd,abcd->acbe": [(2, 1, 3, 2), (2, 2, 3, 2)],
        "...ij,...kj->...ki": [(2, 1, 3, 2), (3, 4, 2)],
        "i...,i...->...": [(2, 3, 4), (2, 4)],
        "ab,cd->ca": [(2, 3), (3, 4)],
        "iij,jk->ik": [(3, 3, 2), (2, 4)],
        "iji->ji": [(2, 3, 2)],
        "iii->": [(2, 2, 2)],
        "ijk->kj": [(2, 3, 4)],
        ",i->i": [(), (3,)],
    }
    for equation, shapes in equations.items():
        r.case("Einsum", inputs=[r.real(*shape) for shape in shapes], equation=equation)
    r.case("Einsum", inputs=[r.batch(2, 3, 4), r.real(4, 2)], equation="abc,cd->abd")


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


def channels_first(r: Recorder, op: str, image: str, **arguments: Any) -> None:
    """The same case in NCHW or NCDHW, which TensorFlow's own CPU kernels may not run."""
    rank = arguments[image].shape.rank
    order = [0, rank - 1, *range(1, rank - 1)]
    like = tf.transpose(tf.nest.flatten(apply(op, **arguments))[0], order)
    arguments[image] = tf.transpose(arguments[image], order)
    for name in {"strides", "dilations", "ksize", "input_sizes", "explicit_paddings"} & arguments.keys():
        arguments[name] = np.reshape(arguments[name], (rank, -1))[order].ravel().tolist()
    r.case(op, outputs=1, like=like, data_format="NCHW" if rank == 4 else "NCDHW", **arguments)


def paddings(explicit: bool = True) -> Sequence[dict[str, Any]]:
    uneven = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 0, 2, 0, 0]}
    return [{"padding": "SAME"}, {"padding": "VALID"}, *([uneven] if explicit else [])]


def convolutions(r: Recorder) -> None:
    x, w, volume, w3 = r.batch(1, 5, 6, 2), r.real(2, 3, 2, 2), r.batch(1, 3, 4, 3, 2), r.real(2, 3, 2, 2, 1)
    one, two = [1, 1, 1, 1], [1, 2, 2, 1]
    for op in "Conv2D", "DepthwiseConv2dNative":
        backward = op + "BackpropInput"
        for padding in paddings():
            forward = apply(op, input=x, filter=w, strides=two, **padding)
            r.keep(forward)
            r.case(backward, input_sizes=[1, 5, 6, 2], filter=w, out_backprop=forward, strides=two, **padding)
        channels_first(r, op, "input", input=x, filter=w, strides=two, **paddings()[2])
        channels_first(
            r,
            backward,
            "out_backprop",
            input_sizes=[1, 5, 6, 2],
            filter=w,
            out_backprop=forward,
            strides=two,
            **paddings()[2],
        )
    for padding in paddings():
        r.case("Conv2D", input=x, filter=w, strides=one, dilations=[1, 3, 2, 1], **padding)
    r.case("Conv2D", input=r.batch(2, 3, 4, 4), filter=w, strides=[1, 1, 2, 1], padding="SAME")  # Grouped.
    r.case(
        "Conv2D",
        input=r.real(1, 3, 3, 2, dtype=F16),
        filter=r.real(2, 2, 2, 1, dtype=F16),
        strides=one,
        padding="VALID",
    )
    r.keep(tf.nn.depthwise_conv2d(x, w, one, "SAME", dilations=[2, 2]))
    r.keep(tf.nn.conv1d(r.batch(2, 5, 2), r.real(3, 2, 2), 1, "SAME", dilations=2))
    r.case("Conv", input=x, filter=w, strides=two, padding="SAME")
    r.case("Conv", input=volume, filter=w3, strides=[1, 1, 2, 1, 1], padding="SAME")

    small = r.batch(1, 2, 2, 2)
    mirrored = {"paddings": [[0, 0], [1, 1], [0, 2], [0, 0]], "filter": w, "strides": two, "padding": "VALID"}
    r.case("FusedPadConv2D", input=x, mode="REFLECT", **mirrored)
    r.case("FusedResizeAndPadConv2D", input=small, size=[3, 4], mode="SYMMETRIC", **mirrored)
    r.case(
        "Conv2DBackpropInput",
        input_sizes=[1, 6, 5, 2],
        filter=r.real(1, 1, 2, 2),
        out_backprop=small,
        strides=[1, 3, 3, 1],
        padding="SAME",
    )
    r.case(
        "Conv2DBackpropInput", input_sizes=[4, 4], filter=w, out_backprop=small, strides=two, padding="SAME"
    )
    # TensorFlow's CPU kernel does not dilate here, but gives the same with holes in the filter.
    like = tf.nn.conv2d_transpose(
        small, tf.stack([w[0], 0 * w[0], w[1]]), [1, 4, 2, 2], 1, [[0, 0], [0, 0], [1, 1], [0, 0]]
    )
    r.case(
        "Conv2DBackpropInput",
        input_sizes=[1, 4, 2, 2],
        filter=w,
        out_backprop=small,
        strides=one,
        dilations=[1, 2, 1, 1],
        padding="EXPLICIT",
        explicit_paddings=[0, 0, 0, 0, 1, 1, 0, 0],
        like=like,
    )
    r.keep(tf.nn.conv2d_transpose(small, w, tf.stack([tf.shape(small)[0], 4, 4, 2]), 2))
    like = tf.nn.conv2d_transpose(small, w, [1, 4, 4, 2], 2)
    r.case(
        "Conv2DBackpropInputV2",
        input=r.real(1, 4, 4, 2),
        filter=w,
        out_backprop=small,
        strides=two,
        padding="SAME",
        like=like,
    )
    for padding in paddings(explicit=False):
        window = {"filter": w3, "strides": [1, 2, 1, 2, 1], **padding}
        forward = tf.raw_ops.Conv3D(input=volume, **window)
        r.keep(forward)
        r.case("Conv3DBackpropInputV2", input_sizes=[1, 3, 4, 3, 2], out_backprop=forward, **window)
    channels_first(r, "Conv3D", "input", input=volume, **window)

    bias, variance = r.real(2), r.fed([0.5, 2])
    window = {"input": x, "filter": w, "strides": two, "padding": "SAME"}
    product = tf.raw_ops.Conv2D(**window)
    normal = tf.nn.batch_normalization(
        product, r.real(2, variant=1), variance, bias, r.real(2, variant=2), 1e-4
    )
    for fused_ops, args, like in [
        (["BiasAdd"], [bias], product + bias),
        (["BiasAdd", "Add", "Relu"], [bias, product], tf.nn.relu(2 * product + bias)),
        (
            ["FusedBatchNorm", "Elu"],
            [r.real(2, variant=2), bias, r.real(2, variant=1), variance],
            tf.nn.elu(normal),
        ),
    ]:
        r.case(
            "_FusedConv2D",
            args=args,
            host_args=[],
            num_args=len(args),
            fused_ops=fused_ops,
            like=like,
            **window,
        )
    like = tf.nn.relu6(tf.raw_ops.DepthwiseConv2dNative(**window) + r.real(4))
    r.case(
        "_FusedDepthwiseConv2dNative", args=[r.real(4)], fused_ops=["BiasAdd", "Relu6"], like=like, **window
    )


def pooling(r: Recorder) -> None:
    x, volume = r.batch(2, 5, 4, 2), r.batch(1, 3, 4, 3, 1)
    window: dict[str, Any] = {"ksize": [1, 2, 3, 1], "strides": [1, 2, 2, 1]}
    window3: dict[str, Any] = {"ksize": [1, 2, 3, 2, 1], "strides": [1, 2, 1, 2, 1]}
    for padding in paddings():
        r.case("MaxPool", input=x, **window, **padding)
    for padding in paddings(explicit=False):
        r.case("AvgPool", value=x, **window, **padding)
        r.case("MaxPoolV2", input=x, **window, **padding)
        r.case("MaxPool3D", input=volume, **window3, **padding)
        r.case("AvgPool3D", input=volume, **window3, **padding)
        r.case(
            "MaxPoolWithArgmax",
            input=x,
            include_batch_in_index=padding["padding"] == "SAME",
            **window,
            **padding,
        )
        steps = {"strides": [1, 2, 3, 1], "rates": [1, 2, 1, 1], **padding}
        r.case("ExtractImagePatches", images=r.batch(1, 5, 4, 2), ksizes=[1, 2, 3, 1], **steps)
        r.case(
            "ExtractVolumePatches", input=volume, ksizes=[1, 2, 1, 2, 1], strides=[1, 2, 3, 2, 1], **padding
        )
        r.case("Dilation2D", input=x, filter=r.real(2, 3, 2), **steps)
    r.case(
        "Dilation2D",
        input=r.fed([[[[1], [5]], [[3], [-2]]]], I32),
        filter=-np.ones((2, 2, 1), I32),
        strides=[1] * 4,
        rates=[1] * 4,
        padding="SAME",
    )
    r.case("MaxPool", input=r.batch(1, 2, 1, 6), ksize=[1, 1, 1, 3], strides=[1, 1, 1, 3], padding="VALID")
    channels_first(r, "MaxPool", "input", input=x, **window, **paddings()[2])
    channels_first(r, "AvgPool", "value", value=x, padding="SAME", **window)
    channels_first(r, "AvgPool3D", "input", input=volume, padding="SAME", **window3)


def layers(r: Recorder) -> None:
    x, logits = r.batch(2, 2, 1, 3), r.batch(2, 4)
    scale, offset, mean, variance = (
        r.real(3),
        r.real(3, variant=1),
        r.real(3, variant=2),
        r.fed([0.5, 2, 1e-4]),
    )
    r.case("BiasAdd", value=x, bias=offset)
    r.case("BiasAddV1", value=x, bias=offset)
    channels_first(r, "BiasAdd", "value", value=x, bias=offset)
    r.case("BiasAdd", value=r.real(2, 3, 2), bias=offset, data_format="NCHW")
    norm: dict[str, Any] = {"scale": scale, "offset": offset, "mean": mean, "variance": variance}
    for op, training in itertools.product(
        ["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"], [False, True]
    ):
        # Outside training TensorFlow leaves the fourth and fifth outputs uninitialized.
        r.case(op, outputs=None if training else 3, x=x, is_training=training, **norm)
    r.case("FusedBatchNormV3", outputs=5, x=x, exponential_avg_factor=0.25, epsilon=0.01, **norm)
    r.case(
        "FusedBatchNorm",
        outputs=3,
        x=x,
        scale=scale,
        offset=offset,
        mean=np.zeros(0, F32),
        variance=np.zeros(0, F32),
    )
    r.case("FusedBatchNormV3", outputs=3, x=r.real(2, 2, 1, 3, dtype=F16), **norm)
    channels_first(r, "FusedBatchNormV3", "x", x=x, **norm)
    channels_first(r, "FusedBatchNormV3", "x", x=x, is_training=False, **norm)
    r.case("LRN", input=x)
    r.case("LRN", input=r.batch(1, 1, 2, 7), depth_radius=2, bias=2.0, alpha=0.3, beta=0.75)
    for op in "Softmax", "LogSoftmax":
        r.case(op, logits=x)
        r.case(op, logits=r.fed([[1000, 999, -INF]]))
    r.case("SoftmaxCrossEntropyWithLogits", features=logits, labels=r.fed([[0, 1, 0, 0], [0.2, 0.3, 0.5, 0]]))
    r.case("SparseSoftmaxCrossEntropyWithLogits", features=logits, labels=r.fed([3, 0], I64, batch=True))

    cell = {
        "cs_prev": r.real(2, 2),
        "h_prev": r.real(2, 2, variant=1),
        "w": r.real(5, 8),
        "b": r.real(8),
        "wci": r.real(2),
        "wcf": r.real(2, variant=1),
        "wco": r.real(2, variant=2),
    }
    steps = r.real(3, 2, 3)
    r.case("LSTMBlockCell", x=r.real(2, 3), **cell)
    r.case("LSTMBlockCell", x=r.real(2, 3), use_peephole=True, cell_clip=0.4, forget_bias=0.5, **cell)
    r.case("BlockLSTM", seq_len_max=3, x=steps, use_peephole=True, cell_clip=-1.0, **cell)
    r.case("BlockLSTMV2", seq_len_max=3, x=steps, **cell)
    r.keep(tf.raw_ops.BlockLSTM(seq_len_max=r.fed(2, I64), x=steps, **cell).h)
    r.case(
        "GRUBlockCell",
        x=r.real(2, 3),
        h_prev=r.real(2, 2),
        w_ru=r.real(5, 4),
        w_c=r.real(5, 2),
        b_ru=r.real(4),
        b_c=r.real(2),
    )

    scores = tf.one_hot([[0, 2], [0, 1], [2, 1], [0, 0], [1, 0]], 3) * 5 + r.real(5, 2, 3)
    r.case("CTCGreedyDecoder", inputs=scores, sequence_length=[5, 3], merge_repeated=True)
    r.case("CTCGreedyDecoder", inputs=scores, sequence_length=[4, 5], blank_index=0)


def images(r: Recorder) -> None:
    x, pixels = r.batch(1, 4, 7, 1), r.fed([[[[0], [255]], [[17], [90]]]], np.uint8)
    for op in "ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic":
        for corners, centers in (False, False), (True, False), (False, True):
            r.case(op, images=x, size=[7, 3], align_corners=corners, half_pixel_centers=centers)
        r.case(op, images=pixels, size=tf.shape(pixels)[1:3] * 2)
        r.case(op, images=x, size=[1, 1], align_corners=True)
    for corners in False, True:
        r.case("ResizeArea", images=x, size=[6, 3], align_corners=corners)
    for kernel in "lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic mitchellcubic".split():
        r.case(
            "ScaleAndTranslate",
            images=x,
            size=[6, 3],
            scale=[1.5, 3 / 7],
            translation=[0.0, 0.0],
            kernel_type=kernel,
        )
        r.case(
            "ScaleAndTranslate",
            images=r.batch(1, 1, 24, 1),
            size=[1, 13],
            scale=[1, 0.5],
            translation=[0, 1.25],
            kernel_type=kernel,
            antialias=kernel < "m",
        )
    r.case(
        "ScaleAndTranslate",
        images=x,
        size=[2, 3],
        scale=[0.5, 3 / 7],
        translation=[0.0, 0.0],
        antialias=False,
    )
    boxes = r.fed([[0, 0, 1, 1], [0.9, 0.7, 0.1, 0.2], [-0.3, 0.4, 0.6, 1.2]], batch=True)
    for method, size in itertools.product(["bilinear", "nearest"], [[3, 2], [1, 1]]):
        r.case(
            "CropAndResize",
            image=r.real(2, 4, 5, 2),
            boxes=boxes,
            box_ind=[1, 0, 1],
            crop_size=size,
            method=method,
            extrapolation_value=9.0,
        )
    r.case("AdjustContrastv2", images=r.batch(2, 2, 2, 3), contrast_factor=1.5)

    corners = np.array(
        [[0, 0, 1, 1], [0, 0.1, 1, 1.1], [1, 0.6, 0, -0.4], [0, 2, 1, 3], [0.1, 2, 1, 3], [0, 5, 1, 6]]
    )
    ranked = {"scores": r.fed([0.9, 0.75, 0.6, 0.8, 0.95, 0.3]), "max_output_size": 5}
    found = {"boxes": r.fed(corners), **ranked}
    r.case("NonMaxSuppression", **found)
    r.case("NonMaxSuppressionV2", iou_threshold=0.3, **found)
    r.case("NonMaxSuppressionV3", iou_threshold=r.fed(0.5), score_threshold=0.6, **found)
    r.case("NonMaxSuppressionV3", iou_threshold=0.5, score_threshold=1.0, **found)
    for pad in False, True:
        r.case(
            "NonMaxSuppressionV4", iou_threshold=0.5, score_threshold=0.4, pad_to_max_output_size=pad, **found
        )
        r.case(
            "NonMaxSuppressionV5",
            iou_threshold=0.85,
            score_threshold=0.25,
            soft_nms_sigma=0.5,
            pad_to_max_output_size=pad,
            **found,
        )
    r.case(
        "NonMaxSuppressionWithOverlaps",
        overlaps=r.real(6, 6),
        overlap_threshold=0.8,
        score_threshold=0.4,
        **ranked,
    )
    shared = np.stack([corners, corners[::-1]])[:, :, None] / 2
    for per_class, boxes in (False, shared), (True, np.concatenate([shared, shared[::-1]], 2)):
        r.case(
            "CombinedNonMaxSuppression",
            boxes=r.fed(boxes, batch=True),
            scores=r.batch(2, 6, 2),
            max_output_size_per_class=2,
            max_total_size=5 if per_class else 3,
            iou_threshold=0.5,
            score_threshold=0.2,
            pad_per_class=per_class,
            clip_boxes=not per_class,
        )


def quantization(r: Recorder) -> None:
    x, lows, highs = r.batch(4, 3), r.fed([-1.1, 0, -0.3]), r.fed([0.9, 1.5, 0.2])
    for options in {}, {"num_bits": 3, "narrow_range": True}:
        r.case("FakeQuantWithMinMaxArgs", inputs=x, **options)
        r.case("FakeQuantWithMinMaxArgs", inputs=x, min=0.2, max=1.7, **options)
        r.case("FakeQuantWithMinMaxVars", inputs=x, min=-1.3, max=r.fed(0.8), **options)
        r.case("FakeQuantWithMinMaxVarsPerChannel", inputs=x, min=[-1.1, 0, 0], max=[0.9, 1.5, 0], **options)
    for given, signed in itertools.product([False, True], repeat=2):
        r.case(
            "QuantizeAndDequantizeV2",
            input=x,
            input_min=-1.3,
            input_max=0.8,
            range_given=given,
            signed_input=signed,
            num_bits=4,
        )
        r.case(
            "QuantizeAndDequantizeV3",
            input=x,
            input_min=lows,
            input_max=highs,
            num_bits=5,
            range_given=given,
            signed_input=signed,
            axis=1,
            narrow_range=True,
        )
    r.case("QuantizeAndDequantizeV4", input=x, input_min=-1.0, input_max=1.0, range_given=True)
    for mode in "HALF_UP", "HALF_TO_EVEN":
        r.case(
            "QuantizeAndDequantizeV2",
            input=r.fed([-1.5, 0.5, 2.5]),
            input_min=-128.0,
            input_max=127.0,
            range_given=True,
            round_mode=mode,
        )
    for mode, dtype in itertools.product(
        ["MIN_COMBINED", "MIN_FIRST", "SCALED"], [tf.quint8, tf.qint8, tf.qint16]
    ):
        variants: list[dict[str, Any]] = [{"min_range": -1.3, "max_range": 0.8}]
        if mode != "MIN_FIRST" and dtype == tf.qint8:
            variants.append({"min_range": lows, "max_range": highs, "axis": 1, "narrow_range": True})
        for variant in variants:
            quantized = tf.raw_ops.QuantizeV2(input=x, T=dtype, mode=mode, **variant)
            for output in quantized:
                r.keep(output)
            r.case("Dequantize", input=quantized.output, mode=mode, **variant)
    r.case("QuantizeV2", input=x, min_range=0.001, max_range=0.002, T=tf.quint8)


def randomness(r: Recorder) -> None:
    seeds, seed = {"seed": 87654321, "seed2": -5}, r.fed([7, -3], I32)
    key, counter = tf.raw_ops.StatelessRandomGetKeyCounter(seed=r.fed([1 << 40, 2], I64))
    stream = {"key": key, "counter": counter, "alg": 3}
    r.keep(key)
    r.keep(counter)
    r.case("StatelessRandomGetKeyCounterAlg", seed=seed)
    r.case("StatelessRandomGetAlg")
    for op, stateless in [
        ("RandomUniform", "RandomUniform"),
        ("RandomStandardNormal", "RandomNormal"),
        ("TruncatedNormal", "TruncatedNormal"),
    ]:
        for dtype in tf.float32, tf.float64, tf.float16:
            r.case(op, shape=[3, 3], dtype=dtype, **seeds)
        r.case("Stateless" + stateless, shape=[5], seed=seed)
        r.case(f"Stateless{stateless}V2", shape=tf.shape(r.batch(2, 3)), **stream)
    for dtype in I32, I64:
        bounds = {"shape": [5], "minval": dtype(-4), "maxval": dtype(1000)}
        r.case("RandomUniformInt", **bounds, **seeds)
        r.case("StatelessRandomUniformInt", seed=seed, **bounds)
        r.case("StatelessRandomUniformIntV2", **bounds, **stream)
    r.case("StatelessRandomUniformFullInt", shape=[3], seed=seed)
    r.case("StatelessRandomUniformFullIntV2", shape=[5], dtype=tf.int32, **stream)
    logits = r.fed([[0, 1, -INF, 0.5], [2, 0, 0, 1]], batch=True)
    r.case("Multinomial", logits=logits, num_samples=7, **seeds)
    r.case("StatelessMultinomial", logits=logits, num_samples=5, seed=seed, output_dtype=tf.int32)

    # In a loop the stream moves on.
    def step(i: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return i + 1, 2 * total + tf.raw_ops.RandomUniform(shape=[5], dtype=tf.float32, **seeds)

    r.keep(tf.while_loop(lambda i, _: i < 3, step, [0, tf.zeros(5)])[1])


def signals(r: Recorder) -> None:
    x = r.batch(2, 3, 4)
    z = tf.complex(x, r.real(2, 3, 4))
    r.case("Complex", real=r.real(2, 1), imag=r.real(3))
    for op in "Real Imag Conj Angle FFT FFT2D FFT3D IFFT IFFT2D IFFT3D".split():
        r.case(op, input=z)
    r.case("ComplexAbs", x=z)
    r.case("ZerosLike", x=z)
    r.keep(tf.signal.irfft(z, [10]))  # Pads the spectrum.
    r.case("ConjugateTranspose", x=z, perm=[1, 0, 2])
    r.case("Cast", x=z, DstT=tf.float32)
    for op in "AddV2", "Sub", "Mul":
        r.case(op, x=z, y=np.complex64(2 - 3j))
    for suffix, lengths in ("", [4]), ("", [3]), ("2D", [2, 4]), ("3D", [2, 3, 3]):
        spectrum = apply("RFFT" + suffix, input=x, fft_length=lengths)
        r.keep(spectrum)
        r.case("IRFFT" + suffix, input=spectrum, fft_length=lengths)
    r.keep(tf.abs(tf.signal.stft(r.batch(1, 20), frame_length=6, frame_step=4)))
    audio = r.real(50, 2)
    r.case("AudioSpectrogram", input=audio, window_size=8, stride=20)
    power = tf.raw_ops.AudioSpectrogram(input=audio, window_size=40, stride=7, magnitude_squared=True)
    r.keep(power)
    r.case("Mfcc", spectrogram=power, sample_rate=16000)
    r.case(
        "Mfcc",
        spectrogram=power,
        sample_rate=r.fed(8000, I32),
        lower_frequency_limit=300.0,
        upper_frequency_limit=3100.0,
        filterbank_channel_count=6,
        dct_coefficient_count=4,
    )
    with tf.compat.v1.Session() as session:
        wav = session.run(tf.audio.encode_wav([[0.5, -1.0], [0.25, 0.1], [-0.3, 0.9]], 8000))
    r.case("DecodeWav", contents=wav)
    r.case("DecodeWav", contents=wav, desired_channels=3, desired_samples=2)
    r.case("DecodeWav", contents=wav, desired_channels=1, desired_samples=5)


def retired(r: Recorder) -> None:
    """Ops that only graphs of an early version may hold. Their successors give the expected values."""
    tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": 6}))
    x, mean, beta, gamma = r.real(2, 2, 1, 3), r.real(3), r.real(3, variant=1), r.real(3, variant=2)
    r.case("TopK", outputs=1, input=x, k=2, like=tf.math.top_k(x, 2).values)
    variance = r.fed([0.5, 2, 1e-4])
    for scaled in False, True:
        like = tf.nn.batch_normalization(x, mean, variance, beta, gamma if scaled else None, 0.01)
        norm = {"m": mean, "v": variance, "beta": beta, "gamma": gamma, "scale_after_normalization": scaled}
        r.case("BatchNormWithGlobalNormalization", t=x, variance_epsilon=0.01, like=like, **norm)
    window = {
        "filter": r.real(2, 3, 1, 1, 2),
        "out_backprop": r.real(1, 2, 2, 2, 2),
        "strides": [1, 2, 2, 1, 1],
    }
    like = tf.raw_ops.Conv3DBackpropInputV2(input_sizes=[1, 3, 4, 2, 1], padding="SAME", **window)
    r.case("Conv3DBackpropInput", input=r.real(1, 3, 4, 2, 1), padding="SAME", like=like, **window)


FAMILIES = [
    elementwise,
    reductions,
    products,
    shapes,
    slices,
    indexing,
    sparse,
    convolutions,
    pooling,
    layers,
    images,
    quantization,
    randomness,
    signals,
    retired,
]


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for family in FAMILIES:
        with tf.Graph().as_default():
            recorder = Recorder()
            family(recorder)
            graph = recorder.record()
        (FOLDER / f"{family.__name__}.pb").write_bytes(graph.SerializeToString(deterministic=True))
        print(f"{family.__name__}: {len(recorder.results)} tensors")


if __name__ == "__main__":
    main()
