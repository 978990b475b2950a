"""NVIDIA Riva and its speech NIMs, on your own server or at NVIDIA."""

from typing import Any

from riva.client.proto import riva_asr_pb2 as messages

from captionbench.harness.captions import CaptionWord
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import InputError
from captionbench.streamers.access import Access, Vendor
from captionbench.streamers.grpc.endpoint import GrpcEndpoint, read_grpc_url
from captionbench.streamers.grpc.recognition import Recognised, RecognitionSession, serialised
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

NVIDIA = Vendor(("NVIDIA_API_KEY",), ("grpc.nvcf.nvidia.com",))
_METHOD = "/nvidia.riva.asr.RivaSpeechRecognition/StreamingRecognize"


class Options(ProtocolOptions, frozen=True, kw_only=True):
    model: str | None = None
    function_id: str | None = None  # which model, at NVIDIA
    language_code: str | None = None  # in place of --language
    sample_rate: SampleRate = 16_000
    interim_results: bool = True
    enable_automatic_punctuation: bool | None = None
    verbatim_transcripts: bool | None = None
    stop_history: int | None = None
    enable_speaker_diarization: bool = False
    max_speaker_count: int | None = None
    boost: float = 20.0


class RivaSession(RecognitionSession):
    response = messages.StreamingRecognizeResponse

    def __init__(self, first_request: bytes, names_speakers: bool) -> None:
        super().__init__(first_request)
        self._names_speakers = names_speakers  # the first speaker and none are both 0

    def audio(self, frame: bytes) -> Message:
        return bytes(messages.StreamingRecognizeRequest(audio_content=frame).SerializeToString())

    def recognised(self, result: Any) -> Recognised:
        best = result.alternatives[0]
        labelled = self._names_speakers and result.is_final
        words = tuple(
            CaptionWord(
                word.word,
                word.start_time / 1000,
                word.end_time / 1000,
                str(word.speaker_tag) if labelled else None,
            )
            if word.end_time
            else CaptionWord(word.word)
            for word in best.words
        )
        end_s = (words[-1].end if words else None) or result.audio_processed
        # Its confidence is on a scale that depends on the decoder.
        return Recognised(best.transcript, result.is_final, end_s, words, None)


def create(spec: EndpointSpec) -> Relayed:
    options = read_protocol_options(Options, spec.options, spec.label)
    hosted = f"grpcs://{NVIDIA.hosts[0]}"
    url = read_grpc_url(spec, hosted if options.function_id else "grpc://127.0.0.1:50051")
    access = Access(spec.label, url, NVIDIA, options)
    if access.at_vendor and not (options.function_id or options.headers):
        raise InputError(f"{spec.label}: name NVIDIA's model with --option function_id=ID")
    speakers = {"enable_speaker_diarization": True, "max_speaker_count": options.max_speaker_count}
    terms = list(spec.vocabulary)
    config = {
        "encoding": "LINEAR_PCM",
        "sample_rate_hertz": options.sample_rate,
        "audio_channel_count": 1,
        "max_alternatives": 1,
        "language_code": options.language_code or locale_of(spec, {"ar-SA": "ar-AR"}),
        "model": options.model,
        "enable_word_time_offsets": True,
        "enable_automatic_punctuation": options.enable_automatic_punctuation,
        "verbatim_transcripts": options.verbatim_transcripts,
        "speech_contexts": [{"phrases": terms, "boost": options.boost}] if terms else None,
        "diarization_config": only_given(speakers) if options.enable_speaker_diarization else None,
        "endpointing_config": only_given({"stop_history": options.stop_history}) or None,
    }
    streaming = {"config": only_given(config), "interim_results": options.interim_results}
    settings = with_extra(streaming, options)
    request = messages.StreamingRecognizeRequest()
    first = serialised({"streaming_config": settings}, request, spec.label)
    names_speakers = request.streaming_config.config.diarization_config.enable_speaker_diarization
    endpoint = GrpcEndpoint(
        access,
        _METHOD,
        lambda: RivaSession(first, names_speakers),
        Traits(options.sample_rate, settings=settings),
        headers=only_given({"function-id": options.function_id}),
    )
    return Relayed(endpoint)
