"""Edits real models, and runs each result in its format's own runtime.

usage: check_edits.py OPSCOPE CORPUS PYTHON, where PYTHON has mindspore-lite.
"""

import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tensorflow as tf

OPSCOPE, CORPUS = sys.argv[1], Path(sys.argv[2])
Tensors = dict[str, Any]


def opscope(*arguments: Any) -> Any:
    return json.loads(
        subprocess.run([OPSCOPE, *map(str, arguments), "--json"], stdout=subprocess.PIPE, check=True).stdout
    )


def run_onnx(path: Path, inputs: Tensors, outputs: list[str]) -> Tensors:
    onnx.checker.check_model(path)
    session = onnxruntime.InferenceSession(path)
    return dict(zip(outputs, session.run(outputs, inputs), strict=True))


def run_tflite(path: Path, inputs: Tensors, _outputs: list[str]) -> Tensors:
    interpreter = tf.lite.Interpreter(str(path))
    if interpreter.get_signature_list():
        return dict(interpreter.get_signature_runner()(**inputs))
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        interpreter.set_tensor(detail["index"], inputs[detail["name"]])
    interpreter.invoke()
    return {
        detail["name"]: interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()
    }


def run_graph(path: Path, inputs: Tensors, outputs: list[str]) -> Tensors:
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        return dict(session.run({name: name for name in outputs}, inputs))


def run_saved_model(path: Path, inputs: Tensors, _outputs: list[str]) -> Tensors:
    results = tf.saved_model.load(str(path)).signatures["serving_default"](
        **{name: tf.constant(value) for name, value in inputs.items()}
    )
    return {name: value.numpy() for name, value in results.items()}


def run_lite(path: Path, inputs: Tensors, outputs: list[str]) -> Tensors:
    """Its package needs a Python of its own."""
    fed, saved = path.with_name("fed.npz"), path.with_name("theirs.npz")
    np.savez(fed, **inputs)
    opscope("run", path, "--runtime=mindspore-lite", "--python", sys.argv[3], "--input", fed, "--save", saved)
    return dict(np.load(saved))


def check(case: str, run: Callable[[Path, Tensors, list[str]], Tensors], words: str) -> None:
    model, edits = (
        CORPUS / case / json.loads((CORPUS / case / "case.json").read_text())["model"],
        words.split(),
    )
    with tempfile.TemporaryDirectory() as scratch:
        edited = Path(scratch, "edited" + model.suffix)
        opscope("edit", model, "-o", edited, *edits)
        info = opscope("info", edited)
        inputs, outputs = ([port["name"] for port in info[side]] for side in ("inputs", "outputs"))
        opscope(
            "run",
            edited,
            *(f"--node={name}" for name in inputs + outputs),
            "--save",
            Path(scratch, "ours.npz"),
        )
        ours = np.load(Path(scratch, "ours.npz"))
        theirs = run(edited, {name: ours[name] for name in inputs}, outputs)
        for name in outputs:
            slack = 2 if ours[name].dtype.kind in "iu" else 1e-3 * np.abs(ours[name]).max()
            np.testing.assert_allclose(
                theirs[name].astype(float), ours[name].astype(float), atol=slack, err_msg=name
            )
        if zipfile.is_zipfile(model) and "--strip-metadata" not in edits:
            assert zipfile.ZipFile(edited).namelist() == zipfile.ZipFile(model).namelist()
            assert zipfile.ZipFile(edited).testzip() is None
    print("ok", model.name, *edits)


LENET = "Default/network-WithLossCell/_backbone-LeNet5"
check(
    "onnx/mnist-external-data",
    run_onnx,
    "--strip-metadata --rename input=fed --remove relu_1 --add-output mean --set conv2d:dilations=2,2",
)
check(
    "onnx/transformer-encoder-opset12",
    run_onnx,
    "--dim batch=2 --add-output /embedding/Gather_output_0 --rename input_ids=ids",
)
check("onnx/loop-nested", run_onnx, "--strip-metadata")
check(
    "tflite/blazeface-fp16",
    run_tflite,
    "--strip-metadata --remove activation_1 --drop-output classificators --add-output conv2d_2 "
    "--set conv2d:fused_activation_function=RELU6 --rename input=fed",
)
check(
    "tflite/mnist-lstm-float",
    run_tflite,
    "--rename fixed_input=fed --add-output tfl.unidirectional_sequence_lstm",
)
check("tflite/mobilenet-v1-uint8", run_tflite, "--rename input=fed")
check("tf/mobilenet-v1-keras-frozen", run_graph, "--dim d0=2 --strip-metadata")
check(
    "tf/face-mask-ssd-frozen",
    run_graph,
    "--rename data_1=fed --add-output conv2d_1_1/convolution --remove conv2d_0_activation_1/Relu "
    "--set conv2d_0_1/convolution:dilations=1,2,2,1",
)
check("tf/half-plus-two-savedmodel-tf2", run_saved_model, "--strip-metadata")
check(
    "mslite/tiny_stack",
    run_lite,
    "--strip-metadata --add-output Add-6 --rename graph_input-0=fed --set Conv2D-1:activation_type=RELU6",
)
check("mslite/lenet_infer", run_lite, f"--remove {LENET}/relu-ReLU/ReLU-op92")
