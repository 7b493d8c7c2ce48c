"""A model that stays open between runs."""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import PathLike, input_words, option_words, path_of
from ._program import Error, Note, Program
from ._results import Node, Port, built


def _version_of(path: str) -> tuple[int, int, int] | None:
    with suppress(OSError):  # A checkpoint's prefix is no file.
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


class Model:
    """A model file, held by a process of its own until `close`, the end of a `with`, or its last use."""

    def __init__(self, path: PathLike, *, signature: str | None = None) -> None:
        self.path: str = path_of(path)
        self.signature = signature
        self._version = _version_of(self.path)
        self._program = Program(self.path)
        #: All of `opscope info --json`.
        self.info: dict[str, Any] = self._call("info", "--json").data
        self.inputs: list[Port] = [built(Port, port) for port in self.info.get("inputs", [])]
        self.outputs: list[Port] = [built(Port, port) for port in self.info.get("outputs", [])]

    @cached_property
    def nodes(self) -> list[Node]:
        """Those of the graph that runs, in the file's order."""
        return [
            built(Node, node) for node in self._call("info", "--json", "--nodes").data.get("node_list", [])
        ]

    def run(
        self, inputs: Any = None, nodes: str | Sequence[str] | None = None, **options: Any
    ) -> dict[str, NDArray[Any]]:
        """Computes the outputs, or the tensors, nodes, modules or patterns in `nodes`.

        `inputs` is a dict by name, a tuple by position, or the only input. Each is an array, a tensor or a
        file's path. One that is not given is generated, with a `Note`. Quantized tensors come as integers.
        """
        names = [nodes] if isinstance(nodes, str) else list(nodes or [])
        with TemporaryDirectory(prefix="opscope-") as folder:
            saved = Path(folder, "results.npz")
            words = input_words(inputs, Path(folder)) + option_words(
                {"node": names, "save": saved, **options}
            )
            for note in self._call("run", "--json", *words).notes:
                warnings.warn(note, Note, stacklevel=2)
            with np.load(saved) as archive:
                return dict(archive)

    def svg(self, **options: Any) -> str:
        """The graph's picture, with the options of `opscope export`."""
        with TemporaryDirectory(prefix="opscope-") as folder:
            picture = Path(folder, "graph.svg")
            self._call("export", *option_words({"output": picture, **options}))
            return picture.read_text(encoding="utf-8")

    def close(self) -> None:
        """Frees its memory. A later call opens it again."""
        self._program.close()

    def _call(self, command: str, *words: str) -> Any:
        return self._program.call(
            command, os.fspath(self), *option_words({"signature": self.signature}), *words
        )

    def __fspath__(self) -> str:
        if _version_of(self.path) != self._version:
            raise Error(f"{self.path} has changed since it was opened; open it again")
        return self.path

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_failure: object) -> None:
        self.close()

    def __repr__(self) -> str:
        inputs, outputs = ([port.name for port in ports] for ports in (self.inputs, self.outputs))
        return f"<opscope.Model {self.path!r}: {self.info['description']}, {inputs} to {outputs}>"

    def _repr_svg_(self) -> str:
        return self.svg()


def open(path: PathLike, *, signature: str | None = None) -> Model:
    """Opens a model of any format that the program reads."""
    return Model(path, signature=signature)


def signature_of(model: object) -> str | None:
    return model.signature if isinstance(model, Model) else None
