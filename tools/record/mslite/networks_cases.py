"""Whole networks through the makers' converter, in each precision."""

import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Literal

import keras
import networks
import onnx
import torch
from case import Array, Case, generator, i32, normal
from tensorflow_cases import graph, lite

NODE_FIELDS = ["name", "op_type", "input", "output"]
QUANTIZE = "[common_quant_param]\nbit_num=8\nmin_quant_weight_size=0\nmin_quant_weight_channel=1\nquant_type="
FULL_INT8 = (
    QUANTIZE + "FULL_QUANT\n[full_quant_param]\nactivation_quant_method=MAX_MIN\nbias_correction=true\n"
)


# What release 2.0.0 cannot convert or run.
BEYOND_THE_CONVERTER = [
    "tflite_int8_keras_style_transfer",
    "tflite_int8_keras_transformer",
    "tflite_keras_recurrent_float16",
    "tflite_keras_recurrent_int8",
]
NOTES: dict[str, Literal["departure", "doubt"]] = {
    "keras_yolo": "departure",
    "tflite_keras_recurrent": "doubt",
}
WITH_SOURCE = ["torch_styletransfer_int8", "tf_keras_style_transfer", "tflite_int8_keras_yolo"]


def precisions(case: Case, samples: list[Array]) -> Iterator[Case]:
    yield replace(case, name=case.name + "_float32")
    yield replace(case, name=case.name + "_float16", fp16=True)
    yield replace(case, name=case.name + "_weights", settings=QUANTIZE + "WEIGHT_QUANT\n")
    calibration = [dict.fromkeys(case.inputs, sample) for sample in samples]
    yield replace(case, name=case.name + "_int8", settings=FULL_INT8, calibration=calibration)


def exported(name: str, module: torch.nn.Module, x: Array, opset: int = 13) -> Case:
    file = io.BytesIO()
    names: dict[str, Any] = {"input_names": ["x"], "output_names": ["y"]}
    torch.onnx.export(module.eval(), (torch.tensor(x),), file, opset_version=opset, dynamo=False, **names)
    model = onnx.load_from_string(file.getvalue())
    for node in model.graph.node:
        # The converter refuses dilations on a pool, even of 1.
        kept = [a for a in node.attribute if a.name != "dilations" or not node.op_type.endswith("Pool")]
        node.CopyFrom(onnx.NodeProto(**{key: getattr(node, key) for key in NODE_FIELDS}, attribute=kept))
    return Case("torch_" + name, model.SerializeToString(), {"x": x}, "ONNX")


def from_torch(width: int, size: int) -> Iterator[Case]:
    kinds: list[tuple[Callable[[int], torch.nn.Module], Callable[[], Array]]] = [
        (networks.StyleTransfer, lambda: normal(1, 3, size, size)),
        (networks.Yolo, lambda: normal(1, 3, size, size)),
        (networks.UNet, lambda: normal(1, 3, size, size)),
        (networks.Transformer, lambda: i32(generator.integers(20, size=(1, 6)))),
        (networks.Recurrent, lambda: normal(1, 5, size)),
    ]
    for kind, sample in kinds:
        torch.manual_seed(0)
        module = kind(width)
        for parameter in module.parameters():
            # Norms start as ones and zeros, which would hide a wrong axis.
            parameter.data += torch.randn_like(parameter) * (0.3 if parameter.ndim == 1 else 0.3 / width)
            parameter.data = (parameter.data * 32).round() / 32
        samples = [sample() for _ in range(4)]
        opset = 14 if kind is networks.Transformer else 13
        yield from precisions(exported(kind.__name__.lower(), module, samples[0], opset), samples)


def from_keras(width: int, size: int) -> Iterator[Case]:
    image, sequence = (1, size, size, 3), (1, 4, 5)
    for build, shape in [
        (networks.keras_style_transfer, image),
        (networks.keras_yolo, image),
        (networks.keras_unet, image),
        (networks.keras_transformer, sequence[1:]),
        (networks.keras_recurrent, sequence),
    ]:
        keras.utils.set_random_seed(0)
        x = keras.Input(batch_shape=shape)
        model = keras.Model(x, build(x, width))
        model.set_weights(
            [(w * 32).round() / 32 + abs(normal(*w.shape)) / 8 * (w.ndim == 1) for w in model.get_weights()]
        )
        samples = [normal(*shape) for _ in range(4)]
        yield graph(build.__name__, model, samples[0])
        yield from precisions(lite(build.__name__, model, samples[0]), samples)
        if build is not networks.keras_recurrent:
            yield lite(build.__name__, model, samples[0], int8=True)


def cases(width: int = 4, size: int = 8) -> Iterator[Case]:
    for group in [from_torch, from_keras]:
        for case in group(width, size):
            if case.name in BEYOND_THE_CONVERTER:
                continue
            case.note = next((note for part, note in NOTES.items() if part in case.name), "")
            case.keeps_source = case.name in WITH_SOURCE
            case.node_by_node = "int8" in case.name or case.keeps_source
            yield replace(case, tolerance=2e-3)
