"""Talks to `opscope serve`, which answers each command line with one line of JSON."""

import json
import os
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class Error(Exception):
    """opscope refused, or could not finish.

    `cause` is the message, `node` the node at fault if there is one, and `notes` what was said before.
    `kind` is one of malformed, usage, unsupported, limit, system and internal.
    """

    def __init__(
        self, cause: str, node: str | None = None, kind: str = "usage", notes: Sequence[str] = ()
    ) -> None:
        super().__init__("\n".join([cause, *notes]))
        self.cause, self.node, self.kind, self.notes = cause, node, kind, list(notes)


class Note(UserWarning):
    """Something that the numbers rest on, such as an input that was generated because it was not given."""


@dataclass(frozen=True)
class Answer:
    data: Any
    notes: list[str]


def program_path() -> str:
    return os.environ.get("OPSCOPE_PROGRAM") or str(Path(__file__).with_name("program") / "bin" / "opscope")


def environment() -> dict[str, str]:
    """Runtimes and tokenizers come from this Python."""
    return {"OPSCOPE_PYTHON": sys.executable, **os.environ}


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.terminate()
    with suppress(BrokenPipeError), process:  # It closes the pipes, and waits.
        pass


class Program:
    """One process, started when it is first needed. It keeps `model` open."""

    def __init__(self, model: str | None = None) -> None:
        self._command = [program_path(), "serve", *([model] if model else [])]
        self._turn = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._owner = 0

    def close(self) -> None:
        if self._process:
            self._stop()
        self._process = None

    def call(self, *words: str) -> Answer:
        with self._turn:
            try:
                reply = self._exchange(words)
            except BaseException:  # After Ctrl+C, its next line would be the answer to this call.
                self.close()
                raise
        if error := reply.get("error"):
            raise Error(error["message"], error["node"], error["kind"], reply["messages"])
        return Answer(json.loads(reply["output"] or "null"), reply["messages"])

    def _start(self) -> "subprocess.Popen[bytes]":
        try:
            # In a session of its own, Ctrl+C at a prompt does not end it.
            process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment(),
                start_new_session=True,
            )
        except OSError as error:
            raise Error(f"cannot start {self._command[0]}: {error.strerror}", kind="system") from None
        self._process, self._owner = process, os.getpid()
        self._stop = weakref.finalize(self, _stop, process)
        return process

    def _exchange(self, words: Sequence[str]) -> Any:
        process = self._process
        if process is None or self._owner != os.getpid() or process.poll() is not None:
            process = self._start()
            self._read(process)
        assert process.stdin
        # It greets again when it has started anew to load Qt, as for an image, and has then lost the request.
        while True:
            process.stdin.write(json.dumps([os.fsencode(word).hex() for word in words]).encode() + b"\n")
            process.stdin.flush()
            if "ready" not in (reply := self._read(process)):
                return reply

    @staticmethod
    def _read(process: "subprocess.Popen[bytes]") -> Any:
        assert process.stdout
        if line := process.stdout.readline():
            return json.loads(line)
        raise Error(f"the program ended with the status {process.wait()}", kind="system")


def call_once(*words: str) -> Answer:
    program = Program()
    try:
        return program.call(*words)
    finally:
        program.close()
