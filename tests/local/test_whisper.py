import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from captionbench.harness.audio import join
from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.errors import InputError
from captionbench.harness.machine.whisper_checkpoint import whisper_checkpoint
from captionbench.streamers.local import whisper
from captionbench.streamers.local.whisper_decoder import WhisperDecoder
from tests.support.hosted import play_once, read_16k, silence

SAID = "in being comparatively modern"


def plain(text):
    return text.lower().replace(".", "").replace(",", "")


def decoder_for(**spec):
    spec = EndpointSpec("whisper", "whisper", **spec)
    return WhisperDecoder(whisper.DEFAULT_MODEL, spec, whisper.Options(), lambda _line: None)


@pytest.fixture(scope="module")
def decoder():
    return decoder_for()


class Counting:
    """A decoder that notes how many seconds it was given, and may let time pass meanwhile."""

    def __init__(self, microphone, takes_s):
        self.settings, self.lengths_s = {}, []
        self._microphone, self._takes_s = microphone, takes_s

    def utterance(self, audio):
        self.lengths_s.append(len(audio) / 16_000)
        self._microphone.now += int(self._takes_s * 16_000)
        return f"heard {len(audio)} samples"


class Microphone:
    """Blocks as the host gives them, on a clock that only decoding and waiting move."""

    def __init__(self, samples):
        self.samples, self.now = samples, 0

    def __iter__(self):
        taken = 0
        while taken < len(self.samples):
            self.now = max(self.now, taken + 320)
            block, taken = self.samples[taken : self.now], self.now
            yield block


def stream(samples, takes_s, **options):
    microphone = Microphone(samples)
    decoder = Counting(microphone, takes_s)
    streamer = whisper.WhisperStreamer(decoder, whisper.Options(**options))
    return list(streamer.captions(iter(microphone))), decoder.lengths_s


def test_partials_grow_into_a_final(decoder, phrase):
    streamer = whisper.WhisperStreamer(decoder, whisper.Options())
    *partials, final = streamer.captions(iter(Microphone(join([phrase, silence(1)]))))
    assert (plain(final.text), final.final) == (SAID, True)
    assert len(partials) >= 2
    assert not any(partial.final for partial in partials)
    assert len(partials[0].text) < len(final.text)


def test_a_long_silence_invents_no_words_and_repeats_none(decoder, phrase):
    streamer = whisper.WhisperStreamer(decoder, whisper.Options(partials=False))
    captions = streamer.captions(iter(Microphone(join([phrase, silence(40), phrase]))))
    assert [plain(caption.text) for caption in captions] == [SAID, SAID]


def test_silence_is_neither_decoded_nor_kept(phrase):
    _, lengths_s = stream(join([phrase, silence(40), phrase]), takes_s=0.3)
    assert max(lengths_s) < 2.5


def test_falling_behind_skips_partials_and_never_audio(phrase):
    samples = join([phrase, phrase, silence(1)] * 3)
    quick, _ = stream(samples, takes_s=0.1)
    slow, _ = stream(samples, takes_s=4)
    assert [one for one in slow if one.final] == [one for one in quick if one.final]
    assert len(slow) < len(quick) / 2


def test_the_decode_made_as_a_pause_begins_serves_as_the_final(phrase):
    captions, lengths_s = stream(join([phrase, silence(1)]), takes_s=0)
    assert len(lengths_s) == len(captions) - 1
    assert [caption.text.endswith("samples") for caption in captions[-3:]] == [False, True, True]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("gate nin", "gate"),
        ("gate", ""),
        ("", ""),
        ("今日は天気。", "今日は天"),
        ("안녕 세계", "안녕"),
    ],
)
def test_a_partial_leaves_out_the_word_being_spoken(text, shown):
    assert whisper._without_last_word(text) == shown


def test_a_word_list_changes_the_spelling_of_a_name(decoder, test_data):
    clips = (test_data / "speech/librispeech-other/references.jsonl").read_text("utf-8")
    clip = next(json.loads(line) for line in clips.splitlines() if "mister hale" in line)
    audio = read_16k(test_data / "speech/librispeech-other" / clip["audio"])
    assert "Hale" not in decoder.utterance(audio)
    assert "Hale" in decoder_for(vocabulary=("Thornton", "Mr. Hale")).utterance(audio)


def test_the_language_is_passed_on_without_its_region(test_data):
    clip = sorted((test_data / "speech/common-voice/ru").rglob("*.mp3"))[0]
    text = decoder_for(language="ru-RU").utterance(read_16k(clip))
    assert np.mean(["а" <= letter <= "я" for letter in text.lower() if letter.isalpha()]) > 0.9


async def test_batch_gives_one_final_and_records_the_revision(phrase):
    traits, viewer = await play_once(EndpointSpec("w", "whisper", batch=True), phrase)
    assert [plain(caption.text) for caption in viewer.captions] == [SAID]
    assert (traits.route, len(traits.settings["revision"])) == ("batch", 40)


def test_a_checkpoint_is_converted_once_without_torch(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPTIONBENCH_CACHE", str(tmp_path))
    script = (
        "import sys; sys.modules['torch'] = sys.modules['transformers'] = None\n"
        "from captionbench.harness.machine.whisper_checkpoint import whisper_checkpoint\n"
        "whisper_checkpoint('openai/whisper-tiny', print)"
    )
    first = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    lines = []
    converted = whisper_checkpoint("openai/whisper-tiny", lines.append).folder
    assert (b"converting" in first.stdout, lines) == (True, [])
    assert list(converted.parent.iterdir()) == [converted]
    assert whisper_checkpoint(str(converted), lines.append).folder == converted


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('{"model_type": "wav2vec2"}', "is a wav2vec2 model, not Whisper; try transformers:"),
        ('{"model_type": "whisper"}', "no generation_config.json, .* model.safetensors"),
        ("{", "config.json: not valid JSON"),
    ],
)
def test_a_folder_that_is_no_whisper_model_is_refused_with_the_cause(tmp_path, config, message):
    (tmp_path / "config.json").write_text(config, "utf-8")
    with pytest.raises(InputError, match=message):
        whisper_checkpoint(str(tmp_path), print)


def test_a_path_that_does_not_exist_is_not_looked_up_on_the_hub(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor a Hugging Face name"):
        whisper_checkpoint(str(tmp_path / "model"), print)


def test_an_utterance_longer_than_the_window_is_refused():
    with pytest.raises(InputError, match="must fit in window_s"):
        whisper.create(EndpointSpec("w", "whisper", options={"max_utterance_s": "31"}))


@pytest.mark.parametrize("damaged", ["model.bin", "tokenizer.json"])
def test_a_damaged_model_names_the_folder_to_delete(decoder, tmp_path, damaged):
    revision = decoder.settings["revision"]
    whole = whisper_checkpoint(whisper.DEFAULT_MODEL, lambda _line: None, revision).folder
    copy = shutil.copytree(whole, tmp_path / "model", copy_function=os.symlink)
    (copy / damaged).unlink()
    with (whole / damaged).open("rb") as file:
        (copy / damaged).write_bytes(file.read(1_000_000))
    spec = EndpointSpec("whisper", "whisper")
    with pytest.raises(InputError, match="delete it, and it is made again") as refusal:
        WhisperDecoder(str(copy), spec, whisper.Options(), lambda _line: None)
    assert str(copy) in str(refusal.value)
