"""A LiveKit plugin as a streamer. This runs in the child process."""

import asyncio
import inspect
import logging
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib import import_module, metadata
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
from captionbench.harness.errors import EndpointError, FailureKind, InputError, unknown_choice
from captionbench.harness.machine.speech_detector import SAMPLE_RATE
from captionbench.harness.progress import Progress
from captionbench.streamers.access import kind_of_status
from captionbench.streamers.bridges.livekit_plugin import Plugin
from captionbench.streamers.hosted.pauses import PauseOptions
from captionbench.streamers.hosted.recogniser import RecogniserStreamer
from captionbench.streamers.network.secrets import is_secret, saved_variables, without_secrets
from captionbench.streamers.protocols.segments import CountedSegments

_NO_RETRIES = APIConnectOptions(max_retry=0)
_KEY_ARGUMENTS = ("api_key", "speech_key")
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
        self._class = _plugin_class(plugin)
        self._arguments = _arguments(self._class, plugin, spec.language)
        self.settings = {
            "bridge": f"livekit-agents {metadata.version('livekit-agents')}",
            "plugin": f"{plugin.module}:{plugin.class_name}",
            "retries": 0,
            "arguments": without_secrets(
                {name: value for name, value in self._arguments.items() if "://" not in str(value)}
            ),
        }

    async def capabilities(self) -> Any:
        async with self._recogniser() as recogniser:
            return recogniser.capabilities

    async def captions(self, audio: AsyncIterator[Samples]) -> AsyncIterator[list[Caption]]:
        segments, awaits_final = CountedSegments(), False
        with self._as_endpoint_errors():
            async with (
                self._recogniser() as recogniser,
                recogniser.stream(conn_options=_NO_RETRIES) as stream,
            ):
                feeding = asyncio.create_task(_feed(stream, audio))
                try:
                    async for event in stream:
                        if captions := _captions(event, segments, awaits_final):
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
        async with http_context.open(), self._class(**self._arguments) as recogniser:
            if self._spec.vocabulary and getattr(recogniser.capabilities, "keyterms", False):
                # The one way to give terms that plugins share; their own arguments all differ.
                recogniser._update_session_keyterms(list(self._spec.vocabulary))
            yield recogniser

    @contextmanager
    def _as_endpoint_errors(self) -> Iterator[None]:
        try:
            yield
        except APIError as error:
            message = " ".join(str(error).split())
            for secret in self._secrets:
                message = message.replace(secret, "***")
            raise EndpointError(f"the plugin failed: {message}", _kind(error)) from error


def load_streamer(spec: EndpointSpec, plugin: Plugin, progress: Progress) -> object:
    logging.getLogger("livekit").addHandler(logging.NullHandler())  # failures reach us as errors
    _prepare_environment(plugin)
    streamer = LiveKitStreamer(spec, plugin)
    try:
        capabilities = asyncio.run(streamer.capabilities())
    except (TypeError, ValueError) as error:
        raise InputError(f"the plugin refused its options: {error}") from error
    if spec.vocabulary and not getattr(capabilities, "keyterms", False):
        progress("the vocabulary is not sent, as this plugin takes none")
        streamer.settings["vocabulary_terms"] = 0
    if capabilities.streaming and not spec.batch:
        return streamer
    if not capabilities.offline_recognize:
        raise InputError("this plugin only streams, so it cannot run with --batch")
    whole_clips = RecogniserStreamer(
        streamer.recognise, PauseOptions(), batch=spec.batch, settings=streamer.settings
    )
    whole_clips.route = "bridged"
    return whole_clips


def _prepare_environment(plugin: Plugin) -> None:
    """Plugins read their keys from the environment, and send them wherever they are pointed."""
    if plugin.elsewhere:
        for name in [name for name, value in os.environ.items() if is_secret(name, value)]:
            del os.environ[name]
    else:
        os.environ.update({**saved_variables(), **os.environ})
    if plugin.ca_file:
        os.environ["SSL_CERT_FILE"] = plugin.ca_file


def _plugin_class(plugin: Plugin) -> Any:
    try:
        module = import_module(plugin.module)
    except ModuleNotFoundError as error:
        if not plugin.module.startswith("livekit.plugins."):
            raise InputError(f"there is no module {error.name}") from error
        package = plugin.module.replace(".", "-").replace("_", "-")
        raise InputError(f"the plugin is not installed; run: pip install {package}") from error
    if not hasattr(module, plugin.class_name):
        classes = [name for name in dir(module) if "STT" in name]
        raise unknown_choice("class", plugin.class_name, classes)
    return getattr(module, plugin.class_name)


def _arguments(plugin_class: Any, plugin: Plugin, language: str) -> dict[str, Any]:
    parameters = inspect.signature(plugin_class).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in plugin.arguments.keys() - parameters.keys():
            raise unknown_choice("option", name, parameters)
    ours: dict[str, Any] = {"language": language, "languages": [language], "interim_results": True}
    if plugin.key or plugin.elsewhere:
        ours |= dict.fromkeys(_KEY_ARGUMENTS, plugin.key or "none")  # plugins insist on one
    return {name: value for name, value in ours.items() if name in parameters} | dict(
        plugin.arguments
    )


async def _feed(stream: Any, audio: AsyncIterator[Samples]) -> None:
    async for block in audio:
        stream.push_frame(_frame(block))
    stream.end_input()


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
