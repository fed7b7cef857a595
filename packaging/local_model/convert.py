"""Turn SmolLM3's published safetensors into a GGUF file of 8-bit weights."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantization
from tqdm import tqdm

REPOSITORY = "HuggingFaceTB/SmolLM3-3B"
ARCHITECTURE = gguf.MODEL_ARCH.SMOLLM3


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
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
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
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_tensor(writer: gguf.GGUFWriter, name: str, words: Any) -> None:
    weights = (words.astype(np.uint32) << 16).view(np.float32)
    # With four bits it is no faster on a few cores, and misreads words that it gets right here.
    kind = Quantization.F32 if weights.ndim == 1 else Quantization.Q8_0
    writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(ARCHITECTURE, config["num_hidden_layers"])
    tensors = [each for path in sorted(folder.glob("*.safetensors")) for each in read_tensors(path)]
    for name, words in tqdm(tensors, "Converting", unit="tensor"):
        if name.endswith("q_proj.weight"):
            words = interleave_halves(words, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            words = interleave_halves(words, config["num_key_value_heads"])
        renamed = names.get_name(name, try_suffixes=(".weight",))
        if renamed is None:
            sys.exit(f"{folder}: GGUF has no name for {name}")
        add_tensor(writer, renamed, words)


def finish(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with the config, tokenizer and weights")
    parser.add_argument("target", type=Path)
    arguments = parser.parse_args()
    config = json.loads((arguments.folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(arguments.target, gguf.MODEL_ARCH_NAMES[ARCHITECTURE])
    writer.add_name(REPOSITORY)
    add_shape(writer, config)
    add_tokenizer(writer, arguments.folder, config)
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_chat_template(Path(__file__).with_name("template.jinja").read_text())
    finish(writer, arguments.folder, config)


if __name__ == "__main__":
    main()
