"""OpenAI's Realtime transcription, at OpenAI, Azure or a compatible server."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from captionbench.harness.captions import Caption, Note
from captionbench.harness.endpoint import Endpoint, EndpointSpec, Traits
from captionbench.harness.errors import EndpointError, FailureKind, InputError
from captionbench.harness.options import read_options
from captionbench.streamers.hosted.pauses import PauseOptions
from captionbench.streamers.protocols.commits import (
    CommitAtIntervals,
    CommitAtPauses,
    FlushableEndpoint,
)
from captionbench.streamers.protocols.openai_items import Item, Items
from captionbench.streamers.protocols.openai_service import Deployment, ServiceOptions, locate
from captionbench.streamers.protocols.session import (
    Message,
    Received,
    Session,
    TaggedMessages,
    as_json,
    reported,
)
from captionbench.streamers.protocols.settings import (
    only_given,
    read_protocol_options,
    refuse_batch,
    with_extra,
)
from captionbench.streamers.utterance_failures import UtteranceFailures
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint

SAMPLE_RATE = 24_000  # the only rate that it takes
SESSION_LIMIT_S = 3600
DEFAULT_MODEL = "gpt-live-transcribe"
_MODELS_WITH_SERVER_VAD = ("whisper-1", "gpt-4o-")
_TRANSCRIPTION = "conversation.item.input_audio_transcription"
_ERROR_KINDS: dict[str | None, FailureKind] = {
    "invalid_api_key": "auth",
    "rate_limit_exceeded": "rate_limit",
    "insufficient_quota": "rate_limit",
    "session_expired": "expired",
}

Commit = Literal["pauses", "interval", "server"]


class Options(ServiceOptions, frozen=True, kw_only=True):
    commit: Commit | None = None  # by default "server" for models that can, or else "pauses"
    pause_s: Annotated[float, Meta(ge=0.05, le=10)] = 0.5
    max_utterance_s: float | None = None
    commit_interval_s: Annotated[float, Meta(ge=0.1, le=600)] = 2.0
    delay: str | None = None


class _Problem(Struct):
    message: str | None = None
    code: str | None = None


class _Updated(Struct, tag="session.updated"):
    pass


class _SpeechStopped(Struct, tag="input_audio_buffer.speech_stopped"):
    item_id: str | None = None


class _Committed(Struct, tag="input_audio_buffer.committed"):
    item_id: str | None = None


class _Delta(Struct, tag=f"{_TRANSCRIPTION}.delta", gc=False):
    item_id: str | None = None
    delta: str | None = None


class _Intermediate(Struct, tag=f"{_TRANSCRIPTION}.intermediate", gc=False):
    """Azure's MAI models send it."""

    intermediate: str
    item_id: str | None = None


class _Completed(Struct, tag=f"{_TRANSCRIPTION}.completed"):
    transcript: str
    item_id: str | None = None


class _Failed(Struct, tag=f"{_TRANSCRIPTION}.failed"):
    error: _Problem
    item_id: str | None = None


class _Error(Struct, tag="error"):
    error: _Problem


_MESSAGES = TaggedMessages(
    _Updated | _SpeechStopped | _Committed | _Delta | _Intermediate | _Completed | _Failed | _Error
)


class RealtimeSession(Session):
    """It has no closing message: we commit, and close once every item has been transcribed."""

    ready = False

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = settings
        self._items = Items()
        self._ended_by_server: Item | None = None  # its commit is no answer to one of ours
        self._unanswered_commits = 0
        self._closing = False
        self._failures = UtteranceFailures(most_in_a_row=None)

    def opening(self) -> Sequence[Message]:
        return [as_json({"type": "session.update", "session": self._settings})]

    def audio(self, frame: bytes) -> Message:
        return f'{{"type":"input_audio_buffer.append","audio":"{b64encode(frame).decode()}"}}'

    def flushing(self) -> Sequence[Message]:
        self._unanswered_commits += 1
        return [as_json({"type": "input_audio_buffer.commit"})]

    def closing(self) -> Sequence[Message]:
        self._closing = True
        return self.flushing()

    def receive(self, message: bytes) -> Received:
        received = self._handle(_MESSAGES.decode(message))
        self.finished = self._closing and not self._unanswered_commits and not self._items.open
        return received

    def closed(self) -> Sequence[Caption]:
        self._failures.at_close()
        return ()

    def _handle(self, event: object) -> Received:
        match event:
            case _Delta(name, delta) if delta:
                (item := self._items.with_text(name)).add(delta)
                return [item.caption()]
            case _Intermediate(guess, name):
                (item := self._items.with_text(name)).guess = guess
                return [item.caption()]
            case _Completed(transcript, name):
                self._failures.transcribed()
                item = self._items.close(name)
                item.text, item.guess = transcript, ""
                return [item.caption(final=True)]
            case _Committed(name):
                if self._items.commit(name) is not self._ended_by_server:
                    self._count_answer()
            case _SpeechStopped(name):
                self._ended_by_server = item = self._items.with_audio(name)
                return [item.caption(end_of_turn=True)]
            case _Updated():
                self.ready = True
            case _Error(_Problem(code="input_audio_buffer_commit_empty")):
                self._count_answer()
            case _Failed(problem, name):
                self._items.close(name)
                return self._failures.failed(_failure(problem))
            case _Error(problem):
                return self._outlive(problem)
        return ()

    def _outlive(self, problem: _Problem) -> Note:
        """Once the session is set up, most errors leave it open. The server closes it if not."""
        error = _failure(problem)
        if not self.ready:
            raise error
        if "commit" in f"{problem.code} {problem.message}".lower():
            self._count_answer()
        self._failures.failed(error)
        return Note("warning", f"the endpoint {error}")

    def _count_answer(self) -> None:
        self._unanswered_commits = max(0, self._unanswered_commits - 1)


def _failure(problem: _Problem) -> EndpointError:
    return reported(problem.message or problem.code, _ERROR_KINDS.get(problem.code, "endpoint"))


def commit_policy(service: Deployment, options: Options) -> Commit:
    has_own = service.model.startswith(_MODELS_WITH_SERVER_VAD)
    return options.commit or ("server" if has_own else "pauses")


def session_settings(spec: EndpointSpec, service: Deployment, options: Options) -> dict[str, Any]:
    if options.commit == "server" and service.is_microsofts:
        raise InputError(
            f"{spec.label}: {service.model} finds no pauses itself; drop commit=server"
        )
    transcription = {"model": service.name, "delay": options.delay}
    server_vad = {"type": "server_vad", "silence_duration_ms": round(options.pause_s * 1000)}
    audio_input = {
        "format": {"type": "audio/pcm", "rate": SAMPLE_RATE},
        "transcription": only_given(transcription) | service.hints(spec, options.prompt),
        "turn_detection": server_vad if commit_policy(service, options) == "server" else None,
    }
    return with_extra({"type": "transcription", "audio": {"input": audio_input}}, options)


def committing(
    endpoint: FlushableEndpoint, spec: EndpointSpec, service: Deployment, options: Options
) -> Endpoint:
    match commit_policy(service, options):
        case "server":
            return endpoint
        case "interval":
            return CommitAtIntervals(endpoint, options.commit_interval_s)
        case "pauses":
            given = {"pause_s": options.pause_s, "max_utterance_s": options.max_utterance_s}
            return CommitAtPauses(
                endpoint, spec, read_options(PauseOptions, only_given(given), spec.label)
            )


def create(spec: EndpointSpec) -> Endpoint:
    refuse_batch(spec)
    options = read_protocol_options(Options, spec.options, spec.label)
    service = locate(spec, options, DEFAULT_MODEL, "realtime", websocket=True)
    session = session_settings(spec, service, options)
    settings = {"session": session, "commit": commit_policy(service, options)}
    endpoint = WebSocketEndpoint(
        service.access,
        lambda: RealtimeSession(session),
        Traits(SAMPLE_RATE, session_limit_s=SESSION_LIMIT_S, settings=settings),
        query={"intent": "transcription", **service.query},
        key_header=service.key_header,
        ignores_vocabulary=bool(spec.vocabulary) and not service.takes_vocabulary,
    )
    return committing(endpoint, spec, service, options)
