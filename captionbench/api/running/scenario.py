"""The options of a run. Flags, scenario files and the API all use these names."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from captionbench.api.running.variables import with_settings_filled
from captionbench.harness.errors import InputError
from captionbench.harness.machine.text_files import read_toml
from captionbench.harness.options import each_text, plain_values, read_options
from captionbench.scenarios.suites import SUITES
from captionbench.scenarios.vocabulary import names_a_file

Count = Annotated[int, Meta(ge=1)]


class Scenario(Struct, frozen=True, omit_defaults=True):
    data: tuple[str, ...] = ()
    audio_source: Literal["auto", "human", "synthetic"] = "auto"
    transcript: bool = True
    clip: tuple[str, ...] = ()
    subset: tuple[str, ...] = ()
    language: str | None = None
    track: str | int | None = None
    channel: str | int | None = None
    endpoint: Any = ()  # specs, or a table of them by label; the API also takes plugins
    option: dict[str, Any] = {}
    vocabulary: tuple[str, ...] = ()
    stress: tuple[str, ...] = ()
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 42
    continuous: bool | None = None
    batch: bool = False
    jobs: Count = 1
    streams: Count = 1
    ramp: str | float | None = None
    processes: Count | None = None
    cluster: str | None = None
    duration: str | float | None = None
    max_audio_hours: Annotated[float, Meta(gt=0)] | None = None
    window: str | float | None = None
    stall: str | float | None = None
    horizon: str | float | None = None
    normaliser: str = "basic"
    find_critical: bool = False
    literal: bool = False
    group_by: tuple[str, ...] = ()
    screen: str | None = None
    reading_speed: float | None = None
    keywords: dict[str, tuple[str, ...]] = {}
    intents: dict[str, tuple[str, ...]] = {}
    require: tuple[str, ...] = ()
    junit: str | None = None
    out: str | None = None
    audio: bool = True
    report: bool = True
    keep_messages: bool = False
    monitor: bool = False
    metrics_port: Annotated[int, Meta(ge=1, le=65_535)] | None = None
    metrics_host: str = "127.0.0.1"
    label: dict[str, str | int] = {}
    tag: dict[str, str | int] = {}
    service: bool = False
    disk_budget: str | float | None = None
    probe: str | None = None


def read_scenario(
    source: str | os.PathLike[str] | None, flags: Mapping[str, Any]
) -> tuple[Scenario, Path]:
    """A file or a built-in suite, overridden by flags. Also gives the folder of its paths."""
    given = _tidy({name: value for name, value in flags.items() if value is not None})
    stored: dict[str, Any] = {}
    folder = Path()
    if source in SUITES:
        stored["data"] = [source]
    elif source is not None:
        stored = _read_file(Path(source))
        folder = Path(source).parent
    for table in ("option", "label", "tag"):
        if isinstance(given.get(table), dict):
            given[table] = stored.get(table, {}) | given[table]
    scenario = read_options(Scenario, stored | given, "options")
    for name, value in scenario.tag.items():
        if not name or value == "":
            raise InputError(f'--tag "{name}": write NAME=VALUE, such as build=1042')
    return scenario, Path() if "stress" in given else folder


def _read_file(path: Path) -> dict[str, Any]:
    if not path.is_file() or path.suffix.lower() in (".jsonl", ".json", ".csv", ".tsv"):
        way_out = (
            "for a dataset, use --data" if path.exists() else f"the suites are {', '.join(SUITES)}"
        )
        raise InputError(f"{path}: not a scenario file or a built-in suite; {way_out}")
    stored = with_settings_filled(_tidy(read_toml(path)), str(path))
    read_options(Scenario, stored, str(path))
    try:
        msgspec.convert(stored.get("endpoint", ""), str | list[str] | dict[str, str])
    except msgspec.ValidationError as error:
        raise InputError(
            f'{path}: write endpoint = "NAME:TARGET", or a list or table of them'
        ) from error
    return _anchored(stored, path.parent)


def _tidy(given: Mapping[str, Any]) -> dict[str, Any]:
    """Names as flags or as Python writes them, and one value where a list may stand."""
    named = {name.lower().replace("-", "_"): value for name, value in given.items()}
    options = plain_values(Scenario, named)
    for name in options.keys() & {"no_audio", "no_report", "no_transcript"}:
        if isinstance(options[name], bool):
            options[name.removeprefix("no_")] = not options.pop(name)
    if isinstance(options.get("option"), str):
        options["option"] = [options["option"]]
    if isinstance(options.get("option"), list):
        options["option"] = dict(map(read_assignment, options["option"]))
    for table in ("label", "tag"):
        if isinstance(texts := options.get(table), str | list):
            pairs = (
                str(each).partition("=") for each in ([texts] if isinstance(texts, str) else texts)
            )
            options[table] = {name.strip(): value.strip() for name, _, value in pairs}
    return options


def read_assignment(text: object) -> tuple[str, str]:
    key, equals, value = str(text).partition("=")
    if not equals or not key.strip():
        # Not echoed: it may be a key that was pasted without its name.
        raise InputError("an --option has no name; write it as KEY=VALUE or LABEL.KEY=VALUE")
    return key.strip(), value


def _anchored(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make the file's paths relative to it."""
    anchored = stored | {key: str(folder / stored[key]) for key in stored.keys() & {"out", "junit"}}
    if "data" in stored:
        anchored["data"] = [
            name if name in SUITES else str(folder / name) for name in stored["data"]
        ]

    def target(spec: str) -> str:
        name, colon, rest = spec.partition(":")
        return f"{name}{colon}{_if_there(rest, folder)}"

    def option(value: str) -> str:
        # Only what looks like a path: `language = "en"` must survive a folder named en.
        return _if_there(value, folder) if "." in value or "/" in value else value

    def term(value: str) -> str:
        is_beside = names_a_file(value, folder) and not value.startswith("~")
        return str((folder / value).absolute()) if is_beside else value

    for key, anchor in (("endpoint", target), ("option", option), ("vocabulary", term)):
        if key in stored:
            anchored[key] = each_text(stored[key], anchor)
    return anchored


def _if_there(name: str, folder: Path) -> str:
    with suppress(OSError):  # a URL or a prompt need not be a valid file name
        if name and (folder / name).exists():
            return str((folder / name).absolute())
    return name
