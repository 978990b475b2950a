"""Faults of the surroundings: closed pipes, odd names, lost signals and errors nobody foresaw."""

import json
import os
import subprocess
import sys
from base64 import b64encode
from urllib.parse import urlsplit

import numpy as np
import pytest

from captionbench import run
from captionbench.harness import limits
from captionbench.harness.audio import MemoryAudio
from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import AudioFile, write_wav
from captionbench.harness.reference import Reference
from captionbench.harness.run.folder import stand_in_stem
from captionbench.scenarios.caption_files import caption_files_for
from captionbench.streamers.access import Access, AccessOptions, Vendor
from tests.support.command import COMMAND, captionbench
from tests.support.planted import timed_dataset

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's names and signals")


def with_command(body):
    """Runs the command line with `body` in place of the work of `keygen`."""
    program = (
        "import signal, sys, time\n"
        "import captionbench.cli as cli, captionbench.cli.keygen as keygen\n"
        f"def command():\n    {body}\n"
        "keygen.command = command\n"
        "cli.main()"
    )
    return subprocess.run([sys.executable, "-c", program, "keygen"], capture_output=True, text=True)


@pytest.mark.parametrize("error", ["KeyError('x')", "EOFError('x')"])
def test_an_unforeseen_error_is_one_line_and_never_a_failed_requirement(error):
    done = with_command(f"raise {error}")
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)


def test_a_signal_that_a_callback_swallows_still_stops_the_command():
    swallow = "type('Lossy', (), {'__del__': lambda _: signal.raise_signal(signal.SIGTERM)})()"
    done = with_command(f"{swallow}; [time.sleep(0.1) for _ in range(200)]; print('went on')")
    assert (done.returncode, done.stdout) == (130, "")


def test_a_run_whose_readers_are_gone_finishes_its_folder(tmp_path):
    (tmp_path / "model.py").write_text(
        "def hear(audio, sample_rate):\n    print('busy')\n    return 'words'\n"
    )
    data, (closed, pipe) = timed_dataset(tmp_path / "data", 1), os.pipe()
    os.close(closed)
    flags = ["--data", data, "--endpoint=python:model.py:hear", "--batch", "--out=run"]
    done = subprocess.run(
        [*COMMAND, "run", *flags, "--no-report"], stdout=pipe, stderr=pipe, cwd=tmp_path
    )
    os.close(pipe)
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (done.returncode, summary["complete"]) == (0, True)


def test_a_name_that_is_not_utf_8_is_refused_by_name(tmp_path):
    stem = tmp_path / os.fsdecode(b"caf\xe9")
    with stem.with_suffix(".wav").open("wb") as file:
        write_wav(MemoryAudio(np.zeros(16_000, np.float32), 16_000), file)
    stem.with_suffix(".txt").write_text("hello")
    done = captionbench("list", "--data", tmp_path)
    assert done.returncode == 2
    assert "caf" in done.stderr and "not UTF-8" in done.stderr


def test_a_junit_file_that_cannot_be_written_is_refused_before_anything_plays(tmp_path):
    (tmp_path / "taken").write_text("a file")
    data, junit = timed_dataset(tmp_path / "data", 1), tmp_path / "taken/junit.xml"
    with pytest.raises(InputError, match="cannot be written"):
        run(data=data, endpoint="deepgram:ws://127.0.0.1:1", junit=junit, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_subtitles_that_had_to_be_renamed_still_pair_with_their_clips(tmp_path):
    ids = ["call-17:20:18", "con", "plain"]
    for stem in (*map(stand_in_stem, ids[:2]), "plain"):
        (tmp_path / f"{stem}.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nhello\n")
    assert sorted(caption_files_for(tmp_path, [Reference(id_, "hello") for id_ in ids])) == ids


def test_a_clip_that_is_too_long_is_refused_without_decoding_it_all(tmp_path, monkeypatch):
    with (tmp_path / "a.wav").open("wb") as file:
        write_wav(MemoryAudio(np.zeros(160_000, np.float32), 16_000), file)
    monkeypatch.setattr(limits, "CLIP_HOURS", 9 / 3600)
    monkeypatch.delattr(AudioFile, "_channel_blocks")
    with pytest.raises(InputError, match="over the limit"):
        AudioFile(tmp_path / "a.wav").survey()


def test_a_key_in_the_path_or_sent_as_basic_is_hidden_when_echoed():
    key = "madeUp4Key8Xy2Lm5Np3Rt6Vw"
    url = urlsplit(f"ws://me:sesame@127.0.0.1/{key}/listen")
    echoed = f"/{key}/listen Basic {b64encode(b'me:sesame').decode()}"
    assert Access("x", url, Vendor(), AccessOptions()).printable(echoed) == "/***/listen Basic ***"
