"""This module converts a Whisper model from Transformers' format to ONNX and to CTranslate2's."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from tokenizers import Tokenizer, models, pre_tokenizers

from stenopool.errors import StenopoolError
from stenopool.models.languages import NAMES
from stenopool_worker.engines.progress import ProgressCallback
from stenopool_worker.engines.tensors import CheckpointTensors
from stenopool_worker.engines.whisper.decoder import MEMORY_FILE, STEP_FILE
from stenopool_worker.engines.whisper.decoder_graphs import write_memory, write_step
from stenopool_worker.engines.whisper.encoders import GRAPH_FILE
from stenopool_worker.engines.whisper.graph import write_encoder
from stenopool_worker.engines.whisper.lazy_weights import LazyMatrix
from stenopool_worker.engines.whisper.tokenizer import token_id


def convert(source: Path, target: Path, advance: ProgressCallback) -> None:
    """Write the converted model. Its weights stay in float16, which CTranslate2 quantises for each device."""
    config = _json(source / "config.json")
    if config.get("model_type") != "whisper":
        message = f"It is no Whisper model: its type is {config.get('model_type')}."
        raise StenopoolError("invalid_model", message)
    tokenizer = _tokenizer(source)
    weights = CheckpointTensors(source)
    advance(0.2)
    write_encoder(weights, config["encoder_layers"], config["encoder_attention_heads"], target / GRAPH_FILE)
    advance(0.3)
    config |= _json(source / "generation_config.json")
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    write_memory(weights, layers, heads, target / MEMORY_FILE)
    write_step(weights, layers, heads, _alignment_heads(config), target / STEP_FILE)
    advance(0.4)
    spec = WhisperSpec(config["encoder_layers"], config["encoder_attention_heads"], layers, heads)
    _fill_linear(spec.encoder.conv1, weights, "encoder.conv1")
    _fill_linear(spec.encoder.conv2, weights, "encoder.conv2")
    _fill_stack(spec.encoder, weights, "encoder")
    _fill_decoder(spec.decoder, weights)
    _fill_config(spec, config, tokenizer)
    spec.validate()
    spec.optimize(quantization="float16")
    advance(0.5)
    spec.save(str(target))
    tokenizer.save(str(target / "tokenizer.json"), pretty=False)


def _json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _alignment_heads(config: dict[str, Any]) -> list[tuple[int, int]]:
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    later_half = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
    # A distilled fine-tune may still list its teacher's heads.
    listed = [(layer, head) for layer, head in config.get("alignment_heads") or [] if layer < layers]
    return listed or later_half


def _tokenizer(source: Path) -> Tokenizer:
    """Load the tokenizer, from the slow tokenizer's files if a fine-tune ships only those."""
    if (source / "tokenizer.json").exists():
        return Tokenizer.from_file(str(source / "tokenizer.json"))
    if not (source / "vocab.json").exists():
        raise StenopoolError("invalid_model", "It has no tokenizer. Copy tokenizer.json from its base model.")
    tokenizer = Tokenizer(models.BPE.from_file(str(source / "vocab.json"), str(source / "merges.txt")))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    added = _json(source / "added_tokens.json")
    tokenizer.add_special_tokens(sorted(added, key=added.__getitem__))
    return tokenizer


def _fill_decoder(spec: Any, weights: CheckpointTensors) -> None:
    spec.embeddings.weight = LazyMatrix(weights, ["decoder.embed_tokens.weight"])
    has_own = "proj_out.weight" in weights
    spec.projection.weight = LazyMatrix(weights, ["proj_out.weight"]) if has_own else spec.embeddings.weight
    _fill_stack(spec, weights, "decoder")
    for number, layer in enumerate(spec.layer):
        name = f"decoder.layers.{number}.encoder_attn"
        _fill_norm(layer.attention.layer_norm, weights, f"{name}_layer_norm")
        _fill_linear(layer.attention.linear[0], weights, f"{name}.q_proj")
        _fill_linear(layer.attention.linear[1], weights, f"{name}.k_proj", f"{name}.v_proj")
        _fill_linear(layer.attention.linear[2], weights, f"{name}.out_proj")


def _fill_stack(spec: Any, weights: CheckpointTensors, side: str) -> None:
    spec.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
    _fill_norm(spec.layer_norm, weights, f"{side}.layer_norm")
    for number, layer in enumerate(spec.layer):
        name, attention = f"{side}.layers.{number}", layer.self_attention
        _fill_norm(attention.layer_norm, weights, f"{name}.self_attn_layer_norm")
        _fill_linear(attention.linear[0], weights, *(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        _fill_linear(attention.linear[1], weights, f"{name}.self_attn.out_proj")
        _fill_norm(layer.ffn.layer_norm, weights, f"{name}.final_layer_norm")
        _fill_linear(layer.ffn.linear_0, weights, f"{name}.fc1")
        _fill_linear(layer.ffn.linear_1, weights, f"{name}.fc2")


def _fill_norm(spec: Any, weights: CheckpointTensors, name: str) -> None:
    spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]


def _fill_linear(spec: Any, weights: CheckpointTensors, *names: str) -> None:
    """Fill one layer with several projections of the same input. Whisper's key projection has no bias."""
    spec.weight = LazyMatrix(weights, [f"{name}.weight" for name in names])
    zeros = np.zeros(spec.weight.shape[0] // len(names), np.float32)
    spec.bias = np.concatenate([weights.get(f"{name}.bias", zeros) for name in names])


def _fill_config(spec: WhisperSpec, config: dict[str, Any], tokenizer: Tokenizer) -> None:
    first_timestamp = token_id(tokenizer, "<|notimestamps|>") + 1
    tokens = [tokenizer.id_to_token(number) or "" for number in range(first_timestamp)]
    tokens += [f"<|{step * 0.02:.2f}|>" for step in range(config["vocab_size"] - first_timestamp)]
    spec.register_vocabulary(tokens)
    spec.config.alignment_heads = _alignment_heads(config)
    spec.config.suppress_ids = config.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = [tokenizer.token_to_id("Ġ"), tokenizer.token_to_id("<|endoftext|>")]
    spec.config.lang_ids = sorted(filter(None, (tokenizer.token_to_id(f"<|{code}|>") for code in NAMES)))
