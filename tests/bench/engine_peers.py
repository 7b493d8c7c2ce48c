"""The other side of engine.py: what a user would write in Python to get the same tensors.

Usage: engine_peers.py JOB_JSON. Each runtime is imported only when it is used, since start-up is measured.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Job = dict[str, Any]
Run = Callable[[], object]


def tensorflow_run(job: Job, feeds: dict[str, Any]) -> Run:
    import tensorflow as tf
    from google.protobuf import text_format

    graph = tf.compat.v1.GraphDef()
    with open(job["model"], "rb") as file:
        if job["model"].endswith(".pbtxt"):
            text_format.Parse(file.read(), graph)
        else:
            graph.ParseFromString(file.read())
    config = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=job["threads"], inter_op_parallelism_threads=job["threads"]
    )
    session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
    with session.graph.as_default():
        tf.import_graph_def(graph, name="")
    session.run([node.name for node in graph.node if node.op == "Assign"])
    return lambda: session.run(job["outputs"], feeds)


def onnxruntime_run(job: Job, feeds: dict[str, Any]) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job["threads"]
    session = onnxruntime.InferenceSession(job["model"], options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, feeds)


def tflite_run(job: Job, feeds: dict[str, Any]) -> Run:
    import tensorflow as tf

    interpreter = tf.lite.Interpreter(job["model"], num_threads=job["threads"])
    interpreter.allocate_tensors()

    def run() -> None:
        for detail in interpreter.get_input_details():
            interpreter.set_tensor(detail["index"], feeds[detail["name"]])
        interpreter.invoke()

    return run


def pytorch_run(job: Job, _feeds: dict[str, Any]) -> Run:
    import torch

    torch.set_grad_enabled(False)
    program = torch.export.load(job["model"])
    module, (positional, named) = program.module(), program.example_inputs
    return lambda: module(*positional, **named)


def eager_run(job: Job, _feeds: dict[str, Any]) -> Run:
    import torch
    from pytorch_models import SOURCES

    torch.set_grad_enabled(False)
    source = SOURCES[job["model"]]()
    module = source.module.eval()
    return lambda: module(**source.inputs)


def numpy_statistics(_job: Job, _feeds: dict[str, Any]) -> Run:
    values = np.random.default_rng(0).random(100_000_000, np.float32)

    def run() -> object:
        low, high = values.min(), values.max()
        counts = [np.count_nonzero(flags) for flags in (np.isnan(values), np.isinf(values), values == 0)]
        return values.mean(), values.std(), counts, np.histogram(values, 256, (low, high))

    return run


def median_milliseconds(run: Run) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.5:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def main() -> None:
    job = json.loads(sys.argv[1])
    runtimes = {
        "TensorFlow": (["tensorflow"], tensorflow_run),
        "ONNX Runtime": (["onnxruntime"], onnxruntime_run),
        "TFLite": (["tensorflow"], tflite_run),
        "PyTorch": (["torch._dynamo"], pytorch_run),
        "eager PyTorch": ([], eager_run),
        "numpy": ([], numpy_statistics),
    }
    modules, prepare = runtimes[job["peer"]]
    for module in modules + job.get("imports", []):
        __import__(module)
    start, processor_start = time.perf_counter(), time.process_time()
    run = prepare(job, {name: np.load(path) for name, path in job["inputs"].items()})
    run()
    loaded_ms = 1000 * (time.perf_counter() - start)
    processor_ms = 1000 * (time.process_time() - processor_start)
    warm_ms = median_milliseconds(run) if job["warm"] else None
    print(json.dumps({"loaded_ms": loaded_ms, "processor_ms": processor_ms, "total_ms": warm_ms}), flush=True)


if __name__ == "__main__":
    main()
