"""Every kind of endpoint, by name. A module's `create(spec)` makes one, without any I/O."""

from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec

from captionbench.harness.endpoint import Endpoint, EndpointSpec
from captionbench.harness.errors import needs_extra, unknown_choice
from captionbench.streamers.plugins import entry_points

# A module that each extra installs, by which to tell whether it is there without importing it.
_EXTRA_MODULES = {
    "grpc": ("h2", "google.cloud.speech_v2"),
    "livekit": ("livekit",),
    "nemo": ("nemo",),
    "riva": ("h2", "riva"),
    "soundcard": ("sounddevice",),
    "transformers": ("transformers", "torch"),
    "webrtc": ("aiortc",),
}


def _is_installed(module: str) -> bool:
    try:
        return bool(find_spec(module))
    except ModuleNotFoundError:  # a package above it
        return False


@dataclass(frozen=True)
class Kind:
    module: str  # under captionbench.streamers, imported only when used
    summary: str
    extra: str | None = None

    @property
    def missing_module(self) -> str | None:
        modules = _EXTRA_MODULES[self.extra] if self.extra else ()
        return next((module for module in modules if not _is_installed(module)), None)

    @property
    def missing_extra(self) -> str | None:
        return self.extra if self.missing_module else None


KINDS = {
    "whisper": Kind("local.whisper", "Whisper on this machine, with partials and finals"),
    "pocketsphinx": Kind("local.sphinx", "PocketSphinx on this machine; needs no download"),
    "transformers": Kind("local.hugging_face", "Any Hugging Face recogniser", "transformers"),
    "nemo": Kind("local.nemo", "NVIDIA NeMo, cache-aware streaming or offline", "nemo"),
    "deepgram": Kind("protocols.deepgram", "Deepgram v1 live, at Deepgram or any URL"),
    "deepgram-flux": Kind("protocols.deepgram_flux", "Deepgram Flux (v2)"),
    "assemblyai": Kind("protocols.assemblyai", "AssemblyAI streaming v3"),
    "openai-realtime": Kind("protocols.openai_realtime", "OpenAI or Azure Realtime transcription"),
    "speechmatics": Kind("protocols.speechmatics", "Speechmatics, with sounds and speakers"),
    "soniox": Kind("protocols.soniox", "Soniox real-time"),
    "elevenlabs": Kind("protocols.elevenlabs", "ElevenLabs Scribe, in real time"),
    "azure-speech": Kind("protocols.azure_speech", "Azure Speech, at Azure or in a container"),
    "aws-transcribe": Kind("protocols.aws_transcribe", "AWS Transcribe streaming"),
    "google": Kind("grpc.google", "Google Cloud Speech-to-Text v2", "grpc"),
    "riva": Kind("grpc.riva", "NVIDIA Riva or a speech NIM", "riva"),
    "wyoming": Kind("protocols.wyoming", "A Wyoming server, as Home Assistant uses"),
    "vosk": Kind("protocols.vosk", "A Vosk WebSocket server"),
    "gladia": Kind("described.shipped", "Gladia live (v2)"),
    "rev-ai": Kind("described.shipped", "Rev AI streaming"),
    "mistral": Kind("described.shipped", "Mistral's Voxtral, in real time"),
    "vllm": Kind("described.shipped", "A vLLM server's realtime transcription"),
    "whisperlivekit": Kind("described.shipped", "A WhisperLiveKit server, in its own protocol"),
    "whisper-live": Kind("described.shipped", "Collabora's WhisperLive server"),
    "sherpa-onnx": Kind("described.shipped", "A sherpa-onnx streaming WebSocket server"),
    "websocket": Kind("described.endpoint", "A private protocol, described in TOML"),
    "webrtc": Kind("webrtc.plain", "WebRTC with a plain HTTP offer and answer", "webrtc"),
    "openai-webrtc": Kind("webrtc.openai", "OpenAI or Azure Realtime over WebRTC", "webrtc"),
    "openai": Kind("http.transcriptions", "OpenAI, Azure or compatible transcription over HTTP"),
    "openai-chat": Kind("http.chat_audio", "OpenAI or Azure chat-audio models over HTTP"),
    "livekit": Kind("bridges.livekit", "Any LiveKit Agents speech-to-text plugin", "livekit"),
    "audiobench": Kind("plugins.audiobench", "An installed audiobench adapter"),
    "python": Kind("plugins.python", "Your own class or function: python:module:factory"),
    "broadcast": Kind("broadcast.endpoint", "A captioning service, over RTMP, SRT or UDP"),
    "soundcard": Kind("soundcard.endpoint", "A captioner that listens to a device", "soundcard"),
}


def endpoint_kinds() -> dict[str, Kind]:
    """Ours, then those of installed plugins, which cannot take a name of ours."""
    plugins = {
        name: Kind("plugins.installed", f"A plugin of {entry_points.package_of(entry)}")
        for name, entry in sorted(entry_points.installed(*entry_points.GROUPS).items())
        if name not in KINDS
    }
    return KINDS | plugins


def create_endpoint(spec: EndpointSpec) -> Endpoint:
    if "tagger" in spec.options:
        from captionbench.streamers.sounds.tagger import with_tagger

        return with_tagger(spec, create_endpoint)
    if spec.languages:
        return _in_each_language(spec)
    kind = KINDS.get(spec.name) or endpoint_kinds().get(spec.name)
    if kind is None:
        raise unknown_choice("endpoint", spec.name, endpoint_kinds())
    with needs_extra(kind.extra or "", f"endpoint {spec.name}"):
        if missing := kind.missing_module:  # a local model imports it only later, in its process
            raise ModuleNotFoundError(name=missing)
        endpoint: Endpoint = import_module(f"captionbench.streamers.{kind.module}").create(spec)
    return endpoint


def _in_each_language(spec: EndpointSpec) -> Endpoint:
    from captionbench.streamers.hosted.endpoint import HostedEndpoint
    from captionbench.streamers.languages import MultilingualEndpoint

    endpoints = {
        own: create_endpoint(replace(spec, language=told, languages={}))
        for own, told in spec.languages.items()
    }
    hosted = {own: each for own, each in endpoints.items() if isinstance(each, HostedEndpoint)}
    if len(hosted) < len(endpoints):
        return MultilingualEndpoint(endpoints)
    main = next(iter(hosted.values()))
    main.take_over(hosted)
    return main
