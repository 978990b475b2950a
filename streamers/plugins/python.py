"""The user's own streamer or recogniser: `python:module:name`, an entry point, or the object.

None of the plugin's code is imported or called outside its own process.
"""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from captionbench.harness.endpoint import Endpoint, EndpointSpec, Traits
from captionbench.harness.errors import InputError
from captionbench.harness.options import read_options
from captionbench.harness.progress import Progress
from captionbench.harness.streamer import AsyncStreamer, Streamer
from captionbench.streamers.hosted.endpoint import HostedEndpoint
from captionbench.streamers.hosted.pauses import PauseOptions
from captionbench.streamers.hosted.recogniser import RecogniserStreamer
from captionbench.streamers.hosted.sharing import shared
from captionbench.streamers.network.secrets import is_secret, without_secrets

_PLAIN_TYPES = (bool, int, float, str)


def create(spec: EndpointSpec) -> Endpoint:
    if spec.plugin is not None:
        plugin = spec.plugin
        name = getattr(plugin, "__qualname__", type(plugin).__qualname__)
        return plugin_endpoint(spec, lambda: plugin, {"plugin": name})
    module, _, attribute = (spec.target or "").rpartition(":")
    if not module or not attribute:
        raise InputError(f"{spec.label}: write python:MODULE:NAME or python:FILE.py:NAME")
    settings = {"plugin": f"{Path(module).name}:{attribute}"}
    return plugin_endpoint(spec, partial(_import, module, attribute), settings)


def plugin_endpoint(
    spec: EndpointSpec, find: Callable[[], object], settings: Mapping[str, Any]
) -> Endpoint:
    """`find` gives the plugin, and is called in the child."""
    traits = Traits(
        local=True,
        settings={**settings, **without_secrets(spec.options)},
        secrets=tuple(filter(None, (v for k, v in spec.options.items() if is_secret(k, v)))),
    )
    return HostedEndpoint(spec, partial(_load, spec, find), traits)


def _import(module: str, attribute: str) -> object:
    folder = Path()
    if module.endswith(".py"):
        if not Path(module).is_file():
            raise InputError(f"{module}: there is no such file")
        folder, module = Path(module).parent, Path(module).stem
    sys.path.insert(0, str(folder.resolve()))  # as `python` would, and a console script does not
    try:
        imported = pkgutil.resolve_name(f"{module}:")
    except ModuleNotFoundError as error:
        raise InputError(
            f'module "{error.name}" was not found; install it, or give python:FILE.py:{attribute}'
        ) from error
    if not hasattr(imported, attribute):
        raise InputError(f'{module} ({imported.__file__}) has no "{attribute}"')
    return getattr(imported, attribute)


def _load(
    spec: EndpointSpec, find: Callable[[], object], progress: Progress
) -> Streamer | AsyncStreamer:
    progress("loading the plugin")
    plugin: Any = find()
    given = dict(spec.options)
    run_settings = {"language": spec.language, "vocabulary": spec.vocabulary}
    is_called = not _is_streamer(plugin) and callable(plugin)
    if spec.vocabulary and not (is_called and "vocabulary" in _parameters(plugin)):
        progress("the plugin has no parameter named vocabulary, so the vocabulary is not used")
    if is_called:
        pauses = {key: given.pop(key) for key in PauseOptions.__struct_fields__ if key in given}
        parameters = _parameters(plugin)
        given |= {key: value for key, value in pauses.items() if key in parameters}
        if _is_recogniser(plugin, {*given, *run_settings}):
            keywords = dict(list(parameters.items())[2:])
            plugin = partial(plugin, **_arguments(keywords, given, run_settings))
        else:
            make = partial(plugin, **_arguments(parameters, given, run_settings))
            plugin = shared(f"plugin {make.keywords.get('language')}", make)
        given = {key: value for key, value in pauses.items() if key not in parameters}

    if _is_streamer(plugin):
        read_options(msgspec.Struct, given, "the streamer")
        streamer: Streamer = plugin
        return streamer
    if not callable(plugin):
        raise InputError(
            f"the plugin gave {plugin!r:.60}, which is neither a streamer (an object with "
            "sample_rate and captions) nor a function of (audio, sample_rate)"
        )
    pause_options = read_options(PauseOptions, given, "the recogniser")
    return RecogniserStreamer(plugin, pause_options, batch=spec.batch)


def _is_streamer(plugin: object) -> bool:
    return not inspect.isclass(plugin) and hasattr(plugin, "captions")


def _is_recogniser(plugin: Callable[..., object], known: set[str]) -> bool:
    """A recogniser and a factory are both functions, but only a recogniser waits for audio."""
    positional = [p for p in _parameters(plugin).values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    return (
        not inspect.isclass(plugin)
        and len(positional) >= 2
        and positional[0].default is inspect.Parameter.empty
        and positional[0].name not in known
    )


def _parameters(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def _arguments(
    parameters: Mapping[str, inspect.Parameter],
    given: Mapping[str, Any],
    run_settings: Mapping[str, Any],
) -> dict[str, Any]:
    """The options, checked against the parameters; and the run's settings where they are named."""
    named = [p for p in parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    free = {key: value for key, value in given.items() if takes_any and key not in parameters}
    fields = [
        (p.name, _plain_type(p), msgspec.NODEFAULT if p.default is p.empty else None)
        for p in named
        if p.name in given or p.name not in run_settings
    ]
    declared = {key: value for key, value in given.items() if key not in free}
    kind = msgspec.defstruct("Options", fields, kw_only=True)
    options = read_options(kind, declared, "the plugin")
    wanted = {key: value for key, value in run_settings.items() if key in parameters}
    return wanted | free | {key: getattr(options, key) for key in declared}


def _plain_type(parameter: inspect.Parameter) -> Any:
    """What text from a flag is turned into: by the annotation, or else by the default."""
    annotation = inspect.formatannotation(parameter.annotation).strip("'").removesuffix(" | None")
    for kind in _PLAIN_TYPES:
        if annotation in (kind.__name__, f"Optional[{kind.__name__}]"):
            return kind
    return type(parameter.default) if type(parameter.default) in _PLAIN_TYPES else Any
