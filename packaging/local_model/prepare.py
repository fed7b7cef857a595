"""Make a GGUF file of a small tool-calling model, for hubs that serve none, and print its path.

The model is Hugging Face's SmolLM3-3B (Apache-2.0), from its published safetensors: 6 GB to fetch
and 1.8 GB to keep. Needs the gguf and huggingface_hub packages, and llama-quantize on PATH.
Exits 3 if the hub does not give the model.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import huggingface_hub
import numpy as np

REPOSITORY = "HuggingFaceTB/SmolLM3-3B"
ARCHITECTURE = gguf.MODEL_ARCH.SMOLLM3
UNAVAILABLE = 3


def read_tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """Each bfloat16 tensor of a safetensors file, as 16-bit words mapped from the disk."""
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_size))
    header.pop("__metadata__", None)
    for name, tensor in header.items():
        if tensor["dtype"] != "BF16":
            sys.exit(f"{path}: {name} is {tensor['dtype']}, and only BF16 can be converted")
        offset = 8 + header_size + tensor["data_offsets"][0]
        yield name, np.memmap(path, np.uint16, "r", offset, tuple(tensor["shape"]))


def interleave_halves(weights: Any, heads: int) -> Any:
    """llama.cpp rotates neighbouring rows of a head, where Transformers pairs its two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_name(REPOSITORY)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {n: (text, gguf.TokenType.NORMAL) for text, n in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[n] for n in range(config["vocab_size"])), strict=True)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(Path(__file__).with_name("template.jinja").read_text())


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(ARCHITECTURE, config["num_hidden_layers"])
    for path in sorted(folder.glob("*.safetensors")):
        for name, words in read_tensors(path):
            if name.endswith("q_proj.weight"):
                words = interleave_halves(words, config["num_attention_heads"])
            elif name.endswith("k_proj.weight"):
                words = interleave_halves(words, config["num_key_value_heads"])
            renamed = names.get_name(name, try_suffixes=(".weight",))
            if renamed is None:
                sys.exit(f"{path}: GGUF has no name for {name}")
            if words.ndim == 1:
                writer.add_tensor(renamed, (words.astype(np.uint32) << 16).view(np.float32))
            else:
                bfloat16 = gguf.GGMLQuantizationType.BF16
                writer.add_tensor(renamed, words.view(np.uint8), raw_dtype=bfloat16)


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        whole, small = Path(scratch, "bf16.gguf"), Path(scratch, "q4.gguf")
        writer = gguf.GGUFWriter(whole, gguf.MODEL_ARCH_NAMES[ARCHITECTURE])
        add_shape(writer, config)
        add_tokenizer(writer, folder, config)
        add_weights(writer, folder, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        subprocess.run(["llama-quantize", whole, small, "Q4_0"], check=True, stdout=sys.stderr)
        small.rename(target)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the file is kept")
    target = parser.parse_args().folder / "SmolLM3-3B-Q4_0.gguf"
    if not target.exists():
        wanted = ["config.json", "tokenizer.json", "*.safetensors"]
        try:
            folder = huggingface_hub.snapshot_download(REPOSITORY, allow_patterns=wanted)
        except OSError as error:
            print(f"cannot fetch {REPOSITORY}: {error}", file=sys.stderr)
            return UNAVAILABLE
        target.parent.mkdir(parents=True, exist_ok=True)
        convert(Path(folder), target)
    print(target)
    return 0


if __name__ == "__main__":
    sys.exit(main())
