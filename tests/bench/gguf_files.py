"""Measure opening sparse GGUF files of 50 MB and 5 GB that have the same vocabulary."""

import struct
import sys
import tempfile
from multiprocessing import Process
from pathlib import Path

from engine import launch, parse_arguments, print_table

VOCABULARY = 128256  # Llama 3's, as is the count of merges.
MERGES = 280147
Q4_K, Q4_K_ELEMENTS, Q4_K_BYTES = 12, 256, 144

# Layers, width, heads, heads of keys, and the feed-forward width.
SIZES = {"50 MB": (2, 512, 8, 2, 2048), "5 GB": (38, 4096, 32, 8, 14336)}
FIGURES = {
    "milliseconds": "`opscope info`, ms",
    "processor_ms": "Processor, ms",
    "peak_mb": "Peak memory, MB",
}


def string(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def strings(count: int) -> bytes:
    items = bytearray(struct.pack("<IIQ", 9, 8, count))
    for index in range(count):
        items += string(f"t{index}")
    return bytes(items)


def write_model(path: Path, layers: int, width: int, heads: int, key_heads: int, inner: int) -> None:
    counts = {"block_count": layers, "embedding_length": width}
    counts |= {"attention.head_count": heads, "attention.head_count_kv": key_heads}
    settings = {f"llama.{key}": struct.pack("<II", 4, count) for key, count in counts.items()}
    settings["llama.attention.layer_norm_rms_epsilon"] = struct.pack("<If", 6, 1e-5)
    settings["general.architecture"] = struct.pack("<I", 8) + string("llama")
    settings |= {"tokenizer.ggml.tokens": strings(VOCABULARY), "tokenizer.ggml.merges": strings(MERGES)}
    keys = width // heads * key_heads
    # Innermost first.
    layer = {"attn_norm": [width], "attn_q": [width, width], "attn_k": [width, keys], "attn_v": [width, keys]}
    layer |= {"attn_output": [width, width], "ffn_norm": [width], "ffn_down": [inner, width]}
    layer |= {"ffn_gate": [width, inner], "ffn_up": [width, inner]}
    tensors = {"token_embd": [width, VOCABULARY], "output_norm": [width]}
    tensors |= {f"blk.{index}.{name}": shape for index in range(layers) for name, shape in layer.items()}
    with path.open("wb") as file:
        file.write(b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(settings)))
        for key, value in settings.items():
            file.write(string(key) + value)
        offset = 0
        for name, shape in tensors.items():
            is_matrix = len(shape) == 2
            file.write(string(f"{name}.weight"))
            file.write(
                struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, Q4_K if is_matrix else 0, offset)
            )
            offset += shape[0] * shape[1] // Q4_K_ELEMENTS * Q4_K_BYTES if is_matrix else 4 * shape[0]
        file.truncate(-(-file.tell() // 32) * 32 + offset)


def main() -> None:
    opscope = str(parse_arguments(__doc__).opscope.resolve())
    rows, figures = [], []
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.gguf") for index in range(len(SIZES))]
        for path, sizes in zip(paths, SIZES.values(), strict=True):
            # In a process of its own, since opscope would inherit this one's peak memory.
            writer = Process(target=write_model, args=(path, *sizes))
            writer.start()
            writer.join()
        for path in paths:
            runs = [launch([opscope, "info", str(path), "--json"]) for _ in range(40)]
            if runs[0].printed["nodes"] == 0:
                sys.exit(f"{path} opened without a graph")
            figures.append([min(getattr(run, field) for run in runs) for field in FIGURES])
            rows.append([f"{path.stat().st_size / 1e6:.0f} MB", *(f"{figure:.1f}" for figure in figures[-1])])
    rows.append(["Ratio", *(f"{large / small:.2f}" for small, large in zip(*figures, strict=True))])
    print_table(["File", *FIGURES.values()], rows)


if __name__ == "__main__":
    main()
