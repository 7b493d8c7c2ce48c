"""Write metadata/gguf.json. A GGUF file names no ops, so these are those of the rebuilt graphs."""

from typing import Any

from files import read_summaries, write_catalog

# Each op's inputs, where "?" marks an optional one, and its attributes.
SIGNATURES: dict[str, tuple[str, str]] = {
    "Add": ("a b", ""),
    "AttentionMix": ("weights value", ""),
    "AttentionWeights": ("query key", "scale window"),
    "GeGlu": ("gate up", ""),
    "GetRows": ("tokens weight", ""),
    "MulMat": ("input weight bias?", "heads"),
    "RmsNorm": ("input weight", "epsilon"),
    "Rope": ("input divisors?", "base interleaved stretch yarn_context"),
    "Scale": ("input", "factor"),
    "SoftCap": ("input", "cap"),
    "SwiGlu": ("gate up", ""),
}

# The type, the default if there is one, and the meaning.
ATTRIBUTES: dict[str, tuple[str, float | None, str]] = {
    "base": ("float32", None, "The last pair turns about this many times more slowly than the first."),
    "cap": ("float32", None, "The bound on the result's magnitude."),
    "epsilon": ("float32", None, "Added to the mean of the squares."),
    "factor": ("float32", None, "What each element is multiplied by."),
    "heads": ("int64", 0, "If not 0, each row of the result is split into so many heads."),
    "interleaved": ("boolean", False, "A pair is two neighbours, and not one element from each half."),
    "scale": ("float32", None, "What the products of queries and keys are multiplied by."),
    "stretch": ("float32", 1.0, "Positions are divided by it."),
    "window": ("int64", 0, "If not 0, a token sees only so many, itself included."),
    "yarn_context": ("int64", 0, "If not 0, the stretch follows YaRN, from a context of this length."),
}


def describe_attribute(name: str) -> dict[str, Any]:
    kind, default, description = ATTRIBUTES[name]
    return {"name": name, "type": kind, "description": description} | (
        {} if default is None else {"default": default}
    )


def describe_input(name: str) -> dict[str, Any]:
    return {"name": name[:-1], "optional": True} if name.endswith("?") else {"name": name}


def main() -> None:
    summaries = read_summaries("gguf")
    ops = [
        {
            "name": name,
            **summaries[name],
            "inputs": [describe_input(one) for one in inputs.split()],
            "outputs": [{"name": "result"}],
            "attributes": [describe_attribute(one) for one in attributes.split()],
        }
        for name, (inputs, attributes) in SIGNATURES.items()
    ]
    write_catalog("gguf", ops)


if __name__ == "__main__":
    main()
