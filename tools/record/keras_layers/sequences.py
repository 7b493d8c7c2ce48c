"""Recurrent layers, attention, masks and audio."""

from typing import Any

import numpy as np

from tools.record.keras_layers.family import RELEASE, Family, L, family, keras

ALL = {"return_sequences": True, "return_state": True}
# Padded at the end, at the start, with holes, and wholly.
TOKENS = np.array([[3, 1, 4, 0, 0], [0, 0, 2, 5, 1], [1, 0, 6, 0, 2], [0, 0, 0, 0, 0]], "int32")


def recurrences(f: Family, x: Any) -> None:
    f.each(
        x,
        L.LSTM(3, **ALL),
        L.LSTM(2, go_backwards=True, return_sequences=True, activation="relu", dropout=0.2),
        L.GRU(3, **ALL, recurrent_activation="hard_sigmoid"),
        L.GRU(2, reset_after=False, go_backwards=True),
        L.SimpleRNN(2, use_bias=False, return_sequences=True, zero_output_for_mask=True),
        L.RNN([L.LSTMCell(2), L.GRUCell(3), L.SimpleRNNCell(2)], **ALL),
        L.RNN(L.GRUCell(2)),
        L.Bidirectional(L.LSTM(2, **ALL)),
        L.Bidirectional(L.GRU(2), merge_mode="mul"),
        L.Bidirectional(L.SimpleRNN(2, return_sequences=True), merge_mode=None),
        L.Bidirectional(L.GRU(2), merge_mode="ave", backward_layer=L.LSTM(2, go_backwards=True)),
    )
    _, hidden, cell = L.LSTM(2, return_state=True)(x)
    f.keep(L.LSTM(2, return_sequences=True)(x, initial_state=[hidden, cell]))
    f.keep(L.Bidirectional(L.GRU(2), merge_mode="sum")(x, initial_state=[hidden, cell]))


@family
def unmasked(f: Family) -> None:
    x, other = f.normal("x", 2, 5, 4, open_axes=2), f.normal("other", 2, 3, 4)
    recurrences(f, x)
    allowed = f.given("allowed", np.arange(30).reshape(2, 5, 3) % 4 > 0, open_axes=2)
    image = f.normal("image", 2, 2, 3, 4)
    f.keep(
        L.MultiHeadAttention(2, 3)(x, x, use_causal_mask=True),
        L.MultiHeadAttention(2, 3, 2, use_bias=False, output_shape=(2, 3))(x, other, other * 2),
        L.MultiHeadAttention(2, 3, dropout=0.1)(
            x, other, attention_mask=allowed, return_attention_scores=True
        ),
        L.MultiHeadAttention(1, 2)(image, image, return_attention_scores=True),
        L.Attention(use_scale=True)([x, other], return_attention_scores=True),
        L.Attention(score_mode="concat", use_scale=True)([x, x], use_causal_mask=True),
        L.AdditiveAttention()([x, other, other * 2]),
        L.TimeDistributed(L.Dense(2))(other),
        L.TimeDistributed(keras.Sequential([L.Conv1D(2, 2), L.BatchNormalization(), L.Flatten()]))(image),
    )
    if RELEASE >= (3, 0):
        f.keep(L.GroupQueryAttention(2, 4, 2)(x, other))
        sound = f.normal("sound", 2, 100)
        f.each(
            sound,
            L.MelSpectrogram(32, 12, num_mel_bins=6, top_db=20),
            L.MelSpectrogram(24, 7, 15, "hamming", 8000, 5, 100, 3000, power_to_db=False, mag_exp=1),
        )
    if RELEASE >= (3, 7):
        stereo = f.normal("stereo", 2, 40, 2)
        for mode in ("log", "magnitude", "psd", "imag", "angle", "stft"):
            f.each(stereo, L.STFTSpectrogram(mode, 8, 5, expand_dims=mode == "psd"))
    if RELEASE >= (3, 16):
        f.keep(L.MultiHeadAttention(2, 3, use_gate=True)(x, other))


@family
def text(f: Family) -> None:
    f.fits_h5 = False
    lines = ["The cat, the DOG's\tbone!", "", "  \u00c9cole \u00e9cole a-b [UNK] \u00a0cat one too many"]
    texts = f.given("texts", np.array([[line.encode()] for line in lines]))
    adapted = L.TextVectorization(8, output_sequence_length=6)
    adapted.adapt(lines[:1] + ["\u00e9cole ab cat"])
    f.keep(L.GRU(2)(L.Embedding(8, 2, mask_zero=True)(adapted(texts))))
    for standard in (None, "lower", "strip_punctuation"):
        f.each(
            texts, L.TextVectorization(standardize=standard, vocabulary=["The", "cat,", "ab", "\u00e9cole"])
        )


@family
def masked(f: Family) -> None:
    tokens, others = f.given("tokens", TOKENS), f.given("others", TOKENS[::-1].copy())
    plain = f.normal("plain", 4, 5, 3)

    def embed(ids: Any = tokens) -> Any:
        return L.Embedding(7, 3, mask_zero=True)(ids)

    def show(*tensors: Any) -> None:
        """What a mask does to these layers tells whether it has arrived."""
        f.keep(*(L.SimpleRNN(1, return_sequences=True)(tensor) for tensor in tensors))

    x, y = embed(), embed(others)
    recurrences(f, x)
    f.each(x, L.GlobalAveragePooling1D(), L.GlobalMaxPooling1D())
    show(
        L.Masking(0.5)(f.given("padded", np.where(TOKENS[..., None] > 0, f.feeds[2], 0.5).astype("float32")))
    )
    for layer in (
        L.Dense(2),
        L.Conv1D(2, 1),
        L.Dropout(0.5),
        L.Identity(),
        L.LayerNormalization(),
        L.BatchNormalization(),
        L.Rescaling(2),
        L.ReLU(),
        L.EinsumDense("abc,cd->abd", (5, 2)),
        L.Reshape((5, 3)),
        L.GRU(2, return_sequences=True),
        L.Bidirectional(L.GRU(2, return_sequences=True)),
        L.TimeDistributed(L.Dense(2)),
        keras.Sequential([L.Dense(2)]),
        keras.Sequential([L.Conv1D(2, 1)]),
    ):
        show(layer(x))
    show(x * 2, keras.Sequential([L.Embedding(7, 2, mask_zero=True), L.Dense(2)])(tokens))
    f.keep(keras.Sequential([L.Dense(2), L.GRU(2)])(x))
    for kind in (L.Add, L.Average, L.Multiply, L.Concatenate):
        show(kind()([x, y]), kind()([x, plain]), kind()([x, x]))
    show(L.Attention()([x, y]), L.AdditiveAttention()([plain, y]))
    f.keep(L.GRU(2)(plain, mask=tokens > 0), L.Bidirectional(L.RNN([L.GRUCell(2), L.LSTMCell(2)]))(x))
    show(L.MultiHeadAttention(1, 2)(query=embed(), value=embed(others), key=plain))
    if RELEASE >= (3, 0):
        show(L.GroupQueryAttention(2, 2, 1)(embed(), y))

    for heads in (L.MultiHeadAttention(2, 2), L.MultiHeadAttention(2, 2, dropout=0.1)):
        first = embed()
        attended = heads(L.Dropout(0.1)(first), embed(others))
        show(attended, L.Add()([first, attended]))
    # Layers that are as far from the outputs as the one that takes the mask away, on both sides of it.
    z = embed()
    f.keep(L.GRU(2)(z), L.MultiHeadAttention(1, 2)(z, z), L.GRU(2)(z))
    inner, outer = keras.Input((5, 3)), embed()
    block = keras.Model(inner, L.MultiHeadAttention(1, 2)(inner, inner, use_causal_mask=True))
    show(L.Add()([outer, block(outer)]))
