import os

import opscope
import pytest

PYTHON = os.environ.get("OPSCOPE_MINDSPORE_PYTHON")
if not PYTHON:
    pytest.skip("OPSCOPE_MINDSPORE_PYTHON names no Python with mindspore-lite", allow_module_level=True)


@pytest.mark.parametrize("model", ["lenet_infer/lenet_tod_infer.ms", "tiny_stack/parallel.ms"])
def test_real_models_agree_at_inner_tensors(corpus, model):
    assert (
        len(opscope.assert_agree(corpus / "mslite" / model, runtime_b="mindspore-lite", python=PYTHON).pairs)
        > 8
    )
