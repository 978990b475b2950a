"""Where an OpenAI model is served (OpenAI, Azure or a compatible server), and how it is prompted.

The target is nothing or a model's name for OpenAI, `azure` for AZURE_ENDPOINT, or a URL.
"""

import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import SplitResult, quote, urlsplit

from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.errors import InputError
from captionbench.harness.reference import bare_language
from captionbench.streamers.access import Access, Vendor
from captionbench.streamers.network.addresses import read_url
from captionbench.streamers.network.secrets import environment
from captionbench.streamers.protocols.settings import ProtocolOptions, only_given

OPENAI = Vendor(("OPENAI_API_KEY",), ("api.openai.com", "*.api.openai.com"))
AZURE = Vendor(
    ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"),
    ("*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"),
)
_AZURE_ENDPOINT = ("AZURE_ENDPOINT", "AZURE_OPENAI_ENDPOINT")
_AZURE_API_VERSION = "2025-04-01-preview"
_MODEL_NAME = re.compile(r"(gpt|whisper)-[\w.-]+")  # strict, or a mistyped host would be OpenAI
_is_microsofts = re.compile(r"mai-transcribe-[\w-]+", re.IGNORECASE).fullmatch
_MODELS_WITH_KEYWORDS = ("gpt-transcribe", "gpt-live-transcribe")
_MODELS_WITHOUT_PROMPTS = ("gpt-realtime-whisper", "gpt-4o-transcribe-diarize")
_SCHEMES = ("https", "http", "wss", "ws")


class ServiceOptions(ProtocolOptions, frozen=True, kw_only=True):
    model: str | None = None
    deployment: str | None = None  # Azure's; by default, the model's name
    api_version: str | None = None  # Azure's
    prompt: str | None = None


@dataclass(frozen=True)
class Deployment:
    access: Access  # its URL is the operation's
    model: str
    name: str  # what requests call the model, which on Azure is its deployment
    query: dict[str, str]
    key_header: tuple[str, str]

    def hints(self, spec: EndpointSpec, prompt: str | None) -> dict[str, Any]:
        """The language, vocabulary and prompt, in the fields that this model takes."""
        language = bare_language(spec.language)
        if self.model.startswith(_MODELS_WITH_KEYWORDS):
            terms = list(spec.vocabulary)
            return only_given({"languages": [language], "keywords": terms, "prompt": prompt})
        if self.takes_vocabulary:
            prompt = " ".join(filter(None, [prompt, ", ".join(spec.vocabulary)])) or None
        return only_given({"language": language, "prompt": prompt})

    @property
    def takes_vocabulary(self) -> bool:
        return not (self.model.startswith(_MODELS_WITHOUT_PROMPTS) or self.is_microsofts)

    @property
    def is_microsofts(self) -> bool:
        return bool(_is_microsofts(self.model))


def locate(
    spec: EndpointSpec,
    options: ServiceOptions,
    default_model: str,
    operation: str,
    *,
    websocket: bool = False,
) -> Deployment:
    """`operation` is the path after the version, such as "audio/transcriptions"."""
    target = spec.target
    if target and (_MODEL_NAME.fullmatch(target) or _is_microsofts(target)):
        default_model, target = target, None
    if options.deployment and _is_microsofts(options.deployment):
        default_model = options.deployment
    model = options.model or default_model
    for_azure = bool(options.deployment or options.api_version or _is_microsofts(model))
    if target and target.lower() != "azure":
        url = read_url(target, _SCHEMES, spec.label)
    elif target or for_azure:
        url = _azure_endpoint(spec.label)
    else:
        url = urlsplit("https://api.openai.com/v1")

    azure = _azure_at(url)
    for_azure = for_azure or Access(spec.label, url, azure, options).at_vendor
    name = options.deployment or model
    path = url.path.rstrip("/")
    query: dict[str, str] = {}
    if path.endswith(operation) or (path and url.scheme.startswith("ws")):
        path = url.path  # given whole
    elif websocket and _is_microsofts(model):
        path = re.sub(r"(/openai|/mai)?(/v1)?$", "", path) + f"/mai/v1/{operation}"
    elif for_azure and not path.endswith("/v1"):
        path, query = _azure_path(path, operation, name, options.api_version)
    else:
        path = f"{path or '/v1'}/{operation}"
    if options.api_version:
        query["api-version"] = options.api_version

    scheme = ("ws" if websocket else "http") + ("s" if url.scheme in ("https", "wss") else "")
    url = url._replace(scheme=scheme, path=path)
    access = Access(spec.label, url, azure if for_azure else OPENAI, options)
    key_header = ("api-key", "") if for_azure else ("Authorization", "Bearer ")
    return Deployment(access, model, name, query, key_header)


def _azure_endpoint(place: str) -> SplitResult:
    endpoint = environment(*_AZURE_ENDPOINT)
    if not endpoint:
        raise InputError(
            f"{place}: set AZURE_ENDPOINT, or add it to .env, as https://RESOURCE.openai.azure.com"
        )
    return read_url(endpoint, _SCHEMES, f"{place}: AZURE_ENDPOINT")


def _azure_at(url: SplitResult) -> Vendor:
    """AZURE_ENDPOINT is the user's own word on where AZURE_API_KEY belongs."""
    try:
        named = _azure_endpoint("")
    except InputError:
        return AZURE
    if (named.hostname, named.port) != (url.hostname, url.port):
        return AZURE
    return replace(AZURE, hosts=("*",), tls_only=named.scheme in ("https", "wss"))


def _azure_path(
    base: str, operation: str, deployment: str, api_version: str | None
) -> tuple[str, dict[str, str]]:
    root = f"{base.removesuffix('/openai')}/openai"
    if not operation.startswith("realtime"):
        path = f"{root}/deployments/{quote(deployment, '')}/{operation}"
        return path, {"api-version": _AZURE_API_VERSION}
    if api_version:
        return f"{root}/{operation}", {"deployment": deployment}
    return f"{root}/v1/{operation}", {}
