import numpy as np
import opscope
import pytest

tf = pytest.importorskip("tensorflow")


def test_a_changed_layer_is_named(tmp_path):
    layers = tf.keras.layers
    tf.keras.utils.set_random_seed(0)
    image, extra = layers.Input((8, 8, 3), name="image"), layers.Input((4,), name="extra")
    pooled = layers.GlobalAveragePooling2D()(
        layers.BatchNormalization()(layers.Conv2D(4, 3, activation="relu")(image))
    )
    hidden = layers.Dense(6, activation="tanh", name="hidden")(layers.Concatenate()([pooled, extra]))
    model = tf.keras.Model([image, extra], layers.Dense(3)(layers.Dropout(0.5)(hidden)))
    (tmp_path / "m.tflite").write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
    random = np.random.default_rng(0)
    inputs = {"extra": random.normal(size=(1, 4)), "image": random.normal(size=(1, 8, 8, 3))}
    assert "real tensors" in "".join(opscope.assert_agree(model, tmp_path / "m.tflite", inputs).notes)
    model.get_layer("hidden").kernel.assign(model.get_layer("hidden").kernel * 1.5)
    assert "hidden" in opscope.diff(model, tmp_path / "m.tflite", inputs).first_divergence.a
