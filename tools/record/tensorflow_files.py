"""Saves small models in each of TensorFlow's kinds of file, and records what TensorFlow computes from them.

Usage: python tools/record/tensorflow_files.py    (needs the tensorflow package)

Writes one folder for each model to tests/core/formats/tensorflow/recorded/, and beside it an .npz file with
the arrays "in/NAME" to feed and "out/NAME" to expect.
"""

import os
import pathlib
import shutil
from collections.abc import Callable
from typing import Any

# oneDNN's kernels round differently from machine to machine.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import keras
import numpy as np
import tensorflow as tf

FOLDER = pathlib.Path(__file__).resolve().parents[2] / "tests/core/formats/tensorflow/recorded"
v1 = tf.compat.v1
raw = tf.raw_ops
Tensors = dict[str, Any]


def numbers(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def record(name: str, inputs: Tensors, outputs: Tensors) -> None:
    arrays = {f"in/{key}": value for key, value in inputs.items()}
    arrays |= {f"out/{key}": np.asarray(value) for key, value in outputs.items()}
    np.savez_compressed(f"{name}.npz", **arrays)


def record_saved_model(name: str, **inputs: Any) -> None:
    pathlib.Path(name, "fingerprint.pb").unlink(missing_ok=True)
    loaded = tf.saved_model.load(name)
    record(
        name, inputs, loaded.signatures["serving_default"](**{k: tf.constant(v) for k, v in inputs.items()})
    )


class Dense(tf.Module):
    def __init__(self) -> None:
        # Names that are neither unique nor the checkpoint's keys.
        self.parts = {
            "kernel": tf.Variable(numbers(3, 40), name="w"),
            "bias": tf.Variable(numbers(40), name="w"),
        }
        self.scale = tf.Variable(np.float16(1.5))
        self.label = tf.Variable(["cat", "dog"])
        self.shift = tf.constant(numbers(1, 40))

    @tf.function
    def __call__(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        y = (x @ self.parts["kernel"] + self.parts["bias"]) * tf.cast(self.scale, tf.float32) + self.shift
        return y * 0 if training else y


def module() -> None:
    """Two signatures, and a checkpoint whose shards cut through the kernel."""
    dense = Dense()
    spec = tf.TensorSpec([None, 3], name="x")
    signatures = {
        "labels": tf.function(lambda: {"labels": dense.label.read_value()}).get_concrete_function(),
        "serving_default": tf.function(lambda x: {"y": dense(x)}).get_concrete_function(spec),
    }
    policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=300)
    tf.saved_model.save(
        dense, "module", signatures, tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    )
    record_saved_model("module", x=numbers(2, 3))


def no_signature() -> None:
    dense = Dense()
    x = tf.constant(numbers(2, 3))
    dense(x, training=True)
    y = dense(x, training=False)
    tf.saved_model.save(dense, "no_signature", signatures={})
    pathlib.Path("no_signature/fingerprint.pb").unlink()
    record("no_signature", {"x": x}, {"identity": y})


def no_saver() -> None:
    """Only the tree of objects ties the variables to the checkpoint."""
    dense = Dense()
    x = tf.constant(numbers(2, 3))
    y = dense(x)
    options = tf.saved_model.SaveOptions(experimental_skip_saver=True)
    signature = tf.function(lambda x: {"y": dense(x)}).get_concrete_function(
        tf.TensorSpec([None, 3], name="x")
    )
    tf.saved_model.save(dense, "no_saver", signature, options)
    record_saved_model("no_saver", x=numbers(2, 3))
    tf.saved_model.save(dense, "no_saver_or_signature", {}, options)
    pathlib.Path("no_saver_or_signature/fingerprint.pb").unlink()
    record("no_saver_or_signature", {"x": x}, {"identity": y})


def keras_export() -> None:
    keras.utils.set_random_seed(0)
    layers = keras.layers
    model = keras.Sequential(
        [keras.Input([6, 2], name="x"), layers.Conv1D(3, 2), layers.BatchNormalization(), layers.GRU(2)]
    )
    model.set_weights([np.abs(numbers(*weight.shape)) / 2 for weight in model.weights])
    model.export("keras_export", verbose=False)
    record_saved_model("keras_export", x=numbers(2, 6, 2))


def control_flow(x: Any, n: Any) -> Tensors:
    """Becomes Switch and Merge with TensorArrays, or If, Case and While with tensor lists."""
    rows = tf.TensorArray(tf.float32, tf.shape(x)[0]).unstack(x)

    def step(i: Any, total: Any, sums: Any) -> tuple[Any, Any, Any]:
        total = tf.cond(tf.equal(i % 2, 0), lambda: total + rows.read(i), lambda: total * 2)
        return i + 1, total, sums.write(i, total)

    def inner(i: Any, total: Any) -> tuple[Any, Any]:
        return i + 1, tf.while_loop(lambda j, _: j < i, lambda j, t: (j + 1, t + j), (0, total))[1]

    growing = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False)
    sums = tf.while_loop(lambda i, *_: i < n, step, (0, tf.zeros([2]), growing))[2]
    gaps = tf.TensorArray(tf.float32, 3, element_shape=[2]).scatter([2, 0], x[:2])
    pieces = tf.TensorArray(tf.float32, 2, infer_shape=False, clear_after_read=False).split(x, [1, 3])
    branches = [lambda: x + 1, lambda: x + 2, lambda: x + 3]
    return {
        "sums": sums.stack(),
        "picked": sums.gather([2, 0]),
        "count": sums.size(),
        "nested": tf.while_loop(lambda i, _: i < n + 2, inner, (0, 0))[1],
        "never": tf.while_loop(lambda i, _: i > n, lambda i, t: (i + 1, t + 1), (0, x))[1],
        "constants": tf.cond(n > 5, lambda: tf.constant(1.0), lambda: tf.constant(2.0)),
        "gaps": gaps.stack(),
        "piece": pieces.read(1),
        "joined": pieces.concat(),
        "case": tf.switch_case(n - 2, branches),
        "last_case": tf.switch_case(-n, branches),
    }


def tensor_lists(x: Any) -> Tensors:
    dtype = {"element_dtype": tf.float32}
    items = raw.EmptyTensorList(element_shape=[-1], max_num_elements=-1, **dtype)
    empty = raw.TensorListStack(input_handle=items, element_shape=[2], **dtype)
    for row in range(3):
        items = raw.TensorListPushBack(input_handle=items, tensor=x[row])
    items, last = raw.TensorListPopBack(input_handle=items, element_shape=-1, **dtype)
    longer = raw.TensorListResize(input_handle=items, size=3)
    maybe = raw.OptionalFromValue(components=[x])
    return {
        "empty": empty,
        "popped": last,
        "longer": raw.TensorListStack(input_handle=longer, element_shape=-1, **dtype),
        "element_shape": raw.TensorListElementShape(input_handle=items, shape_type=tf.int32),
        "has_value": raw.OptionalHasValue(optional=maybe),
        "value": raw.OptionalGetValue(optional=maybe, output_types=[tf.float32], output_shapes=[None])[0],
    }


def updates(x: Any, resource: bool) -> Tensors:
    """Each update has a variable of its own, which starts from its initializer."""
    changes: dict[str, Callable[[Any], Any]] = {
        "assign_add": lambda v: v1.assign_add(v, x),
        "assign_sub": lambda v: v1.assign_sub(v, x),
        "scatter_update": lambda v: v1.scatter_update(v, [3, 1], x[:2]),
        "scatter_add": lambda v: v1.scatter_add(v, [1, 1], x[:2]),
        "scatter_sub": lambda v: v1.scatter_sub(v, [0], 5.0),
        "scatter_mul": lambda v: v1.scatter_mul(v, [2, 2], x[:2]),
        "scatter_min": lambda v: v1.scatter_min(v, [0, 1], x[:2]),
        "scatter_max": lambda v: v1.scatter_max(v, [0, 1], x[:2]),
        "scatter_nd": lambda v: v1.scatter_nd_add(v, [[0, 1], [3, 0]], x[0]),
        "slice": lambda v: v[1::2, 0].assign(x[0]),
    }
    results = {}
    for name, change in changes.items():
        variable = v1.Variable(numbers(4, 2) + 1, use_resource=resource)
        with tf.control_dependencies([change(variable)]):
            results[f"{name}_{resource}"] = variable.read_value()
    return results


def constants() -> Tensors:
    """tf.constant lists single values, and packs the others."""
    types = [tf.float16, tf.float64, tf.int8, tf.uint8, tf.int16, tf.uint16, tf.uint32, tf.int64, tf.uint64]
    results = {f"packed_{t.name}": tf.constant([1, 100, 3], t) for t in types}
    results |= {f"splat_{t.name}": tf.constant(t.max if t.is_unsigned else -2, t, [2, 2]) for t in types}
    results["listed_last"] = v1.constant([1.0, 2.0], shape=[5])
    results["listed_bools"] = v1.constant([False, True], shape=[3])
    results["splat_bfloat16"] = tf.cast(tf.constant(-2.5, tf.bfloat16, [2]), tf.float32)
    return results


def graph_def(name: str, functional: bool) -> None:
    (v1.enable_control_flow_v2 if functional else v1.disable_control_flow_v2)()
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x, n = v1.placeholder(tf.float32, [None, 2], "x"), v1.placeholder(tf.int32, [], "n")
        results = (
            control_flow(x, n) | updates(x, functional) | (tensor_lists(x) if functional else constants())
        )
        results = {f"result/{key}": tf.identity(value, f"result/{key}") for key, value in results.items()}
        session.run(v1.global_variables_initializer())
        inputs = {"x": numbers(4, 2), "n": np.int32(3)}
        record(name, inputs, session.run(results, {x: inputs["x"], n: inputs["n"]}))
        tf.io.write_graph(graph, name, "model.pb", as_text=False)
    v1.enable_control_flow_v2()


def trained_graph(session: Any) -> tuple[Any, Any, Any]:
    """Its variables no longer have their initial values. One is partitioned, and one has another key."""
    x = v1.placeholder(tf.float32, [None, 2], "x")
    with tf.device("/cpu:1"):
        bias = v1.Variable(tf.zeros([70]), name="bias", use_resource=False)
    kernel = v1.get_variable("kernel", [2, 70], partitioner=v1.fixed_size_partitioner(2, 1))
    unsaved = v1.Variable(3.0, name="unsaved", use_resource=False)
    y = tf.identity(tf.matmul(x, kernel) + bias * unsaved, "y")
    session.run(unsaved.initializer)
    for variable in [bias, *kernel]:
        variable.load(numbers(*variable.shape) + len(variable.name), session)
    return (
        x,
        y,
        v1.train.Saver({"renamed": bias, "kernel": list(kernel)}, sharded=True, save_relative_paths=True),
    )


def version_1() -> None:
    inputs = {"x": numbers(3, 2)}
    with (
        tf.Graph().as_default() as graph,
        v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session,
    ):
        x, y, saver = trained_graph(session)
        pathlib.Path("checkpoint").mkdir()
        saver.save(session, "checkpoint/model.ckpt", global_step=12)
        record("checkpoint", inputs, {"y": session.run(y, {x: inputs["x"]})})

        bias = graph.get_tensor_by_name("bias:0")
        init = tf.group(v1.assign(bias, tf.fill([70], 0.5)), graph.get_operation_by_name("unsaved/Assign"))
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": y})
        builder = v1.saved_model.Builder("text_init_op")
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"serving_default": signature}, main_op=init, saver=saver, clear_devices=True
        )
        builder.save(as_text=True)
    with tf.Graph().as_default(), v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
        v1.saved_model.load(session, ["serve"], "text_init_op")
        record("text_init_op", inputs, {"y": session.run("y:0", {"x:0": inputs["x"]})})


def logs() -> None:
    x = tf.constant(numbers(2))
    function = tf.function(lambda x: tf.multiply(x, x + 1, "y"))
    with tf.summary.create_file_writer("traced_log/train").as_default():
        tf.summary.trace_on()
        y = function(x)
        tf.summary.trace_export("trace", step=0)
    with tf.summary.create_file_writer("graph_log/train").as_default():
        tf.summary.graph(function.get_concrete_function(x).graph)
        tf.summary.write("loss", 1.0, step=0)
    for name in ("traced_log", "graph_log"):
        record(name, {"x": x}, {"y": y})
        for path in list(pathlib.Path(name, "train").iterdir()):
            path.rename(path.with_name("events.out.tfevents.1"))


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    os.chdir(FOLDER)
    module()
    no_signature()
    keras_export()
    graph_def("dataflow", functional=False)
    graph_def("functional", functional=True)
    version_1()
    logs()
    no_saver()


if __name__ == "__main__":
    main()
