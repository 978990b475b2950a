"""A recording as the phone model hears it: a window at a time, and only near speech."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pocketsphinx import Decoder

from captionbench.harness.audio import Audio, Samples, blocks_at, join, to_pcm
from captionbench.harness.machine.speech_detector import CHUNK_SAMPLES, SAMPLE_RATE, SpeechDetector
from captionbench.harness.reference import Stretch
from captionbench.scenarios.word_times.phone_model import Floats, phone_model

FRAMES_PER_S = 100
FRAME_SAMPLES = SAMPLE_RATE // FRAMES_PER_S
_LONGEST_WINDOW, _SHORTEST_WINDOW = 3000, 2200  # all of these are in frames
_NEAR_SPEECH = 50
_LEVELLED_OVER = 200  # on each side
_USUAL_FRAMES = 100  # the weight of the model's own variance, beside that of a short clip
_A_WORD = 40
_MAY_BE_SPEECH, _CROWD_SPEECH, _TALKER_SPEECH = 0.15, 0.62, 0.78  # the detector's probability
_CROWD_SWING_DB, _TALKER_SWING_DB = 2.4, 3.4


@dataclass(frozen=True)
class HeardWindow:
    """The arrays have a row for each frame near speech. No word runs on into the next window."""

    frames: NDArray[np.intp]  # their numbers in the recording
    features: Floats
    speech: Floats  # the probability of it
    length_s: float


def heard_windows(audio: Audio, ignored: Sequence[Stretch] = ()) -> Iterator[HeardWindow]:
    blocks = blocks_at(audio, SAMPLE_RATE)
    held, first_frame = np.empty(0, np.float32), 0
    size = _LONGEST_WINDOW * FRAME_SAMPLES
    while len(held := _filled(held, blocks, size + 1)):
        samples = _conditioned(held[:size])
        speech, cepstra = _speech(samples), _cepstra(samples)
        count = _in_a_pause(speech, cepstra[:, 0]) if len(held) > size else len(speech)
        may_be_speech = speech >= min(_MAY_BE_SPEECH, speech.max() if len(held) <= size else 1)
        kept = np.flatnonzero(around(may_be_speech, _NEAR_SPEECH)[:count])
        for stretch in ignored:
            at_s = (first_frame + kept) / FRAMES_PER_S
            kept = kept[(at_s < stretch.start) | (at_s >= stretch.end)]
        features = _features(cepstra, around(may_be_speech, 10) > 0)
        length = min(count * FRAME_SAMPLES, len(held))
        yield HeardWindow(first_frame + kept, features[kept], speech[kept], length / SAMPLE_RATE)
        held, first_frame = held[length:], first_frame + count


def heard_part(samples: Samples, speech: Floats, first_frame: int, part: slice) -> HeardWindow:
    """Of the frames in `part`. The rest of `samples` sets their level."""
    may_be_speech = speech >= _MAY_BE_SPEECH
    numbers = np.arange(len(speech))[part]
    kept = numbers[around(may_be_speech, _NEAR_SPEECH)[part] > 0]
    features = _features(_cepstra(_conditioned(samples)), around(may_be_speech, 10) > 0)
    length_s = len(numbers) / FRAMES_PER_S
    return HeardWindow(first_frame + kept, features[kept], speech[kept], length_s)


def around(values: NDArray[np.generic], reach: int) -> Floats:
    """The mean of each value and its neighbours within `reach`, mirrored at the ends."""
    padded = np.pad(values.astype(float), reach, "symmetric")
    return (np.convolve(padded, np.ones(2 * reach + 1), "valid") / (2 * reach + 1)).astype(
        np.float32
    )


def _filled(held: Samples, blocks: Iterator[Samples], size: int) -> Samples:
    parts, length = [held], len(held)
    while length < size and (block := next(blocks, None)) is not None:
        parts.append(block)
        length += len(block)
    return join(parts) if len(parts) > 1 else held


def _conditioned(samples: Samples) -> Samples:
    """In whole frames and at one level. The model has never heard digital silence, so it hisses."""
    padded = np.pad(samples, (0, -len(samples) % FRAME_SAMPLES))
    hiss = np.random.default_rng(0).standard_normal(len(padded), np.float32) * np.float32(1e-4)
    return padded * np.float32(0.7 / max(np.abs(padded).max(), 1e-3)) + hiss


def _speech(samples: Samples) -> Floats:
    if len(samples) < SAMPLE_RATE:  # one word, trimmed tight, is over before the detector wakes
        return np.ones(len(samples) // FRAME_SAMPLES, np.float32)
    judged = SpeechDetector().judge(np.pad(samples, (0, CHUNK_SAMPLES)))
    return without_crowds(by_frame(judged, len(samples)), frame_powers(samples))


def by_frame(judged: Sequence[tuple[Samples, float]], samples: int) -> Floats:
    chunk_of_frame = np.arange(0, samples, FRAME_SAMPLES) // CHUNK_SAMPLES
    return np.array([probability for _, probability in judged], np.float32)[chunk_of_frame]


def frame_powers(samples: Samples) -> Floats:
    return np.asarray(samples.reshape(-1, FRAME_SAMPLES).var(axis=1), np.float32)


def without_crowds(speech: Floats, powers: Floats) -> Floats:
    """The detector half takes a crowd for speech. Unlike one talker, it keeps a steady level."""
    level_db = 10 * np.log10(around(powers, 2), dtype=float)
    swing_db = np.sqrt(np.abs(around(level_db**2, _A_WORD) - around(level_db, _A_WORD) ** 2))
    is_lively = np.interp(swing_db, (_CROWD_SWING_DB, _TALKER_SWING_DB), (0, 1))
    is_sure = np.interp(around(speech, _A_WORD), (_CROWD_SPEECH, _TALKER_SPEECH), (0, 1))
    return np.asarray(speech * np.maximum(is_lively, is_sure), np.float32)


def _cepstra(samples: Samples) -> Floats:
    """By pocketsphinx's own front end, which lessens noise, and gives them only as a file."""
    with tempfile.TemporaryDirectory() as folder:
        decoder = Decoder(lm=None, dict=None, mfclogdir=folder, loglevel="FATAL")
        decoder.set_align_text("<sil>")
        decoder.start_utt()
        decoder.process_raw(to_pcm(np.pad(samples, (0, 3 * FRAME_SAMPLES), "reflect")), True, True)
        decoder.end_utt()
        values = np.fromfile(next(Path(folder).iterdir()), ">f4")[1:]
    return values.reshape(-1, 13)[: len(samples) // FRAME_SAMPLES].astype(np.float32)


def _in_a_pause(speech: Floats, loudness: Floats) -> int:
    activity = around(speech + loudness / loudness.max(), 10)
    return _SHORTEST_WINDOW + int(activity[_SHORTEST_WINDOW:-20].argmin())


def _features(cepstra: Floats, is_speech: NDArray[np.bool_]) -> Floats:
    """Cepstra, their slopes and their curves, with the mean and variance that the model expects."""
    weights = is_speech + np.float32(1e-3)
    sums = np.column_stack([around(column * weights, _LEVELLED_OVER) for column in cepstra.T])
    levelled = cepstra - sums / around(weights, _LEVELLED_OVER)[:, None]
    padded = np.pad(cepstra, ((3, 3), (0, 0)), "edge")
    slopes = padded[4:] - padded[:-4]
    features = np.hstack([levelled, slopes[1:-1], slopes[2:] - slopes[:-2]])
    usual = phone_model().variance
    variance = (weights @ features**2 + _USUAL_FRAMES * usual) / (weights.sum() + _USUAL_FRAMES)
    return np.asarray(features * np.sqrt(usual / variance), np.float32)
