"""How Zoom, Teams, YouTube and StreamText take caption posts. No I/O."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from http import HTTPStatus

_STAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?)Z?(?:\s+\[?region:.*)?\s*")
_ROW_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)


@dataclass(frozen=True)
class PostedText:
    text: str
    stamps: tuple[datetime, ...] = ()  # when the sender says that its lines belong


def _running(body: str) -> PostedText:
    return PostedText(body)


def _zoom(body: str) -> PostedText:
    return PostedText(body.replace("\\n", "\n"))  # Zoom's manual can be read either way


def _line(body: str) -> PostedText:
    return PostedText(body.rstrip() + "\n")


def _stamped_lines(body: str) -> PostedText:
    lines, stamps = [], []
    for line in filter(str.strip, body.splitlines()):
        if stamp := _STAMP.fullmatch(line):
            stamps.append(datetime.fromisoformat(stamp[1]).replace(tzinfo=UTC))
        elif stamps:
            lines.append(_ROW_BREAK.sub("\n", line) + "\n")
        else:
            raise ValueError("its first line is not a time")
    return PostedText("".join(lines), tuple(stamps))


@dataclass(frozen=True)
class Platform:
    name: str
    path: str
    key_parameter: str
    read: Callable[[str], PostedText]  # raises ValueError
    query: str = ""  # what else a real address holds, since senders may look for it
    wrong_key: HTTPStatus = HTTPStatus.FORBIDDEN
    is_numbered: bool = True
    may_omit_spaces: bool = False  # many of its senders post bare phrases


PLATFORMS = {
    "zoom": Platform(
        "Zoom",
        "/closedcaption",
        "signature",
        _zoom,
        query="id=1&ns=captionbench&expire=86400&",
        may_omit_spaces=True,
    ),
    "teams": Platform(
        "Teams",
        "/cartcaption",
        "token",
        _line,
        query="meetingid=captionbench&",
        wrong_key=HTTPStatus.UNAUTHORIZED,
        is_numbered=False,
    ),
    "youtube": Platform("YouTube", "/closedcaption", "cid", _stamped_lines),
    "streamtext": Platform("StreamText", "/captions", "key", _running),
}
