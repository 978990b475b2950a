"""The audio that is embedded in a page."""

import base64
from pathlib import Path

AUDIO_BYTES = 7 * 2**20  # before Base64 adds a third


class PageAudio:
    """Each file goes into the page once, for as long as there is room."""

    def __init__(self) -> None:
        self._numbers: dict[Path, int] = {}
        self._room = AUDIO_BYTES

    @property
    def urls(self) -> list[str]:
        encoded = (base64.b64encode(file.read_bytes()).decode() for file in self._numbers)
        return [f"data:audio/ogg;base64,{each}" for each in encoded]

    def add(self, file: Path | None) -> int | None:
        """Its place among `urls`, unless it is missing or too large."""
        if file is None or not file.is_file():
            return None
        if file not in self._numbers and (size := file.stat().st_size) <= self._room:
            self._room -= size
            self._numbers[file] = len(self._numbers)
        return self._numbers.get(file)
