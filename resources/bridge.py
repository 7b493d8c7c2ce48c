"""Does one job for opscope with a package of the user's own Python: bridge.py FOLDER.

The folder holds job.json, and the inputs in inputs.npz. The results go to results.npz. Both go by position.
Then answer.json says what ran, or why nothing did. MindSpore Lite's package needs this to suit Python 3.7.
"""

from __future__ import annotations

import ctypes
import importlib
import json
import signal
import sys
from pathlib import Path
from typing import Any


def imported(package: str, *modules: str) -> Any:
    """The first of the modules that is installed."""
    for module in modules:
        try:
            return importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
    raise RuntimeError(f"{sys.executable} lacks {package}: pip install it, or name another with --python")


def version_of(module: Any) -> str:
    return str(getattr(sys.modules[module.__name__.split(".")[0]], "__version__", ""))


def protobuf_field(number: int, content: bytes) -> bytes:
    size, head = len(content), [number << 3 | 2]
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + content


def run_onnxruntime(job: Any, inputs: list[Any]) -> tuple[list[Any], str]:
    runtime = imported("onnxruntime", "onnxruntime")
    available = runtime.get_available_providers()
    wanted = (job["provider"] or "cpu").lower()
    providers = [name for name in available if name.lower() in (wanted, wanted + "executionprovider")]
    if not providers:
        raise RuntimeError(f"it has no provider {job['provider']}, only {', '.join(available)}")
    model, options = job["model"], runtime.SessionOptions()
    with open(model, "rb") as file:  # The runtime would go by the file's name.
        is_ort = file.read(8)[4:] == b"ORTM"
    if is_ort:
        options.add_session_config_entry("session.load_model_format", "ORT")
    if job["exposed"]:
        # Protobuf merges what follows a message into it, so these become further outputs of the graph.
        outputs = b"".join(protobuf_field(12, protobuf_field(1, name.encode())) for name in job["exposed"])
        folder = str(Path(model).parent)
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
        model = Path(model).read_bytes() + protobuf_field(7, outputs)
    session = runtime.InferenceSession(model, options, providers=providers)
    session.disable_fallback()
    if session.get_providers()[0] != providers[0]:
        raise RuntimeError(f"{providers[0]} did not start, and it would have run on the CPU instead")
    results = session.run(job["outputs"], {name: inputs[i] for i, name in enumerate(job["inputs"])})
    return results, f"{version_of(runtime)} ({providers[0]})"


def run_litert(job: Any, inputs: list[Any]) -> tuple[list[Any], str]:
    runtime = imported(
        "ai-edge-litert", "ai_edge_litert.interpreter", "tflite_runtime.interpreter", "tensorflow"
    )
    interpreter = getattr(runtime, "lite", runtime).Interpreter(model_path=job["model"])
    about = f"{version_of(runtime)} ({runtime.__name__.split('.')[0]})"
    if job["signature"]:
        feeds = {name: inputs[i] for i, name in enumerate(job["inputs"])}
        results = interpreter.get_signature_runner(job["signature"])(**feeds)
        return [results[name] for name in job["outputs"]], about
    ports = interpreter.get_input_details()
    for i, port in enumerate(ports):
        if tuple(port["shape"]) != inputs[i].shape:
            interpreter.resize_tensor_input(port["index"], inputs[i].shape)
    interpreter.allocate_tensors()
    for i, port in enumerate(ports):
        interpreter.set_tensor(port["index"], inputs[i])
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()], about


def run_mindspore_lite(job: Any, inputs: list[Any]) -> tuple[list[Any], str]:
    runtime = imported("mindspore-lite", "mindspore_lite")
    model = runtime.Model()
    model.build_from_file(job["model"], runtime.ModelType.MINDIR_LITE)
    shapes = [list(array.shape) for array in inputs]
    if shapes != [port.shape for port in model.get_inputs()]:
        model.resize(model.get_inputs(), shapes)
    ports = model.get_inputs()
    for i, port in enumerate(ports):
        port.set_data_from_numpy(inputs[i])
    results = model.predict(ports)
    # It gives its outputs in the file's order only if their names differ.
    if len({result.name for result in results}) != len(job["outputs"]):
        raise RuntimeError("it does not give each output under a name of its own")
    return [result.get_data_to_numpy().copy() for result in results], version_of(runtime)


def tokenize(job: Any, _inputs: list[Any]) -> tuple[list[Any], str]:
    tokenizers = imported("tokenizers", "tokenizers")
    tokenizer = tokenizers.Tokenizer.from_file(job["tokenizer"])
    padding = tokenizer.padding or {}
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokens = tokenizer.encode(job["text"])
    if job["length"] > len(tokens):
        tokens.pad(
            job["length"], direction=padding.get("direction", "right"), pad_id=padding.get("pad_id", 0)
        )
    return [tokens.ids, tokens.attention_mask, tokens.type_ids], version_of(tokenizers)


JOBS = {
    "onnxruntime": run_onnxruntime,
    "litert": run_litert,
    "mindspore-lite": run_mindspore_lite,
    "tokenize": tokenize,
}


def work(folder: Path) -> str:
    numpy = imported("numpy", "numpy")
    job = json.loads((folder / "job.json").read_text(encoding="utf-8"))
    inputs = list(numpy.load(folder / "inputs.npz").values()) if (folder / "inputs.npz").exists() else []
    inputs = [
        numpy.char.decode(array).astype(object) if array.dtype.kind == "S" else array for array in inputs
    ]
    results, about = JOBS[job["kind"]](job, inputs)
    arrays = {}
    for position, result in enumerate(results):
        # A sequence or a map is no tensor.
        if job["kind"] == "tokenize" or isinstance(result, (numpy.ndarray, numpy.generic)):
            array = numpy.asarray(result)
            arrays[str(position)] = array.astype(str) if array.dtype == object else array
    numpy.savez(folder / "results.npz", **arrays)
    return about


def main() -> None:
    set_parent_death_signal = 1  # A runtime that hangs must not outlive opscope.
    ctypes.CDLL(None).prctl(set_parent_death_signal, int(signal.SIGKILL))
    folder = Path(sys.argv[1])
    try:
        answer = {"about": work(folder)}
    except Exception as error:
        answer = {"error": " ".join(str(error).split()) or type(error).__name__}
    (folder / "answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main()
