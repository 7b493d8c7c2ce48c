"""Runs a torch.nn.Module with forward hooks, and exports it."""

import inspect
import io
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stderr
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from ._arguments import to_array


def _tensors_in(value: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _arrays_in(value: Any) -> list[Any]:
    """Copies, since an in-place op may overwrite the tensors."""
    return [np.array(to_array(tensor)) for tensor in _tensors_in(value)]


class LiveTorch:
    def __init__(self, module: Any, inputs: Any, names_in_file: list[str]) -> None:
        self.module = module
        self.notes = (
            ["the module ran in eval mode"] if any(part.training for part in module.modules()) else []
        )
        self.positional, self.named, names = self._bound(
            tree_map_only(np.ndarray, self._to_tensor, inputs), names_in_file
        )
        arrays = _arrays_in((self.positional, self.named))
        self.inputs = dict(
            zip(names if len(names) == len(arrays) else map(str, range(len(arrays))), arrays, strict=True)
        )
        calls: dict[str, list[list[Any]]] = defaultdict(list)

        def keep(name: str, _part: Any, _inputs: Any, result: Any) -> None:
            calls[name].append(_arrays_in(result))

        with self._evaluating(), torch.no_grad(), ExitStack() as hooks:
            for name, part in module.named_modules():
                if name and not isinstance(part, torch.jit.ScriptModule):
                    hooks.enter_context(part.register_forward_hook(partial(keep, name)))
            positional, named = self._arguments()
            self.outputs = _arrays_in(module(*positional, **named))
        self.by_module = {
            name
            + (f"@{call}" if len(results) > 1 else "")
            + (f":{position}" if len(result) > 1 else ""): array
            for name, results in calls.items()
            for call, result in enumerate(results)
            for position, array in enumerate(result)
        }

    def export(self, folder: Path) -> tuple[Path, dict[str, Any], list[str]]:
        # A cache or a class of the user's among the outputs would stop the export.
        flattening = self.module.register_forward_hook(
            lambda _module, _inputs, result: tuple(_tensors_in(result))
        )
        with (
            flattening,
            self._evaluating(),
            redirect_stderr(io.StringIO()),
        ):  # A failure prints the graph so far.
            program = torch.export.export(self.module, *self._arguments())
        torch.export.save(program, folder / "live.pt2")
        specs = program.graph_signature
        inputs, outputs = (
            [
                spec.arg.name
                for spec in ports
                if spec.kind.name.startswith("USER_") and "Tensor" in type(spec.arg).__name__
            ]
            for ports in (specs.input_specs, specs.output_specs)
        )
        tensors = dict(zip(outputs, self.outputs, strict=True))
        return folder / "live.pt2", tensors | dict(zip(inputs, self.inputs.values(), strict=True)), inputs

    def _to_tensor(self, array: Any) -> Any:
        weight = next(
            (weight for weight in self.module.parameters() if weight.is_floating_point()), torch.zeros(0)
        )
        return torch.tensor(
            array, device=weight.device, dtype=weight.dtype if array.dtype.kind == "f" else None
        )

    def _bound(
        self, inputs: Any, names_in_file: list[str]
    ) -> tuple[tuple[Any, ...], dict[str, Any], list[str]]:
        """A dict's keys are those of `forward`, or else the file's."""
        if not isinstance(inputs, Mapping):
            return inputs if isinstance(inputs, tuple) else (inputs,), {}, []
        inputs = tree_map_only(np.ndarray, self._to_tensor, dict(inputs))
        parameters = inspect.signature(self.module.forward).parameters
        if not any(name in parameters for name in inputs):
            names = (
                [name for name in names_in_file if name in inputs]
                if set(inputs) <= set(names_in_file)
                else [*inputs]
            )
            return tuple(inputs[name] for name in names), {}, names
        named = {name: inputs[name] for name in [*parameters, *inputs] if name in inputs}
        return (), named, [name for name in named if _arrays_in(named[name])]

    def _arguments(self) -> Any:
        return tree_map_only(
            torch.Tensor, lambda tensor: tensor.detach().clone(), (self.positional, self.named)
        )

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        """Leaves the module as it was: in its mode, and with the buffers that a run may write."""
        modes = [(part, part.training) for part in self.module.modules()]
        buffers = [(buffer, buffer.clone()) for buffer in self.module.buffers()]
        for part, _ in modes:
            part.training = False
        try:
            yield
        finally:
            for part, training in modes:
                part.training = training
            for buffer, values in buffers:
                buffer.data.copy_(values)
