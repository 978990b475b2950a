"""What the sound alone says of captions: speech that had none, and captions that were not of it."""

from collections import Counter
from dataclasses import dataclass
from heapq import nsmallest
from typing import get_args

from captionbench.harness.findings import MisfitKind
from captionbench.harness.plain_text import shortened
from captionbench.harness.run.records import SecondOpinion
from captionbench.harness.scoring.figures import Figure, Figures
from captionbench.harness.scoring.scorers.counts import share
from captionbench.harness.scoring.text.normalisers import NORMALISERS

UNCAPTIONED = "uncaptioned"
MISFIT_KINDS: tuple[str, ...] = get_args(MisfitKind)
LISTED_SPELLS = 1_000  # of gaps, and of misfits; the longest are kept
IN_A_LOOP = (
    "a programme or a part of one came round again, and nothing told which lap the captions were "
    "for; the delay may be out by whole laps, and a gap may be in another lap"
)

FIGURES = (
    Figure(
        "found.share",
        "share",
        "With no transcript: the shown words that were found in the sound, and so were timed",
        exported=True,
    ),
    Figure("found.words", "number", "How many those are", exported=True),
    Figure(
        "uncaptioned_speech.share",
        "share",
        "With no transcript: the speech, by length, for which no captions came",
        exported=True,
    ),
    Figure("uncaptioned_speech.total_s", "s", "The length of that speech", exported=True),
    Figure("uncaptioned_speech.speech_s", "s", "The length of all speech", exported=True),
    Figure("uncaptioned_speech.count", "number", "Gaps in the captions", exported=True),
    Figure("uncaptioned_speech.longest_s", "s", "The longest, pauses included", exported=True),
    Figure(
        "misfit.share",
        "share",
        "With no transcript: the time in which the captions did not fit the sound",
        exported=True,
    ),
    Figure("misfit.total_s", "s", "The length of that time", exported=True),
    Figure("misfit.examined_s", "s", "The length of all the sound", exported=True),
    Figure("misfit.count", "number", "Stretches of such captions", exported=True),
    Figure("misfit.longest_s", "s", "The longest of them", exported=True),
    Figure(
        "misfit.by_kind.*",
        "s",
        "The time that they were `frozen`, `repeated`, in an `other_language`, "
        "or of an `other_programme`",
        exported=True,
        names="|".join(MISFIT_KINDS),
    ),
    Figure(
        "disagreement.rate",
        "share",
        "Words in which the captions and a second recogniser differ, for each word that it heard. "
        "Either may be the wrong one",
    ),
    Figure("disagreement.words", "number", "Words that the second recogniser heard"),
    Figure("disagreement.sampled_s", "s", "The length of the sound that it was given"),
)


@dataclass(eq=False)
class Spell:
    """A gap, or a stretch of captions that do not fit."""

    kind: str
    clip: str | None
    start_ms: int  # into that clip, or into the run
    text: str
    length_ms: int = 0

    @property
    def place(self) -> tuple[str, int, str]:
        return self.clip or "", self.start_ms, self.kind

    def listed(self) -> Figures:
        times = {"start_s": self.start_ms / 1000, "end_s": (self.start_ms + self.length_ms) / 1000}
        what = {} if self.kind == UNCAPTIONED else {"kind": self.kind, "text": shortened(self.text)}
        return {"clip": self.clip} | times | what


class _Longest:
    def __init__(self) -> None:
        self.count = 0
        self._kept: set[Spell] = set()

    def lengthen(self, spell: Spell, by_ms: int, is_new: bool) -> None:
        self.count += is_new
        spell.length_ms += by_ms
        self._kept.add(spell)
        if len(self._kept) > 2 * LISTED_SPELLS:
            self._kept = set(self._longest())

    def figures(self, name: str) -> Figures:
        longest = self._longest()
        in_order = sorted(longest, key=lambda spell: spell.place)
        return {
            "count": self.count,
            "longest_s": longest[0].length_ms / 1000 if longest else 0.0,
            name: [spell.listed() for spell in in_order],
        }

    def _longest(self) -> list[Spell]:
        return nsmallest(LISTED_SPELLS, self._kept, key=lambda s: (-s.length_ms, s.place))


class SoundTally:
    """Of an endpoint under a condition. Where no sound was examined, every figure is None."""

    def __init__(self) -> None:
        self.ms: Counter[str] = Counter()  # examined, speech, uncaptioned, and each kind of misfit
        self.gaps = _Longest()
        self.differing_words = self.heard_words = 0
        self._misfits = _Longest()
        self._sampled_ms = 0
        self._recognisers: set[str] = set()

    def lengthen(self, spell: Spell, by_ms: int) -> None:
        spells = self.gaps if spell.kind == UNCAPTIONED else self._misfits
        spells.lengthen(spell, by_ms, is_new=not spell.length_ms)

    def add_opinion(self, opinion: SecondOpinion, language: str) -> None:
        """As spoken, since two recognisers seldom write numbers alike."""
        normaliser = NORMALISERS["spoken"]
        heard, captioned = normaliser.words(opinion.heard, opinion.captioned, language)
        self.differing_words += len(normaliser.edits(heard, captioned))
        self.heard_words += len(heard)
        self._sampled_ms += round((opinion.end - opinion.start) * 1000)
        self._recognisers.add(opinion.recogniser)

    def figures(self) -> Figures:
        ms, misfit_ms = self.ms, sum(self.ms[kind] for kind in MISFIT_KINDS)
        gaps = {
            "share": share(ms[UNCAPTIONED], ms["speech"]),
            "total_s": ms[UNCAPTIONED] / 1000,
            "speech_s": ms["speech"] / 1000,
            **self.gaps.figures("gaps"),
        }
        misfits = {
            "share": share(min(misfit_ms, ms["examined"]), ms["examined"]),
            "total_s": misfit_ms / 1000,
            "examined_s": ms["examined"] / 1000,
            **self._misfits.figures("stretches"),
        }
        by_kind = {kind: ms[kind] / 1000 if ms["examined"] else None for kind in MISFIT_KINDS}
        if not ms["examined"]:
            gaps = dict.fromkeys(gaps) | {"gaps": []}
            misfits = dict.fromkeys(misfits) | {"stretches": []}
        return {
            "uncaptioned_speech": gaps,
            "misfit": misfits | {"by_kind": by_kind},
            "disagreement": {
                "rate": share(self.differing_words, self.heard_words),
                "words": self.heard_words,
                "sampled_s": self._sampled_ms / 1000,
                "recognisers": sorted(self._recognisers),
            },
        }


def of_window(counts: Counter[str]) -> Figures:
    misfit_ms, examined_ms = sum(counts[f"{k}_ms"] for k in MISFIT_KINDS), counts["examined_ms"]
    # A part counts in the window where it begins, so it may overhang the rest.
    speech_ms = max(counts["speech_ms"], counts[f"{UNCAPTIONED}_ms"])
    return {
        "uncaptioned_speech": {"share": share(counts[f"{UNCAPTIONED}_ms"], speech_ms)},
        "misfit": {"share": share(min(misfit_ms, examined_ms), examined_ms)},
    }
