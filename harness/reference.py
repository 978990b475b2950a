"""What was said in a clip, and what an endpoint made of it. Times are seconds into the clip."""

from functools import lru_cache
from typing import Literal

from msgspec import Struct

Speech = Literal["human", "synthetic"]
WordTimeSource = Literal[
    "dataset",
    "synthesis",
    "pocketsphinx",
    "pocketsphinx-by-spelling",
    "whisper-coarse",  # only in stored runs
]
# How a word's time is known. Of the last two, the times only say between which words it stands.
WordBasis = Literal[
    "measured",
    "bounded",  # it was not found, but words close on both sides were
    "unplaced",  # it counts for accuracy alone
    "unspoken",  # it is in a passage that the recording lacks
]
ChoiceKind = Literal[
    "alternatives",
    "optional",  # it counts as right when it is left out
    "unknown",  # a label for one word: any few words may be shown
    "inaudible",  # a label for any number of them
    "ignored",  # the same, by the transcript's own ruling
]


class Word(Struct, frozen=True, omit_defaults=True, gc=False):
    text: str
    start: float
    end: float
    speaker: str | None = None
    basis: WordBasis = "measured"

    @property
    def is_timed(self) -> bool:
        return self.basis in ("measured", "bounded")


class Stretch(Struct, frozen=True):
    """Audio in which an endpoint may be right to show words that the reference does not have."""

    # Speech that the transcript lacks, or that the transcript itself sets aside, as inaudible.
    kind: Literal["untranscribed", "ignored"]
    start: float
    end: float


class Lull(Struct, frozen=True):
    """Audio in which the aligner heard nobody speak, though there may be music."""

    start: float
    end: float


class SoundEvent(Struct, frozen=True):
    label: str  # with its brackets: "[knock]"
    start: float
    end: float


class Term(Struct, frozen=True, omit_defaults=True):
    """A piece of jargon or a code-switched word that the captions should contain."""

    term: str
    variants: tuple[str, ...] = ()
    unseen: bool = False


class Choice(Struct, frozen=True, omit_defaults=True):
    """Where `Reference.text[start:end]` is not the only right thing to show."""

    kind: ChoiceKind
    start: int
    end: int
    others: tuple[str, ...] = ()  # right too: "" is nothing, and "th-" any word that begins so


class Turn(Struct, frozen=True, omit_defaults=True):
    """From `Reference.text[at]` on: who speaks, and roughly when. These are never word times."""

    at: int
    speaker: str | None = None
    start: float | None = None
    end: float | None = None


class Markup(Struct, frozen=True, omit_defaults=True):
    """What a transcript holds beside speech."""

    written: str  # the text before anything was set aside
    choices: tuple[Choice, ...] = ()  # in order, as are the turns
    turns: tuple[Turn, ...] = ()
    set_aside: dict[str, tuple[int, tuple[str, ...]]] = {}  # by kind: how many, and examples


class Reference(Struct, frozen=True, omit_defaults=True, gc=False):
    """Accuracy is scored against `text`, and timing against `words`."""

    id: str  # unique within a run
    text: str
    # In order of start, and without sound labels. None means untimed; see `timing_note`.
    words: tuple[Word, ...] | None = None
    word_times: WordTimeSource | None = None
    timing_note: str | None = None  # why the clip is untimed, or why its times are doubtful
    duration_s: float | None = None
    language: str = "en"
    speech: Speech = "human"
    dataset: str = ""
    subset: str | None = None
    speaker: str | None = None
    critical: tuple[str, ...] = ()
    critical_types: dict[str, str] = {}
    sounds: tuple[str, ...] = ()
    sound_events: tuple[SoundEvent, ...] = ()
    terms: tuple[Term, ...] = ()
    keyword: str | None = None
    intent: str | None = None
    columns: dict[str, str] = {}  # the dataset's other fields, for --group-by
    stretches: tuple[Stretch, ...] = ()  # in order of start
    markup: Markup | None = None
    has_text: bool = True  # if not, its words are unknown, and only its labels are scored
    lulls: tuple[Lull, ...] = ()  # in order of start


class Prediction(Struct, frozen=True, omit_defaults=True):
    """The last text shown for one clip: a line of predictions.jsonl."""

    id: str
    text: str
    sounds: tuple[str, ...] = ()
    speaker: str | None = None
    keyword: str | None = None
    intent: str | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None


class Cue(Struct, frozen=True):
    """Words of a caption file, at the time when they were first on screen."""

    start: float
    end: float
    text: str
    speaker: str | None = None


@lru_cache(maxsize=256)
def bare_language(language: str) -> str:
    """Without the region: "pt" for "pt-BR"."""
    return language.replace("_", "-").partition("-")[0].lower()
