"""OpenAI's audio/transcriptions, at OpenAI, Azure or a compatible server."""

from collections.abc import Iterator
from typing import Any

import msgspec

from captionbench.harness.captions import Caption, CaptionWord, Note
from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.errors import EndpointError, InputError
from captionbench.streamers.http.endpoint import EVENT_STREAM, HttpEndpoint, HttpOptions
from captionbench.streamers.protocols.openai_service import locate
from captionbench.streamers.protocols.session import as_json, reported
from captionbench.streamers.protocols.settings import read_protocol_options, with_extra
from captionbench.streamers.protocols.unread import UnreadText


class Options(HttpOptions, frozen=True, kw_only=True):
    stream: bool = False  # show the text as it is generated
    word_times: bool = False  # whisper-1 only, and slower


class _Word(msgspec.Struct):
    word: str
    start: float | None = None
    end: float | None = None


class _Transcription(msgspec.Struct):
    text: str
    words: tuple[_Word, ...] | None = None


class _Content(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    delta: _Content
    finish_reason: str | None = None


class _Event(msgspec.Struct):
    """OpenAI's have a type, and vLLM's have choices."""

    type: str | None = None
    delta: Any = None
    text: Any = None
    choices: tuple[_Choice, ...] = ()
    error: Any = None


def read_answer(chunks: Iterator[bytes], content_type: str) -> Iterator[Caption | Note]:
    """A model that cannot stream ignores the request to, so the content type decides."""
    if content_type.startswith(EVENT_STREAM):
        yield from _streamed(chunks)
        return
    answer = msgspec.json.decode(b"".join(chunks), type=_Transcription)
    words = tuple(CaptionWord(w.word.strip(), w.start, w.end) for w in answer.words or ())
    yield Caption(0, answer.text.strip(), True, words)


def _streamed(chunks: Iterator[bytes]) -> Iterator[Caption | Note]:
    text, has_final, is_whole, unread = "", False, False, UnreadText()
    for line in _lines(chunks):
        field, _, data = line.partition(b":")
        if field != b"data":
            continue
        if data.strip() == b"[DONE]":
            is_whole = True
            continue
        match msgspec.json.decode(data, type=_Event):
            case _Event(error=error) if error:
                raise reported(as_json(error))
            case _Event("transcript.text.delta", delta=str(delta)):
                text += delta
            case _Event("transcript.text.done", text=str(whole)):
                text, has_final = whole, True
            case _Event(choices=[choice, *_]):
                # vLLM finishes each 30 s of a long clip, so only the end of the answer is final.
                text += choice.delta.content or ""
                is_whole = bool(choice.finish_reason)
            case _:
                yield from filter(None, [unread.examine(data)])
                continue
        unread.shown([caption := Caption(0, text.strip(), has_final)])
        yield caption
    if not (has_final or is_whole):
        raise EndpointError("the answer ended before transcript.text.done or [DONE]", "dropped")
    if not has_final:
        yield Caption(0, text.strip(), True)


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    unfinished = b""
    for chunk in chunks:
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        yield from lines
    yield unfinished


def _form(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        f"{name}[]" if isinstance(value, list) else name: value for name, value in settings.items()
    }


def create(spec: EndpointSpec) -> HttpEndpoint:
    options = read_protocol_options(Options, spec.options, spec.label)
    service = locate(spec, options, "gpt-transcribe", "audio/transcriptions")
    is_whisper = "whisper" in f"{service.model} {service.name}".lower()
    if options.word_times and service.access.at_vendor and not is_whisper:
        raise InputError(
            f"{spec.label}: {service.model} gives no word times; drop word_times, which no delay "
            "needs, or add --option model=whisper-1"
        )
    fields = {
        "model": service.name,
        **service.hints(spec, options.prompt),
        "response_format": "verbose_json" if options.word_times else "json",
        "timestamp_granularities": ["word"] if options.word_times else None,
        "temperature": options.temperature,
        "stream": options.stream or None,
    }
    settings = with_extra(fields, options)
    form = _form(settings)

    def request(wav: bytes) -> dict[str, Any]:
        return {"data": form, "files": {"file": ("audio.wav", wav, "audio/wav")}}

    return HttpEndpoint(spec, service, options, request, read_answer, settings)
