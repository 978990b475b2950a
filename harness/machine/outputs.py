"""Standard output and error, made to outlast whoever reads them."""

import sys
from contextlib import suppress
from typing import IO, Any


class _Outlasting:
    def __init__(self, stream: IO[Any], ignored: type[OSError]) -> None:
        self._stream = stream
        self._ignored = ignored

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._stream, name)
        return _Outlasting(found, self._ignored) if name == "buffer" else found

    def write(self, text: Any) -> int:
        with suppress(self._ignored):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(self._ignored):
            self._stream.flush()


def outlast_readers() -> None:
    """A closed pipe or terminal must not end a run, or change its exit status.

    Results that a full disk refuses are still an error.
    """
    sys.stdout = _Outlasting(sys.stdout, BrokenPipeError)
    sys.stderr = _Outlasting(sys.stderr, OSError)
