"""Making a LiveKit plugin's recogniser. This runs in the child process."""

import inspect
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

import aiohttp

from captionbench.harness.errors import InputError, unknown_choice
from captionbench.harness.reference import bare_language
from captionbench.streamers.access import Access
from captionbench.streamers.bridges.livekit_plugin import Plugin
from captionbench.streamers.network.secrets import is_secret, saved_variables

_KEY_ARGUMENTS = ("api_key", "speech_key")


def prepare_environment(plugin: Plugin) -> None:
    """Plugins read their keys from the environment, and send them wherever they are pointed."""
    if plugin.elsewhere:
        for name in [name for name, value in os.environ.items() if is_secret(name, value)]:
            del os.environ[name]
    else:
        os.environ.update({**saved_variables(), **os.environ})
    if plugin.ca_file:
        os.environ["SSL_CERT_FILE"] = plugin.ca_file


def plugin_class(plugin: Plugin) -> Any:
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


def plugin_arguments(kind: Any, plugin: Plugin) -> dict[str, Any]:
    parameters = inspect.signature(kind).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in plugin.arguments.keys() - parameters.keys():
            raise unknown_choice("option", name, parameters)
    if plugin.access and "http_session" not in parameters:
        raise InputError(
            "this plugin makes its own connections, so it takes no proxy, client certificate, "
            "headers or token from us"
        )
    ours: dict[str, Any] = {"interim_results": True}
    if plugin.key or plugin.elsewhere or (plugin.access and plugin.access.token):
        ours |= dict.fromkeys(_KEY_ARGUMENTS, plugin.key or "none")  # plugins insist on one
    arguments = {name: value for name, value in ours.items() if name in parameters}
    arguments |= plugin.arguments
    if isinstance(table := arguments.get("params"), dict) and (options := _options_class(plugin)):
        try:
            arguments["params"] = options(**table)
        except TypeError as error:
            raise InputError(f"the plugin refused its params: {error}") from error
    return arguments


def language_arguments(kind: Any, plugin: Plugin, language: str) -> dict[str, Any] | None:
    """What tells the plugin the language. None if there is no way to, and the user found none."""
    parameters = inspect.signature(kind).parameters
    if "language_codes" in parameters and "streaming" in str(plugin.arguments.get("model")):
        return None  # AssemblyAI's older models refuse it
    bare = bare_language(language)
    ways = {
        "language": language,
        "languages": [language],
        "language_codes": [bare],
        "language_code": bare,
    }
    if ways.keys() & plugin.arguments.keys():
        return {}
    if name := next((name for name in ways if name in parameters), None):
        return {name: ways[name]}
    options, table = _options_class(plugin), plugin.arguments.get("params", {})
    if "params" in parameters and hasattr(options, "language_hints") and isinstance(table, dict):
        return {"params": options(**{"language_hints": [bare], **table})}
    return None


def _options_class(plugin: Plugin) -> Any:
    """Soniox's plugin takes its settings as one object."""
    return getattr(import_module(plugin.module), "STTOptions", None)


@asynccontextmanager
async def session_argument(access: Access | None) -> AsyncIterator[dict[str, Any]]:
    """An HTTP session that goes the user's way, if there is one."""
    if access is None:
        yield {}
        return
    headers = access.headers()
    origins: list[Any] = []

    async def with_headers(request: Any, send: Any) -> Any:
        origins.append(request.url.origin())
        if origins[-1] != origins[0]:
            raise aiohttp.ClientError("it was redirected to another origin")
        request.headers.update(headers)  # a session's own would give way to the plugin's
        return await send(request)

    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=access.tls),
        proxy=access.proxy.url if access.proxy else None,
        middlewares=(with_headers,),
    ) as session:
        yield {"http_session": session}
