import numpy as np
import opscope
import pytest

onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.filterwarnings("ignore::opscope.Note")


def test_a_conversions_fault_is_found_in_the_runtime(examples):
    source, image = examples / "source.pb", examples / "image-nhwc.npy"
    assert (
        opscope.diff(source, examples / "converted.onnx", image, runtime_b="onnxruntime").first_divergence.b
        == "reduce/conv"
    )
    opscope.assert_agree(source, examples / "converted-fixed.onnx", image, runtime_b="onnxruntime")


def test_the_outputs_are_those_of_a_normal_run(examples):
    path, tokens = examples / "encoder.onnx", np.load(examples / "tokens.npy")
    session = onnxruntime.InferenceSession(path)
    expected = session.run(None, {session.get_inputs()[0].name: tokens})[0]
    np.testing.assert_array_equal(
        opscope.open(path).run(tokens, all=True, runtime="onnxruntime")["embedding"], expected
    )


@pytest.mark.parametrize(
    "model", ["mnist-external-data/mnist.onnx", "transformer-encoder-opset12/random_encoder.onnx"]
)
def test_real_models_agree_at_inner_tensors(corpus, model):
    assert len(opscope.assert_agree(corpus / "onnx" / model, runtime_b="onnxruntime").pairs) > 8
