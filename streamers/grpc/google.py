"""Google Cloud Speech-to-Text v2."""

from fnmatch import fnmatchcase
from functools import partial
from typing import Annotated, Any
from urllib.parse import SplitResult

from google.cloud.speech_v2.types import cloud_speech
from msgspec import Meta

from captionbench.harness.audio import PCM_SAMPLE_BYTES
from captionbench.harness.captions import CaptionWord
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import InputError
from captionbench.streamers.access import Access, Vendor
from captionbench.streamers.grpc.endpoint import GrpcEndpoint, read_grpc_url
from captionbench.streamers.grpc.google_account import TOKEN_ADVICE, ServiceAccount
from captionbench.streamers.grpc.recognition import Recognised, RecognitionSession, serialised
from captionbench.streamers.network.secrets import environment
from captionbench.streamers.protocols.locales import locale_of
from captionbench.streamers.protocols.relay import Relayed
from captionbench.streamers.protocols.session import Message
from captionbench.streamers.protocols.settings import (
    ProtocolOptions,
    SampleRate,
    only_given,
    read_protocol_options,
    with_extra,
)

_HOSTS = ("speech.googleapis.com", "*-speech.googleapis.com")
_METHOD = "/google.cloud.speech.v2.Speech/StreamingRecognize"
_SESSION_LIMIT_S = 300
_LARGEST_FRAME_BYTES = 15_000
_OWN_LOCALES = {"zh-CN": "cmn-Hans-CN", "zh-TW": "cmn-Hant-TW", "he-IL": "iw-IL", "nb-NO": "no-NO"}
_Request = cloud_speech.StreamingRecognizeRequest.pb()


class Options(ProtocolOptions, frozen=True, kw_only=True):
    credentials_file: str | None = None
    project: str | None = None
    location: Annotated[str, Meta(pattern="^[a-z0-9-]+$")] = "global"
    recognizer: str = "_"
    model: str = "long"
    language_code: str | None = None  # in place of --language
    sample_rate: SampleRate = 16_000
    interim_results: bool = True
    enable_word_time_offsets: bool | None = None  # by default, where the model has them
    enable_automatic_punctuation: bool | None = None
    boost: float | None = None


class GoogleSession(RecognitionSession):
    response = cloud_speech.StreamingRecognizeResponse.pb()

    def audio(self, frame: bytes) -> Message:
        return bytes(_Request(audio=frame).SerializeToString())

    def recognised(self, result: Any) -> Recognised:
        best = result.alternatives[0]
        words = tuple(
            CaptionWord(
                w.word, _seconds(w.start_offset), _seconds(w.end_offset), w.speaker_label or None
            )
            if w.HasField("end_offset")
            else CaptionWord(w.word, speaker=w.speaker_label or None)
            for w in best.words
        )
        end_s = _seconds(result.result_end_offset)
        return Recognised(best.transcript, result.is_final, end_s, words, best.confidence or None)


def _seconds(duration: Any) -> float:
    return float(duration.seconds + duration.nanos / 1e9)


def _is_google(url: SplitResult) -> bool:
    return url.scheme == "grpcs" and any(fnmatchcase(url.hostname or "", host) for host in _HOSTS)


def _account(spec: EndpointSpec, url: SplitResult, options: Options) -> ServiceAccount | None:
    path = options.credentials_file
    if options.token_env or options.key_env:
        if path:
            raise InputError(f"{spec.label}: give only one of credentials_file, token_env, key_env")
    elif _is_google(url) and not (path := path or environment("GOOGLE_APPLICATION_CREDENTIALS")):
        raise InputError(
            f"{spec.label}: set GOOGLE_APPLICATION_CREDENTIALS to a service account's key file, "
            f"or {TOKEN_ADVICE}"
        )
    return ServiceAccount(path, spec.label) if path else None


def _streaming_config(spec: EndpointSpec, options: Options) -> dict[str, Any]:
    has_word_times = not options.model.startswith("chirp_3")
    word_times = options.enable_word_time_offsets
    if word_times and not has_word_times:
        raise InputError(f"{spec.label}: {options.model} gives no word times while it streams")
    features = {
        "enable_word_time_offsets": has_word_times if word_times is None else word_times,
        "enable_automatic_punctuation": options.enable_automatic_punctuation,
    }
    pcm = {
        "encoding": "LINEAR16",
        "sample_rate_hertz": options.sample_rate,
        "audio_channel_count": 1,
    }
    phrases = [only_given({"value": term, "boost": options.boost}) for term in spec.vocabulary]
    adaptation = {"phrase_sets": [{"inline_phrase_set": {"phrases": phrases}}]}
    config = {
        "explicit_decoding_config": pcm,
        "model": options.model,
        "language_codes": [options.language_code or locale_of(spec, _OWN_LOCALES)],
        "features": only_given(features),
        "adaptation": adaptation if phrases else None,
    }
    partials = {"interim_results": options.interim_results}
    return with_extra({"config": only_given(config), "streaming_features": partials}, options)


def create(spec: EndpointSpec) -> Relayed:
    options = read_protocol_options(Options, spec.options, spec.label)
    regional = "" if options.location == "global" else f"{options.location}-"
    url = read_grpc_url(spec, f"grpcs://{regional}speech.googleapis.com")
    if _is_google(url) and options.model.startswith("chirp") and not regional:
        raise InputError(f"{spec.label}: {options.model} needs a location, as in location=eu")
    settings = _streaming_config(spec, options)
    account = _account(spec, url, options)
    project = options.project or (account and account.project)
    if _is_google(url) and not (project := project or environment("GOOGLE_CLOUD_PROJECT")):
        raise InputError(f"{spec.label}: set GOOGLE_CLOUD_PROJECT, or give --option project=ID")
    place = f"projects/{project or '-'}/locations/{options.location}"
    fields = {
        "recognizer": f"{place}/recognizers/{options.recognizer}",
        "streaming_config": settings,
    }
    first = serialised(fields, _Request(), spec.label)
    access = Access(spec.label, url, Vendor(), options, [account.key_id] if account else [])
    longest_ms = _LARGEST_FRAME_BYTES * 1000 // (options.sample_rate * PCM_SAMPLE_BYTES)
    endpoint = GrpcEndpoint(
        access,
        _METHOD,
        lambda: GoogleSession(first),
        Traits(options.sample_rate, frame_limits_ms=(5, longest_ms), settings=fields),
        key_header=("x-goog-api-key", ""),
        token=partial(account.token, access.hide) if account else None,
    )
    return Relayed(endpoint, _SESSION_LIMIT_S)
