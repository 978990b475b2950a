"""For endpoints that put a list of segments in each message, which may be the whole transcript."""

import re
from collections.abc import Callable, Sequence
from itertools import compress, count
from operator import ne
from typing import Any

import msgspec

from captionbench.harness.captions import Caption

_LIVE_ITEMS = 8
_WORTH_SKIPPING_BYTES = 4096
_OPENING_BYTES = 64
_UNRELATED_BEFORE_WARNING = 3
_is_path = re.compile(r"\w+(\.\w+)*").fullmatch


def common_start(old: Sequence[Any], new: Sequence[Any]) -> int:
    return next(compress(count(), map(ne, old, new)), min(len(old), len(new)))


class ListedSegments:
    """Reads only the items that changed. A partial that is no longer listed is taken down.

    `read` is given an item and its place, which counts on when the list loses its first items.
    """

    def __init__(self, read: Callable[[Any, int], Caption], by_place: bool) -> None:
        self._read = read
        self._by_place = by_place
        self._items: list[Any] = []
        self._captions: list[Caption] = []  # of each item, and then of the pending text
        self._gone = 0
        self._unrelated = 0

    @property
    def seems_to_need_names(self) -> bool:
        return self._unrelated >= _UNRELATED_BEFORE_WARNING

    def update(self, items: list[Any], skipped: int, pending: str) -> list[Caption]:
        """`items` follow `skipped` others, which are as they were."""
        if not skipped and items and self._items and items[0] != self._items[0]:
            self._slide_to(items[0])
        same = common_start(self._items[skipped:], items)
        kept = skipped + same
        was = dict(zip(count(kept), zip(self._items[kept:], self._captions[kept:], strict=False)))
        new = [
            was[at][1] if at in was and was[at][0] == item else self._read(item, self._gone + at)
            for at, item in enumerate(items[same:], kept)
        ]
        if pending:
            last = new[-1:] or self._captions[kept - 1 : kept]
            new.append(Caption(last[0].segment + 1 if last else self._gone, pending))
        old = {caption.segment: caption for caption in self._captions[kept:]}
        if self._by_place and not kept and new and self._captions and self._captions[0].final:
            self._unrelated += new[0].text[:3].lower() != self._captions[0].text[:3].lower()
        self._items[kept:], self._captions[kept:] = items[same:], new
        changed = [caption for caption in new if old.pop(caption.segment, None) != caption]
        gone = (each for each in old.values() if each.text and (self._by_place or not each.final))
        return [*(Caption(caption.segment, "") for caption in gone), *changed]

    def _slide_to(self, first: Any) -> None:
        if first in self._items:
            gone = self._items.index(first)
            del self._items[:gone], self._captions[:gone]
            self._gone += gone


class SettledItems:
    """Cuts the items that have not changed out of a long message, to spare parsing them again."""

    def __init__(self, expression: str) -> None:
        self._path = expression.split(".") if _is_path(expression) else []
        self._bytes, self._count = b"", 0

    def cut_from(self, message: bytes) -> tuple[bytes, int]:
        """The rest of the message, and how many items it lacks."""
        if not self._path or len(message) < _WORTH_SKIPPING_BYTES:
            if self._bytes and self._path[-1].encode() in message:
                self.forget()
            return message, 0
        settled, skipped = self._bytes, self._count
        start = message.find(settled[:_OPENING_BYTES]) if settled else -1
        if start >= 0 and message.startswith(settled, start):
            rest = message[: start + 1] + message[start + len(settled) :]
        else:
            rest, settled, skipped = message, b"[", 0
        try:
            listed = msgspec.Raw(rest)
            for name in self._path:
                listed = msgspec.json.decode(listed, type=dict[str, msgspec.Raw])[name]
            items = msgspec.json.decode(listed, type=list[msgspec.Raw])
        except (msgspec.DecodeError, KeyError):
            return message, 0
        written = bytes(listed)
        if skipped and not rest.startswith(written, start):
            self.forget()
            return message, 0  # the same items, in some other list
        end = 1
        for item in (newly := items[:-_LIVE_ITEMS]):
            end = written.index(b",", written.index(bytes(item), end) + len(item)) + 1
        self._bytes = settled + written[1:end] if newly else settled * bool(skipped)
        self._count = skipped + len(newly)
        return rest, skipped

    def forget(self) -> None:
        self._bytes, self._count = b"", 0
