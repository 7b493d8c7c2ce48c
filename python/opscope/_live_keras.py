"""Runs a Keras model, and has TensorFlow freeze it and compute each of its tensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras

from ._arguments import to_array
from ._program import Error


class LiveKeras:
    def __init__(self, model: Any, inputs: Any, names_in_file: list[str]) -> None:
        if keras.backend.backend() != "tensorflow":
            raise Error("a live Keras model needs the TensorFlow or the PyTorch backend", kind="unsupported")
        import tensorflow as tf

        self.model, self.notes = model, list[str]()
        self.by_module: dict[str, Any] = {}
        own = [tensor.name for tensor in getattr(model, "inputs", None) or []]
        if isinstance(inputs, Mapping):
            names = next((known for known in (own, names_in_file) if set(known) == set(inputs)), list(inputs))
            values = [inputs[name] for name in names]
        else:
            values = list(inputs) if isinstance(inputs, tuple) else [inputs]
            names = own if len(own) == len(values) else [f"input_{number}" for number in range(len(values))]
        arrays = [
            array.astype(keras.backend.floatx()) if array.dtype == "float64" else array
            for array in map(to_array, values)
        ]
        self.inputs = dict(zip(names, arrays, strict=True))
        self.outputs = [to_array(result) for result in self._call(*map(tf.constant, arrays))]

    def _call(self, *tensors: Any) -> Any:
        import tensorflow as tf

        given: Any = tensors[0] if len(tensors) == 1 else list(tensors)
        if isinstance(structure := getattr(self.model, "input", None), dict):
            given = tf.nest.pack_sequence_as(structure, list(tensors))
        return tf.nest.flatten(self.model(given, training=False))

    def export(self, folder: Path) -> tuple[Path, dict[str, Any], list[str]]:
        import tensorflow as tf
        from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

        specs = [
            tf.TensorSpec(array.shape, array.dtype, name.split(":")[0]) for name, array in self.inputs.items()
        ]
        function = tf.function(self._call, autograph=False).get_concrete_function(*specs)
        frozen = convert_variables_to_constants_v2(function, lower_control_flow=False)
        (folder / "live.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
        inner = [
            tensor
            for operation in frozen.graph.get_operations()
            for tensor in operation.outputs
            if operation.inputs
            and tensor.dtype.is_floating
            and tensor.consumers()
            and operation.type != "Identity"
        ]
        values = frozen.prune(frozen.inputs, inner)(*map(tf.constant, self.inputs.values()))
        arrays = [*map(to_array, values), *self.inputs.values(), *self.outputs]
        names = [tensor.name for tensor in [*inner, *frozen.inputs, *frozen.outputs]]
        return (
            folder / "live.pb",
            dict(zip(names, arrays, strict=True)),
            [tensor.name for tensor in frozen.inputs],
        )
