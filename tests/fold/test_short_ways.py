"""The short ways through the fold, against the long ones."""

import gc
import random
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from captionbench.harness.captions import Caption
from captionbench.harness.run import records
from captionbench.harness.scoring import deferred
from captionbench.harness.scoring.fold import Fold
from captionbench.harness.scoring.timing.screen import Screen
from captionbench.harness.scoring.timing.tokens import Reader
from tests.support.logs import new_fold, run_info, spoken, stream_log, worker_log

TEXT = "On May 5 the BBC paid $4 million, or 125 a head, for an e-mail about Dr. Lee and no more."
OTHERS = "one a hundred and twenty five fifth four dollars b c email doctor [music] [loud - 雨"
WORDS = [*TEXT.split(), *OTHERS.split()]
READER = Reader([TEXT], "en")


@given(st.lists(st.sampled_from(WORDS), max_size=4))
def test_words_that_are_read_one_by_one_read_the_same_together(words):
    assert READER.usual_tokens(words, 0, 3) in (None, READER.tokens(words, 0, 3))


def test_a_phrase_that_the_references_put_otherwise_is_not_read_word_by_word():
    assert READER.usual_tokens(["a", "head"], 0, 0) == [("a", 0, 1), ("head", 1, 2)]
    assert READER.usual_tokens(["b", "b", "c"], 0, 0) is None


def growing_partials(chance, laps):
    shown, words, segment = {}, [], 0
    for number, said in enumerate(TEXT.split() * laps):
        if words and chance.random() < 0.2:
            words[chance.randrange(len(words))] = chance.choice(WORDS)
        words.append(said if chance.random() < 0.7 else chance.choice(WORDS))
        is_final = chance.random() < 0.08
        shown[number + 1.3] = Caption(segment, " ".join(words), is_final)
        if is_final:
            words, segment = [], segment + 1
    return shown


def scored(seed, live):
    reference, clips = spoken(TEXT), []
    starts = {lap * reference.duration_s: reference.id for lap in range(4)}
    fold = Fold(
        run_info(horizon_s=8.0), {("clean", reference.id): reference}, clips.append, live=live
    )
    for record in worker_log(stream_log(starts, growing_partials(random.Random(seed), 4))):
        fold.feed(record)
    fold.finish()
    return fold.summary(), [replace(clip, scores={}) for clip in clips]


@pytest.mark.parametrize("seed", range(12))
def test_a_stored_run_scores_the_same_with_no_short_way(monkeypatch, seed):
    monkeypatch.setattr(deferred, "_WORDS", 100)
    by_short_ways = scored(seed, live=False)
    monkeypatch.setattr(deferred, "_WORDS", 0)
    monkeypatch.setattr(Screen, "_add_a_word", lambda *_: False)
    monkeypatch.setattr(Screen, "_apply_one", lambda self, one, *rest: self._apply([one], *rest))
    monkeypatch.setattr(Reader, "usual_tokens", lambda *_: None)
    assert by_short_ways == scored(seed, live=True)


def test_a_stream_is_freed_when_it_ends_without_a_search_for_cycles():
    fold = new_fold([spoken("go")])
    gc.disable()
    try:
        for record in worker_log(stream_log({0.0: "a"}, {1.5: "go"})):
            if isinstance(record, records.StreamEnded):
                stream = weakref.ref(fold._streams["s"][0])
            fold.feed(record)
        fold.finish()
        assert stream() is None
    finally:
        gc.enable()
