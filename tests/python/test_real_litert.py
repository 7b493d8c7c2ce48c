import opscope
import pytest

pytest.importorskip("ai_edge_litert")


@pytest.mark.parametrize(
    "model",
    [
        "resnet8-float/pretrainedResnet.tflite",
        "vww-mobilenet-int8/vww_96_int8.tflite",
        "captcha-ocr-while/ocr_dr.tflite",
    ],
)
def test_real_models_agree_at_inner_tensors(corpus, model):
    assert len(opscope.assert_agree(corpus / "tflite" / model, runtime_b="litert").pairs) > 8
