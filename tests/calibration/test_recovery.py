"""Random planted behaviour, through the real engine and fold on a virtual clock."""

import math

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from captionbench.api.calibration.audio import calibration_clips
from captionbench.api.calibration.truth import read_truth, stream_starts
from captionbench.harness.run.records import Connected
from tests.support.planted import fold_virtual, planted_endpoint
from tests.support.virtual_time import play_virtual

# Each example is a whole run, so shrinking one would take many minutes.
FEW_RUNS = settings(max_examples=20, phases=[Phase.explicit, Phase.generate])
EXACT_S = 2e-6  # the log keeps microseconds


def milliseconds(least, most):
    return st.integers(least, most).map(lambda ms: ms / 1000)


def shares(most):
    return st.sampled_from([0, most / 4, most])


FAULTS = {
    "delay": milliseconds(0, 3000),
    "jitter": milliseconds(0, 1000),
    "drift": milliseconds(-600, 600),
    "timestamp_drift": milliseconds(-600, 600),
    "flicker": shares(1),
    "flicker_for": milliseconds(1, 900),
    "wrong": shares(0.4),
    "dropped": shares(0.4),
    "short_finals": shares(1),
    "segment_words": st.integers(1, 12),
    "final_after": milliseconds(0, 1500),
    "seed": st.integers(0, 999),
}
STALLS = {"stall": st.sampled_from([0, 0.5, 6]), "stall_at": milliseconds(0, 8000)}
PLAYBACK = st.fixed_dictionaries(
    {
        "continuous": st.booleans(),
        "jobs": st.integers(1, 2),
        "streams": st.integers(1, 2),
        "frame_ms": st.sampled_from([20, 60, 100]),
    }
)


def measure(clips, behaviour, **playback):
    sent, verdicts = [], []
    endpoints = {"planted": planted_endpoint(clips, sent.append, sign=True, **behaviour)}
    records = play_virtual(endpoints, clips, **playback)
    fold = fold_virtual(endpoints, clips, records, verdicts.append, soak="duration_s" in playback)
    fold.finish()
    summary = fold.summary()
    assert summary["valid"]
    return sent, records, verdicts, summary["results"][0]


@FEW_RUNS
@given(st.fixed_dictionaries(FAULTS | STALLS), PLAYBACK)
@example(  # enough streams to begin on beats
    {"delay": 0.25, "wrong": 0, "seed": 1}, {"continuous": True, "streams": 41, "frame_ms": 100}
)
def test_every_words_delays_and_every_count_are_recovered_exactly(behaviour, playback):
    clips = calibration_clips(3, 3.3, behaviour["seed"])
    sent, records, verdicts, row = measure(clips, behaviour, **playback)
    starts = stream_starts(records)["planted"]
    whole = read_truth(sent, starts)
    timely = read_truth([each for each in sent if not each.flushed], starts)

    words = {
        (clip.stream, clip.captioned.reference.id, word.index): word
        for clip in verdicts
        for word in clip.words
    }
    delays = {key: word.delay_s for key, word in timely.words.items()}
    finals = {key: timely.final_s[key] for key in delays if key in timely.final_s}
    for name, planted in (("first_s", delays), ("settled_s", delays), ("final_s", finals)):
        measured = {k: s for k, word in words.items() if (s := getattr(word, name)) is not None}
        assert measured == pytest.approx(planted, abs=EXACT_S), name

    said = sum(len(clip.reference.words) for clip in clips) * playback["streams"]
    assert len(words) == said
    # A wrong word at a clip's edge, shown while the next clip plays, is taken to be of that one.
    misplaced = (
        row["accuracy"]["insertions"] if playback["continuous"] and behaviour["wrong"] else 0
    )
    assert row["accuracy"]["wer"] == (said - len(whole.words) + misplaced) / said
    assert row["accuracy"]["deletions"] - row["accuracy"]["insertions"] == said - len(whole.final_s)
    assert {key for key, word in words.items() if word.flushed} == whole.words.keys() - delays
    assert row["stability"]["erased_words"] == whole.erased_words
    assert row["stability"]["shown_words"] == len(whole.final_s)
    for within, share in row["on_time"].items():
        assert share == sum(round(s, 6) <= float(within) for s in delays.values()) / said


@FEW_RUNS
@given(st.integers(0, 4000), st.sampled_from([10, 20, 100]))
def test_a_words_delay_is_the_planted_one_and_the_wait_for_its_frame(delay_ms, frame_ms):
    clips = calibration_clips(1, 2.0, delay_ms)
    _, _, (verdict,), _ = measure(clips, {"delay": delay_ms / 1000}, frame_ms=frame_ms)
    ends_ms = [round(word.end * 1000) for word in clips[0].reference.words]
    expected = [math.ceil((end + delay_ms) / frame_ms) * frame_ms - end for end in ends_ms]
    assert [round(word.settled_s * 1000, 2) for word in verdict.words] == expected


@pytest.mark.parametrize(("drift_ms", "timestamp_ms"), [(37, -12), (-25, 250), (0, 1)])
def test_both_drifts_are_recovered_within_1_ms_a_minute_over_ten_minutes(drift_ms, timestamp_ms):
    behaviour = {"drift": drift_ms / 1000, "timestamp_drift": timestamp_ms / 1000, "wrong": 0.1}
    *_, row = measure(calibration_clips(4, 9.0), behaviour, continuous=True, duration_s=600)
    assert row["drift"]["latency_ms_per_min"] == pytest.approx(drift_ms, abs=1)
    assert row["drift"]["timestamp_ms_per_min"] == pytest.approx(timestamp_ms, abs=0.1)


@FEW_RUNS
@given(st.fixed_dictionaries(FAULTS), milliseconds(2000, 15_000), st.booleans())
def test_a_looped_soak_that_reconnects_puts_every_word_in_its_own_lap(
    behaviour, disconnect_at, continuous
):
    clips = calibration_clips(2, 2.7, behaviour["seed"])
    sent, records, verdicts, _ = measure(
        clips,
        behaviour | {"disconnect_at": disconnect_at},
        continuous=continuous,
        duration_s=25,
        frame_ms=100,
    )
    began = [record.audio_from for record in records if isinstance(record, Connected)]
    planted = sorted(
        each.at - began[each.connection - 1] - each.right.end_s
        for each in sent
        if each.right and not each.flushed
    )
    measured = [word.settled_s for clip in verdicts for word in clip.words]
    assert sorted(s for s in measured if s is not None) == pytest.approx(planted, abs=EXACT_S)
