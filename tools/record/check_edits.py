"""Edits real models, and runs each result in its format's own runtime.

usage: check_edits.py OPSCOPE CORPUS [LITE], where LITE is the folder mindspore_lite of the unpacked wheel.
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

sys.path.insert(0, str(Path(__file__).with_name("mslite")))
from lite import Lite

OPSCOPE, CORPUS = sys.argv[1], Path(sys.argv[2])
Tensors = dict[str, Any]


def opscope(*arguments: Any) -> Any:
    return json.loads(subprocess.run([OPSCOPE, *map(str, arguments), "--json"], stdout=subprocess.PIPE, check=True).stdout)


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
    return {detail["name"]: interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()}


def run_graph(path: Path, inputs: Tensors, outputs: list[str]) -> Tensors:
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        return dict(session.run({name: name for name in outputs}, inputs))


def run_saved_model(path: Path, inputs: Tensors, _outputs: list[str]) -> Tensors:
    results = tf.saved_model.load(str(path)).signatures["serving_default"](**{name: tf.constant(value) for name, value in inputs.items()})
    return {name: value.numpy() for name, value in results.items()}


def run_lite(path: Path, inputs: Tensors, _outputs: list[str]) -> Tensors:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "model.ms").write_bytes(path.read_bytes())
        return Lite(Path(sys.argv[3])).run(inputs, Path(scratch))


def edits_for(model: Path, changes: dict[str, str]) -> list[str]:
    """`changes` gives, for an op, the attribute to set in its first node, or "" to remove that."""
    info = opscope("info", model)
    sizes = {size for port in info["inputs"] for size in port["shape"] if isinstance(size, str)}
    edits = ["--strip-metadata", "--rename", f"{info['inputs'][0]['name']}=fed", *(f"--dim={size}=1" for size in sizes)]
    with tempfile.TemporaryDirectory() as scratch:
        opscope("run", model, "--all", "--save", Path(scratch, "all.npz"))
        names = list(np.load(Path(scratch, "all.npz")))
    for part, setting in changes.items():
        name = next(name for name in names if part in name)
        edits += ["--add-output", name] if setting == "+" else ["--set", f"{name}:{setting}"] if setting else ["--remove", name]
    return edits


def check(model: Path, run: Callable[[Path, Tensors, list[str]], Tensors], edits: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        edited = Path(scratch, "edited" + model.suffix)
        opscope("edit", model, "-o", edited, *edits)
        info = opscope("info", edited)
        inputs, outputs = ([port["name"] for port in info[side]] for side in ("inputs", "outputs"))
        opscope("run", edited, *(f"--node={name}" for name in inputs + outputs), "--save", Path(scratch, "ours.npz"))
        ours = np.load(Path(scratch, "ours.npz"))
        theirs = run(edited, {name: ours[name] for name in inputs}, outputs)
        for name in outputs:
            slack = 2 if ours[name].dtype.kind in "iu" else 1e-3 * np.abs(ours[name]).max()
            np.testing.assert_allclose(theirs[name].astype(float), ours[name].astype(float), atol=slack, err_msg=name)
        if zipfile.is_zipfile(model) and "--strip-metadata" not in edits:
            assert zipfile.ZipFile(edited).namelist() == zipfile.ZipFile(model).namelist()
            assert zipfile.ZipFile(edited).testzip() is None
    print("ok", model.name, *edits)


def model_of(case: str) -> Path:
    return Path(CORPUS / case / json.loads((CORPUS / case / "case.json").read_text())["model"])


CASES
