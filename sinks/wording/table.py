"""A table of text, which the terminal, Markdown and HTML each draw in their own way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from captionbench.harness.plain_text import one_line, shortened

_CELL_CHARACTERS = 2_000
_NOTHING = ("", "n/a")


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers: frozenset[str] = frozenset()  # the columns that are aligned to the right
    note: str = ""
    meanings: Mapping[str, str] = field(default_factory=dict)  # by column
    links: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by column, for each row

    @classmethod
    def of(
        cls, title: str, rows: Iterable[tuple[dict[str, str], dict[str, str]]], note: str = ""
    ) -> Self:
        """From each row's words and numbers, by column. A column of nothing is left out."""
        parts = list(rows)
        cells = [words | numbers for words, numbers in parts]
        numbers = dict.fromkeys(name for _, numbers in parts for name in numbers)
        names = dict.fromkeys(name for words, _ in parts for name in words) | numbers
        header = [name for name in names if any(row.get(name, "") not in _NOTHING for row in cells)]
        body = [
            [one_line(shortened(row.get(name, ""), _CELL_CHARACTERS)) for name in header]
            for row in cells
        ]
        return cls(one_line(title), header, body, frozenset(numbers), note)

    @classmethod
    def of_words(cls, title: str, rows: Iterable[dict[str, str]]) -> Self:
        return cls.of(title, ((row, {}) for row in rows))

    def first(self, count: int, rest: str) -> Self:
        """`rest` says where the rows that are left out can be found."""
        if len(self.rows) <= count:
            return self
        note = f"{self.note} {len(self.rows) - count:,} more are in {rest}.".strip()
        return replace(self, rows=self.rows[:count], note=note)

    def without(self, *columns: str) -> Self:
        kept = [at for at, name in enumerate(self.header) if name not in columns]
        rows = [[row[at] for at in kept] for row in self.rows]
        return replace(self, header=[self.header[at] for at in kept], rows=rows)

    @property
    def footnote(self) -> str:
        meanings = (
            f"{name}: {text}." for name, text in self.meanings.items() if name in self.header
        )
        return " ".join([*meanings, self.note]).strip()

    def column(self, name: str) -> list[str]:
        """Empty if there is no such column."""
        return [row[self.header.index(name)] for row in self.rows] if name in self.header else []

    def is_number(self, column: int) -> bool:
        return self.header[column] in self.numbers

    def __bool__(self) -> bool:
        return bool(self.rows and self.header)
