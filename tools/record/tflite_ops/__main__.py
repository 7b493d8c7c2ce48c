"""Records what TFLite's reference kernels give for small models of every operator that opscope runs.

usage: python -m tools.record.tflite_ops [--sweep ROUNDS FILE]

The result, tests/core/formats/tflite/recorded.tflite, is itself a model, with a subgraph for each case.
A case's first tensors are constants that nothing reads: the tolerance, the inputs, and the outputs.

With --sweep it writes far larger cases to FILE. tflite_test takes them with OPSCOPE_TFLITE_RECORDING=FILE.
"""

import argparse
from pathlib import Path

from tools.record.tflite_ops import (
    array_cases,
    control_cases,
    elementwise_cases,
    layer_cases,
    media_cases,
    recurrent_cases,
    rounding_cases,
    sweep_cases,
)
from tools.record.tflite_ops.case import cases
from tools.record.tflite_ops.models import Writer

RECORDING = Path(__file__).parents[3] / "tests/core/formats/tflite/recorded.tflite"
# They draw from one generator, so a new family goes last.
FAMILIES = [
    elementwise_cases.unary,
    elementwise_cases.binary,
    elementwise_cases.conversions,
    media_cases.audio,
    layer_cases.sparse_weights,
    layer_cases.layers,
    layer_cases.products,
    media_cases.images,
    media_cases.detection,
    array_cases.reductions,
    array_cases.shapes,
    array_cases.indexing,
    recurrent_cases.lstm,
    recurrent_cases.rnn,
    control_cases.control,
    rounding_cases.rounding,
    rounding_cases.all_of_int16,
    rounding_cases.ties,
    rounding_cases.softmaxes,
    rounding_cases.stored_as_is,
    rounding_cases.zero_scales,
]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--sweep", nargs=2, metavar=("ROUNDS", "FILE"))
    sweep = parser.parse_args().sweep
    if sweep:
        sweep_cases.sweep(int(sweep[0]))
    else:
        for family in FAMILIES:
            family()
    path = Path(sweep[1]) if sweep else RECORDING
    path.write_bytes(Writer(cases).write())
    print(f"{len(cases)} cases, {path.stat().st_size} bytes")


if __name__ == "__main__":
    main()
