"""Non-speech sounds: how many the captions name, and how many they invent."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from captionbench.harness.reference import Reference
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.figures import Figure, Figures, delay
from captionbench.harness.scoring.metric import DETECTION, EXPECTED, MATCHED, counter
from captionbench.harness.scoring.scorers.counts import (
    Metrics,
    Score,
    Total,
    count_delay,
    count_of,
    counts_of,
    delays_of,
    share,
)
from captionbench.harness.scoring.text.labels import labels_in
from captionbench.harness.scoring.text.words import basic_words
from captionbench.harness.scoring.verdicts import Captioned, Showing

# Word order, endings and small words do not matter: "knocking on the door" is "door knock".
SYNONYMS = {
    "alarm": "alarm rings, alarm beeps, alarm blares, alarm goes off, fire alarm, smoke alarm, "
    "alarm clock",
    "applause": "applauds, clapping, audience applauds, audience claps, crowd applauds",
    "baby cries": "baby crying, infant cries",
    "cough": "someone coughs",
    "dog barks": "barking, dog",
    "door closes": "door shuts, door slams, door bangs",
    "doorbell": "doorbell rings, door bell, door bell rings, doorbell chimes",
    "error notification": "error, error beep, error chime, error tone, error alert",
    "knock": "door knock, someone knocks",
    "laughter": "laughs, chuckles, giggles, audience laughs, crowd laughs",
    "music": "music plays, background music, instrumental music, upbeat music, soft music",
    "phone rings": "phone, telephone, telephone rings, ringtone, cell phone rings, cellphone rings",
    "siren": "siren wails, siren blares, police siren, ambulance siren, emergency siren",
}
# Labels that name no sound. Transcribers add times: [00:12:05], [inaudible 00:12:05].
_NOT_A_SOUND = re.compile(
    r"(|blank audio|silence|no speech|no audio|pause|inaudible|unintelligible|indistinct|crosstalk"
    r"|ignored|unk|unknown|sic|(speaker|spk) ?\w{1,2})[\d ]*"
)
_SMALL_WORDS = {"a", "an", "the", "of", "on", "at", "is", "sound", "sounds", "sounding"}
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|s|e)$")
_DOUBLED = re.compile(r"(\w)\1$")
_MOST_COMMON = 50


def _stems(label: str) -> tuple[str, ...]:
    words = [word for word in basic_words(label) if word not in _SMALL_WORDS]
    return tuple(sorted(_DOUBLED.sub(r"\1", _ENDING.sub("", word)) for word in words))


_NAMES = {
    _stems(label): name for name, others in SYNONYMS.items() for label in (name, *others.split(","))
}


@lru_cache(maxsize=2**12)
def _sound(label: str) -> tuple[tuple[str, ...], str]:
    """What tells it from other sounds, and its name. No name if it is no sound."""
    words = " ".join(basic_words(label.strip().strip("[]")))
    name = _NAMES.get(_stems(words), words)
    return _stems(name), "" if _NOT_A_SOUND.fullmatch(words) else f"[{name}]"


def _sounds(labels: Iterable[str]) -> Counter[tuple[str, ...]]:
    return Counter(stems for stems, name in map(_sound, labels) if name)


def score(clip: Captioned, settings: ScoringSettings) -> Score | None:
    reference, prediction = clip.reference, clip.prediction
    listed = reference.sounds or reference.sound_events or prediction.sounds
    if not listed and "[" not in reference.text and "[" not in prediction.text:
        return None
    events = [event.label for event in reference.sound_events]
    said_lists = reference.sounds, events, labels_in(reference.text)
    shown_lists = prediction.sounds, labels_in(prediction.text)
    # A sound that is both listed and in the text is one sound.
    said = _sounds(said_lists[0]) | _sounds(events) or _sounds(said_lists[2])
    shown = _sounds(shown_lists[0]) | _sounds(shown_lists[1])
    names = dict(_sound(label) for labels in (*shown_lists, *said_lists) for label in labels)
    # Subtitles name speakers in brackets too.
    speakers = {reference.speaker, *(word.speaker for word in reference.words or ())}
    invented = (
        shown.keys() - said.keys() - _sounds([*said_lists[2], *filter(None, speakers)]).keys()
    )
    counts: Counter[Any] = Counter(
        total=said.total(), hits=(said & shown).total(), false_alarms=len(invented)
    )
    if clip.showing:
        for delay_s in _delays(reference, clip.showing, settings):
            count_delay(counts, "delay", delay_s)
    missed = [("missed", names[sound]) for sound in (said - shown).elements()]
    return Score(counts, [*missed, *(("invented", names[sound]) for sound in invented)])


def _delays(
    reference: Reference, showing: Showing, settings: ScoringSettings
) -> Iterator[float | None]:
    """From the start of each timed sound to its label."""
    times: dict[tuple[str, ...], list[float]] = {}
    for word in showing.words:
        if word.text.startswith("[") and not word.flushed:
            times.setdefault(_sound(word.text)[0], []).append(word.shown_at - showing.start)
    for own in times.values():
        own.sort(reverse=True)
    for event in sorted(reference.sound_events, key=lambda event: event.start):
        own = times.get(_sound(event.label)[0], [])
        while own and own[-1] < event.start - settings.early_s:
            own.pop()
        yield own.pop() - event.start if own and own[-1] <= event.end + settings.horizon_s else None


def figures(total: Total) -> Figures:
    counts = total.counts
    lists: dict[str, list[Figures]] = {"missed": [], "invented": []}
    for (kind, label), times in total.commonest(_MOST_COMMON):
        lists[kind].append({"label": label, "times": times})
    return {
        "total": counts["total"],
        "hits": counts["hits"],
        "recall": share(counts["hits"], counts["total"]),
        "false_alarms": counts["false_alarms"],
        "delay_ms": total.delays("delay"),
        **lists,
    }


FIGURES = (
    Figure(
        "recall",
        "share",
        "The sounds that were captioned",
        label="Sounds",
        words="of the sounds were captioned",
        better="higher",
        exported=True,
    ),
    Figure(
        "false_alarms",
        "number",
        "Labels shown with no such sound",
        aside="false alarms: {}",
        exported=True,
    ),
    Figure("total", "number", "Sounds in the references", exported=True),
    Figure("hits", "number", "Sounds that were captioned"),
    *delay("delay_ms", "a sound is named", "From the start of a sound until its label was shown"),
)
METRICS: Metrics = {
    EXPECTED: counts_of(sound="total"),
    MATCHED: counts_of(sound="hits"),
    DETECTION: delays_of(sound="delay"),
    counter("false_sounds", "Sound labels shown with no such sound."): count_of("false_alarms"),
}
