"""The trade's words in a buyer's, for a page to explain where it uses them."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from captionbench.harness.run.info import CLEAN
from captionbench.harness.scoring.declared import FIGURES
from captionbench.harness.scoring.text.normalisers import NORMALISERS
from captionbench.sinks.wording.reading import Reading
from captionbench.sinks.wording.table import Table

Meanings = dict[str, str]


class _Term(NamedTuple):
    name: str
    pattern: str
    meaning: str


_DECLARED = {figure.path: figure.meaning for figure in FIGURES}
# With no transcript, no word is known to be right.
_DELAYS = {
    kind: _DECLARED[f"latency_ms.{kind}.p50"].replace("right word", "word")
    for kind in ("settled", "final")
}
# A figure's `words` follow its value. Only those of a delay or a headline can stand alone.
_LABELS = {
    each.label: each.words if each.words and (each.until or each.headline) else each.meaning
    for each in reversed(FIGURES)  # of two with one label, tables show the first
    if each.label
}
_TERMS = (
    _Term("on_time.N", r"\bon_time\.\d", _DECLARED["on_time.*"]),
    _Term("Until it stays", r"\b(stays|stayed|settled)\b", _DELAYS["settled"]),
    _Term("Until it is final", r"\bis final\b|\bfinal\.", _DELAYS["final"]),
    _Term("WER", r"\b(WER|wer)\b|[Ww]ord error rate", _DECLARED["accuracy.wer"]),
    _Term("As spoken", r"\bas spoken\b|[Ss]poken (WER|word)", _DECLARED["accuracy.wer_spoken"]),
    _Term("CER", r"\bCER\b", _DECLARED["accuracy.cer"]),
    _Term("Critical values", r"\b[Cc]ritical[ .]", _DECLARED["critical.total"]),
    _Term("Drift", r"\b[Dd]rift\b", _DECLARED["drift.latency_ms_per_min"]),
    _Term("Soak trend", r"\b[Ss]oak trend\b", _DECLARED["drift.soak_ms_per_min"]),
    _Term("Stalls", r"(?<!to )\b[Ss]talls?\b(?![:+])", _DECLARED["stalls.count"]),
    _Term("Outages", r"\b[Oo]utages?\b", _DECLARED["outages.count"]),
    _Term("p50", r"\bp50\b", "the median: half were this or less"),
    *(_Term(f"p{n}", rf"\bp{n}\b", f"{n}% were this or less") for n in (90, 95, 99)),
    _Term("pt", r"\d pt\b", "percentage points, so from 50% to 40% is -10 pt"),
    _Term(
        "95% interval",
        r"95% interval",
        "where the true value very likely lies. If that includes 0, the change may be chance",
    ),
    _Term("The harness", r"\bharness\b", "captionbench itself, and not the endpoint"),
)
# The other columns may hold what was said or shown, in which "stall" is only a word.
_OUR_COLUMNS = (
    "Condition",
    "Requirement",
    "In",
    "Result",
    "Until",
    "Clip",
    "What happened",
    "Kind",
    "Change",
    "Measured",
)


class Glossary:
    """Explains each word the first time that it is asked about a text which has it."""

    def __init__(self, conditions: Mapping[str, str], normaliser: str = "") -> None:
        """`conditions` has the meaning of each stressed condition."""
        named = {CLEAN: "with no stress added", **conditions} if conditions else {}
        self._terms = [
            *_TERMS,
            *(
                _Term(name, rf"(?<![\w:=+]){re.escape(name)}(?![\w=+]|[.,:]\w)", meaning)
                for name, meaning in named.items()
            ),
        ]
        if rules := NORMALISERS.get(normaliser):
            meaning = f"the rules for what counts as the same word. {rules.summary}"
            pattern = rf"\({normaliser}\)|[Nn]ormaliser"
            self._terms.append(_Term(f"Normaliser ({normaliser})", pattern, meaning))
        self._explained: set[str] = set()

    def start_again(self) -> None:
        self._explained.clear()

    def of_texts(self, texts: Iterable[str]) -> Meanings:
        return self._new(self._found("\n".join(texts)))

    def of_readings(self, readings: Iterable[Reading], *also: str, in_detail: bool) -> Meanings:
        texts = (f"{each.name} {each.meaning}; {each.detail * in_detail}" for each in readings)
        return self.of_texts([*also, *texts])

    def of_table(self, table: Table, *also: str) -> Meanings:
        names = dict.fromkeys([*table.header, *table.column("Figure")])
        known = _LABELS | dict(table.meanings)
        own = {name: known[name] for name in names if name in known}
        cells = (cell for name in _OUR_COLUMNS for cell in table.column(name))
        text = "\n".join([*also, table.title, table.note, *names, *own.values(), *set(cells)])
        return self._new(own | {k: v for k, v in self._found(text).items() if k not in own})

    def _found(self, text: str) -> Meanings:
        return {term.name: term.meaning for term in self._terms if re.search(term.pattern, text)}

    def _new(self, meanings: Meanings) -> Meanings:
        new = {name: text for name, text in meanings.items() if name not in self._explained}
        self._explained.update(new)
        return {name: _after(name, text) for name, text in new.items()}


def _after(name: str, meaning: str) -> str:
    """A declaration may begin with the name, which has just been said."""
    meaning = meaning.removeprefix(f"{name}: ").removeprefix(f"{name}, ")
    return meaning[:1].lower() + meaning[1:]
