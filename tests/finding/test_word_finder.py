"""The finder on speech whose word times are known, with no clock."""

from functools import cache
from statistics import median

import numpy as np
import pytest

from captionbench.harness.audio import blocks_at, join
from captionbench.harness.captions import Caption
from captionbench.harness.display import DisplayRow
from captionbench.harness.findings import Span, overlap_s
from captionbench.harness.reference import Word
from captionbench.harness.run import records
from captionbench.scenarios import finding
from captionbench.scenarios.finding import SAMPLE_RATE, WordFinder
from captionbench.scenarios.suites import load_suite
from tests.support.hosted import chords


@cache
def long_talk():
    return load_suite("long-form").clips[0]


@cache
def talk(seconds, skipped=0):
    """The start of the long talk, as samples and words."""
    clip = long_talk()
    blocks, held = blocks_at(clip.audio, SAMPLE_RATE), []
    while sum(map(len, held)) < (skipped + seconds) * SAMPLE_RATE:
        held.append(next(blocks))
    words = [
        Word(word.text, word.start - skipped, word.end - skipped)
        for word in clip.reference.words
        if skipped <= word.start and word.end < skipped + seconds
    ]
    return join(held)[skipped * SAMPLE_RATE :][: seconds * SAMPLE_RATE], words


def one_by_one(timed):
    return [
        records.CaptionsShown(at, "s", (Caption(number, text, True),))
        for number, (at, text) in enumerate(timed)
    ]


def rolled_up(timed):
    shown, texts = [], []
    for at, text in timed:
        texts.append(text.upper())
        lines = [texts[first : first + 5] for first in range(0, len(texts), 5)][-2:]
        rows = tuple(DisplayRow(" ".join(line), row) for row, line in enumerate(lines))
        shown.append(records.RowsShown(at, "s", rows))
    return shown


class Findings:
    def __init__(self, samples, captions, after_s=5, **options):
        finder, waiting, self.records = WordFinder("s", **options), list(captions), []
        end = len(samples) // SAMPLE_RATE + after_s
        for now in range(1, end + 1):
            finder.hear(now - 1, samples[(now - 1) * SAMPLE_RATE : now * SAMPLE_RATE])
            while waiting and waiting[0].at <= now:
                finder.see(waiting.pop(0))
            self.records += finder.advance(now)
        self.records += finder.finish(end)
        self.pieces = [each for each in self.records if isinstance(each, records.Examined)]
        for name in ("words", "speech", "gaps", "misfits"):
            setattr(self, name, [each for piece in self.pieces for each in getattr(piece, name)])
        self.in_a_loop = any(piece.in_a_loop for piece in self.pieces)
        self.delays_s = [word.shown_at - word.end for word in self.words]


def test_rows_a_minute_late_with_wrong_words_are_timed_and_leave_no_gap():
    samples, words = talk(24)
    timed = [(word.end + 60, word.text if n % 5 else "wug") for n, word in enumerate(words)]
    found = Findings(samples, rolled_up(timed), after_s=65)
    assert len(found.words) > 0.6 * len(words)
    assert median(found.delays_s) == pytest.approx(60, abs=0.05)
    assert not found.gaps and not found.misfits


def test_five_seconds_with_no_captions_are_a_gap_and_music_is_not():
    samples, words = talk(20)
    hole = Span(*(next(w.start for w in words if w.start > at) for at in (8, 13.2)))
    timed = [(w.end + 8 + 2, w.text) for w in words if not hole.start <= w.start < hole.end]
    found = Findings(join([chords(8), samples]), one_by_one(timed))
    assert found.gaps[0].start == pytest.approx(8 + hole.start, abs=0.7)
    assert found.gaps[-1].end == pytest.approx(8 + hole.end, abs=0.7)
    assert overlap_s(found.speech, Span(0.5, 7.9)) == 0
    heard = [each for each in found.records if isinstance(each, records.SpeechHeard)]
    assert heard and all(each.at - each.end < 2 for each in heard)


def test_speech_whose_captions_were_due_while_the_channel_was_down_is_no_gap():
    samples, words = talk(14)
    shown = one_by_one((w.end + 6, w.text) for w in words if w.end + 6 < 14)
    down = [records.Disconnected(14, "s", 14)]
    found = Findings(samples, shown + down, after_s=20, is_joined=True)
    assert median(found.delays_s) == pytest.approx(6, abs=0.05)
    assert not found.gaps


def test_captions_that_come_again_as_a_channel_is_rejoined_are_no_misfit():
    samples, words = talk(24)
    timed = [(word.end + 2, word.text) for word in words]
    before = [each for each in timed if each[0] < 14]
    again = [(15.0, text) for _, text in before[-20:]]
    shown = one_by_one([*before, *again, *(each for each in timed if each[0] > 15)])
    break_ = [records.Disconnected(14, "s", 14), records.Connected(15, "s", 0, 15)]
    found = Findings(samples, sorted(break_ + shown, key=lambda each: each.at), is_joined=True)
    assert found.words and not found.misfits


@pytest.mark.slow
def test_lost_captions_of_a_programme_that_repeats_are_a_gap_and_no_later_lap_is_late():
    samples, words = talk(24)
    timed = [(lap * 24 + word.end + 3, word.text) for lap in range(5) for word in words]
    found = Findings(np.tile(samples, 5), one_by_one(t for t in timed if not 50 < t[0] < 75))
    assert {round(delay_s) for delay_s in found.delays_s} == {3}
    assert overlap_s(found.gaps, Span(47, 72)) > 23 and not found.misfits


def programme(*parts):
    """Of pieces of the talk, each as its seconds and those skipped."""
    sounds, words = [], []
    for samples, said in (talk(*part) for part in parts):
        at = sum(map(len, sounds)) / SAMPLE_RATE
        words += [Word(word.text, at + word.start, at + word.end) for word in said]
        sounds.append(samples)
    return join(sounds), words


ADVERT, NEWS, WEATHER = (12, 0), (12, 30), (12, 55)


@pytest.mark.parametrize(
    ("parts", "lost"),
    [
        ([NEWS, ADVERT, ADVERT], Span(12, 24)),
        pytest.param([NEWS, ADVERT, ADVERT, WEATHER], Span(24, 36), marks=pytest.mark.slow),
        pytest.param([NEWS, (24, 0), WEATHER, (24, 0)], Span(12, 36), marks=pytest.mark.slow),
    ],
    ids=["first", "second", "apart"],
)
def test_an_advert_that_lost_its_captions_does_not_take_those_of_its_other_airing(parts, lost):
    samples, words = programme(*parts)
    timed = [(w.end + 3, w.text) for w in words if not lost.start <= w.end < lost.end]
    found = Findings(samples, one_by_one(timed))
    assert {round(delay_s) for delay_s in found.delays_s} == {3}
    assert len(found.words) > 0.85 * len(timed)
    assert overlap_s(found.gaps, lost) > 10 and not found.misfits and not found.in_a_loop


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parts", "from_s", "options", "in_a_loop"),
    [
        ([ADVERT] * 4, 0, {"is_played": True}, False),
        ([ADVERT] * 4, 12, {"is_played": True}, True),
        ([ADVERT, ADVERT, NEWS], 12, {"is_played": True}, True),
        ([ADVERT] * 4, 0, {"is_joined": True}, True),
        ([ADVERT] * 4, 0, {}, True),
        ([NEWS, *[ADVERT] * 3], 0, {"is_joined": True}, False),
    ],
    ids=[
        "played",
        "first lap lost",
        "first airing lost",
        "joined",
        "recorded",
        "after other words",
    ],
)
def test_a_delay_that_rests_on_repeated_words_alone_is_marked(parts, from_s, options, in_a_loop):
    samples, words = programme(*parts)
    timed = [(word.end + 1, word.text) for word in words if word.end > from_s]
    found = Findings(samples, one_by_one(timed), **options)
    assert found.in_a_loop == in_a_loop
    assert in_a_loop or {round(delay_s) for delay_s in found.delays_s} == {1}


@pytest.mark.slow
def test_a_real_jump_on_a_loop_is_followed_and_marked():
    samples, words = programme(NEWS, *[(24, 0)] * 4)
    timed = [(word.end + (3 if word.end < 50 else 12), word.text) for word in words]
    found = Findings(samples, one_by_one(timed), after_s=15)
    assert median(found.delays_s[-50:]) == pytest.approx(12, abs=0.05)
    assert found.in_a_loop and not found.gaps and not found.misfits


def test_another_passages_captions_get_no_delay_and_are_a_misfit():
    samples, words = talk(24)
    others = talk(40, skipped=30)[1]
    timed = [(word.end + 2, other.text) for word, other in zip(words, others, strict=False)]
    assert timed[-1][0] > 24  # so it might be of sound that we lack, and cannot be judged
    found = Findings(samples, one_by_one(timed))
    assert not found.words
    assert {misfit.kind for misfit in found.misfits} == {"other_programme"}
    spoken_s = overlap_s(found.speech, Span(0, 24))
    assert sum(overlap_s(found.speech, gap) for gap in found.gaps) == pytest.approx(spoken_s)


def test_a_late_revision_is_timed_only_if_the_sound_bears_it_out():
    samples, words = talk(10)
    spoilt, mended = sorted(range(3, 15), key=lambda at: -len(words[at].text))[:2]
    captions = [(w.end + 1, n, "blicket" if n == mended else w.text) for n, w in enumerate(words)]
    captions += [(12, spoilt, words[spoilt].text[:-2] + "ish"), (13, mended, words[mended].text)]
    shown = [records.CaptionsShown(at, "s", (Caption(n, text),)) for at, n, text in captions]
    late = [word.text for word in Findings(samples, shown).words if word.shown_at >= 12]
    assert late == [words[mended].text]


def test_pieces_go_on_through_silence_and_a_day_with_no_sound():
    finder, silence = WordFinder("s"), np.zeros(30 * SAMPLE_RATE, np.float32)
    finder.hear(100, silence)
    pieces = finder.advance(130) + finder.advance(86_400)
    finder.hear(86_400, silence)
    pieces += finder.advance(86_430) + finder.finish(86_430)
    assert len(pieces) < 10
    assert [100, *(piece.end for piece in pieces)] == [*(piece.start for piece in pieces), 86_430]
    assert not any(piece.speech or piece.gaps for piece in pieces)


def test_the_models_are_loaded_before_any_sound_comes(monkeypatch):
    loaded = []
    monkeypatch.setattr(finding.finder, "phone_model", lambda: loaded.append("phones"))
    monkeypatch.setattr(finding.finder, "is_english", lambda _: loaded.append("dictionary"))
    WordFinder("s")
    assert loaded == ["phones", "dictionary"]


def test_captions_with_no_sound_at_all_find_nothing():
    finder = WordFinder("s")
    finder.see(one_by_one([(1, "hello")])[0])
    assert finder.advance(100) == finder.finish(100) == []


@pytest.mark.slow
@pytest.mark.parametrize(("before_s", "after_s"), [(-10, 40), (30, 2)])
def test_a_delay_that_jumps_is_followed(before_s, after_s):
    samples, words = talk(90)
    timed = [(w.end + before_s, w.text) for w in words if 0 < w.end + before_s < 45 + before_s]
    resumed = max(45, timed[-1][0] - after_s)
    timed += [(w.end + after_s, w.text) for w in words if w.end > resumed]
    found = Findings(samples, one_by_one(timed), after_s=45)
    assert len(found.words) > 0.8 * len(timed)
    errors_s = [w.shown_at - w.end - (before_s if w.end < 45 else after_s) for w in found.words]
    assert np.percentile(np.abs(errors_s), 95) < 0.2
    lost_s = overlap_s(found.gaps, Span(12, 90))
    assert lost_s == pytest.approx(resumed - 45, abs=1.5)
    assert not found.misfits and not found.in_a_loop


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["frozen", "repeated", "other_language", "other_programme"])
def test_captions_that_go_wrong_midway_are_named_and_get_no_delay(kind):
    samples, words = talk(80)
    right, rest = [w for w in words if w.end < 25], [w for w in words if w.end >= 25]
    texts = {
        "frozen": [],
        "repeated": [word.text for word in right[-9:]] * 40,
        "other_language": [f"{a}{b}ungen" for a in "bdfghklmnprstwz" for b in "aeiouäöü"] * 2,
        "other_programme": [word.text for word in talk(80, skipped=100)[1]],
    }[kind]
    timed = [(word.end + 3, word.text) for word in right]
    timed += [(word.end + 3, text) for word, text in zip(rest, texts, strict=False)]
    found = Findings(samples, rolled_up(timed))
    assert max(word.end for word in found.words) < 27
    assert found.misfits[0].kind == kind
    assert overlap_s([Span(m.start, m.end) for m in found.misfits], Span(28, 83)) > 45
    assert (overlap_s(found.gaps, Span(25, 80)) > 45) == (kind != "other_language")


@pytest.mark.slow
def test_a_channel_that_is_joined_is_not_charged_for_what_came_before_or_after():
    words = talk(100)[1]
    timed = [(word.end - 40 + 35, word.text) for word in words if word.end > 5]
    found = Findings(talk(60, skipped=40)[0], one_by_one(timed), after_s=0, is_joined=True)
    assert median(found.delays_s) == pytest.approx(35, abs=0.05)
    assert not found.misfits and not found.gaps


@pytest.mark.slow
def test_a_loop_is_not_taken_for_its_next_round():
    samples, words = talk(12)
    timed = [(12 * turn + word.end + 1, word.text) for turn in range(8) for word in words]
    found = Findings(np.tile(samples, 8), one_by_one(timed))
    assert len(found.words) > 0.8 * len(timed)
    assert np.abs(np.array(found.delays_s) - 1).max() < 0.5
