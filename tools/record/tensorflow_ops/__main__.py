"""Records what TensorFlow computes for small cases of every op that has a rule.

Usage: python -m tools.record.tensorflow_ops    (needs the tensorflow package)

Writes one GraphDef for each family to tests/core/formats/tensorflow_rules/recorded/. Besides the cases it
holds a constant "NAME/fed" for each placeholder, and "NAME/expectedK" for output K of each case. The latter's
attribute "_inferred" is the shape that TensorFlow inferred without running.
"""

import os
import pathlib

# oneDNN's kernels round differently from machine to machine.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import tensorflow as tf

from tools.record.tensorflow_ops import (
    array_cases,
    math_cases,
    media_cases,
    network_cases,
    number_cases,
    state_cases,
)
from tools.record.tensorflow_ops.recorder import Recorder

FOLDER = pathlib.Path(__file__).parents[3] / "tests/core/formats/tensorflow_rules/recorded"
FAMILIES = [
    math_cases.elementwise,
    math_cases.reductions,
    math_cases.products,
    array_cases.shapes,
    array_cases.slices,
    array_cases.bands,
    array_cases.indexing,
    array_cases.sparse,
    network_cases.convolutions,
    network_cases.pooling,
    network_cases.layers,
    media_cases.images,
    number_cases.quantization,
    number_cases.randomness,
    media_cases.signals,
    network_cases.retired,
    state_cases.variables,
    state_cases.lists,
    state_cases.control,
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
