"""Text that is still on a captioner's screen when we connect, or join, anew."""

from msgspec.structs import replace

from captionbench.harness.display import DisplayRow

Rows = tuple[DisplayRow, ...]


class Leftover:
    """Takes it off the screens that follow, since its words have been counted."""

    def __init__(self) -> None:
        self._last: Rows = ()
        self._is_cleared = False
        self._counted: list[str] = []

    def mark(self, even_if_cleared: bool = False) -> None:
        """A stream that drops clears our screen, but not the captioner's."""
        rows = () if self._is_cleared and not even_if_cleared else self._last
        self._counted = [text for row in rows if (text := row.text.rstrip())]

    def without(self, rows: Rows) -> Rows:
        self._last, self._is_cleared = rows or self._last, not rows
        if not self._counted:
            return rows
        rows = tuple(row for row in rows if row.text.strip())
        # Rows scroll off from the top, and only the last may have grown.
        while self._counted and not _begins_with(rows, self._counted):
            del self._counted[0]
        if not (count := len(self._counted)):
            return rows
        grown, size = rows[count - 1], len(self._counted[-1])
        return replace(grown, text=" " * size + grown.text[size:]), *rows[count:]


def _begins_with(rows: Rows, texts: list[str]) -> bool:
    own = [row.text.rstrip() for row in rows[: len(texts)] if row.carried is not False]
    return len(own) == len(texts) and own[:-1] == texts[:-1] and _goes_on(own[-1], texts[-1])


def _goes_on(text: str, before: str) -> bool:
    return f"{text} ".startswith(f"{before} ")
