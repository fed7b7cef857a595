"""Turn Granite 3.3's safetensors into a GGUF file of 8-bit weights: FOLDER TARGET."""

import json
import sys
from pathlib import Path

import gguf

sys.path.insert(0, str(Path(__file__).parents[3] / "packaging/local_model"))
import convert

folder = Path(sys.argv[1])
config = json.loads((folder / "config.json").read_bytes())
template = json.loads((folder / "tokenizer_config.json").read_bytes())["chat_template"]
writer = gguf.GGUFWriter(sys.argv[2], gguf.MODEL_ARCH_NAMES[gguf.MODEL_ARCH.GRANITE])
convert.add_shape(writer, config)
writer.add_attention_scale(config["attention_multiplier"])
writer.add_embedding_scale(config["embedding_multiplier"])
writer.add_residual_scale(config["residual_multiplier"])
writer.add_logit_scale(config["logits_scaling"])
convert.add_tokenizer(writer, folder, config)
writer.add_tokenizer_pre("refact")
writer.add_chat_template(template)
convert.finish(writer, folder, config)
