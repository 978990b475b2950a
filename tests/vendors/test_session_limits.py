"""A vendor's limit on a session's length costs no word, and is no failure."""

import pytest

from captionbench.harness.run.records import CaptionsShown, Noted
from tests.support.coded_speech import coded_clip
from tests.support.doors import without_sockets
from tests.support.hearing_stand_ins import HEARING
from tests.support.planted import fold_virtual
from tests.support.stand_ins import endpoint_of
from tests.support.virtual_time import play_virtual


def played(name, seconds, *, known_limit_s=None, playback=None, frame_ms=100, **stand_in):
    kind, clip = HEARING[name], coded_clip(seconds)
    endpoint = endpoint_of(name, f"{kind.scheme}://127.0.0.1:1")
    endpoint.limit_s = known_limit_s or endpoint.limit_s
    connections = without_sockets(endpoint, kind, **stand_in)
    records = play_virtual({name: endpoint}, [clip], frame_ms=frame_ms, **playback or {})
    fold = fold_virtual([name], [clip], records)
    fold.finish()
    row = fold.summary()["results"][0]
    assert (row["streams"]["failed"], row["accuracy"]["wer"], row["notes"][1:]) == (0, 0, [])
    shown = [each for r in records if isinstance(r, CaptionsShown) for each in r.captions]
    timed = [(w.text, pytest.approx(w.end)) for each in shown if each.final for w in each.words]
    if not playback:
        assert timed == [(word.text, word.end) for word in clip.reference.words]
    return row, connections


def test_a_programme_longer_than_googles_five_minutes_changes_stream_at_a_final():
    row, connections = played("google", 310, limit_s=300, connect_s=0.1)
    assert (len(connections), row["rollovers"]) == (2, 1)
    assert row["stability"]["erasure"] == 0
    assert row["latency_ms"]["first"]["max"] <= 410  # the delay, and a frame


def test_with_no_final_in_time_it_changes_between_two_words():
    row, connections = played(
        "google", 70, known_limit_s=30, limit_s=30, words_per_final=None, frame_ms=20
    )
    assert (len(connections), row["stability"]["erasure"]) == (3, 0)


def test_a_soak_of_short_clips_changes_stream_between_them():
    soak = {"continuous": True, "duration_s": 300}
    row, connections = played("google", 20, playback=soak, limit_s=300)
    assert (len(connections), row["rollovers"]) == (2, 1)


@pytest.mark.parametrize("name", ["google", "aws-transcribe", "elevenlabs"])
def test_after_a_limit_that_we_did_not_know_the_open_words_are_sent_again(name):
    row, connections = played(name, 30, limit_s=9)
    assert row["rollovers"] == len(connections) - 1 >= 3


def test_azures_turns_start_again_on_the_same_connection():
    row, (connection,) = played("azure-speech", 30, limit_s=9)
    assert sum(isinstance(each, dict) for each in connection.controls) >= 4
    assert row["rollovers"] == 0


@pytest.mark.parametrize(("cap", "is_passed"), [(2, True), (10, False)])
def test_connections_within_a_stream_count_towards_the_cap(cap, is_passed):
    endpoint = endpoint_of("google", "grpc://127.0.0.1:1")
    connections = without_sockets(endpoint, HEARING["google"], limit_s=9)
    clips = [coded_clip(30)]
    records = play_virtual({"e": endpoint}, clips, frame_ms=100, connections_per_minute=cap)
    notes = " ".join(record.note.message for record in records if isinstance(record, Noted))
    assert 2 < len(connections) < 10
    assert ("connections_per_minute was passed" in notes) == is_passed
