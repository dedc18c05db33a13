"""This module runs llama.cpp's server on loopback, with SmolLM2 converted to its format."""

import json
from pathlib import Path

import httpx
from filelock import FileLock

from rig.servers import Server, program
from stenopool.settings import Settings

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_CONTROL, _NORMAL = 3, 1  # GGUF's types of token.


class LlamaServer(Server):
    def __init__(self, context_tokens=2048):
        self._command = [program("llama-server"), "--model", gguf_file(), "--ctx-size", context_tokens]

    def start(self):
        self.url = f"http://127.0.0.1:{self.port}"
        command = [
            *self._command,
            "--host",
            "127.0.0.1",
            "--port",
            self.port,
            "--parallel",
            1,
            "--threads",
            1,
        ]
        self.spawn(command, lambda: httpx.get(f"{self.url}/health").is_success, httpx.HTTPError)


def gguf_file() -> Path:
    """Return the model's file, which is made once and kept beside the model cache."""
    file = Settings().model_cache.with_name("test-models") / "smollm2.gguf"
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            from huggingface_hub import snapshot_download

            _convert(Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])), file)
    return file


def _convert(folder: Path, file: Path) -> None:
    import gguf
    import ml_dtypes  # noqa: F401  It gives NumPy the type of the weights.
    from safetensors.numpy import load_file

    config, tokenizer = (json.loads((folder / f"{n}.json").read_bytes()) for n in ("config", "tokenizer"))
    writer = gguf.GGUFWriter(unfinished := file.with_suffix(".part"), "llama")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    vocabulary, special = tokenizer["model"]["vocab"], {token["id"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([_CONTROL if n in special else _NORMAL for n in range(len(vocabulary))])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, stored in load_file(folder / "model.safetensors").items():
        weights = stored.astype("float32")
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring pairs, and not halves.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim > 1 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(file)
