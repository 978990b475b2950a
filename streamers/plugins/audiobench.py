"""Installed audiobench adapters, unchanged: recognisers, and detectors of sounds."""

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from captionbench.harness.audio import Samples
from captionbench.harness.captions import Note
from captionbench.harness.endpoint import Endpoint, EndpointSpec, Traits
from captionbench.harness.errors import EndpointError, InputError, unknown_choice
from captionbench.harness.machine.speech_detector import SAMPLE_RATE
from captionbench.harness.options import read_options
from captionbench.harness.progress import Progress
from captionbench.harness.reference import bare_language
from captionbench.harness.streamer import Streamer
from captionbench.streamers.hosted.endpoint import HostedEndpoint
from captionbench.streamers.hosted.pauses import PauseOptions
from captionbench.streamers.hosted.recogniser import RecogniserStreamer
from captionbench.streamers.hosted.sharing import shared
from captionbench.streamers.local.options import no_vocabulary
from captionbench.streamers.network.failures import kind_by_reason
from captionbench.streamers.plugins.audiobench_adapters import (
    ANSWERERS,
    EVENT_DETECTORS,
    RECOGNISERS,
    adapters,
)
from captionbench.streamers.sounds.labels import noun_for
from captionbench.streamers.sounds.streamer import Detector, SoundOptions, SoundStreamer

_YES = {"yes", "y", "yeah", "yep", "true", "present", "positive", "1"}
_NO = {"no", "n", "nope", "nah", "false", "absent", "negative", "0"}


class Options(PauseOptions, frozen=True, kw_only=True):
    seed: int = 42


def create(spec: EndpointSpec) -> Endpoint:
    name = (spec.target or "").lower()
    known = adapters()
    if name not in known:
        raise unknown_choice("audiobench adapter", name, sorted(known))
    adapter = known[name]
    if adapter.english_only and bare_language(spec.language) != "en":
        raise InputError(
            f"{spec.label}: audiobench tells its {name} that all speech is English; "
            "use the endpoint whisper instead"
        )
    traits = Traits(local=True, settings={"adapter": name, "package": adapter.package})
    if adapter.group == RECOGNISERS:
        options = read_options(Options, spec.options, spec.label)
        return HostedEndpoint(spec, partial(_load_recogniser, name, spec, options), traits)
    sounds = read_options(SoundOptions, spec.options, spec.label)
    return HostedEndpoint(
        spec, lambda progress: SoundStreamer(load_detector(name, sounds, progress), sounds), traits
    )


def _load_recogniser(
    name: str, spec: EndpointSpec, options: Options, progress: Progress
) -> Streamer:
    progress(f"loading {name}")
    adapter = shared("adapter", lambda: adapters(RECOGNISERS)[name].make(options.seed))
    one_at_a_time = shared("lock", threading.Lock)  # as in audiobench, which adapters expect

    def recognise(audio: Samples, sample_rate: int) -> Iterator[str | Note]:
        with one_at_a_time:
            result = adapter.transcribe(audio, sample_rate)
        if error := _field(result, "error"):
            raise EndpointError(f"{name} reported: {error}", kind_by_reason(str(error), "endpoint"))
        if (cost_usd := _field(result, "cost_usd", "cost")) is not None:
            yield Note("cost", values={"cost_usd": float(cost_usd)})
        text = result if isinstance(result, str) else _field(result, "transcript", "text")
        if not isinstance(text, str):
            raise EndpointError(f"{name} gave no transcript, but {result!r:.60}", "malformed")
        yield text

    settings = {"seed": options.seed, **no_vocabulary(spec, progress)}
    return RecogniserStreamer(recognise, options, batch=spec.batch, settings=settings)


def _field(result: object, *names: str) -> Any:
    """The first that is set, in a mapping or in an object such as `ASRResult`."""
    for name in names:
        value = result.get(name) if isinstance(result, Mapping) else getattr(result, name, None)
        if value is not None:
            return value
    return None


def load_detector(name: str, options: SoundOptions, progress: Progress) -> Detector:
    known = adapters(ANSWERERS, EVENT_DETECTORS)
    if name not in known:
        raise unknown_choice("audiobench sound detector", name, sorted(known))
    progress(f"loading {name}")
    adapter = shared("detector", known[name].make)
    ask = _ask_for_each if known[name].group == ANSWERERS else _match_events
    return partial(ask, adapter, options.wanted)


def _ask_for_each(adapter: Any, labels: Sequence[str], audio: Samples) -> list[str]:
    return [
        label
        for label in labels
        if is_yes(str(adapter.answer(audio, SAMPLE_RATE, f"Do you hear a {noun_for(label)}?")))
    ]


def _match_events(adapter: Any, labels: Sequence[str], audio: Samples) -> list[str]:
    events = adapter.detect(audio, SAMPLE_RATE)
    heard = {str(_field(event, "label")).lower().replace("_", " ") for event in events}
    return [label for label in labels if heard & {noun_for(label), label.strip("[]")}]


def is_yes(answer: str) -> bool:
    """The first word decides; if it says neither, a "yes" anywhere does."""
    words = re.findall(r"\w+", answer.lower())
    return bool(words) and words[0] not in _NO and (words[0] in _YES or "yes" in words)
