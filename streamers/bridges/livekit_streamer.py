"""A LiveKit plugin as a streamer. This runs in the child process."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import asdict, is_dataclass
from importlib import metadata
from typing import Any

from livekit import rtc
from livekit.agents import (
    APIConnectionError,
    APIConnectOptions,
    APIError,
    APIStatusError,
    APITimeoutError,
)
from livekit.agents.stt import SpeechEventType
from livekit.agents.utils import http_context

from captionbench.harness.audio import Samples, to_pcm
from captionbench.harness.captions import Caption, CaptionWord
from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.errors import EndpointError, FailureKind, InputError
from captionbench.harness.machine.speech_detector import SAMPLE_RATE, silero
from captionbench.harness.progress import Progress
from captionbench.streamers.bridges.livekit_plugin import Plugin
from captionbench.streamers.bridges.livekit_recogniser import (
    language_arguments,
    plugin_arguments,
    plugin_class,
    prepare_environment,
    session_argument,
)
from captionbench.streamers.hosted.pauses import PauseOptions, PauseWatch
from captionbench.streamers.hosted.recogniser import RecogniserStreamer, pause_settings
from captionbench.streamers.network.failures import kind_by_reason, kind_of_status
from captionbench.streamers.network.secrets import blanked, without_secrets
from captionbench.streamers.protocols.segments import CountedSegments

_NO_RETRIES = APIConnectOptions(max_retry=0)
_PIECE_SAMPLES = SAMPLE_RATE // 10
# Some plugins never end their stream, so after the audio a quiet spell ends it.
_QUIET_S = 3.0
_QUIET_WITH_A_FINAL_DUE_S = 7.0
_PARTIALS = (SpeechEventType.INTERIM_TRANSCRIPT, SpeechEventType.PREFLIGHT_TRANSCRIPT)
# Some plugins end the speech before its final text, and some after.
_AWAITS_FINAL = dict.fromkeys([SpeechEventType.START_OF_SPEECH, *_PARTIALS], True) | {
    SpeechEventType.FINAL_TRANSCRIPT: False
}


class LiveKitStreamer:
    sample_rate = SAMPLE_RATE

    def __init__(self, spec: EndpointSpec, plugin: Plugin) -> None:
        self._spec = spec
        self._secrets = plugin.secrets
        self._access = plugin.access
        self._class = plugin_class(plugin)
        self._arguments = plugin_arguments(self._class, plugin)
        language = language_arguments(self._class, plugin, spec.language)
        self._arguments |= language or {}
        self.takes_language = language is not None
        self._flush_at: PauseOptions | None = None
        self.settings: dict[str, Any] = {
            "bridge": f"livekit-agents {metadata.version('livekit-agents')}",
            "plugin": f"{plugin.module}:{plugin.class_name}",
            "retries": 0,
            "arguments": without_secrets(
                {
                    name: asdict(value) if is_dataclass(value) else value  # type: ignore[arg-type]
                    for name, value in self._arguments.items()
                    if "://" not in str(value)
                }
            ),
        }
        if plugin.access:
            self.settings["transport"] = plugin.access.settings

    def flush_at(self, pauses: PauseOptions) -> None:
        """For a plugin that finalises only when it is told to."""
        silero()
        self._flush_at = pauses
        self.settings |= {"commit": "pauses", **pause_settings(pauses)}

    async def capabilities(self) -> Any:
        async with self._recogniser() as recogniser:
            return recogniser.capabilities

    async def captions(self, audio: AsyncIterator[Samples]) -> AsyncIterator[list[Caption]]:
        segments, awaits_final, has_answered = CountedSegments(), False, False
        with self._as_endpoint_errors():
            async with (
                self._recogniser() as recogniser,
                recogniser.stream(conn_options=_NO_RETRIES) as stream,
            ):
                watch = PauseWatch(self._flush_at) if self._flush_at else None
                feeding = asyncio.create_task(_feed(stream, audio, watch))
                try:
                    while event := await _next_event(
                        stream, feeding, awaits_final or not has_answered
                    ):
                        if captions := _captions(event, segments, awaits_final):
                            has_answered = True
                            yield captions
                        awaits_final = _AWAITS_FINAL.get(event.type, awaits_final)
                finally:
                    feeding.cancel()
                    await asyncio.gather(feeding, return_exceptions=True)
        if captions := segments.withdraw_carried():
            yield captions

    def recognise(self, audio: Samples, _sample_rate: int) -> str:
        async def request() -> str:
            async with self._recogniser() as recogniser:
                event = await recogniser.recognize(_frame(audio), conn_options=_NO_RETRIES)
            return str(event.alternatives[0].text) if event.alternatives else ""

        with self._as_endpoint_errors():
            return asyncio.run(request())

    @asynccontextmanager
    async def _recogniser(self) -> AsyncIterator[Any]:
        """One for each stream, as a plugin keeps the first HTTP session that it finds."""
        async with (
            http_context.open(),
            session_argument(self._access) as session,
            self._class(**self._arguments, **session) as recogniser,
        ):
            if self._spec.vocabulary and getattr(recogniser.capabilities, "keyterms", False):
                # The one way to give terms that plugins share; their own arguments all differ.
                recogniser._update_session_keyterms(list(self._spec.vocabulary))
            yield recogniser

    @contextmanager
    def _as_endpoint_errors(self) -> Iterator[None]:
        try:
            yield
        except APIError as error:
            message = blanked(" ".join(str(error).split()), self._secrets)
            kind = kind_by_reason(message, _kind(error))
            raise EndpointError(f"the plugin failed: {message}", kind) from error


def load_streamer(spec: EndpointSpec, plugin: Plugin, progress: Progress) -> object:
    logging.getLogger("livekit").addHandler(logging.NullHandler())  # failures reach us as errors
    prepare_environment(plugin)
    streamer = LiveKitStreamer(spec, plugin)
    try:
        capabilities = asyncio.run(streamer.capabilities())
    except (TypeError, ValueError) as error:
        raise InputError(f"the plugin refused its options: {error}") from error
    if spec.vocabulary and not getattr(capabilities, "keyterms", False):
        progress("the vocabulary is not sent, as this plugin takes none")
        streamer.settings["vocabulary_terms"] = 0
    if not streamer.takes_language:
        progress(
            f"the language ({spec.language}) is not sent, as we know no way to tell this plugin"
        )
        streamer.settings["language_sent"] = False
    if capabilities.streaming and not spec.batch:
        if getattr(capabilities, "manual_flush", False):
            streamer.flush_at(plugin.pauses)
        return streamer
    if not capabilities.offline_recognize:
        raise InputError("this plugin only streams, so it cannot run with --batch")
    whole_clips = RecogniserStreamer(
        streamer.recognise, plugin.pauses, batch=spec.batch, settings=streamer.settings
    )
    whole_clips.route = "bridged"
    return whole_clips


async def _feed(stream: Any, audio: AsyncIterator[Samples], watch: PauseWatch | None) -> None:
    async for block in audio:
        # A backlog comes as one block, and its pauses must still be where they were.
        for start in range(0, len(block), _PIECE_SAMPLES):
            stream.push_frame(_frame(piece := block[start : start + _PIECE_SAMPLES]))
            if watch and watch.ends_utterance(piece):
                stream.flush()
    stream.end_input()


async def _next_event(stream: Any, feeding: asyncio.Task[None], is_final_due: bool) -> Any:
    """None once the stream has ended, or has fallen quiet after the last audio."""
    coming = asyncio.ensure_future(anext(stream, None))
    try:
        await asyncio.wait([coming, feeding], return_when=asyncio.FIRST_COMPLETED)
        if not coming.done():
            quiet_s = _QUIET_WITH_A_FINAL_DUE_S if is_final_due else _QUIET_S
            await asyncio.wait([coming], timeout=quiet_s)
        if coming.done():
            return coming.result()
        return feeding.result()  # raises what stopped the feeding, if anything did
    finally:
        coming.cancel()
        await asyncio.gather(coming, return_exceptions=True)


def _frame(audio: Samples) -> Any:
    return rtc.AudioFrame(to_pcm(audio), SAMPLE_RATE, 1, len(audio))


def _captions(event: Any, segments: CountedSegments, awaits_final: bool) -> list[Caption]:
    if event.type == SpeechEventType.END_OF_SPEECH:
        return segments.end_open_turn() if awaits_final else segments.end_turn()
    if not event.alternatives:
        return []
    best = event.alternatives[0]
    words = tuple(
        CaptionWord(
            str(word),
            _time(word.start_time),
            _time(word.end_time),
            getattr(word, "speaker_id", None) or best.speaker_id,
        )
        for word in best.words or ()
    )
    confidence = best.confidence or None  # LiveKit gives 0 for what it does not know
    if event.type in _PARTIALS:
        return segments.partial(best.text.strip(), words, confidence)
    if event.type == SpeechEventType.FINAL_TRANSCRIPT:
        return segments.final(best.text.strip(), words, confidence, best.end_time or float("inf"))
    return []


def _time(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) else None


def _kind(error: Any) -> FailureKind:
    if isinstance(error, APIStatusError):
        is_close_code = not 100 <= error.status_code < 600
        return kind_of_status(error.status_code, "dropped" if is_close_code else "endpoint")
    if isinstance(error, APITimeoutError):
        return "timeout"
    return "connect" if isinstance(error, APIConnectionError) else "endpoint"
