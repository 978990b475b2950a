"""The verdict on one playing of a clip, once its words have all closed."""

from itertools import takewhile

from msgspec.structs import replace

from captionbench.harness.reference import Reference
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.run.records import StreamOpened
from captionbench.harness.scoring.display.viewer import Viewer
from captionbench.harness.scoring.text.words import basic_words
from captionbench.harness.scoring.timing.clip_state import ClipState
from captionbench.harness.scoring.timing.tokens import plain
from captionbench.harness.scoring.verdicts import Captioned, ClipVerdict


def as_viewed(clip: ClipState, captioned: Captioned, viewer: Viewer) -> Captioned:
    """With what the screen made of it. If some words have no place, no time can be trusted."""
    if clip.unplaced_words or not captioned.showing:
        return replace(captioned, showing=None)
    viewing = viewer.view(captioned.showing, clip.shown_writings())
    return replace(captioned, showing=replace(captioned.showing, viewing=viewing))


def clip_verdict(
    stream: StreamOpened, clip: ClipState, captioned: Captioned, settings: ScoringSettings
) -> ClipVerdict:
    """All but its scores."""
    sizes = [len(plain(word.text)) for word in clip.shown]
    return ClipVerdict(
        stream.endpoint,
        stream.condition,
        captioned,
        {},
        stream.stream,
        stream.lane,
        clip.failure,
        tuple(clip.verdicts),
        clip.first_text_s(),
        clip.finalisation_s(settings),
        erased_words=clip.erased_words,
        shown_words=sum(sizes) + clip.unscored_words,
        flushed_words=sum([len(plain(word.text)) for word in clip.shown if word.flushed]),
        untimed_words=_untimed_words(captioned.reference),
    )


def ends_early(clip: ClipVerdict) -> bool:
    """Whether more words were said than were shown, after the last one that was right."""
    showing = clip.captioned.showing
    if showing is None:
        return False
    missed = takewhile(lambda word: word.settled_s is None and not word.flushed, clip.words[::-1])
    last_missed = [word.index for word in missed]
    in_their_place = takewhile(
        lambda word: word.reference_word is None or word.reference_word in last_missed,
        showing.words[::-1],
    )
    return len(last_missed) > len(list(in_their_place))


def _untimed_words(reference: Reference) -> int:
    if reference.words is None:
        return len(basic_words(reference.text))
    return [word.basis for word in reference.words].count("unplaced")
