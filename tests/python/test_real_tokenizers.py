import encoding
import opscope
import pytest

tokenizers = pytest.importorskip("tokenizers")
pytestmark = pytest.mark.filterwarnings("ignore::opscope.Note")


@pytest.fixture
def model_with(tmp_path):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "a": 1, "café": 2, "_": 3}, "?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.enable_truncation(1)
    tokenizer.enable_padding(pad_id=3, length=9)
    tokenizer.save(str(tmp_path / "tokenizer.json"))

    def make(*names):
        graph = encoding.Onnx()
        inputs = [graph.input(name, [1, 4], "i") for name in names]
        (tmp_path / "m.onnx").write_bytes(
            graph.finish(graph.node("y", "Concat", *inputs, axis=0), [len(names), 4], "i")
        )
        return opscope.open(tmp_path / "m.onnx")

    return make


def test_a_text_is_padded_under_a_mask_and_never_cut(model_with):
    model = model_with("input_ids", "attention_mask", "token_type_ids")
    assert model.run(text="café a")["y"].tolist() == [[2, 1, 3, 3], [1, 1, 0, 0], [0, 0, 0, 0]]
    with pytest.raises(opscope.Error, match="5 tokens"):
        model.run(text="a a a a a")


def test_without_a_mask_it_must_fit(model_with):
    assert model_with("input_ids").run(text="a b a a")["y"].tolist() == [[1, 0, 1, 1]]
    with pytest.raises(opscope.Error, match="no mask"):
        model_with("input_ids").run(text="a")
