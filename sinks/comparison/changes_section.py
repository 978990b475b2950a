"""The part of a leaderboard that shows what changed, with the sound to go with it."""

from collections.abc import Sequence
from dataclasses import dataclass

from captionbench.harness.plain_text import one_line
from captionbench.harness.run.info import CLEAN
from captionbench.harness.scoring.differences.changed import HowMany, WhatChanged
from captionbench.harness.scoring.differences.passage import Marked, SideBySide
from captionbench.sinks.comparison import change_tables
from captionbench.sinks.comparison.model import Contrast
from captionbench.sinks.html.page_audio import PageAudio
from captionbench.sinks.wording.table import Table

_MARGIN_S = 0.4


@dataclass(frozen=True)
class Listenable:
    number: int  # of the page's audio
    start_s: float
    end_s: float | None
    name: str


@dataclass(frozen=True)
class ClipCard:
    name: str
    verdict: str
    change: str
    said: str
    baseline: Sequence[Marked]
    candidate: Sequence[Marked]
    sound: Listenable | None


@dataclass(frozen=True)
class ChangesSection:
    title: str
    contrast: Contrast
    figures: Sequence[Table]
    clips: Sequence[ClipCard]
    clip_note: str
    lists: Sequence[tuple[Table, Sequence[Listenable | None]]]


def changes_section(contrast: Contrast, figures: Table, audio: PageAudio) -> ChangesSection:
    changes = contrast.changes or WhatChanged([], [], [], HowMany(), HowMany(), HowMany())

    def sound(clip: str, passage: SideBySide, name: str) -> Listenable | None:
        if (number := audio.add(contrast.audio.get(clip))) is None:
            return None
        if passage.is_whole or passage.start_s is None or passage.end_s is None:
            return Listenable(number, 0, None, one_line(name))
        start_s, end_s = max(passage.start_s - _MARGIN_S, 0), passage.end_s + _MARGIN_S
        return Listenable(number, round(start_s, 2), round(end_s, 2), one_line(name))

    # The critical values get their sound first.
    values = [sound(each.clip, each.passage, each.value) for each in changes.critical]
    clips = [
        ClipCard(
            one_line(each.clip + change_tables.place_of(each.passage)),
            change_tables.verdict_of(each.errors.rise + (each.late.rise if each.late else 0)),
            change_tables.clip_change(each),
            " ".join(each.passage.said),
            change_tables.in_runs(each.passage.baseline),
            change_tables.in_runs(each.passage.candidate),
            sound(each.clip, each.passage, each.clip),
        )
        for each in changes.clips
    ]
    words = [sound(each.clip, each.passage, each.word) for each in changes.words]
    lists = (
        (change_tables.changed_values(changes), values),
        (change_tables.changed_words(changes), words),
    )
    condition = contrast.candidate.row["condition"]
    under = f", under {condition}" * (condition != CLEAN)
    return ChangesSection(
        one_line(f"{contrast.candidate.name} against {contrast.baseline.name}{under}"),
        contrast,
        list(filter(None, [figures, change_tables.error_kinds(contrast)])),
        clips,
        change_tables.how_many(changes.clip_count),
        [each for each in lists if each[0]],
    )
