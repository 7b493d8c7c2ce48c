"""Exports each network and expression with the installed mindspore package, and records what it computes.

usage: python export.py FOLDER

Each case gets a subfolder. One that the release cannot export or run is left without results.npz, and says
why in the file "skipped". MindSpore may crash on a case: run the script again, and it goes on with the next.
"""

from __future__ import annotations

import inspect
import re
import sys
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import mindspore as ms
import numpy as np
from cells import DYNAMIC_SHAPES, NETWORKS, Mint, MintReference, ResNet

CIPHERS = ["AES-GCM", "AES-CBC", "SM4-CBC"]
PROGRAM = """
import mindspore as ms
from mindspore import Tensor, nn, ops
if hasattr(ms, "mint"):
    from mindspore import mint
    import mindspore.mint.nn.functional as F

class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.layer = {layer}

    def construct(self, {inputs}):
        return {expression}
"""


def make_inputs() -> dict[str, Any]:
    random = np.random.RandomState(0)
    image = (2, 4, 6, 7)
    shapes = {"x": image, "y": image, "m": (5, 6), "s": (2, 5, 6), "v": (1, 2, 4, 5, 6), "w": (2, 4, 3, 3)}
    reals = {name: random.randn(*shape) for name, shape in shapes.items()}
    reals.update(p=random.uniform(0.5, 2, image), u=random.uniform(-0.9, 0.9, image))
    inputs = {name: values.astype("float32") for name, values in reals.items()}
    inputs.update(i=np.array([[0, 4, 2], [3, 1, 2]], "int32"), j=np.array([3, 0, 2], "int32"))
    return {**inputs, "k": random.rand(*image) < 0.5}


INPUTS = make_inputs()


def net_of(text: str, source: Path) -> Any:
    layer, _, arguments = text.rpartition(" @ ")
    inputs = ", ".join(name for name in INPUTS if re.search(rf"\b{name}\b", arguments))
    expression = f"self.layer({arguments})" if layer else text
    source.write_text(PROGRAM.format(layer=layer or None, inputs=inputs, expression=expression))
    sys.path.insert(0, str(source.parent))
    return __import__(source.stem).Net()


def randomize(net: Any) -> None:
    random = np.random.RandomState(1)
    for name, parameter in net.parameters_and_names():
        shape = parameter.shape
        values = random.randn(*shape) / np.sqrt(np.prod(shape[1:]) if len(shape) > 1 else 4)
        if name.endswith(("variance", "running_var", "gamma")):
            values = random.uniform(0.5, 1.5, shape)
        parameter.set_data(ms.Tensor(values, parameter.dtype))


def flattened(result: Any) -> list[Any]:
    if isinstance(result, (tuple, list)):
        return [leaf for item in result for leaf in flattened(item)]
    return [result.asnumpy()]


def arguments_of(net: Any) -> list[Any]:
    return [ms.Tensor(INPUTS[name]) for name in inspect.signature(net.construct).parameters]


def record(net: Any, reference: Any, folder: Path) -> None:
    randomize(net)
    net.set_train(False)
    arguments = arguments_of(net)
    shape = DYNAMIC_SHAPES.get(type(net))
    declared = [ms.Tensor(shape=shape, dtype=ms.float32)] if shape else arguments
    ms.export(net, *declared, file_name=str(folder / "model"), file_format="MINDIR")
    results = flattened(reference(*arguments_of(reference)) if reference else net(*arguments))
    arrays = {f"input/{place}": tensor.asnumpy() for place, tensor in enumerate(arguments)}
    arrays.update({f"output/{place}": array for place, array in enumerate(results)})
    np.savez(folder / "results.npz", **arrays)


def record_network(network: type, folder: Path) -> None:
    net = network()
    record(net, MintReference(net) if isinstance(net, Mint) else None, folder)


def record_split(folder: Path) -> None:
    """As MindSpore saves a model of more than a gigabyte."""
    with mock.patch("mindspore.train.serialization.TOTAL_SAVE", 0):
        record(ResNet(), None, folder)


def record_encrypted(cipher: str, folder: Path) -> None:
    key = b"0123456789abcdef"
    options = {
        "file_name": str(folder / "model"),
        "file_format": "MINDIR",
        "enc_key": key,
        "enc_mode": cipher,
    }
    ms.export(ms.nn.ReLU(), ms.Tensor(INPUTS["m"]), **options)
    np.savez(folder / "results.npz")


def record_line(line: str, folder: Path) -> None:
    (folder / "line").write_text(line)
    parts = line.split(" == ") if re.match(r"\(?(mint|F|ops\.rms_norm)\b", line) else [line]
    nets = [net_of(text, folder / f"{folder.name}_{place}.py") for place, text in enumerate(parts)]
    record(nets[0], nets[1] if len(nets) > 1 else None, folder)


def cases() -> dict[str, Callable[[Path], None]]:
    found: dict[str, Callable[[Path], None]] = {
        net.__name__: partial(record_network, net) for net in NETWORKS
    }
    found["Split"] = record_split
    found.update({f"Encrypted_{cipher}": partial(record_encrypted, cipher) for cipher in CIPHERS})
    for line in Path(__file__).with_name("expressions.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            word = re.search(r"\.(\w+)", line)
            name = (
                f"{word[1] if word and word[1][0].isalpha() else 'operators'}_{zlib.crc32(line.encode()):08x}"
            )
            found[name] = partial(record_line, line)
    return found


def main() -> None:
    ms.set_context(mode=ms.GRAPH_MODE, device_target="CPU")
    for name, case in cases().items():
        folder = Path(sys.argv[1]).resolve() / name
        if folder.exists():
            continue
        folder.mkdir(parents=True)
        try:
            case(folder)
        except Exception as error:
            (folder / "skipped").write_text(str(error))


if __name__ == "__main__":
    main()
