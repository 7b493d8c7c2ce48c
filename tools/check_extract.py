"""Has each format's own runtime load parts that `opscope extract` wrote, and checks their outputs.

usage: check_extract.py OPSCOPE CASE_FOLDER... [--lite PACKAGE]

A case folder holds a case.json that names a model and its inputs. From each model this cuts the whole, the
whole with random weights, and some stretches between inner tensors. It needs tensorflow and onnxruntime, and
for .ms files the folder mindspore_lite of the wheel mindspore-lite 2.0.0.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).resolve().parent / "record/mslite"))

Arrays = dict[str, Any]
Runtime = Callable[[Path, Arrays, list[str]], Arrays]
EXTENSIONS = {"tf": ".pb", "onnx": ".onnx", "tflite": ".tflite", "mslite": ".ms"}


def run_tensorflow(model: Path, inputs: Arrays, names: list[str]) -> Arrays:
    import tensorflow.compat.v1 as tf

    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(tf.GraphDef.FromString(model.read_bytes()), name="")
        return dict(zip(names, session.run(names, inputs), strict=True))


def run_onnx(model: Path, inputs: Arrays, names: list[str]) -> Arrays:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    return dict(zip(names, onnxruntime.InferenceSession(model, options).run(names, inputs), strict=True))


def run_tflite(model: Path, inputs: Arrays, names: list[str]) -> Arrays:
    import tensorflow as tf

    kernels = tf.lite.experimental.OpResolverType.BUILTIN_REF
    interpreter = tf.lite.Interpreter(str(model), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    for port in interpreter.get_input_details():
        interpreter.set_tensor(port["index"], inputs[port["name"]])
    interpreter.invoke()
    ports = {port["name"]: port["index"] for port in interpreter.get_output_details()}
    return {name: interpreter.get_tensor(ports[name]) for name in names}


def run_mslite(package: Path, model: Path, inputs: Arrays, names: list[str]) -> Arrays:
    from lite import Lite

    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(model, Path(folder, "model.ms"))
        try:
            outputs = Lite(package).run(inputs, Path(folder))
        except subprocess.CalledProcessError as error:
            raise RuntimeError(f"the runtime ended with {error.returncode}") from error
        return {name: outputs[name] for name in names}


def attempt(runtime: Runtime, model: Path, inputs: Arrays, names: list[str]) -> Arrays | str:
    try:
        return runtime(model, inputs, names)
    except Exception as error:  # Each runtime has its own.
        return str(error)


def disagreement(actual: Any, expected: Any) -> str:
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return f"{actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    wanted = expected.astype(np.float64)
    size = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    allowed = {"float32": 1e-3 * size, "float16": 2e-2 * size, "int8": 1, "uint8": 1}.get(
        expected.dtype.name, 0
    )
    if np.allclose(actual.astype(np.float64), wanted, rtol=0, atol=allowed, equal_nan=True):
        return ""
    return f"off by {np.abs(actual - wanted).max():.3g} where values reach {size:.3g}"


def faults_in(actual: Arrays, expected: Arrays) -> str:
    faults = {name: disagreement(actual[name], expected[name]) for name in expected}
    return "; ".join(f"{name}: {fault}" for name, fault in faults.items() if fault)


def within_own_noise(runtime: Runtime, part: Path, inputs: Arrays, actual: Arrays, expected: Arrays) -> bool:
    """Whether the runtime's outputs move by as much as they are off when the inputs move by a millionth.

    They can where activations are quantized on the fly, since rounding then decides between two steps.
    """
    source = np.random.default_rng(0)
    for _ in range(4):
        nudged = {
            name: np.asarray(x * source.normal(1, 1e-6, x.shape), x.dtype) if x.dtype == np.float32 else x
            for name, x in inputs.items()
        }
        moved = runtime(part, nudged, list(expected))
        if all(
            actual[name].dtype == wanted.dtype == np.float32
            and actual[name].shape == wanted.shape == moved[name].shape
            and np.abs(actual[name] - wanted).max() <= np.abs(actual[name] - moved[name]).max()
            for name, wanted in expected.items()
        ):
            return True
    return False


def node_names(opscope: str, model: Path, feeds: list[str]) -> list[str]:
    plan = subprocess.run([opscope, "plan", model, "--json", *feeds], capture_output=True, text=True)
    groups = json.loads(plan.stdout)["groups"] if plan.returncode == 0 else []
    nodes = [group["nodes"][-1] for group in groups if group["nodes"]]
    if not any(node["op"].endswith("PartitionedCall") for node in nodes):
        return [node["name"] for node in nodes]
    # The nodes inside calls have the same names in a frozen copy.
    with tempfile.TemporaryDirectory() as folder:
        frozen = Path(folder, "frozen.pb")
        subprocess.run([opscope, "extract", model, "-o", frozen, *feeds], capture_output=True, check=True)
        return node_names(opscope, frozen, [])


def cuts(opscope: str, model: Path, feeds: list[str], count: int) -> Iterator[list[str]]:
    yield []
    yield ["--random-weights"]
    names = node_names(opscope, model, feeds)
    chooser = random.Random(0)
    for start in chooser.sample(range(len(names) - 1), min(count, len(names) - 1)) if names else []:
        yield ["--from", names[start], "--to", names[min(start + chooser.randint(1, 6), len(names) - 1)]]


def check(opscope: str, model: Path, options: list[str], kind: str, runtime: Runtime) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        part = Path(folder, "model" + EXTENSIONS[kind])
        command = [opscope, "extract", str(model), *options, "-o", str(part), "--with-data", "--json"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            return "refused" if done.returncode == 2 else "FAILED", done.stderr.strip()
        report = json.loads(done.stdout)
        if not report["expected_file"]:
            return "refused", report["notes"][-1]
        inputs = dict(np.load(report["inputs_file"])) if report["inputs_file"] else {}
        expected = dict(np.load(report["expected_file"]))
        actual = attempt(runtime, part, inputs, list(expected))
        fault = actual if isinstance(actual, str) else faults_in(actual, expected)
        if not fault:
            return "agrees", f"{report['nodes']} nodes"
        # A runtime that does just the same with the original model says nothing against the part.
        original = attempt(runtime, model, inputs, list(expected))
        if isinstance(actual, str) or isinstance(original, str):
            same = str(actual) == str(original)
        else:
            same = all(np.array_equal(actual[name], original[name]) for name in expected)
            if not same and within_own_noise(runtime, part, inputs, actual, expected):
                return "noise", fault
        return "as-model" if same else "FAILED", fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opscope")
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--lite", type=Path)
    parser.add_argument("--stretches", type=int, default=3)
    arguments = parser.parse_args()
    runtimes: dict[str, Runtime] = {"tf": run_tensorflow, "onnx": run_onnx, "tflite": run_tflite}
    if arguments.lite:
        runtimes["mslite"] = partial(run_mslite, arguments.lite)
    totals: Counter[tuple[str, str]] = Counter()
    for folder in arguments.cases:
        case = json.loads((folder / "case.json").read_text())
        kind = case.get("format", "").split("-")[0]
        if "expected" not in case or kind not in runtimes:
            continue
        model = folder / case["model"]
        feeds = [f"--input={name}={folder / file}" for name, file in case.get("inputs", {}).items()]
        feeds += ["--signature", case["signature"]] if case.get("signature") else []
        for cut in cuts(arguments.opscope, model, feeds, arguments.stretches):
            verdict, detail = check(arguments.opscope, model, feeds + cut, kind, runtimes[kind])
            totals[kind, verdict] += 1
            print(f"{verdict:9}{folder.name} {' '.join(cut)}: {' '.join(detail.split())[-300:]}", flush=True)
    for (kind, verdict), count in sorted(totals.items()):
        print(f"{kind}: {count} {verdict}")
    return 1 if any(verdict == "FAILED" for _, verdict in totals) else 0


if __name__ == "__main__":
    sys.exit(main())
