"""ElevenLabs' Scribe, in real time."""

from base64 import b64encode
from collections import deque
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from captionbench.harness.audio import PCM_SAMPLE_BYTES
from captionbench.harness.captions import Caption, CaptionWord, Note
from captionbench.harness.endpoint import Endpoint, EndpointSpec, Traits
from captionbench.harness.errors import FailureKind, InputError
from captionbench.harness.options import read_options
from captionbench.harness.reference import bare_language
from captionbench.streamers.access import Access, Vendor
from captionbench.streamers.hosted.pauses import PauseOptions
from captionbench.streamers.protocols.commits import CommitAtPauses
from captionbench.streamers.protocols.relay import Relayed
from captionbench.streamers.protocols.segments import CountedSegments, ending_turn, sole_speaker
from captionbench.streamers.protocols.session import (
    NO_CAPTION,
    Message,
    Received,
    Session,
    reported,
)
from captionbench.streamers.protocols.settings import (
    ProtocolOptions,
    only_given,
    read_target,
    vendor_settings,
)
from captionbench.streamers.websocket.endpoint import WebSocketEndpoint

ELEVENLABS = Vendor(
    ("ELEVENLABS_API_KEY", "ELEVEN_API_KEY"),
    ("api.elevenlabs.io", "*.residency.elevenlabs.io", "api.us.elevenlabs.io"),
)
_MOST_TERMS, _LONGEST_TERM = 50, 20
_SHORTEST_COMMIT_S = 0.3  # less is refused, and may end the session
_REMEMBERED_FINALS = 8
# It has no last message, and its own commits look like the answers to ours.
_PATH = "/v1/speech-to-text/realtime"
_LINGER_S, _LINGER_FOR_ANSWER_S = 0.5, 3.0
_ERROR_KINDS: dict[str, FailureKind] = {
    "auth_error": "auth",
    "unaccepted_terms": "auth",
    "quota_exceeded": "rate_limit",
    "rate_limited": "rate_limit",
    "session_time_limit_exceeded": "expired",
    "insufficient_audio_activity": "expired",  # a long stretch without speech
}


class Options(ProtocolOptions, frozen=True, kw_only=True):
    model: str = "scribe_v2_realtime"
    language_code: str | None = None  # in place of --language
    sample_rate: Literal[8_000, 16_000, 22_050, 24_000, 44_100, 48_000] = 16_000
    commit_strategy: Literal["vad", "manual"] = "vad"
    vad_silence_threshold_secs: float | None = None
    vad_threshold: float | None = None
    include_timestamps: bool = True
    no_verbatim: bool | None = None
    diarize: bool | None = None
    pause_s: float | None = None
    max_utterance_s: float | None = None


class _Word(Struct, gc=False):
    text: str | None = None
    start: float | None = None
    end: float | None = None
    type: str | None = None
    speaker_id: str | None = None


class _Message(Struct, gc=False):
    message_type: str
    text: str | None = None
    words: tuple[_Word, ...] | None = None
    error: str | None = None
    warning: str = ""


_decode = msgspec.json.Decoder(_Message).decode


class ScribeSession(Session):
    ready = False

    def __init__(self, sample_rate: int, ends_turns: bool) -> None:
        self._sample_rate = sample_rate
        self._ends_turns = ends_turns
        self._segments = CountedSegments()
        self._finals: deque[Caption] = deque(maxlen=_REMEMBERED_FINALS)
        self._sent_s = self._committed_s = 0.0
        self._unanswered_commits = 0
        self._has_partial = self._closing = False

    def audio(self, frame: bytes) -> Message:
        self._sent_s += len(frame) / PCM_SAMPLE_BYTES / self._sample_rate
        return self._chunk(frame, "false")

    def flushing(self) -> Sequence[Message]:
        return self._commit() if self._sent_s - self._committed_s > _SHORTEST_COMMIT_S else ()

    def closing(self) -> Sequence[Message]:
        self._closing = True
        silence = bytes(round(_SHORTEST_COMMIT_S * self._sample_rate) * PCM_SAMPLE_BYTES)
        too_little = self._sent_s - self._committed_s <= _SHORTEST_COMMIT_S
        messages = [*([self.audio(silence)] if too_little else []), *self._commit()]
        self._decide_on_ending()
        return messages

    def receive(self, message: bytes) -> Received:
        received = self._handle(_decode(message))
        self._decide_on_ending()
        return received

    def _handle(self, message: _Message) -> Received:
        text = (message.text or "").strip()
        match message.message_type:
            case "partial_transcript" | "final_transcript" | "final_transcript_with_timestamps":
                self._has_partial = bool(text)  # only a commit ends a segment
                return self._segments.partial(text, _words(message))
            case "committed_transcript":
                return self._committed(text)
            case "committed_transcript_with_timestamps" | "diarized_transcript":
                return self._timed(text, _words(message))
            case "commit_throttled":
                self._count_answer()
                return NO_CAPTION
            case "session_started":
                self.ready = True
                return NO_CAPTION
            case "warning":
                return Note("warning", message.warning)
            case kind if message.error is not None:
                raise reported(f"{kind}: {message.error}", _ERROR_KINDS.get(kind, "endpoint"))
        return ()

    def _committed(self, text: str) -> Sequence[Caption]:
        self._count_answer()
        self._has_partial = False
        self.settled_s = self._sent_s  # until its word times say better
        captions = self._segments.final(text)
        if text:
            if self._ends_turns and not self._closing:
                captions[0] = ending_turn(captions[0])
            self._finals.append(captions[0])
        return captions

    def _timed(self, text: str, words: tuple[CaptionWord, ...]) -> Sequence[Caption]:
        """A second copy of a final, which may come after the next segment has begun."""
        same = [at for at, final in enumerate(self._finals) if final.text == text]
        if not same:
            return self._committed(text) and self._timed(text, words) if text else ()
        at = next((at for at in same if not self._finals[at].words), same[-1])
        self._finals[at] = replace(self._finals[at], words=words, speaker=sole_speaker(words))
        if words and words[-1].end is not None and at == len(self._finals) - 1:
            self.settled_s = words[-1].end
        return [self._finals[at]]

    def _commit(self) -> Sequence[Message]:
        self._committed_s = self._sent_s
        self._unanswered_commits += 1
        return [self._chunk(b"", "true")]

    def _count_answer(self) -> None:
        self._unanswered_commits = max(0, self._unanswered_commits - 1)

    def _decide_on_ending(self) -> None:
        self.finished = self._closing and not (self._has_partial and self._unanswered_commits)
        self.linger_s = (
            _LINGER_FOR_ANSWER_S if self._unanswered_commits or self._has_partial else _LINGER_S
        )

    def _chunk(self, audio: bytes, commit: str) -> str:
        return (
            f'{{"message_type":"input_audio_chunk","audio_base_64":"{b64encode(audio).decode()}",'
            f'"commit":{commit},"sample_rate":{self._sample_rate}}}'
        )


def _words(message: _Message) -> tuple[CaptionWord, ...]:
    return tuple(
        CaptionWord(word.text, word.start, word.end, word.speaker_id)
        for word in message.words or ()
        if word.text and word.type in ("word", None)
    )


def _check(spec: EndpointSpec, options: Options) -> None:
    too_long = [term for term in spec.vocabulary if len(term) > _LONGEST_TERM]
    if too_long or len(spec.vocabulary) > _MOST_TERMS:
        found = f'"{too_long[0]}" is longer' if too_long else f"there are {len(spec.vocabulary)}"
        raise InputError(
            f"{spec.label}: ElevenLabs takes {_MOST_TERMS} terms of up to {_LONGEST_TERM} "
            f"characters, and {found}; give it a list of its own with "
            f"--option {spec.label}.vocabulary=FILE"
        )
    if options.diarize and options.model.startswith("scribe_v2"):
        raise InputError(f"{spec.label}: diarize needs --option model=scribe_v3_live")
    if options.commit_strategy == "vad" and (options.pause_s or options.max_utterance_s):
        raise InputError(
            f"{spec.label}: pause_s and max_utterance_s need commit_strategy=manual; "
            "the server's own pause is vad_silence_threshold_secs"
        )


def create(spec: EndpointSpec) -> Endpoint:
    url, options = read_target(spec, Options, f"wss://api.elevenlabs.io{_PATH}")
    url = url if url.path.strip("/") else url._replace(path=_PATH)
    _check(spec, options)
    by_server = options.commit_strategy == "vad"
    query = vendor_settings(
        options,
        model_id=options.model,
        audio_format=f"pcm_{options.sample_rate}",
        language_code=options.language_code or bare_language(spec.language),
        keyterms=spec.vocabulary,
        **dict.fromkeys(("model", "sample_rate", "pause_s", "max_utterance_s")),
    )
    endpoint = WebSocketEndpoint(
        Access(spec.label, url, ELEVENLABS, options),
        lambda: ScribeSession(options.sample_rate, by_server),
        Traits(options.sample_rate, ends_turns=by_server),
        query=query,
        key_header=("xi-api-key", ""),
    )
    if by_server:
        return Relayed(endpoint)
    given = {"pause_s": options.pause_s, "max_utterance_s": options.max_utterance_s}
    pauses = read_options(PauseOptions, only_given(given), spec.label)
    return CommitAtPauses(Relayed(endpoint), spec, pauses)
