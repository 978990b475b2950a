"""The sound card, --monitor and the recorder, through a private PulseAudio with a null sink."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from captionbench.harness.audio import MemoryAudio, join
from captionbench.harness.machine.audio_files import AudioFile, write_wav
from captionbench.scenarios.datasets import load_dataset
from tests.soundcard.listening_captioner import RATE, WORDS, listening
from tests.support.command import COMMAND, captionbench, running, wait_until
from tests.support.disturbance import spoilt_by_a_stall
from tests.support.planted import serve_planted

PLANTED_DELAY_S = 0.4
# A gap in the sound splits a beep in two, and a listener that is held up writes late.
needs_unbroken_sound = spoilt_by_a_stall(over_s=0.04)


@pytest.fixture(scope="module")
def pulse():
    """The environment in which programs use it."""
    if not shutil.which("pulseaudio") or not shutil.which("parec"):
        pytest.skip("PulseAudio is not installed")
    with tempfile.TemporaryDirectory() as home:  # a socket's path must be short
        at = Path(home, "socket")
        environment = os.environ | {"PULSE_SERVER": f"unix:{at}"}
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no"]
        command += ["-L", f"module-native-protocol-unix socket={at} auth-anonymous=1"]
        command += ["-L", "module-null-sink sink_name=room rate=48000 norewinds=1"]
        private = {"HOME": home, "XDG_RUNTIME_DIR": home, "PATH": os.environ["PATH"]}
        with subprocess.Popen(command, env=private, stderr=subprocess.DEVNULL) as server:
            wait_until(at.exists)
            yield environment
            server.terminate()


def save(path, samples):
    with path.open("wb") as file:
        write_wav(MemoryAudio(samples.astype(np.float32), RATE), file)
    return path


def tone(seconds, level):
    return np.clip(level * np.sin(2 * np.pi * 1000 * np.arange(seconds * RATE) / RATE), -1, 1)


@pytest.fixture(scope="module")
def beeps(tmp_path_factory):
    """Six beeps, which the references call words."""
    folder = tmp_path_factory.mktemp("beeps")
    samples = np.tile(np.concatenate([tone(0.25, 0), tone(0.25, 0.5)]), len(WORDS))
    # Roughened, since the planted endpoint tells where it is by the samples.
    save(folder / "a.wav", samples * np.random.default_rng(0).uniform(0.8, 1, len(samples)))
    words = [{"text": w, "start": n / 2 + 0.25, "end": n / 2 + 0.5} for n, w in enumerate(WORDS)]
    line = {"id": "a", "audio": "a.wav", "text": " ".join(WORDS), "words": words}
    (folder / "references.jsonl").write_text(json.dumps(line))
    return folder


@contextmanager
def file_feed(folder):
    path = folder / "captions.txt"
    path.write_text("from before the run\n")
    with path.open("ab", buffering=0) as file:
        yield path, file.write, None


@contextmanager
def standard_input_feed(folder):
    read, write = os.pipe()
    with os.fdopen(read) as reading, os.fdopen(write, "wb", buffering=0) as writing:
        yield "-", writing.write, reading


@contextmanager
def tcp_feed(folder):
    clients = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=lambda: clients.append(server.accept()[0]), daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}", lambda b: clients[0].sendall(b), None


@pytest.mark.quiet
@pytest.mark.parametrize("feed", [file_feed, standard_input_feed, tcp_feed])
@needs_unbroken_sound
def test_a_planted_delay_reads_back_through_the_device(tmp_path, pulse, beeps, feed):
    with feed(tmp_path) as (source, write, stdin), listening(pulse, write, PLANTED_DELAY_S):
        arguments = ["--data", beeps, "--endpoint=soundcard:pulse", f"--option=captions={source}"]
        with running(tmp_path / "run", *arguments, env=pulse, stdin=stdin) as run:
            _, summary, _ = run.finish()
    [row] = summary["results"]
    print(row["latency_ms"]["settled"], summary["invalid_reasons"])
    assert row["accuracy"]["wer"] == 0
    # Our buffer and the device's add over 400 ms, none of which may be charged to the captioner.
    assert row["latency_ms"]["settled"]["p50"] == pytest.approx(PLANTED_DELAY_S * 1000, abs=100)


def test_an_underrun_makes_the_run_invalid(tmp_path, pulse, beeps):
    arguments = ["--data", beeps, "--endpoint=soundcard", f"--option=captions={tmp_path}/none.txt"]
    with running(tmp_path / "run", *arguments, "--horizon=5s", env=pulse) as run:
        run.wait_for_ticks(1)
        wait_until(lambda: b"heard_late" in run.log())  # the device has begun to play
        device_process = min(run.children, key=lambda child: child.create_time())
        device_process.send_signal(signal.SIGSTOP)
        time.sleep(1.5)
        device_process.send_signal(signal.SIGCONT)
        status, summary, _ = run.finish()
    assert status == 3 and "underrun" in " ".join(summary["invalid_reasons"])


@pytest.mark.quiet
@needs_unbroken_sound
def test_monitor_plays_one_of_the_streams_aloud(tmp_path, pulse, beeps):
    with serve_planted(beeps) as url, listening(pulse, lambda line: None, 0) as heard:
        arguments = ["--data", beeps, f"--endpoint=deepgram:{url}", "--streams=2", "--monitor"]
        with running(tmp_path / "run", *arguments, env=pulse) as run:
            _, summary, _ = run.finish()
    assert len(heard) == len(WORDS)
    assert summary["results"][0]["accuracy"]["wer"] == 0


def test_an_unknown_device_is_refused_with_the_choices(tmp_path, pulse):
    done = captionbench("record", "demo", "--out", tmp_path, "--device=studio", env=pulse)
    assert done.returncode == 2 and "choose from" in done.stderr and "pulse" in done.stderr


def test_a_missing_library_or_extra_says_what_to_install(tmp_path):
    for error, advice in [("OSError", "libportaudio2"), ("ModuleNotFoundError", "[soundcard]")]:
        (tmp_path / "sounddevice.py").write_text(f"raise {error}()")
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
        done = captionbench("record", "demo", "--out", tmp_path / "out", env=environment)
        [line] = done.stderr.splitlines()
        assert done.returncode == 2 and advice in line


PROMPT = re.compile(rb"Enter to .*: $")


class Reader:
    """A person at the recorder's prompts."""

    def __init__(self, process, environment):
        self.process, self.environment = process, environment

    def answer(self, prompt, key=""):
        screen = b""
        while not PROMPT.search(screen):
            screen += (character := self.process.stdout.read(1))
            assert character, screen
        assert prompt.encode() in screen, screen
        if isinstance(key, Path):
            subprocess.run(["paplay", key], env=self.environment, check=True)
            key = time.sleep(0.3) or ""
        self.process.stdin.write(f"{key}\n".encode())
        return screen.decode()


@contextmanager
def recorder(sentences, out, environment):
    command = [*COMMAND, "record", sentences, "--out", out, "--speaker", "me"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        yield Reader(process, environment)
        assert process.wait() == 0


@pytest.mark.quiet
@needs_unbroken_sound
def test_the_recorder_warns_retakes_adds_sounds_and_resumes(tmp_path, pulse):
    sentences, out = tmp_path / "sentences.jsonl", tmp_path / "out"
    sentences.write_text(
        '{"id": "door", "text": "Someone is here.", "sounds": ["[knock]"], "speech": "synthetic"}\n'
        '{"id": "dose", "text": "Take 5 mg.", "critical": ["5 mg"]}\n'
    )
    silent, clipped, good = (save(tmp_path / f"{n}.wav", tone(0.5, n)) for n in (0, 4, 0.25))
    with recorder(sentences, out, pulse) as reader:
        assert "Someone is here." in reader.answer("to record")
        reader.answer("to stop", silent)
        assert "silent" in reader.answer("to retake")
        reader.answer("to stop", clipped)
        assert "clipped" in reader.answer("to retake")
        reader.answer("to stop", good)
        assert "Warning" not in reader.answer("to keep", "k")
        reader.answer("to record", "q")
    first = (out / "audio/door.wav").read_bytes()
    with recorder(sentences, out, pulse) as reader:
        assert "Someone" not in reader.answer("to record")
        reader.answer("to stop", good)
        reader.answer("to keep", "k")

    assert (out / "audio/door.wav").read_bytes() == first
    door, dose = (clip.reference for clip in load_dataset(out).clips)
    assert (door.speech, door.speaker, dose.critical) == ("human", "me", ("5 mg",))
    audio, [knock] = AudioFile(out / "audio/door.wav"), door.sound_events
    levels, knock_at = np.abs(join(audio.blocks())), round(knock.start * audio.sample_rate)
    # Not the peak: resampling rings where the tone starts and stops.
    assert np.sort(levels[:knock_at])[-200] == pytest.approx(0.25, abs=0.03)
    assert levels[knock_at:].max() == pytest.approx(0.5, abs=0.1)
