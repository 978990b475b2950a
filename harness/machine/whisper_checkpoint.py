"""A Whisper model in CTranslate2's format. A plain checkpoint is converted once, without torch."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from captionbench.harness.errors import InputError
from captionbench.harness.machine.cache import cache_folder
from captionbench.harness.machine.durable import make_durable
from captionbench.harness.machine.model_files import ModelFiles, model_files
from captionbench.harness.progress import Progress

# Of either format. Some repositories hold the same weights again under other names.
_FILES = ("*.json", "model.bin", "vocabulary.*", "model.safetensors", "model-*.safetensors")
_COPIED = ("tokenizer.json", "preprocessor_config.json")
_CONVERTER_VERSION = 1

Weights = Mapping[str, NDArray[Any]]


def whisper_checkpoint(name: str, progress: Progress, revision: str | None = None) -> ModelFiles:
    """A folder that faster-whisper loads, for a folder, a Hub name or a size such as "small"."""
    from faster_whisper.utils import _MODELS

    repository = name if Path(name).is_dir() else _MODELS.get(name, name)
    source = model_files(repository, _FILES, progress, revision)
    if (source.folder / "model.bin").is_file():
        return source
    _check_is_whisper(name, source.folder)
    converted = cache_folder("whisper") / _fingerprint(source)
    if not converted.is_dir():
        progress(f"converting {name} for CTranslate2 (once)")
        converted.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=converted.parent) as scratch:
            draft = Path(scratch, "model")
            _convert(name, source.folder, draft)
            for file in draft.iterdir():
                make_durable(file)
            try:
                draft.rename(converted)
            except OSError:
                if not converted.is_dir():  # or else another process got there first
                    raise
    return ModelFiles(converted, source.revision)


def _weight_files(folder: Path) -> list[Path]:
    return sorted([*folder.glob("model.safetensors"), *folder.glob("model-*.safetensors")])


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error


def _check_is_whisper(name: str, folder: Path) -> None:
    config = folder / "config.json"
    if config.is_file() and (kind := _read_json(config).get("model_type")) != "whisper":
        raise InputError(f"{name} is a {kind} model, not Whisper; try transformers:{name}")
    needed = ["config.json", "generation_config.json", *_COPIED]
    missing = [file for file in needed if not (folder / file).is_file()]
    missing += [] if _weight_files(folder) else ["model.safetensors"]
    if missing:
        raise InputError(
            f"{name} is neither a CTranslate2 model (no model.bin) nor a whole Whisper "
            f"checkpoint (no {', '.join(missing)})"
        )


def _fingerprint(source: ModelFiles) -> str:
    identity = source.revision or [
        (str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns)
        for path in sorted([*source.folder.glob("*.json"), *_weight_files(source.folder)])
    ]
    return hashlib.sha256(repr((_CONVERTER_VERSION, identity)).encode()).hexdigest()[:20]


def _convert(name: str, source: Path, target: Path) -> None:
    from ctranslate2.specs import WhisperSpec
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    config = _read_json(source / "config.json")
    try:
        weights = {
            key.removeprefix("model."): value
            for path in _weight_files(source)
            for key, value in load_file(path).items()
        }
    except (SafetensorError, TypeError) as error:
        raise InputError(
            f"{name}: the weights cannot be read ({error}); they must be float32 or float16"
        ) from error
    spec = WhisperSpec(
        *(
            config[f"{part}_{size}"]
            for part in ("encoder", "decoder")
            for size in ("layers", "attention_heads")
        )
    )
    _set_encoder(spec.encoder, weights)
    _set_decoder(spec.decoder, weights)
    spec.register_vocabulary(_vocabulary(source, config["vocab_size"]))
    _set_generation(spec.config, _read_json(source / "generation_config.json"), config)
    spec.validate()
    # Whisper was published in float16, so nothing is lost, and any compute type can be loaded.
    spec.optimize(quantization="float16")
    target.mkdir()
    spec.save(str(target))
    for file in _COPIED:
        shutil.copyfile(source / file, target / file)


def _vocabulary(source: Path, size: int) -> list[str]:
    from tokenizers import Tokenizer

    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)[:size]
    return tokens + [f"<|{step * 0.02:.2f}|>" for step in range(size - len(tokens))]


def _set_generation(target: Any, generation: Mapping[str, Any], config: Mapping[str, Any]) -> None:
    target.suppress_ids = generation.get("suppress_tokens") or []
    target.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    target.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    layers = config["decoder_layers"]
    target.alignment_heads = generation.get("alignment_heads") or [
        (layer, head)
        for layer in range(layers // 2, layers)
        for head in range(config["decoder_attention_heads"])
    ]


def _set_encoder(encoder: Any, weights: Weights) -> None:
    _set_linear(encoder.conv1, weights, "encoder.conv1")
    _set_linear(encoder.conv2, weights, "encoder.conv2")
    _set_stack(encoder, weights, "encoder")


def _set_decoder(decoder: Any, weights: Weights) -> None:
    decoder.embeddings.weight = weights["decoder.embed_tokens.weight"]
    decoder.projection.weight = weights.get("proj_out.weight", decoder.embeddings.weight)
    _set_stack(decoder, weights, "decoder")
    for index, layer in enumerate(decoder.layer):
        prefix = f"decoder.layers.{index}.encoder_attn"
        _set_attention(layer.attention, weights, prefix, groups=("q", "kv"))


def _set_stack(stack: Any, weights: Weights, part: str) -> None:
    """What the encoder and the decoder have in common."""
    stack.position_encodings.encodings = weights[f"{part}.embed_positions.weight"]
    _set_norm(stack.layer_norm, weights, f"{part}.layer_norm")
    for index, layer in enumerate(stack.layer):
        prefix = f"{part}.layers.{index}"
        _set_attention(layer.self_attention, weights, f"{prefix}.self_attn", groups=("qkv",))
        _set_norm(layer.ffn.layer_norm, weights, f"{prefix}.final_layer_norm")
        _set_linear(layer.ffn.linear_0, weights, f"{prefix}.fc1")
        _set_linear(layer.ffn.linear_1, weights, f"{prefix}.fc2")


def _set_attention(attention: Any, weights: Weights, prefix: str, groups: tuple[str, ...]) -> None:
    """CTranslate2 stacks the projections of each group into one layer."""
    _set_norm(attention.layer_norm, weights, f"{prefix}_layer_norm")
    for linear, group in zip(attention.linear, (*(list(g) for g in groups), ["out"]), strict=True):
        _set_linear(linear, weights, *(f"{prefix}.{member}_proj" for member in group))


def _set_linear(linear: Any, weights: Weights, *names: str) -> None:
    matrices = [weights[f"{name}.weight"] for name in names]
    linear.weight = np.concatenate(matrices)
    linear.bias = np.concatenate(
        [
            weights.get(f"{name}.bias", np.zeros(len(matrix), matrix.dtype))  # keys have none
            for name, matrix in zip(names, matrices, strict=True)
        ]
    )


def _set_norm(norm: Any, weights: Weights, name: str) -> None:
    norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]
