import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captionbench.harness.audio import join
from captionbench.harness.captions import Caption, CaptionWord, Note
from captionbench.harness.errors import EndpointError
from captionbench.harness.machine.speech_detector import SpeechDetector
from captionbench.streamers.hosted.pauses import PauseOptions, utterances
from captionbench.streamers.hosted.recogniser import RecogniserStreamer
from tests.support.hosted import chords, read_16k, silence

USUAL = PauseOptions()


@pytest.fixture(scope="module")
def phrase(test_data):
    """ "In being comparatively modern": 1.9 s, with no pause."""
    return read_16k(test_data / "speech/ljspeech/wavs/LJ001-0002.wav")


@pytest.fixture(scope="module")
def twice(phrase):
    return join([silence(1), phrase, silence(2), phrase, silence(1)])


def ended(blocks, options=USUAL):
    return [utterance for utterance in utterances(blocks, options) if utterance.ended]


def frames(samples):
    return np.split(samples, range(320, len(samples), 320))


def test_the_detector_on_frames_agrees_with_faster_whispers_on_the_whole_clip(twice):
    from faster_whisper.vad import get_vad_model

    whole = get_vad_model()(twice[: len(twice) // 512 * 512].copy()).ravel()
    detector = SpeechDetector()
    live = [chance for frame in frames(twice) for _, chance in detector.judge(frame)]
    assert live[:-1] == pytest.approx(whole[:-1], abs=1e-4)  # theirs spoils the last chunk


def test_a_hoarse_voice_is_heard_after_music(test_data):
    voice, music = read_16k(test_data / "speech/spontaneous/cold_corpus.flac")[:160_000], chords(12)
    voice, music = voice * (0.05 / voice.std()), music * (0.035 / music.std())
    sound = join([music, voice + music[: len(voice)] / 4])
    found = ended(frames(sound))
    assert found[0].start_s > 11.5
    assert sum(len(each.speech) for each in found) > 0.7 * len(voice)
    assert [each.start_s for each in ended([sound])] == [each.start_s for each in found]


def test_a_pause_ends_an_utterance_which_holds_all_of_the_speech(phrase, twice):
    found = ended(frames(twice))
    assert [utterance.number for utterance in found] == [0, 1]
    for utterance, start_s in zip(found, (1, 3 + len(phrase) / 16_000), strict=True):
        assert start_s - 0.35 < utterance.start_s < start_s
        assert utterance.start_s + len(utterance.speech) / 16_000 > start_s + len(phrase) / 16_000


def test_a_longer_pause_option_joins_utterances(twice):
    assert len(ended([twice], PauseOptions(pause_s=2.5))) == 1


@settings(max_examples=10)
@given(st.lists(st.integers(0, 120_000), max_size=30))
def test_how_audio_is_divided_into_blocks_changes_no_utterance(twice, cuts):
    def outline(found):
        return [(one.start_s, one.samples.tobytes(), len(one.speech)) for one in found]

    assert outline(ended(np.split(twice, sorted(cuts)))) == outline(ended([twice]))


def test_an_utterance_only_grows(twice):
    for before, after in itertools.pairwise(utterances(frames(twice), USUAL)):
        if before.number == after.number:
            assert np.array_equal(after.samples[: len(before.samples)], before.samples)
            assert len(after.speech) >= len(before.speech)


def test_speech_without_a_pause_is_cut_in_time_and_no_sample_is_lost_or_repeated(phrase):
    babble = np.tile(phrase, 12) + np.roll(np.tile(phrase, 12), 9000)
    found = ended([babble], PauseOptions(max_utterance_s=4))
    assert max(len(one.samples) for one in found) <= 4 * 16_000
    assert np.array_equal(join(one.samples for one in found), babble)


def test_silence_and_hiss_are_no_utterance():
    hiss = np.random.default_rng(0).normal(0, 0.01, 80_000).astype(np.float32)
    assert list(utterances([silence(5), hiss], USUAL)) == []


def captions_of(recognise, samples, *, batch=False):
    return list(RecogniserStreamer(recognise, USUAL, batch=batch).captions(iter(frames(samples))))


def test_under_batch_a_recogniser_gets_the_whole_clip_once(twice):
    captions = captions_of(lambda audio, _rate: str(len(audio)), twice, batch=True)
    assert captions == [Caption(0, str(len(twice)), final=True)]


def test_a_recognisers_word_times_are_moved_to_the_streams_clock(twice):
    caption = Caption(0, "in", words=(CaptionWord("in", 0.25, 0.5),))
    second = captions_of(lambda _audio, _rate: caption, twice)[1]
    assert (second.segment, second.final) == (1, True)
    assert second.words[0].end == pytest.approx(ended([twice])[1].start_s + 0.5)


def test_a_recogniser_may_yield_notes_and_partials_before_its_text(twice):
    updates = captions_of(lambda *_: iter([Note("retry"), Caption(0, "a"), "a b"]), twice)
    assert updates[3:] == [Note("retry"), Caption(1, "a"), Caption(1, "a b", final=True)]


def test_a_recogniser_that_returns_nothing_has_failed(twice):
    with pytest.raises(EndpointError, match="gave None; return text"):
        captions_of(lambda *_: None, twice)
