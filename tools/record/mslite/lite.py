"""Converts and runs a case with the makers' converter and runtime, through lite_tool.cpp."""

import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from case import Array, Case

TOOL_SOURCE = Path(__file__).resolve().with_name("lite_tool.cpp")
SOURCE_NAMES = {"": "model.ms", "ONNX": "source.onnx", "TFLITE": "source.tflite", "TF": "source.pb"}
VERSION_FIELD = b"\x14\0\0\0MindSpore Lite 2.0.0"
DUMP_NAME = re.compile(r"(.*)_(input|output)_(\d+)_shape_((?:\d+_)*)([A-Za-z]*\d*)(_\w+)?\.bin")


def read_dump(path: Path) -> Array:
    parts = DUMP_NAME.fullmatch(path.name)
    assert parts, path
    shape = [int(size) for size in parts[4].split("_")[:-1]]
    return np.fromfile(path, parts[5].lower() or "int64").reshape(shape)


def calibration_settings(samples: list[dict[str, Array]], folder: Path) -> str:
    paths = []
    for position, name in enumerate(samples[0]):
        place = folder / f"calibration{position}"
        place.mkdir()
        for index, sample in enumerate(samples):
            sample[name].tofile(place / f"{index}.bin")
        paths.append(f"{name}:{place}")
    return (
        f"[data_preprocess_param]\ncalibrate_path={','.join(paths)}\n"
        f"calibrate_size={len(samples)}\ninput_type=BIN\n"
    )


class Lite:
    """`package` is the folder mindspore_lite of the unpacked wheel."""

    def __init__(self, package: Path) -> None:
        self.libraries = package.resolve() / "lib"
        version = hashlib.sha256(TOOL_SOURCE.read_bytes()).hexdigest()[:12]
        self.tool = Path(tempfile.gettempdir()) / f"opscope-lite-tool-{os.getuid()}-{version}"
        if not self.tool.exists():
            flags = ["-std=c++17", "-D_GLIBCXX_USE_CXX11_ABI=0", f"-I{package}", f"-L{self.libraries}"]
            links = [f"-Wl,-rpath-link,{self.libraries}", "-lmindspore_converter", "-lmindspore_core"]
            subprocess.run(["g++", *flags, TOOL_SOURCE, *links, "-o", self.tool], check=True)

    def call(self, folder: Path, *arguments: str) -> None:
        with (folder / "log").open("a") as log:
            environment = os.environ | {"LD_LIBRARY_PATH": str(self.libraries)}
            command = [str(self.tool), *arguments]
            subprocess.run(
                command, cwd=folder, env=environment, stdout=log, stderr=log, timeout=120, check=True
            )

    def convert(self, case: Case, folder: Path) -> None:
        """Leaves the source and model.ms in `folder`, which must be new."""
        folder.mkdir(parents=True)
        (folder / SOURCE_NAMES[case.kind]).write_bytes(case.model)
        np.savez(folder / "inputs.npz", allow_pickle=False, **case.inputs)
        if not case.kind:
            return
        arguments = ["convert", case.kind, SOURCE_NAMES[case.kind], str(case.fp16)]
        if case.settings:
            calibration = calibration_settings(case.calibration, folder) if case.calibration else ""
            (folder / "settings.cfg").write_text(case.settings + calibration)
            arguments.append("settings.cfg")
        self.call(folder, *arguments)
        if case.versionless:
            model = folder / "model.ms"
            model.chmod(0o644)
            model.write_bytes(model.read_bytes().replace(VERSION_FIELD, bytes(len(VERSION_FIELD))))

    def run(self, inputs: dict[str, Array], folder: Path) -> dict[str, Array]:
        """Gives the outputs, and leaves each node's inputs and results in `folder`/dump."""
        arguments = ["run"]
        for position, (name, array) in enumerate(inputs.items()):
            array.tofile(folder / f"input{position}.bin")
            arguments += [name, f"input{position}.bin", " ".join(map(str, array.shape))]
        outputs = folder / "outputs"
        outputs.mkdir()
        (folder / "dump").mkdir()
        self.call(folder, *arguments)
        names = (outputs / "names").read_text().splitlines()
        return {name: read_dump(next(outputs.glob(f"model_output_{i}_*"))) for i, name in enumerate(names)}
