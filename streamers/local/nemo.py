"""NVIDIA NeMo: a cache-aware model chunk by chunk, and any other as a whole-clip recogniser."""

import copy
import logging
import threading
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from captionbench.harness.audio import Samples
from captionbench.harness.endpoint import Endpoint, EndpointSpec
from captionbench.harness.errors import InputError, needs_extra, unknown_choice
from captionbench.harness.machine.model_files import model_files
from captionbench.harness.machine.speech_detector import SAMPLE_RATE
from captionbench.harness.options import read_options
from captionbench.harness.progress import Progress
from captionbench.harness.reference import bare_language
from captionbench.harness.streamer import Streamer
from captionbench.streamers.hosted.endpoint import HostedEndpoint
from captionbench.streamers.hosted.recogniser import RecogniserStreamer
from captionbench.streamers.hosted.sharing import shared
from captionbench.streamers.local.models import model_settings
from captionbench.streamers.local.options import ModelOptions, no_vocabulary
from captionbench.streamers.local.torch_device import torch_device


class Options(ModelOptions, frozen=True, kw_only=True):
    lookahead: int | None = None  # encoder frames (80 ms in FastConformer) that a chunk waits for
    vocabulary_weight: float = 1.0


def create(spec: EndpointSpec) -> Endpoint:
    options = read_options(Options, spec.options, spec.label)
    if not spec.target:
        raise InputError(
            f"{spec.label}: name a model or a file, as in "
            "nemo:nvidia/nemotron-speech-streaming-en-0.6b or nemo:my-model.nemo"
        )
    return HostedEndpoint(spec, partial(load, spec, options))


def load(spec: EndpointSpec, options: Options, progress: Progress) -> Streamer:
    restore = partial(_restore, str(spec.target), options, progress)
    model, settings = shared("model", restore)
    is_told_once = hasattr(model, "set_inference_prompt") and not spec.batch
    if is_told_once and shared("its language", lambda: spec.language) != spec.language:
        model, settings = restore()
    if (rate := model.cfg.preprocessor.get("sample_rate", SAMPLE_RATE)) != SAMPLE_RATE:
        raise InputError(f"the model takes audio at {rate} Hz; only 16 kHz models are supported")
    settings = settings | _set_vocabulary(model, spec, options.vocabulary_weight, progress)
    _strip_language_tags(model)  # only now: a change of strategy makes a new decoder
    prompt = _language_arguments(model, spec.language)
    if _is_cache_aware(model.encoder):
        _set_lookahead(model.encoder, options.lookahead)
        settings["attention_context"] = list(model.encoder.att_context_size)
        if not spec.batch:
            from captionbench.streamers.local.nemo_streaming import CacheAwareStreamer

            if "target_lang" in prompt and hasattr(model, "set_inference_prompt"):
                model.set_inference_prompt(prompt["target_lang"])
            return CacheAwareStreamer(model, options, settings | prompt)
    elif options.lookahead is not None:
        raise InputError("lookahead is for cache-aware streaming models, and this is not one")

    one_at_a_time = shared("lock", threading.Lock)

    def recognise(audio: Samples, _sample_rate: int) -> str:
        with one_at_a_time:
            (hypothesis,) = model.transcribe([audio], verbose=False, **prompt)
        return str(hypothesis.text)

    recognise(np.zeros(SAMPLE_RATE, np.float32), SAMPLE_RATE)
    return RecogniserStreamer(recognise, options, batch=spec.batch, settings=settings | prompt)


def _restore(name: str, options: Options, progress: Progress) -> tuple[Any, dict[str, Any]]:
    """From a .nemo file, a folder or Hub repository with one in it, or NeMo's own catalogue."""
    path, revision = None, None
    if name.endswith(".nemo"):
        if not (path := Path(name).expanduser()).is_file():
            raise InputError(f"{name}: there is no such file")
    elif "/" in name or Path(name).is_dir():
        files = model_files(name, ["*.nemo"], progress, options.revision)
        found, revision = sorted(files.folder.glob("*.nemo")), files.revision
        if len(found) != 1:
            raise InputError(f"{name} has {len(found)} .nemo files; give the path of one")
        path = found[0]

    progress(f"loading NeMo and {name}, and warming up")
    logging.disable(logging.WARNING)  # NeMo logs pages of configuration, and resets its own level
    with needs_extra("nemo", "NeMo"):
        device = torch_device(options)
        from nemo.collections.asr.models import ASRModel

    if path:
        model = ASRModel.restore_from(str(path), map_location=device)
    else:
        model = ASRModel.from_pretrained(name, map_location=device)
    return model.eval(), {
        **model_settings(name, revision),
        "runtime": f"nemo {version('nemo_toolkit')}",
        "architecture": type(model).__name__,
        "device": device,
        "threads": options.threads,
    }


def _is_cache_aware(encoder: Any) -> bool:
    """Limited attention is not enough: offline models for long audio have that too."""
    attention = getattr(encoder, "att_context_size", None) or (-1, -1)
    convolution = getattr(encoder, "conv_context_size", None) or (-1, -1)
    return bool(attention[1] >= 0 and convolution[1] == 0)


def _set_lookahead(encoder: Any, lookahead: int | None) -> None:
    trained = {right: [left, right] for left, right in encoder.att_context_size_all}
    if lookahead is None:
        encoder.setup_streaming_params()
    elif lookahead in trained:
        encoder.set_default_att_context_size(trained[lookahead])
    else:
        raise unknown_choice("lookahead", str(lookahead), map(str, sorted(trained)))


def _set_vocabulary(
    model: Any, spec: EndpointSpec, weight: float, progress: Progress
) -> dict[str, Any]:
    """NeMo boosts phrases in the greedy decoding of models with a subword tokenizer."""
    from omegaconf import open_dict

    decoding = copy.deepcopy(model.cfg.get("decoding"))
    can_boost = hasattr(model, "tokenizer") and decoding and "greedy" in decoding.strategy
    if not (spec.vocabulary and can_boost):
        return no_vocabulary(spec, progress)
    with open_dict(decoding):
        decoding.strategy = "greedy_batch"
        decoding.greedy = {
            **decoding.get("greedy", {}),
            "boosting_tree": {"key_phrases_list": list(spec.vocabulary)},
            "boosting_tree_alpha": weight,
        }
    model.change_decoding_strategy(decoding, verbose=False)
    return {"vocabulary_terms": len(spec.vocabulary), "vocabulary_weight": weight}


def _strip_language_tags(model: Any) -> None:
    """A multilingual model writes tags such as <en-US>, which would score as inserted words."""
    if strip := getattr(getattr(model, "decoding", None), "set_strip_lang_tags", None):
        strip(True)


def _language_arguments(model: Any, language: str) -> dict[str, str]:
    """For the models that are told a language. The others have one, or find it themselves."""
    primary = bare_language(language)
    if prompts := model.cfg.get("model_defaults", {}).get("prompt_dictionary"):
        exact = [name for name in prompts if name.lower() == language.lower()]
        related = [name for name in prompts if bare_language(name) == primary]
        if not related:
            raise unknown_choice("language", language, prompts)
        return {"target_lang": (exact or related)[0]}
    if str(model.cfg.get("prompt_format")).startswith("canary"):
        return {"source_lang": primary, "target_lang": primary}
    return {}
