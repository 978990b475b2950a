"""Real speech, through real codecs, found again in what was played."""

import io
from itertools import islice

import av
import numpy as np
import pytest
import soxr

from captionbench.harness.audio import blocks_at, join, to_pcm
from captionbench.harness.machine.audio_files import AudioFile
from captionbench.streamers.feeds.media.events import (
    SOUND_RATE,
    Began,
    Reached,
    ReturnedSound,
    Trouble,
)
from captionbench.streamers.feeds.returned.placer import HeldTooLong, PlacedSound, Placer
from captionbench.streamers.feeds.returned.played import KEPT_S, RATE, Played

BLOCK = SOUND_RATE // 10


def seconds(count):
    return round(count * SOUND_RATE)


def sound_of(*paths):
    return join(block for path in paths for block in blocks_at(AudioFile(path), SOUND_RATE))


@pytest.fixture(scope="module")
def speech(test_data):
    files = sorted((test_data / "speech/librispeech-chapter").rglob("*-*.*"))
    return sound_of(*islice(files, 3))[: seconds(24)]


def through(samples, codec, kbps):
    file = io.BytesIO()
    with av.open(file, "w", "matroska") as container:
        stream = container.add_stream(codec, 48_000, layout="mono", bit_rate=kbps * 1000)
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = SOUND_RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    resampler = av.AudioResampler("flt", "mono", SOUND_RATE)
    with av.open(io.BytesIO(file.getvalue())) as container:
        frames = (low for frame in container.decode() for low in resampler.resample(frame))
        return join(frame.to_ndarray()[0] for frame in frames)


def placed(ours, returned, hold_s=5):
    """Each span of ours that was found, with how far into the returned sound it lay."""
    placer, told = Placer(), []
    placer.connect(1, SOUND_RATE, 0.0)
    placer.play(to_pcm(ours[: seconds(hold_s)]))
    told += placer.take(Began("", has_sound=True))
    for start in range(0, len(returned), BLOCK):
        ahead, at = start + seconds(hold_s), start / SOUND_RATE
        placer.play(to_pcm(ours[ahead : ahead + BLOCK]))
        block = returned[start : start + BLOCK].astype(np.float32)
        told += placer.take(ReturnedSound(95_430 + at, block, at + hold_s))
        told += placer.take(Reached(95_430 + at + 0.1, at + hold_s))
    told += placer.flush()
    return [
        (each.start_s, each.end_s, each.arrivals[0][1] - hold_s - each.arrivals[0][0])
        for each in told
        if isinstance(each, PlacedSound) and each.arrivals
    ], [each.message for each in told if isinstance(each, Trouble)]


def found_s(spans):
    return sum(end - start for start, end, _ in spans)


def shifts_ms(spans):
    return np.array([shift_s * 1000 for *_, shift_s in spans])


@pytest.mark.parametrize(
    ("codec", "kbps"), [("aac", 32), ("mp2", 64), ("ac3", 64), ("libopus", 12)]
)
def test_speech_is_found_to_a_millisecond_through_a_codec(speech, codec, kbps):
    returned = -through(speech[: seconds(12)], codec, kbps)
    early, late = speech[: seconds(4)], returned[: seconds(4) + 800]
    priming_ms = np.abs(np.correlate(late, early)).argmax() / SOUND_RATE * 1000
    spans, _ = placed(speech, returned)
    assert found_s(spans) > 11.9
    assert np.abs(shifts_ms(spans) - priming_ms).max() < 1


def test_speech_is_found_under_a_cafe_as_loud_as_itself(speech, test_data):
    cafe = np.resize(sound_of(test_data / "noise/recordings/cafe.ogg"), len(speech))
    spans, _ = placed(speech, speech + cafe * speech.std() / cafe.std())
    assert found_s(spans) > 22
    assert np.abs(shifts_ms(spans)).max() < 1


def test_a_fast_clock_is_followed(speech):
    spans, _ = placed(speech, soxr.resample(speech, SOUND_RATE * 1.001, SOUND_RATE))
    assert found_s(spans) > 23
    assert max(abs(shift_s + start_s * 0.001) for start_s, _, shift_s in spans) < 0.005


@pytest.mark.parametrize("filler_s", [2.7, -2.7, 0.2])
def test_a_cut_or_filler_under_even_timestamps_is_found_where_it_is(speech, filler_s):
    filler, rest = np.zeros(seconds(max(filler_s, 0))), speech[seconds(10.4 - min(filler_s, 0)) :]
    spans, _ = placed(speech, np.concatenate([speech[: seconds(10.4)], filler, rest]))
    assert np.abs(shifts_ms([span for span in spans if span[1] < 10.2])).max() < 1
    assert np.abs(shifts_ms([span for span in spans if span[0] > 11]) - filler_s * 1000).max() < 1
    assert found_s(spans) > len(speech) / SOUND_RATE + min(filler_s, 0) - 1


def test_a_slate_before_the_programme_is_not_taken_for_it(speech):
    slate = speech[::-1][: seconds(7.3)]
    spans, _ = placed(speech, np.concatenate([slate, speech]))
    assert found_s(spans) > 23.5
    assert np.abs(shifts_ms(spans) - 7300).max() < 1


def test_music_that_repeats_is_placed_only_once_speech_tells_where(speech):
    at = np.arange(seconds(0.5)) / SOUND_RATE
    bar = np.concatenate([np.sin(2 * np.pi * pitch * at) / 9 for pitch in (440, 330, 550, 330)])
    ours = np.concatenate([np.tile(bar, 15), speech[: seconds(6)]])
    spans, _ = placed(ours, ours[seconds(4) :], hold_s=20)
    assert found_s(spans) > 31
    assert np.abs(shifts_ms(spans) + 4000).max() < 1


def test_other_speech_by_the_same_voice_is_never_placed(speech):
    other = np.concatenate([speech[seconds(12) :], speech[::-1]])
    spans, told = placed(np.concatenate([speech[: seconds(12)], np.zeros(seconds(60))]), other)
    assert spans == []
    assert "cannot be found in what we played" in told[0]


def test_of_what_has_come_back_only_the_last_minutes_are_kept():
    played, second = Played(1, RATE, 0.0), to_pcm(np.random.default_rng(0).normal(0, 0.1, RATE))
    for _ in range(KEPT_S + 20):
        played.add(second)
        played.returned_s = played.length_s
    assert not played.at(10, RATE).any()
    assert played.at(30, RATE).any()


def after_a_long_wait(lap_s, waited_s, from_s, length_s):
    """A clip is looped with uneven gaps. The return is silent, and then starts at `from_s`."""
    random = np.random.default_rng(0)
    clip = random.normal(0, 0.1, (lap_s - 1) * RATE).astype(np.float32)
    gaps = RATE + random.integers(RATE // 4, size=(waited_s + length_s) // lap_s + 1)
    ours = join(np.pad(clip, (0, gap)) for gap in gaps)
    returned = soxr.resample(ours[from_s * RATE :][: length_s * RATE], RATE, SOUND_RATE)
    placer, told = Placer(), []
    placer.connect(1, RATE, 0.0)
    for second in range(waited_s + length_s):
        placer.play(to_pcm(ours[second * RATE :][:RATE]))
        if (at := second - waited_s) >= 0:
            told += placer.take(ReturnedSound(at, returned[seconds(at) :][: seconds(1)], second))
            told += placer.take(Reached(at + 1, second))
    arrivals = [each.arrivals[0] for each in told if isinstance(each, PlacedSound)]
    held_s = [round(each.held_s) for each in told if isinstance(each, HeldTooLong)]
    return {round(arrived - place_s) for place_s, arrived in arrivals}, held_s


@pytest.mark.parametrize(("lap_s", "length_s"), [(45, 60), (640, 140)])
def test_a_hold_of_over_ten_minutes_does_not_pass_for_a_later_lap(lap_s, length_s):
    delays_s, held_s = after_a_long_wait(lap_s, waited_s=700, from_s=0, length_s=length_s)
    assert (delays_s, held_s) == (set(), [700] * length_s)


@pytest.mark.parametrize(("lap_s", "length_s"), [(45, 60), (640, 110)])
def test_a_return_that_was_down_for_over_ten_minutes_is_not_taken_for_held(lap_s, length_s):
    assert after_a_long_wait(lap_s, waited_s=700, from_s=695, length_s=length_s) == ({5}, [])
