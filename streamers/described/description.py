"""The TOML file that describes a private protocol; docs/private-protocols.md is its manual."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct, field

from captionbench.harness.errors import InputError, unknown_choice
from captionbench.harness.machine.text_files import read_toml
from captionbench.harness.options import read_options
from captionbench.streamers.protocols.settings import SampleRate

PLACEHOLDER = re.compile(r"\$\{([^{}]*)\}")
_LEFT_OUT = object()

Template = str | dict[str, Any]  # text is sent as it is, and a table as JSON


class Send(Struct, frozen=True):
    open: Template | list[Template] = field(default_factory=list)
    audio: Template | None = None  # by default, a binary message for each frame
    encoding: Literal["pcm_s16le", "pcm_f32le", "pcm_mulaw"] = "pcm_s16le"
    close: Template | list[Template] = field(default_factory=list)
    close_with_empty_frame: bool = False


class Receive(Struct, frozen=True):
    """JMESPath expressions, but for `PLAIN_KEYS`."""

    text: str
    final: str | bool  # true if every result is
    segments: str | None = None  # a list, in each item of which `text` and the rest are looked for
    pending: str | None = None
    segment: str | None = None
    append: str | None = None
    end_of_turn: str | None = None
    speaker: str | None = None
    confidence: str | None = None
    words: str | None = None
    word_text: str = "word || text"
    word_start: str = "start"
    word_end: str = "end"
    word_speaker: str = "speaker"
    ready: str | None = None
    done: str | None = None
    error: str | None = None
    utterance_error: str | None = None
    scrolls: bool = False
    time_unit: Literal["s", "ms"] = "s"
    format: Literal["json", "text"] = "json"
    pattern: str | None = None
    done_text: str | None = None

    def __post_init__(self) -> None:
        if self.scrolls and self.append:
            raise ValueError("a text that scrolls cannot also be appended; drop one of the two")
        if self.segments and (self.scrolls or self.append):
            raise ValueError("a list of segments can neither scroll nor be appended")
        if self.pending and not self.segments:
            raise ValueError("pending is the text after a list, so it needs segments")
        if self.pattern and self.format != "text":
            raise ValueError('pattern reads plain text, so it needs format = "text"')


PLAIN_KEYS = ("scrolls", "time_unit", "format", "pattern", "done_text")


class FirstRequest(Struct, frozen=True):
    address: str  # JMESPath, into the answer
    body: Template = ""


class KeyPlace(Struct, frozen=True):
    variable: str | None = None  # read only for the description's own hosts, over TLS
    header: str | None = None  # by default, Authorization: Bearer
    query: str | None = None


class CloseCodes(Struct, frozen=True):
    auth: tuple[int, ...] = ()
    rate_limit: tuple[int, ...] = ()


class Description(Struct, frozen=True):
    url: str
    receive: Receive
    send: Send = Send()
    request: FirstRequest | None = None
    key: KeyPlace = KeyPlace()
    hosts: tuple[str, ...] = ()  # the service's others, as patterns
    close_codes: CloseCodes = CloseCodes()
    flushes: bool = True
    headers: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # defaults, which --option replaces
    sample_rate: SampleRate = 16_000
    frame_ms: Annotated[int, msgspec.Meta(ge=5, le=1000)] = 20
    session_limit_s: Annotated[float, msgspec.Meta(ge=10)] | None = None


def read_description(path: Path) -> Description:
    table = read_toml(path)
    sections: dict[str, type[Struct]] = {
        "send": Send,
        "receive": Receive,
        "request": FirstRequest,
        "key": KeyPlace,
        "close_codes": CloseCodes,
    }
    for name, kind in sections.items():  # for the names of misspelt keys
        if isinstance(table.get(name), dict):
            read_options(kind, table[name], f"{path}: [{name}]")
    return read_options(Description, table, str(path))


def filled(template: Any, value_of: Callable[[str], Any]) -> Any:
    """With each ${name} replaced. One that stands alone keeps its value's type."""
    if isinstance(template, Mapping):
        fields = {key: _field(value, value_of) for key, value in template.items()}
        return {key: value for key, value in fields.items() if value is not _LEFT_OUT}
    if isinstance(template, list | tuple):
        return [filled(item, value_of) for item in template]
    if not isinstance(template, str):
        return template
    if alone := PLACEHOLDER.fullmatch(template):
        return value_of(alone[1])
    return PLACEHOLDER.sub(lambda found: as_text(value_of(found[1])), template)


def _field(template: Any, value_of: Callable[[str], Any]) -> Any:
    """A ${name?} that is empty is left out, and so is a table that this empties."""
    value = filled(template, value_of)
    alone = isinstance(template, str) and PLACEHOLDER.fullmatch(template)
    is_optional = alone[1].endswith("?") if alone else isinstance(template, Mapping) and template
    return _LEFT_OUT if is_optional and not value else value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def recorded(description: Description) -> dict[str, Any]:
    """For run.json. Messages typed as text become tables, so that a key in one can be hidden."""

    def as_table(template: Template) -> Any:
        try:
            return msgspec.json.decode(template) if isinstance(template, str) else template
        except msgspec.DecodeError:
            return "(text)"

    opening = [as_table(template) for template in as_list(description.send.open)]
    receive = msgspec.to_builtins(description.receive)
    added = ("segments", "pending", "pattern", "done_text")  # `compare` would call them a change
    receive = {name: value for name, value in receive.items() if value or name not in added}
    request = {"request": as_table(description.request.body)} if description.request else {}
    return {"open": opening, "receive": receive, **request}


def as_list(templates: Template | list[Template]) -> list[Template]:
    return templates if isinstance(templates, list) else [templates]


def option_values(
    defaults: Mapping[str, Any], given: Mapping[str, Any], place: str
) -> dict[str, Any]:
    """Each given option, converted to the type of its default."""
    values = dict(defaults)
    for name, value in given.items():
        if name not in defaults:
            raise InputError(f"{place}: {unknown_choice('option', name, defaults)}")
        try:
            values[name] = msgspec.convert(value, type(defaults[name]), strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"{place}: option {name}: {error}") from error
    return values
