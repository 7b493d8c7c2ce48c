"""Opening the window."""

import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ._arguments import PathLike, input_words, option_words, path_of
from ._model import signature_of
from ._program import Error, environment, program_path

_SECONDS_TO_FAIL = 1.5


def show(
    model: PathLike, inputs: Any = None, *, other: PathLike | None = None, **options: Any
) -> "subprocess.Popen[bytes]":
    """Opens the window, already fed, and with `other` side by side. Gives its process.

    It returns while the window is open. Python does not end before the window has been closed.
    """
    folder = TemporaryDirectory(prefix="opscope-")
    log = Path(folder.name, "messages")
    words = [path_of(path) for path in (model, other) if path is not None]
    words += input_words(inputs, Path(folder.name)) + option_words(
        {"signature": signature_of(model), **options}
    )
    with log.open("wb") as messages:
        window = subprocess.Popen(
            [program_path(), *words], stderr=messages, env=environment(), start_new_session=True
        )
    with suppress(subprocess.TimeoutExpired):
        if window.wait(_SECONDS_TO_FAIL) != 0:
            with folder:
                raise Error(log.read_text(errors="replace").replace("opscope: ", "").strip(), kind="system")

    def keep_inputs() -> None:
        with folder:
            window.wait()

    threading.Thread(target=keep_inputs).start()
    return window
