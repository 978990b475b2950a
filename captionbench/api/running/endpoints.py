"""From `--endpoint` and `--option` to endpoints that any process can make."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct

from captionbench.api.running.scenario import Scenario
from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.engine.plan import TargetPlan
from captionbench.harness.errors import InputError
from captionbench.harness.options import read_options, read_seconds
from captionbench.scenarios.vocabulary import names_a_file, read_vocabulary
from captionbench.streamers.renewing import RenewingEndpoint

_DEFAULT = "whisper"
_LABEL = re.compile(r"\w[\w .+-]{0,59}")


class _EngineOptions(Struct):
    frame_ms: int | None = None
    connect_timeout: str | float | None = None
    close_timeout: str | float | None = None
    session_limit: str | float | None = None
    connections_per_minute: Annotated[float, Meta(ge=0.01, le=10**6)] | None = None


def plan_endpoints(scenario: Scenario, language: str | Mapping[str, str]) -> list[TargetPlan]:
    """`language` is one code, or what to tell the endpoints by each clip's own code."""
    told = {language: language} if isinstance(language, str) else language
    specs = _labelled(scenario.endpoint or [_DEFAULT])
    terms = vocabularies(scenario)
    plans = []
    for label, given in specs.items():
        options = options_for(label, specs, scenario.option)
        options.pop("vocabulary", None)
        ours = {key: options.pop(key) for key in _EngineOptions.__struct_fields__ if key in options}
        engine = read_options(_EngineOptions, ours, label)
        name, target = name_and_target(given) if isinstance(given, str) else ("python", None)
        spec = EndpointSpec(
            label,
            name,
            target,
            options,
            next(iter(told.values())),
            terms[label],
            scenario.batch,
            plugin=None if isinstance(given, str) else given,
            languages=told if len({*told.values()}) > 1 else {},
        )
        plans.append(
            TargetPlan(
                label,
                partial(RenewingEndpoint, spec),
                engine.frame_ms,
                _seconds(engine.connect_timeout, f"{label}: connect_timeout"),
                _seconds(engine.close_timeout, f"{label}: close_timeout"),
                _seconds(engine.session_limit, f"{label}: session_limit"),
                spec.name,
                engine.connections_per_minute,
            )
        )
    return plans


def name_and_target(spec: str) -> tuple[str, str | None]:
    name, colon, target = (part.strip() for part in spec.partition(":"))
    if colon and not target:
        # `deepgram:$URL` with an empty variable must not send the audio to the vendor instead.
        raise InputError(
            f'endpoint "{name}:" has nothing after its colon; give the address or model there, '
            f'or write "{name}" alone for its default'
        )
    return name.lower(), target or None


def vocabularies(scenario: Scenario) -> dict[str, tuple[str, ...]]:
    """Each endpoint's terms, by label. Its own option takes the place of `--vocabulary`."""
    specs = _labelled(scenario.endpoint or [_DEFAULT])
    shared = read_vocabulary(scenario.vocabulary)
    found = {}
    for label in specs:
        own = options_for(label, specs, scenario.option).get("vocabulary")
        if not isinstance(own, list | tuple | None):
            own = [own] if names_a_file(str(own)) else str(own).split(",")
        found[label] = shared if own is None else read_vocabulary(map(str, own))
    return found


def _seconds(given: str | float | None, place: str) -> float | None:
    return None if given is None else read_seconds(given, place)


def _labelled(given: Any) -> dict[str, Any]:
    """Each endpoint by its label: the one given, or else its name, numbered if repeated."""
    if isinstance(given, Mapping):
        entries = list(given.items())
    else:
        entries = [split_label(e) for e in (given if isinstance(given, list) else [given])]
    return by_label(entries, _name, "endpoint", "an endpoint's label or name", "NAME[:TARGET]")


def by_label(
    entries: Sequence[tuple[str | None, Any]],
    name_of: Callable[[Any], str],
    noun: str,
    label_noun: str,
    form: str,
) -> dict[str, Any]:
    """An entry with no label takes its name, numbered if others share it. The texts word errors."""
    names = Counter(name_of(spec) for label, spec in entries if label is None)
    seen: Counter[str] = Counter()
    specs = {}
    for label, spec in entries:
        if label is None:
            label = name_of(spec)
            seen[label] += 1
            label += f"-{seen[label]}" if names[label] > 1 else ""
        if not _LABEL.fullmatch(label):
            raise InputError(
                f"{label_noun} is not usable; write [LABEL=]{form}, with a label of up to 60 "
                "letters, digits, spaces and . + - _"
            )
        if label in specs:
            raise InputError(f'two {noun}s are labelled "{label}"; give each its own label')
        specs[label] = spec
    return specs


def split_label(spec: Any) -> tuple[str | None, Any]:
    # A URL may hold `=` too, but only after the colon.
    if isinstance(spec, str) and "=" in spec.partition(":")[0]:
        label, _, rest = spec.partition("=")
        return label.strip(), rest
    return None, spec


def _name(spec: Any) -> str:
    if isinstance(spec, str):
        return spec.partition(":")[0].strip().lower()
    return str(getattr(spec, "__name__", type(spec).__name__)).strip("<>")


def options_for(label: str, labels: Collection[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """Options with no label go to every endpoint, and an endpoint's own override them."""
    shared: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in given.items():
        owner = max((name for name in labels if key.startswith(f"{name}.")), key=len, default=None)
        if key in labels and isinstance(value, Mapping):
            if key == label:
                own.update(value)
        elif owner is None:
            shared[key] = value
        elif owner == label:
            own[key.removeprefix(f"{label}.")] = value
    return shared | own
