"""Any `transformers` speech recogniser, as a whole-clip recogniser."""

from functools import partial
from typing import Any

import numpy as np

from captionbench.harness.audio import Samples
from captionbench.harness.endpoint import Endpoint, EndpointSpec
from captionbench.harness.machine.speech_detector import SAMPLE_RATE
from captionbench.harness.options import read_options
from captionbench.harness.progress import Progress
from captionbench.harness.reference import bare_language
from captionbench.harness.streamer import Streamer
from captionbench.streamers.hosted.endpoint import HostedEndpoint
from captionbench.streamers.hosted.recogniser import RecogniserStreamer
from captionbench.streamers.hosted.sharing import shared
from captionbench.streamers.local.options import (
    ModelOptions,
    no_vocabulary,
    whisper_prompt,
)
from captionbench.streamers.local.pipeline import Pipeline

DEFAULT_MODEL = "facebook/wav2vec2-base-960h"
_LONG_S = 30  # attention's memory grows with the square of the length, so longer clips are split


def create(spec: EndpointSpec) -> Endpoint:
    options = read_options(ModelOptions, spec.options, spec.label)
    return HostedEndpoint(spec, partial(load, spec, options))


def load(spec: EndpointSpec, options: ModelOptions, progress: Progress) -> Streamer:
    name = spec.target or DEFAULT_MODEL
    pipeline = shared(
        "pipeline", partial(Pipeline, "automatic-speech-recognition", name, options, progress)
    )
    usual: dict[str, Any] = {}
    if pipeline.model.config.model_type == "whisper":
        usual["generate_kwargs"] = generation = _whisper_generation(pipeline, spec)
        # Whisper moves its own window on by its timestamps.
        long: dict[str, Any] = {"return_timestamps": True}
        settings = {
            "language": generation.get("language"),
            "vocabulary_terms": len(spec.vocabulary),
        }
    else:
        long = {"chunk_length_s": _LONG_S}
        settings = no_vocabulary(spec, progress)

    def recognise(audio: Samples, sample_rate: int) -> str:
        arguments = usual | long if len(audio) > _LONG_S * sample_rate else usual
        # The pipeline takes entries out of the mappings that it is given.
        fresh = {k: dict(v) if isinstance(v, dict) else v for k, v in arguments.items()}
        return str(pipeline(audio, **fresh)["text"])

    recognise(np.zeros(SAMPLE_RATE, np.float32), SAMPLE_RATE)
    return RecogniserStreamer(
        recognise, options, batch=spec.batch, settings=pipeline.settings | settings
    )


def _whisper_generation(pipeline: Pipeline, spec: EndpointSpec) -> dict[str, Any]:
    generation: dict[str, Any] = {}
    if getattr(pipeline.model.generation_config, "is_multilingual", False):
        generation |= {"language": bare_language(spec.language), "task": "transcribe"}
    if prompt := whisper_prompt(spec.vocabulary):
        ids = pipeline.tokenizer.get_prompt_ids(prompt, return_tensors="pt")
        generation["prompt_ids"] = ids.to(pipeline.model.device)
    return generation
