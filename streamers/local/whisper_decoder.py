"""Whisper on CTranslate2: loading it, and turning audio into text."""

from functools import partial
from importlib.metadata import version
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from captionbench.harness.audio import Samples
from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.errors import InputError, unknown_choice
from captionbench.harness.machine.speech_detector import SAMPLE_RATE
from captionbench.harness.machine.whisper_checkpoint import whisper_checkpoint
from captionbench.harness.progress import Progress
from captionbench.harness.reference import bare_language
from captionbench.streamers.hosted.sharing import shared
from captionbench.streamers.local.models import model_settings, pinned_revision
from captionbench.streamers.local.options import (
    ModelOptions,
    spare_cores,
    whisper_prompt,
)

_FULL_WINDOW_S = 30
_CPU_WINDOW_S = 20  # half the work of 30 s at much the same accuracy; below 15 s Whisper loops
_PROMPT_TOKENS = 223
_TOKENS_PER_S = 8  # more than anyone says in English; a limit that ends a loop early
_TOKENS_PER_S_IN_OTHER_LANGUAGES = 24


class DecoderOptions(ModelOptions, frozen=True, kw_only=True):
    compute_type: str | None = None  # int8 on a CPU, float16 on a GPU
    beam_size: Annotated[int, Meta(ge=1, le=20)] = 1
    window_s: Annotated[int, Meta(ge=15, le=_FULL_WINDOW_S)] | None = None


class WhisperDecoder:
    """Loaded and warmed up when it is made. Any thread may decode."""

    def __init__(
        self, name: str, spec: EndpointSpec, options: DecoderOptions, progress: Progress
    ) -> None:
        import ctranslate2
        from threadpoolctl import threadpool_limits

        # NumPy's workers would spin on every core after each small matrix product.
        threadpool_limits(1, "blas")
        files = whisper_checkpoint(name, progress, options.revision or pinned_revision(name))
        self._options = options
        self._language = bare_language(spec.language)
        self._hotwords = whisper_prompt(spec.vocabulary)
        has_gpu = ctranslate2.get_cuda_device_count() > 0
        if options.device == "cuda" and not has_gpu:
            raise InputError("no CUDA GPU was found; leave out device=cuda")
        device = "cuda" if has_gpu and options.device != "cpu" else "cpu"
        progress(f"loading {name} on the {'GPU' if device == 'cuda' else 'CPU'} and warming up")
        try:
            self._load(str(files.folder), device)
        except RuntimeError as error:
            # The driver is enough to count a GPU, but running on it needs cuBLAS as well.
            if (options.device, device) != ("auto", "cuda"):
                raise
            progress(f"the GPU cannot be used ({error}); loading {name} on the CPU")
            self._load(str(files.folder), "cpu")
        if self._hotwords and len(self._tokenizer.encode(self._hotwords)) > _PROMPT_TOKENS:
            progress(f"only the first {_PROMPT_TOKENS} tokens of the vocabulary fit in the prompt")
        self.settings: dict[str, Any] = {
            **model_settings(name, files.revision),
            "runtime": f"ctranslate2 {version('ctranslate2')}",
            "device": self._whisper.model.device,
            "compute_type": self._whisper.model.compute_type,
            "threads": options.threads,
            "language": self._language,
            "vocabulary_terms": len(spec.vocabulary),
            "beam_size": options.beam_size,
            "temperature": 0,
            "window_s": _FULL_WINDOW_S if spec.batch else self._window_s,
        }

    def _load(self, folder: str, device: str) -> None:
        import ctranslate2
        from faster_whisper import WhisperModel
        from faster_whisper.tokenizer import Tokenizer

        options = self._options
        supported = sorted(ctranslate2.get_supported_compute_types(device))
        if options.compute_type not in (None, *supported):
            raise unknown_choice(f"compute_type on {device}", str(options.compute_type), supported)
        make = partial(
            WhisperModel,
            folder,
            device=device,
            compute_type=options.compute_type
            or ("int8" if device == "cpu" else "float16" if "float16" in supported else "auto"),
            cpu_threads=options.threads,
            num_workers=max(1, spare_cores() // options.threads) if device == "cpu" else 1,
        )
        try:
            self._whisper = whisper = shared(f"whisper on {device}", make)
        except Exception as error:  # the tokenizer's library raises nothing narrower
            if device == "cuda":
                raise
            raise InputError(
                f"{folder}: the model cannot be loaded ({error}); if that folder is a cache, "
                "delete it, and it is made again"
            ) from error
        tokens = whisper.hf_tokenizer.get_vocab()  # older models lack the later languages
        languages = [code for code in whisper.supported_languages if f"<|{code}|>" in tokens]
        if self._language not in ("en", *languages):
            raise unknown_choice("language", self._language, languages or ["en"])
        self._tokenizer = Tokenizer(
            whisper.hf_tokenizer, whisper.model.is_multilingual, "transcribe", self._language
        )
        self._prompt = whisper.get_prompt(
            self._tokenizer, [], without_timestamps=True, hotwords=self._hotwords
        )
        usual_window_s = _CPU_WINDOW_S if device == "cpu" else _FULL_WINDOW_S
        fits = options.max_utterance_s <= usual_window_s
        self._window_s = options.window_s or (usual_window_s if fits else _FULL_WINDOW_S)
        self.utterance(np.zeros(SAMPLE_RATE, np.float32))

    def clip(self, audio: Samples, _sample_rate: int) -> str:
        """Audio of any length, as faster-whisper itself transcribes it."""
        segments, _ = self._whisper.transcribe(
            audio,
            language=self._language,
            beam_size=self._options.beam_size,
            temperature=0,
            hotwords=self._hotwords,
        )
        return "".join(segment.text for segment in segments)

    def utterance(self, audio: Samples) -> str:
        """Audio that fits in one window. `transcribe` would always pad it to 30 s."""
        window = np.pad(audio, (0, max(0, self._window_s * SAMPLE_RATE - len(audio))))
        encoded = self._whisper.encode(self._whisper.feature_extractor(window, padding=0))
        rate = _TOKENS_PER_S if self._language == "en" else _TOKENS_PER_S_IN_OTHER_LANGUAGES
        most_tokens = 10 + round(rate * len(audio) / SAMPLE_RATE)
        (result,) = self._whisper.model.generate(
            encoded,
            [self._prompt],
            beam_size=self._options.beam_size,
            # CTranslate2 generates at most half of `max_length`.
            max_length=min(
                self._whisper.max_length, max(2 * most_tokens, len(self._prompt) + most_tokens)
            ),
        )
        text: str = self._tokenizer.decode(result.sequences_ids[0])
        return text.strip()
