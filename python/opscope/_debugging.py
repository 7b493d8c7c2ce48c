"""Finding NaN, and comparing models."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ._arguments import PathLike, input_words, option_words, path_of
from ._live import compare_live
from ._model import signature_of
from ._program import Error, call_once
from ._results import DiffReport, NanReport, diff_report, nan_report


def find_nan(model: PathLike, inputs: Any = None, **options: Any) -> NanReport:
    """Finds the node where NaN or Inf starts. With `fp16=True`, where float16 would overflow."""
    with TemporaryDirectory(prefix="opscope-") as folder:
        words = input_words(inputs, Path(folder)) + option_words(
            {"signature": signature_of(model), **options}
        )
        answer = call_once("nan", path_of(model), "--json", *words)
    return nan_report(answer.data, answer.notes)


def diff(a: Any, b: PathLike | None = None, inputs: Any = None, **options: Any) -> DiffReport:
    """Finds where the file `b` first differs from `a`, which is a file, a `torch.nn.Module` or a Keras model.

    `inputs` are those of `a`, as for `Model.run`. With `runtime_b="onnxruntime"`, `"litert"` or
    `"mindspore-lite"`, `b` runs there, and may be left out to compare `a` with its own runtime.
    `max_error` bounds the outputs.
    """
    if not isinstance(b, str | os.PathLike | None):
        raise Error(f"the second model must be a file, not a {type(b).__name__}; give a live model first")
    options = {"signature": signature_of(a), "signature_b": signature_of(b), **options}
    with TemporaryDirectory(prefix="opscope-") as folder:
        if isinstance(a, str | os.PathLike):
            paths = [path_of(path) for path in (a, b) if path is not None]
            answer = call_once(
                "diff", *paths, "--json", *input_words(inputs, Path(folder)), *option_words(options)
            )
        elif b is None or inputs is None:
            raise Error("a live model needs a file to be compared with, and its inputs")
        else:
            answer = compare_live(a, path_of(b), inputs, options, Path(folder))
    return diff_report(answer.data, answer.notes)


def assert_agree(a: Any, b: PathLike | None = None, inputs: Any = None, **options: Any) -> DiffReport:
    """As `diff`, but raises AssertionError with the report unless the verdict is same or close."""
    __tracebackhide__ = True  # pytest then points at the caller's line.
    report = diff(a, b, inputs, **options)
    if not report.agrees:
        raise AssertionError(report)
    return report
