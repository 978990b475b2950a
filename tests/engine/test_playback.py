"""The engine on a virtual clock, against an endpoint that only takes notes."""

import asyncio

import numpy as np
import pytest

from captionbench.harness.audio import MemoryAudio
from captionbench.harness.clip import Clip
from captionbench.harness.errors import EndpointError, HarnessError
from captionbench.harness.network_stress import NetworkStress
from captionbench.harness.reference import Reference, Word
from captionbench.harness.run.records import (
    CaptionsShown,
    ClipScheduled,
    CloseRequested,
    Connected,
    Disconnected,
    Failure,
    Noted,
    StreamEnded,
    StreamOpened,
    Tick,
    WorkerEnded,
)
from captionbench.harness.scoring.caveats import caveats
from captionbench.harness.scoring.row_paths import overall_rows
from tests.support.logs import score_log
from tests.support.probe import Probe, now
from tests.support.virtual_time import play_virtual

RATE = 16_000


def clip(name="a", seconds=2.0, level=0.25, background=None):
    """A word ends at every whole second."""
    words = tuple(Word(f"w{end}", end - 0.5, end) for end in range(1, int(seconds) + 1))
    audio = MemoryAudio(np.full(round(seconds * RATE), level, np.float32), RATE)
    reference = Reference(name, " ".join(word.text for word in words), words)
    return Clip(reference, audio, background=background)


def play(probe, clips=None, **options):
    return play_virtual({"probe": probe}, clips or [clip()], **options)


def of(kind, records):
    return [record for record in records if isinstance(record, kind)]


def worst_lateness_ms(records):
    return max(step for tick in of(Tick, records) for step in tick.lateness) / 10


def at_frame(number, action):
    return lambda line: action(line) if len(line.frames) == number else None


async def refuse():
    raise EndpointError("refused", "connect")


def test_a_frame_is_sent_when_its_last_sample_has_happened():
    probe = Probe(connect=lambda: asyncio.sleep(0.3))
    records = play(probe)
    assert of(StreamOpened, records)[0].at == of(Connected, records)[0].connect_s == 0.3
    times = probe.lines[0].times
    assert times == pytest.approx([0.3 + 0.02 * (n + 1) for n in range(len(times))], abs=1e-6)
    assert worst_lateness_ms(records) == 0


def test_endpoints_get_the_same_audio_in_their_own_frames():
    short, long = Probe(), Probe(frame_ms=60)
    play_virtual({"short": short, "long": long}, [clip(seconds=1.01)])
    assert {len(frame) for frame in short.lines[0].frames} == {640}
    assert {len(frame) for frame in long.lines[0].frames} == {1920}
    assert np.array_equal(short.lines[0].samples[: 5 * RATE], long.lines[0].samples[: 5 * RATE])


def test_continuous_clips_are_exactly_one_second_apart():
    probe = Probe()
    records = play(probe, [clip("a", 1.013), clip("b", 1.5, 0.5), clip("c")], continuous=True)
    assert [record.start for record in of(ClipScheduled, records)] == [0, 2.013, 4.513]
    assert np.flatnonzero(probe.lines[0].samples == 0.5)[0] == round(2.013 * RATE)
    assert all(record.at <= record.start - 1 for record in of(ClipScheduled, records)[1:])


def test_the_channel_keeps_its_noise_between_and_after_clips():
    probe, hum = Probe(), MemoryAudio(np.full(700, 0.125, np.float32), RATE)
    play(probe, [clip("a", background=hum), clip("b", background=hum)], continuous=True)
    assert set(probe.lines[0].samples) == {0.25, 0.125}


def test_jobs_share_the_clips_and_streams_repeat_them():
    records = play(Probe(), [clip("a", 4), clip("b"), clip("c")], jobs=2, streams=2)
    lanes = {record.stream: record.lane for record in of(StreamOpened, records)}
    played = sorted((lanes[record.stream], record.clip) for record in of(ClipScheduled, records))
    assert played == [(0, "a"), (1, "b"), (1, "c"), (2, "a"), (3, "b"), (3, "c")]


def test_a_ramp_spreads_starts_over_its_length_and_over_the_frame():
    starts = [r.at for r in of(StreamOpened, play(Probe(), streams=21, ramp_s=2))]
    assert starts == pytest.approx([lane / 10 for lane in range(21)], abs=0.021)
    assert len({round(start % 0.02 * 1000) for start in starts}) > 15


@pytest.mark.parametrize(("frame_ms", "beats"), [(20, 4), (100, 20), (128, 26)])
def test_many_streams_begin_on_beats_and_none_is_late(frame_ms, beats):
    records = play(probe := Probe(), streams=60, ramp_s=1, frame_ms=frame_ms, horizon_s=0.5)
    opened = np.array([record.at for record in of(StreamOpened, records)])
    starts = np.array([record.start for record in of(ClipScheduled, records)])
    assert all((opened <= starts) & (starts <= opened + 0.005))
    assert len({round(start * 1000 % frame_ms, 1) % frame_ms for start in starts}) == beats
    assert [record.audio_from for record in of(Connected, records)] == list(starts)
    assert [line.times[0] for line in probe.lines] == pytest.approx(starts + frame_ms / 1000)
    assert worst_lateness_ms(records) == 0


@pytest.mark.parametrize(
    ("caption", "closes_at"),
    [
        (lambda t: "same", 7),
        (lambda t: f"{min(t, 6.5):.1f}", 8.46),
        (lambda t: f"{t:.1f}", 32),
    ],
    ids=["five seconds after the last word", "when still for two seconds", "at the horizon"],
)
def test_the_close_is_asked_for(caption, closes_at):
    records = play(Probe(lambda line: line.say(caption(now()))))
    assert of(CloseRequested, records)[0].at == pytest.approx(closes_at, abs=0.021)


def test_a_captioner_that_no_close_hurries_is_waited_for():
    probe = Probe(lambda line: line.say("twelve seconds late" if now() > 14 else ""), flushes=False)
    assert of(CloseRequested, play(probe))[0].at == pytest.approx(21, abs=0.05)


@pytest.mark.parametrize(
    ("shown", "flushes", "is_flagged"),
    [
        ("w1 w2", False, True),
        ("w1 w2 wrong", False, True),
        ("w1 w2 w3 wrong", False, False),
        ("w1 w4", False, False),
        ("w1 w2", True, False),
    ],
)
def test_last_words_that_could_not_be_asked_for_are_flagged(shown, flushes, is_flagged):
    probe = Probe(lambda line: line.say(shown if now() > 5 else ""), flushes=flushes)
    played = clip(seconds=4)
    records = play_virtual({"e": probe}, [played], frame_ms=200)
    [row] = overall_rows(score_log([played.reference], records).summary)
    assert any("cannot be asked" in note["message"] for note in row["notes"]) == is_flagged
    assert any("last words" in each for each in caveats("accuracy.wer", row)) == is_flagged


def test_a_starved_harness_is_late_but_catches_up_with_the_schedule():
    probe = Probe(at_frame(10, lambda _: asyncio.get_running_loop().stand_still(0.5)))
    assert worst_lateness_ms(play(probe)) == 480
    assert probe.lines[0].times[99] == pytest.approx(2.0)


def test_a_full_socket_drops_no_audio_and_is_neither_our_lateness_nor_anothers_problem():
    def fill(line):
        asyncio.get_running_loop().call_later(3, line.listener.writable)
        return False

    blocked, free = Probe(at_frame(10, fill)), Probe()
    records = play_virtual({"blocked": blocked, "free": free}, [clip()])
    assert blocked.lines[0].times[10] == pytest.approx(3.2)
    assert np.count_nonzero(blocked.lines[0].samples) == 2 * RATE
    assert free.lines[0].times[10] == pytest.approx(0.22)
    assert worst_lateness_ms(records) == 0


def test_a_stream_that_is_a_horizon_behind_has_failed():
    [failure] = of(Failure, play(Probe(lambda line: False)))
    assert (failure.kind, failure.at) == ("blocked", pytest.approx(30, abs=0.05))


def test_an_endpoint_that_never_answers_or_never_closes_times_out():
    [silent] = of(Failure, play(Probe(connect=lambda: asyncio.sleep(999))))
    probe = Probe(closes=False)
    [open_] = of(Failure, play(probe))
    assert (silent.kind, silent.at) == ("timeout", 10)
    assert (open_.kind, open_.at) == ("timeout", pytest.approx(17, abs=0.021))
    assert probe.lines[0].aborted


def test_a_dropped_stream_still_schedules_the_clips_that_the_viewer_lost():
    probe = Probe(at_frame(25, lambda line: line.listener.ended()))
    records = play(probe, [clip(name) for name in "abcd"], continuous=True)
    assert [record.clip for record in of(ClipScheduled, records)] == list("abcd")
    assert of(Disconnected, records)[0].audio_until == 0.5
    assert of(StreamEnded, records)[0].outcome == "failed"


def test_a_refusing_endpoint_is_asked_three_times_and_every_clip_fails():
    attempts = []
    probe = Probe(connect=lambda: attempts.append(1) or refuse())
    records = play(probe, [clip(name) for name in "abcde"])
    assert len(attempts) == 3
    assert [record.outcome for record in of(StreamEnded, records)] == ["failed"] * 5


def test_a_soak_reconnects_with_backoff_while_the_programme_goes_on():
    async def down_until_20():
        if 0 < now() < 20:
            await refuse()

    probe = Probe(
        lambda line: (10 <= now() < 20 and line.listener.ended()) or None, connect=down_until_20
    )
    records = play(probe, continuous=True, duration_s=60)
    waits = np.diff([failure.at for failure in of(Failure, records)])
    assert 0.1 < waits[0] < 0.3 and waits[-1] > 2
    again = of(Connected, records)[1]
    assert again.at - 0.02 <= again.audio_from <= again.at
    assert [record.start for record in of(ClipScheduled, records)] == list(range(0, 60, 3))
    assert [record.outcome for record in of(StreamEnded, records)] == ["finished"]


def test_a_soak_of_a_dead_endpoint_loses_clips_no_faster_than_a_live_one_hears_them():
    records = play(Probe(connect=refuse), duration_s=60)
    assert len(of(ClipScheduled, records)) == len(of(ClipScheduled, play(Probe(), duration_s=60)))
    assert len(of(Failure, records)) < 20


def test_time_runs_out_at_the_end_of_a_word():
    probe = Probe()
    records = play(probe, [clip(seconds=10)], duration_s=3.7)
    assert [record.cut_s for record in of(ClipScheduled, records)] == [3]
    assert np.count_nonzero(probe.lines[0].samples) == 3 * RATE


def test_a_session_limit_rolls_over_between_clips_without_a_failure():
    probe = Probe(session_limit_s=60)
    records = play(probe, continuous=True, duration_s=100)
    assert [record.note.kind for record in of(Noted, records)] == ["rollover"] * 2
    assert max(len(line.samples) for line in probe.lines) < 60 * RATE
    assert not of(Failure, records)


def test_stopping_ends_every_stream_and_the_log():
    probe = Probe()
    records = play(probe, streams=3, stop_at_s=1.5)
    assert [record.outcome for record in of(StreamEnded, records)] == ["stopped"] * 3
    assert records[-1] == WorkerEnded(1.5, "0", "stopped")
    assert all(line.aborted for line in probe.lines)


@pytest.mark.parametrize(
    ("network", "hundredth_frame_at"),
    [
        (NetworkStress(delay_s=0.2), 2.2),
        (NetworkStress(stall_at_s=1, stall_s=3), 4),
        (NetworkStress(stall_at_s=0.5, stall_s=0.75, stall_every_s=1), 2.25),
        (NetworkStress(clock_ppm=1000), 2 / 1.001),
    ],
)
def test_planted_network_stress_moves_frames_without_making_us_late(network, hundredth_frame_at):
    probe = Probe()
    assert worst_lateness_ms(play(probe, network=network)) == 0
    assert probe.lines[0].times[99] == pytest.approx(hundredth_frame_at)


def test_jitter_and_loss_are_seeded_and_alike_for_every_endpoint():
    one, other = Probe(), Probe()
    network = NetworkStress(jitter_s=0.1, loss=0.2)
    play_virtual({"one": one, "other": other}, [clip(seconds=20)], network=network)
    line = one.lines[0]
    assert (line.times, line.frames) == (other.lines[0].times, other.lines[0].frames)
    held_s = np.array(line.times) - 0.02 * np.arange(1, len(line.times) + 1)
    assert 0 <= held_s.min() < 0.01 and 0.09 < held_s.max() <= 0.1
    assert np.count_nonzero(line.samples) / (20 * RATE) == pytest.approx(0.8, abs=0.04)


def test_a_planted_disconnect_is_marked_and_recovered_from():
    records = play(Probe(), [clip(seconds=6)], network=NetworkStress(disconnect_at_s=2))
    assert [(failure.at, failure.planted) for failure in of(Failure, records)] == [(2, True)]
    assert len(of(Connected, records)) == 2
    assert of(StreamEnded, records)[0].outcome == "finished"


@pytest.mark.parametrize(
    ("misbehave", "kind"),
    [
        (lambda line: [line.say("a") for _ in range(100)], "limit"),
        (lambda line: line.say("a " * 20_001), "limit"),
        (lambda line: line.say("a" * 1_000_000), "limit"),
        (lambda line: line.say("\ud800"), "malformed"),
    ],
    ids=["flood", "endless segment", "huge captions", "broken text"],
)
def test_an_endpoint_past_a_limit_fails_its_stream(misbehave, kind):
    assert [failure.kind for failure in of(Failure, play(Probe(misbehave)))] == [kind]


def test_a_key_that_the_endpoint_echoes_stays_out_of_the_log():
    def echo(line):
        line.say("your key is sk-123456789")
        line.listener.ended(EndpointError("bad key sk-123456789\n\x1b[2J"))

    records = play(Probe(echo, secrets=("sk-123456789",)), keep_messages=True)
    assert "sk-123" not in repr(records)
    assert of(CaptionsShown, records)[0].captions[0].text == "your key is [secret]"
    assert of(Failure, records)[0].message == "bad key [secret] \N{REPLACEMENT CHARACTER}[2J"


def raising(error):
    def write(line):
        raise error

    return write


def test_a_write_that_raises_fails_only_its_own_stream():
    endpoints = {"broken": Probe(raising(RuntimeError("closed"))), "whole": Probe()}
    records = play_virtual(endpoints, [clip()])
    assert [record.outcome for record in of(StreamEnded, records)] == ["failed", "finished"]


def test_a_fault_in_pacing_ends_the_run_and_does_not_hang_it():
    with pytest.raises(HarnessError, match="pacing stopped"):
        play(Probe(raising(ZeroDivisionError())))


def test_one_stall_of_the_machine_in_a_soak_is_not_charged_to_the_endpoint():
    probe = Probe(at_frame(10, lambda _: asyncio.get_running_loop().stand_still(45)))
    records = play(probe, continuous=True, duration_s=60)
    assert not of(Failure, records) and worst_lateness_ms(records) > 44_000


@pytest.mark.parametrize("frame_ms", [7, 20, 60, 1000])
def test_every_sample_arrives_in_its_place_whatever_the_frame_length(frame_ms):
    noise = np.random.default_rng(0).integers(-9_000, 9_000, 37_123).astype(np.float32) / 32_768
    probe, gap = Probe(), np.zeros(RATE)
    clips = [Clip(Reference(name, ""), MemoryAudio(noise, RATE)) for name in "ab"]
    play(probe, clips, continuous=True, frame_ms=frame_ms)
    expected = np.concatenate([noise, gap, noise, gap])
    assert np.array_equal(probe.lines[0].samples[: len(expected)], expected)
