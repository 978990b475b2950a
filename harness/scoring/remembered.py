"""Remembering what a function makes of each word."""

from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")
_MOST_WORDS = 2**15


class _Results(dict[str, _Result]):
    def __init__(self, function: Callable[[str], _Result]) -> None:
        self._function = function

    def __missing__(self, word: str) -> _Result:
        if len(self) >= _MOST_WORDS:
            self.clear()
        result = self[word] = self._function(word)
        return result


def remembered(function: Callable[[str], _Result]) -> Callable[[str], _Result]:
    """Like `lru_cache`, but quicker, since it keeps no order: once full, it starts again."""
    return _Results(function).__getitem__
