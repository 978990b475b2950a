"""A row per word and a row per clip, safe to open in a spreadsheet."""

import csv
import io
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

from captionbench.harness.plain_text import one_line
from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.row_paths import figures
from captionbench.harness.scoring.rows.timing import (
    clip_counts,
    clip_delays,
    on_time_counts,
    timing_figures,
)
from captionbench.harness.scoring.scorers.registry import figures_of
from captionbench.harness.scoring.verdicts import ClipVerdict
from captionbench.sinks.sink import Findings, ReportSource
from captionbench.sinks.wording.word_outcomes import word_outcomes

Cell = str | float | None

_ORIGIN = ("endpoint", "condition", "stream", "clip")
_WORD = (
    "index",
    "word",
    "outcome",
    "shown",
    "start_s",
    "end_s",
    "first_ms",
    "settled_ms",
    "final_ms",
    "stream_delay_ms",
)
_CLIP_FIGURES = {
    "wer": "accuracy.wer",
    "wer_spoken": "accuracy.wer_spoken",
    "reference_words": "accuracy.reference_words",
    "substitutions": "accuracy.substitutions",
    "deletions": "accuracy.deletions",
    "insertions": "accuracy.insertions",
    "critical_total": "critical.total",
    "critical_strict_recall": "critical.strict",
    "critical_canonical_recall": "critical.canonical",
}
_CLIP_TIMING = ("settled_p50_ms", "settled_max_ms", "first_text_ms", "finalisation_ms")
# After a semicolon too, where a spreadsheet in many locales would start a cell.
_FORMULA_START = re.compile(r"(?:^|(?<=;))(?=[ \"]*[-=+@＝＋－＠])")
_BUFFER_CHARACTERS = 2**20


class Sheet:
    def __init__(self, path: Path, header: Sequence[str]) -> None:
        self.path = path
        self._buffer = io.StringIO()
        self._writer = csv.writer(self._buffer)
        # Without the byte order mark, Excel takes UTF-8 for the local code page.
        path.write_text(",".join(header) + "\r\n", encoding="utf-8-sig", newline="")

    def write(self, cells: Iterable[Cell]) -> None:
        self._writer.writerow([_as_text(cell) if isinstance(cell, str) else cell for cell in cells])
        if self._buffer.tell() > _BUFFER_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        with self.path.open("a", encoding="utf-8", newline="") as file:
            file.write(self._buffer.getvalue())
        self._buffer.seek(0)
        self._buffer.truncate()


def _as_text(cell: str) -> str:
    return _FORMULA_START.sub("'", one_line(cell))


class WordsCsv:
    """Times are seconds into the clip. An untimed clip has its normalised words, and no times."""

    def __init__(self, source: ReportSource, out: Path) -> None:
        self._sheet = Sheet(out / "words.csv", (*_ORIGIN, *_WORD))

    def add(self, clip: ClipVerdict) -> None:
        origin = _origin(clip)
        for cells in _timed_words(clip) if clip.words or clip.sought else _untimed_words(clip):
            self._sheet.write([*origin, *cells, *[None] * (len(_WORD) - len(cells))])

    def finish(self, findings: Findings) -> list[Path]:
        self._sheet.flush()
        return [self._sheet.path]


def _timed_words(clip: ClipVerdict) -> Iterator[Sequence[Cell]]:
    start = clip.captioned.showing.start if clip.captioned.showing else 0
    for kind, said, shown, _ in word_outcomes(clip):
        if said is None:
            yield None, None, kind, shown
        else:
            times = (round(time - start, 3) for time in (said.start, said.end))
            delays = map(_ms, (said.first_s, said.settled_s, said.final_s))
            yield said.index, said.text, kind, shown, *times, *delays, _held_ms(clip, said.end)


def _held_ms(clip: ClipVerdict, at: float) -> int | None:
    spans = clip.stream_delays
    index = bisect_left(spans, at, key=attrgetter("end"))
    return _ms(spans[index].delay_s) if index < len(spans) and spans[index].start <= at else None


def _untimed_words(clip: ClipVerdict) -> Iterator[Sequence[Cell]]:
    detail = clip.scores["accuracy"].detail
    assert detail
    words = detail()
    edits: defaultdict[int, list[dict[str, Any]]] = defaultdict(list)
    for edit in words["edits"]:
        edits[edit["reference_index"]].append(edit)
    for index, word in enumerate([*words["reference"], None]):
        outcome, shown = "right", None
        for edit in edits.get(index, ()):
            if edit["kind"] == "insertion":
                yield None, None, "extra", edit["shown"]
            else:
                outcome, shown = "wrong" if edit["shown"] else "dropped", edit["shown"]
        if word is not None:
            yield index, word, outcome, shown


class ClipsCsv:
    def __init__(self, source: ReportSource, out: Path) -> None:
        self._settings = source.info.scoring
        on_time = [f"on_time_{limit_s:g}s" for limit_s in self._settings.on_time_s]
        about = ("speech", "subset", "start_s", "failure", "reference", "shown")
        timing = ("timed_words", *on_time, *_CLIP_TIMING, "erased_words", "stream_delay_max_ms")
        self._sheet = Sheet(out / "clips.csv", (*_ORIGIN, *about, *_CLIP_FIGURES, *timing))

    def add(self, clip: ClipVerdict) -> None:
        reference, showing = clip.captioned.reference, clip.captioned.showing
        settled = Distribution.of(word.settled_s for word in clip.words)
        timing = timing_figures(
            clip_counts(clip) | on_time_counts(settled, self._settings), clip.sought is None
        )
        own = clip.scores.keys() & {"accuracy", "critical"}
        scores = figures({name: figures_of(name, clip.scores[name]) for name in own})
        delays = settled.figures()
        of_clip = [_ms(each[0]) if each else None for each in clip_delays(clip).values()]
        self._sheet.write(
            [
                *_origin(clip),
                *(reference.speech, reference.subset, round(showing.start, 3) if showing else None),
                *(
                    clip.failure,
                    "(no transcript)" if clip.sought else reference.text,
                    clip.captioned.prediction.text,
                ),
                *(scores.get(path) for path in _CLIP_FIGURES.values()),
                timing["timed_words"],
                *timing["on_time"].values(),
                *(delays["p50"], delays["max"], *of_clip),
                clip.erased_words if showing else None,
                _ms(max((span.delay_s for span in clip.stream_delays), default=None)),
            ]
        )

    def finish(self, findings: Findings) -> list[Path]:
        self._sheet.flush()
        return [self._sheet.path]


def _origin(clip: ClipVerdict) -> tuple[Cell, ...]:
    return clip.endpoint, clip.condition, clip.stream, clip.captioned.reference.id


def _ms(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)
