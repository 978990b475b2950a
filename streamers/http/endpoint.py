"""A whole-clip model behind HTTP as an endpoint: cut at pauses, or with --batch given the clip."""

import io
import wave
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

import msgspec

from captionbench.harness.audio import PCM_SAMPLE_BYTES, Samples, to_pcm
from captionbench.harness.captions import Caption, Note
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import EndpointError
from captionbench.harness.options import read_options
from captionbench.harness.progress import Progress
from captionbench.streamers.hosted.endpoint import HostedEndpoint
from captionbench.streamers.hosted.pauses import PauseOptions
from captionbench.streamers.hosted.recogniser import RecogniserStreamer
from captionbench.streamers.http.client import Client
from captionbench.streamers.network.failures import kind_by_reason
from captionbench.streamers.network.secrets import without_secrets
from captionbench.streamers.protocols.openai_service import Deployment, ServiceOptions
from captionbench.streamers.protocols.settings import only_given, vocabulary_not_sent
from captionbench.streamers.protocols.unread import UnreadText

EVENT_STREAM = "text/event-stream"

Request = Callable[[bytes], Mapping[str, Any]]  # a WAV file, to the arguments of a POST
Answer = Callable[[Iterator[bytes], str], Iterator[Caption | Note]]  # a body and its content type


class HttpOptions(ServiceOptions, frozen=True, kw_only=True):
    requests_per_minute: Annotated[float, msgspec.Meta(gt=0)] | None = None
    retries: Annotated[int, msgspec.Meta(ge=0, le=20)] = 3
    request_timeout_s: Annotated[float, msgspec.Meta(gt=0)] = 120.0
    temperature: float | None = None
    pause_s: float | None = None
    max_utterance_s: float | None = None


class HttpEndpoint(HostedEndpoint):
    def __init__(
        self,
        spec: EndpointSpec,
        service: Deployment,
        options: HttpOptions,
        request: Request,
        answer: Answer,
        settings: Mapping[str, Any],
    ) -> None:
        self._access = service.access
        self._ignores_vocabulary = bool(spec.vocabulary) and not service.takes_vocabulary
        given = {"pause_s": options.pause_s, "max_utterance_s": options.max_utterance_s}
        pauses = read_options(PauseOptions, only_given(given), spec.label)
        transport = {
            "kind": "http",
            "follow_redirects": "same-origin",
            "retries": options.retries,
            "requests_per_minute": options.requests_per_minute,
            "request_timeout_s": options.request_timeout_s,
        }
        shown = without_secrets({**settings, **service.query, "transport": transport})

        def load(_progress: object) -> RecogniserStreamer:
            recognise = _Recogniser(service, options, request, answer)
            return RecogniserStreamer(recognise, pauses, batch=spec.batch, settings=shown)

        super().__init__(spec, load, Traits())

    async def start(self, progress: Progress) -> Traits:
        access = self._access
        access.prepare()  # a missing key or certificate is found before any process starts
        unsent = (
            vocabulary_not_sent(self._access.place, progress) if self._ignores_vocabulary else {}
        )
        traits = await super().start(progress)
        transport = {**traits.settings["transport"], **access.settings}
        settings = {**traits.settings, **unsent, "transport": transport}
        return replace(traits, settings=settings, secrets=access.secrets)


class _Recogniser:
    def __init__(
        self, service: Deployment, options: HttpOptions, request: Request, answer: Answer
    ) -> None:
        self._access = access = service.access
        self._request = request
        self._answer = answer
        self._client = Client(
            access,
            access.url_with(service.query).geturl(),
            access.headers(service.key_header),
            retries=options.retries,
            requests_per_minute=options.requests_per_minute,
            timeout_s=options.request_timeout_s,
        )

    def __call__(self, audio: Samples, sample_rate: int) -> Iterator[Caption | Note]:
        response = yield from self._client.post(**self._request(_wav(audio, sample_rate)))
        body = bytearray()

        def chunks() -> Iterator[bytes]:
            for chunk in self._client.chunks(response):
                body.extend(chunk)
                yield chunk

        content_type, has_text = response.headers.get("content-type", ""), False
        try:
            for update in self._answer(chunks(), content_type):
                has_text = has_text or isinstance(update, Note) or bool(update.text)
                yield update
            is_json = not content_type.startswith(EVENT_STREAM)
            if is_json and not has_text and (unread := UnreadText().examine(bytes(body))):
                yield unread
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            cause = f"sent a malformed answer ({error}): {body.decode(errors='replace')}"
            raise self._access.failure(cause, "malformed") from error
        except EndpointError as error:
            kind = kind_by_reason(str(error), error.kind)
            raise EndpointError(self._access.printable(str(error)), kind) from error
        finally:
            response.close()


def _wav(audio: Samples, sample_rate: int) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setnchannels(1)
        writer.setsampwidth(PCM_SAMPLE_BYTES)
        writer.setframerate(sample_rate)
        writer.writeframes(to_pcm(audio))
    return file.getvalue()
