"""What is done for speed alone gives what the libraries, or the long way, give."""

import random

import jiwer
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from whisper_normalizer.english import EnglishTextNormalizer

from captionbench.harness.run.records import Tick
from captionbench.harness.scoring.text import edits
from captionbench.harness.scoring.text.whisper_rules import whisper_words
from captionbench.harness.scoring.timing import backlog
from captionbench.scenarios.suites import load_suite
from tests.support.planted import fold_virtual, planted_endpoint
from tests.support.virtual_time import play_virtual

LIBRARY = EnglishTextNormalizer()
REPLACED = [pattern.replace(r"\b", "") for pattern in LIBRARY.replacers]
for word in ("cause", "kinda", "sorta", "dunno"):  # which OpenAI's rules leave alone
    del LIBRARY.replacers[rf"\b{word}\b"]
PIECES = [*REPLACED, "um", "DR", "m", "r", "two", " ", " ", "-", ".", "’", "(x)", "<y>", "[z]"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
@example("m(x)r")
def test_whispers_rules_are_spared_only_where_they_change_nothing(text):
    assert whisper_words(text, "en") == LIBRARY(text).split()


@pytest.mark.parametrize("wrong", [0.05, 0.3, 1])
def test_a_long_texts_character_errors_in_stretches_are_those_of_the_whole(monkeypatch, wrong):
    monkeypatch.setattr(edits, "_WHOLE_WORDS", 100)
    monkeypatch.setattr(edits, "_STRETCH_WORDS", 50)
    chance = random.Random(5)
    words = ["".join(chance.choices("abcdefgh", k=chance.randint(1, 7))) for _ in range(60)]
    said, shown = chance.choices(words, k=2000), []
    for word in said:
        shown += chance.choices(words, k=chance.randrange(3)) if chance.random() < wrong else [word]
    whole = jiwer.process_characters(" ".join(said), " ".join(shown))
    found = edits.character_errors(said, shown, edits.word_edits(said, shown), " ")
    assert found == whole.substitutions + whole.deletions + whole.insertions


@pytest.mark.parametrize(
    "planted",
    [
        {"flicker": "30%", "wrong": "20%", "dropped": "10%", "jitter": "1s"},
        {"stall": "12s", "stall_at": "15s", "stall_every": "40s"},
        {"disconnect_at": "17s", "delay": "4s"},
    ],
)
def test_live_lag_from_recent_speech_is_that_from_all_open_speech(monkeypatch, planted):
    clips = load_suite("demo").clips
    endpoints = {"e": planted_endpoint(clips, **planted)}
    log = play_virtual(endpoints, clips, continuous=True, duration_s=120, frame_ms=100)

    def readings():
        fold = fold_virtual(endpoints, clips, soak=True)
        for record in log:
            fold.feed(record)
            if isinstance(record, Tick):
                state = fold.live()["e", "clean"]
                yield state.caption_lag_s, state.caption_age_s, state.overdue_words

    from_recent = list(readings())
    monkeypatch.setattr(backlog, "bisect_left", lambda *_, **__: 0)
    assert from_recent == list(readings())
    assert len({lag_s for lag_s, *_ in from_recent}) > 20
