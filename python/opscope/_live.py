"""Compares a model that lives in this process with a file.

The framework exports the model's graph, and the model's real tensors are checked against that. If they
agree, the graph stands for the model, node by node. Otherwise those tensors are compared with the file.
"""

import sys
import zipfile
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ._arguments import is_torch, option_words
from ._program import Answer, Error, call_once


class LiveModel(Protocol):
    """One that has run. Its names are the file's if the caller used those."""

    inputs: dict[str, Any]
    outputs: list[Any]
    by_module: dict[str, Any]
    notes: list[str]

    def export(self, folder: Path) -> tuple[Path, dict[str, Any], list[str]]:
        """Gives the graph's file, its real tensors by name, and the names of its inputs."""


def _run_live(model: Any, inputs: Any, names_in_file: list[str]) -> LiveModel:
    keras = sys.modules.get("keras")
    if is_torch(model, "module"):
        from ._live_torch import LiveTorch

        return LiveTorch(model, inputs, names_in_file)
    if keras is not None and isinstance(model, keras.layers.Layer):
        from ._live_keras import LiveKeras

        return LiveKeras(model, inputs, names_in_file)
    raise Error(f"a model must be a path, a torch.nn.Module or a Keras model, not a {type(model).__name__}")


def _saved(path: Path, arrays: dict[str, Any]) -> Path:
    """A module may be called "file", which `np.savez` takes for its own argument."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array)
    return path


def _faithful_graph(live: LiveModel, folder: Path) -> tuple[str, Path]:
    """Gives the graph and its inputs, or raises why it cannot stand for the model."""
    graph, tensors, input_names = live.export(folder)
    dump = _saved(
        folder / "live.npz", live.by_module | {"=" + name: array for name, array in tensors.items()}
    )
    check = call_once("diff", str(graph), str(graph), f"--dump-b={dump}", "--json").data
    if found := check["first_divergence"]:
        raise Error(f"its exported graph computes something else at {found['module'] or found['a']!r}")
    if len(check["outputs"]) < len(live.outputs):
        raise Error("not all of its outputs could be checked against its exported graph")
    live.notes.append(
        f"A is the live model's graph, checked against {len(check['pairs'])} of its real tensors"
    )
    return str(graph), _saved(folder / "fed.npz", {name: tensors[name] for name in input_names})


def _by_position(ports: list[Any], arrays: list[Any], side: str) -> dict[str, Any]:
    if len(ports) != len(arrays):
        raise Error(f"the live model has {len(arrays)} {side}, and the file {len(ports)}")
    return {"=" + port["name"]: array for port, array in zip(ports, arrays, strict=True)}


def _as_in_file(by_module: dict[str, Any], nodes: list[Any]) -> dict[str, Any]:
    """A model is often exported inside a wrapper, whose attribute then begins each module's path."""
    paths = {node["module"] for node in nodes if node.get("module")}
    prefixes = ["", *sorted({path.split(".")[0] + "." for path in paths})]
    prefix = max(prefixes, key=lambda start: sum(start + name in paths for name in by_module))
    return {prefix + name: array for name, array in by_module.items()}


def _compare_tensors(live: LiveModel, path: str, info: Any, options: dict[str, Any], folder: Path) -> Answer:
    if options.get("runtime_b"):
        raise Error("so it cannot be compared with a runtime")
    needed = [port for port in info["inputs"] if not port.get("has_default")]
    is_named = {port["name"] for port in needed} <= set(live.inputs)
    inputs = [live.inputs[port["name"]] for port in needed] if is_named else list(live.inputs.values())
    tensors = _as_in_file(live.by_module, info.get("node_list", [])) | _by_position(needed, inputs, "inputs")
    tensors |= _by_position(info["outputs"], live.outputs, "outputs")
    words = option_words(
        {**options, "signature": options["signature_b"], "dump_b": _saved(folder / "hooks.npz", tensors)}
    )
    return call_once("diff", path, path, "--json", *words)


def compare_live(model: Any, path: str, inputs: Any, options: dict[str, Any], folder: Path) -> Answer:
    info = call_once(
        "info", path, "--json", "--nodes", *option_words({"signature": options["signature_b"]})
    ).data
    live = _run_live(model, inputs, [port["name"] for port in info.get("inputs", [])])
    try:
        graph, fed = _faithful_graph(live, folder)
    except Exception as failure:  # The exporters raise all kinds.
        cause = (str(failure).strip() or repr(failure)).splitlines()[0][:200]
        why = f"the live model has no graph that stands for it ({cause})"
        try:
            answer = _compare_tensors(live, path, info, options, folder)
        except Error as error:
            raise Error(f"{why}; {error.cause}", error.node, error.kind, error.notes) from failure
        live.notes.append(
            f"{why}, so A is the file, and B the live model's tensors, with the outputs in order"
        )
    else:
        answer = call_once("diff", graph, path, "--json", f"--input={fed}", *option_words(options))
    return Answer(answer.data, [*live.notes, *answer.notes])
