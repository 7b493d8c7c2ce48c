"""Variables, lists, control flow and the ops that pass a tensor on."""

import itertools
from typing import Any

import tensorflow as tf

from tools.record.tensorflow_ops.recorder import F32, I32, I64, Recorder, apply

ops = tf.raw_ops


def after(step: Any, read: Any) -> tf.Tensor:
    with tf.control_dependencies(tf.nest.flatten(step)):
        return tf.negative(read())


def variables(r: Recorder) -> None:
    x, rows, other = r.real(3, 2), r.real(2, 2), r.real(3, 2, variant=1)
    whole = {"value": other}
    updates = [("AssignAdd", "AssignAddVariableOp", whole), ("AssignSub", "AssignSubVariableOp", whole)]
    for kind in "Update", "Add", "Sub", "Mul", "Min", "Max":
        updates.append((f"Scatter{kind}", f"ResourceScatter{kind}", {"indices": [2, 0], "updates": rows}))
        if kind != "Mul":
            places = {"indices": [[2], [0]], "updates": rows}
            updates.append((f"ScatterNd{kind}", f"ResourceScatterNd{kind}", places))
    part = {"begin": [1], "end": [3], "strides": [1], "value": rows}
    updates.append(("StridedSliceAssign", "ResourceStridedSliceAssign", part))
    for by_reference, by_handle, arguments in updates:
        variable = ops.VariableV2(shape=[3, 2], dtype=F32)
        assigned = ops.Assign(ref=variable, value=x, use_locking=False)
        r.keep(tf.negative(ops.RefIdentity(input=getattr(ops, by_reference)(ref=assigned, **arguments))))
        handle = ops.VarHandleOp(shape=[3, 2], dtype=F32, shared_name=by_handle)
        with tf.control_dependencies([ops.AssignVariableOp(resource=handle, value=x)]):
            first = "ref" if "Nd" in by_handle or "Slice" in by_handle else "resource"
            step = getattr(ops, by_handle)(**{first: handle}, **arguments)
        with tf.control_dependencies([step]):
            r.keep(tf.negative(ops.ReadVariableOp(resource=handle, dtype=F32)))
    with tf.control_dependencies([step, assigned]):
        r.keep(tf.logical_not(ops.VarIsInitializedOp(resource=handle)))
        r.keep(tf.logical_not(ops.IsVariableInitialized(ref=variable)))
        r.keep(tf.negative(ops.VariableShape(input=handle, out_type=I64)))
        step = ops.DisableCopyOnRead(resource=handle)
    r.keep(after(step, lambda: apply("_ReadVariablesOp", resources=[handle], dtypes=[F32])[0]))
    temporary = ops.Assign(ref=ops.TemporaryVariable(shape=[3, 2], dtype=F32, var_name="t"), value=x)
    r.keep(tf.negative(ops.DestroyTemporaryVariable(ref=temporary, var_name="t")))


def tensor_lists(r: Recorder) -> None:
    x, row = r.real(3, 2), r.real(2)
    typed = {"element_dtype": F32}
    shaped = {"element_shape": [2], **typed}
    full = ops.TensorListFromTensor(tensor=x, element_shape=[2])
    popped = ops.TensorListPopBack(input_handle=full, **shaped)
    reserved = ops.TensorListReserve(num_elements=2, **shaped)
    scatter = {"tensor": x, "indices": [2, 0, 1]}
    for made in (
        ops.TensorListPushBack(input_handle=ops.EmptyTensorList(max_num_elements=5, **shaped), tensor=row),
        ops.TensorListSetItem(input_handle=reserved, index=1, item=row),
        ops.TensorListResize(input_handle=full, size=2),
        ops.TensorListScatter(element_shape=[2], **scatter),
        ops.TensorListScatterV2(element_shape=[2], num_elements=4, **scatter),
        ops.TensorListScatterIntoExistingList(input_handle=full, **scatter),
        popped[0],
    ):
        r.keep(tf.negative(ops.TensorListStack(input_handle=made, **shaped)))
    parts = ops.TensorListSplit(tensor=x, element_shape=[-1, 2], lengths=tf.constant([1, 2], I64))
    no_lengths = tf.constant([], I64)
    for result in (
        popped[1],
        ops.TensorListLength(input_handle=full),
        tf.reshape(ops.TensorListElementShape(input_handle=full, shape_type=I32), [1]),
        ops.TensorListGetItem(input_handle=full, index=1, **shaped),
        ops.TensorListGather(input_handle=full, indices=[2, 0], **shaped),
        *ops.TensorListConcat(input_handle=parts, **typed),
        *ops.TensorListConcatV2(input_handle=parts, element_shape=[-1, 2], leading_dims=no_lengths, **typed),
        ops.OptionalGetValue(
            optional=ops.OptionalFromValue(components=[x]), output_types=[F32], output_shapes=[None]
        )[0],
    ):
        r.keep(tf.negative(result))
    r.keep(tf.logical_not(ops.OptionalHasValue(optional=ops.OptionalNone())))


def tensor_arrays(r: Recorder, version: str) -> list[tf.Tensor]:
    def on(action: str, handle: tf.Tensor, flow: tf.Tensor, **arguments: Any) -> Any:
        return apply(f"TensorArray{action}{version}", handle=handle, flow_in=flow, **arguments)

    def new(size: int) -> Any:
        made = apply(f"TensorArray{version}", size=size, dtype=F32, clear_after_read=False)
        return made if version == "V3" else (made, tf.constant(0.0))

    x = r.real(3, 2)
    handle, flow = new(4)
    flow = on("Scatter", handle, flow, indices=[2, 0, 1], value=x)
    flow = on("Write", handle, flow, index=3, value=r.real(2))
    results = [
        on("Size", handle, flow),
        on("Read", handle, flow, index=0, dtype=F32),
        on("Gather", handle, flow, indices=[3, 2], dtype=F32),
    ]
    handle, flow = new(2)
    flow = on("Split", handle, flow, value=x, lengths=tf.constant([2, 1], I64))
    joined = on("Concat", handle, flow, dtype=F32)
    with tf.control_dependencies(joined):
        closed = apply(f"TensorArrayClose{version}", handle=handle)
    with tf.control_dependencies([closed]):
        return [tf.negative(result) for result in [*results, *joined]]


def lists(r: Recorder) -> None:
    tensor_lists(r)
    newest = tensor_arrays(r, "V3")
    # TensorFlow no longer runs the earlier versions, which compute the same.
    tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": 6}))
    for results in newest, tensor_arrays(r, "V2"), tensor_arrays(r, ""):
        r.results += zip(results, newest, strict=True)


def control(r: Recorder) -> None:
    x, yes = r.real(2), r.fed(True, bool)
    for op in "Identity", "Snapshot", "StopGradient", "GuaranteeConst", "DebugGradientIdentity":
        r.keep(tf.negative(apply(op, input=x)))
    for result in (
        ops.DeepCopy(x=x),
        ops.IdentityN(input=[yes, x])[1],
        ops.PreventGradient(input=x, message="no"),
        ops.DebugIdentity(input=x, tensor_name="x"),
        ops.DebugIdentityV2(input=x, op_name="x", output_slot=0),
        ops.DebugIdentityV3(input=x, tensor_name="x", is_input=True),
        ops.Print(input=x, data=[yes], message="x", first_n=0),
        ops.PlaceholderWithDefault(input=x, shape=[2]),
        ops.EnsureShape(input=x, shape=[2]),
        ops.CheckNumerics(tensor=x, message="x"),
        ops.CheckNumericsV2(tensor=x, message="x"),
        apply("_ListToArray", input=[x], T=F32, N=1)[0],
        apply("_ArrayToList", input=[x], out_types=[F32])[0],
    ):
        r.keep(tf.negative(result))
    printed = ops.PrintV2(input="", end="")
    for step in ops.NoOp(), ops.ControlTrigger(), printed, ops.Assert(condition=yes, data=[x], summarize=9):
        r.keep(after(step, lambda: x))
    r.keep(tf.logical_not(ops.ToBool(input=x)))
    r.keep(tf.logical_not(ops.LoopCond(input=yes)))
    r.keep(tf.negative(ops.DeviceIndex(device_names=["GPU", "CPU"])))

    def function(body: Any) -> Any:
        concrete = tf.function(body, autograph=False).get_concrete_function(tf.TensorSpec([2], F32))
        concrete.add_to_graph()
        return concrete

    double, square = function(lambda v: v * 2), function(tf.square)
    small = function(lambda v: tf.reduce_sum(tf.abs(v)) < 20)
    typed = {"input": [x], "Tout": [F32]}
    for prefix, choice in itertools.product(["", "Stateless"], [0, 1]):
        chosen = r.fed(choice, I32)
        branches = {"then_branch": double, "else_branch": square}
        r.keep(-getattr(ops, f"{prefix}If")(cond=chosen, **branches, **typed)[0])
        r.keep(-getattr(ops, f"{prefix}Case")(branch_index=chosen, branches=[double, square], **typed)[0])
    for op in ops.While, ops.StatelessWhile:
        r.keep(-op(input=[x], cond=small, body=double, parallel_iterations=3)[0])
    for op in ops.PartitionedCall, ops.StatefulPartitionedCall:
        r.keep(-op(args=[x], Tout=[F32], f=square)[0])
