"""Record tests/core/formats/gguf/recorded: random blocks as the gguf package decodes them, and small random
models with the tensors that llama.cpp computes for them.

Usage: gguf_models.py PREFIX, where PREFIX is an installation of llama.cpp with its headers.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np

HERE = Path(__file__).resolve().parent
RECORDED = HERE.parents[1] / "tests/core/formats/gguf/recorded"
BLOCK_TYPES = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4 NVFP4 TQ1_0 TQ2_0"
TOKENS = [3, 1, 4, 1, 5, 9, 2, 6]
RESULTS = ["l_out-0", "Qcur-0", "kqv_out-0", "result_norm", "result_output"]
WIDTH, HEADS, KEY_HEADS, HEAD_SIZE, INNER, VOCABULARY = 8, 4, 2, 8, 12, 10

Arrays = dict[str, np.ndarray]

# By the name of the recording, its architecture and the settings that are not the usual ones.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "llama": ("llama", {"rope.scaling.type": "linear", "rope.scaling.factor": 2.0}),
    "qwen2": (
        "qwen2",
        {"rope.scaling.type": "yarn", "rope.scaling.factor": 4.0, "rope.scaling.original_context_length": 64},
    ),
    "qwen3": ("qwen3", {}),
    "gemma3": (
        "gemma3",
        {
            "block_count": 6,
            "attention.sliding_window": 3,
            "rope.scaling.factor": 8.0,
            "final_logit_softcapping": 2.0,
        },
    ),
}


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_model(path: Path, architecture: str, settings: dict[str, Any], tensors: Arrays) -> None:
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_tokenizer_model("none")
    adders = {int: writer.add_uint32, float: writer.add_float32, str: writer.add_string}
    for key, value in settings.items():
        adders[type(value)](f"{architecture}.{key}", value)
    for name, values in tensors.items():
        writer.add_tensor(name, values.astype(np.float32))
    finish(writer)


def write_random_model(path: Path, architecture: str, changes: dict[str, Any]) -> None:
    # llama.cpp takes the size of qwen2's heads from its width.
    width = HEADS * HEAD_SIZE if architecture == "qwen2" else WIDTH
    settings: dict[str, Any] = {
        "block_count": 2,
        "context_length": 256,
        "embedding_length": width,
        "feed_forward_length": INNER,
        "vocab_size": VOCABULARY,
        "attention.head_count": HEADS,
        "attention.head_count_kv": KEY_HEADS,
        "attention.key_length": HEAD_SIZE,
        "attention.value_length": HEAD_SIZE,
        "attention.layer_norm_rms_epsilon": 1e-5,
        "rope.freq_base": 100.0,
    } | changes
    queries, keys = HEADS * HEAD_SIZE, KEY_HEADS * HEAD_SIZE
    matrices = {"attn_q": (queries, width), "attn_k": (keys, width), "attn_v": (keys, width)}
    matrices |= {"attn_output": (width, queries), "ffn_down": (width, INNER)}
    matrices |= {"ffn_gate": (INNER, width), "ffn_up": (INNER, width)}
    norms = {"attn_norm": width, "ffn_norm": width}
    if architecture in ("qwen3", "gemma3"):
        norms |= {"attn_q_norm": HEAD_SIZE, "attn_k_norm": HEAD_SIZE}
    if architecture == "gemma3":
        norms |= {"post_attention_norm": width, "post_ffw_norm": width}
    biased = {"llama": list(matrices), "qwen2": ["attn_q", "attn_k", "attn_v"]}.get(architecture, [])
    random = np.random.default_rng(1)
    tensors: Arrays = {
        "token_embd.weight": random.normal(size=(VOCABULARY, width)),
        "output_norm.weight": random.uniform(0.5, 1.5, width),
    }
    if architecture == "llama":
        tensors["rope_freqs.weight"] = random.uniform(1, 4, HEAD_SIZE // 2)
    if architecture.startswith("qwen"):
        tensors["output.weight"] = random.normal(size=(VOCABULARY, width))
    for layer in range(settings["block_count"]):
        for name, shape in matrices.items():
            tensors[f"blk.{layer}.{name}.weight"] = random.normal(size=shape) / np.sqrt(shape[1])
        for name in biased:
            tensors[f"blk.{layer}.{name}.bias"] = random.normal(size=matrices[name][0])
        for name, size in norms.items():
            tensors[f"blk.{layer}.{name}.weight"] = random.uniform(0.5, 1.5, size)
    write_model(path, architecture, settings, tensors)


def build_reference(prefix: Path, program: Path) -> None:
    libraries = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lllama", "-lggml", "-lggml-base"]
    source = str(HERE / "gguf_reference.cpp")
    subprocess.run(["c++", source, f"-I{prefix}/include", *libraries, "-o", str(program)], check=True)


def run_reference(program: Path, model: Path, tokens: list[int]) -> Arrays:
    """Each tensor is flat."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([program, model, folder, *map(str, tokens)], check=True, capture_output=True)
        return {path.name: np.fromfile(path, np.float32) for path in Path(folder).iterdir()}


def record_blocks(path: Path, elements: int) -> Arrays:
    """Two rows of random bytes for each type, of blocks that decode to finite numbers."""
    random = np.random.default_rng(2)
    writer = gguf.GGUFWriter(path, "blocks")
    decoded = {}
    for name in BLOCK_TYPES.split():
        kind = gguf.GGMLQuantizationType[name]
        length, size = gguf.GGML_QUANT_SIZES[kind]
        count = 2 * elements // length
        blocks = random.integers(0, 256, (2 * count + 8, size), np.uint8)
        with np.errstate(all="ignore"):
            is_finite = np.isfinite(gguf.dequantize(blocks, kind)).all(axis=1)
        rows = blocks[is_finite][:count].reshape(2, -1)
        writer.add_tensor(name, rows, raw_dtype=kind)
        decoded[name] = gguf.dequantize(rows, kind)
    finish(writer)
    return decoded


def save(name: str, arrays: dict[str, Any]) -> None:
    np.savez_compressed(RECORDED / f"{name}.npz", **arrays)


def main() -> None:
    RECORDED.mkdir(exist_ok=True)
    save("blocks", record_blocks(RECORDED / "blocks.gguf", 256))
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "gguf_reference")
        build_reference(Path(sys.argv[1]), program)
        for name, (architecture, changes) in MODELS.items():
            write_random_model(RECORDED / f"{name}.gguf", architecture, changes)
            tensors = run_reference(program, RECORDED / f"{name}.gguf", TOKENS)
            save(name, {key: tensors[key] for key in RESULTS})


if __name__ == "__main__":
    main()
