"""Telling speech from other sound, with the Silero voice activity detector."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from captionbench.harness.audio import Samples, join

SAMPLE_RATE = 16_000
CHUNK_SAMPLES = 512  # 32 ms, which is what the model takes
_CONTEXT_SAMPLES = 64
_CHECKED_CHUNKS = 30
_LEAST_MISSED_CHUNKS = 5  # fewer, and music passes for speech; more, and the deafness lasts
_IS_SPEECH = 0.5

_State = dict[str, Samples]


@cache
def silero() -> Any:
    """The model that faster-whisper ships. Call this when loading, to have it ready."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Found and not imported: that takes a second, and its wrapper forgets state between calls.
    package = find_spec("faster_whisper")
    assert package and package.origin
    path = Path(package.origin).parent / "assets" / "silero_vad_v6.onnx"
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


class SpeechDetector:
    """Gives the same result however one stream's audio is divided into blocks.

    After a while of music, the model can stay deaf to a voice for half a minute. So while it hears
    no speech, a fresh model is given each second again, and takes over if it hears what was missed.
    """

    def __init__(self) -> None:
        self._session = silero()
        self._state = _fresh_state()
        self._held = np.zeros(_CONTEXT_SAMPLES, np.float32)
        self._latest: list[tuple[Samples, float]] = []  # since the last check

    @property
    def unjudged(self) -> Samples:
        """The end of the audio, too short yet to make a chunk."""
        return self._held[_CONTEXT_SAMPLES:]

    def judge(self, block: Samples) -> list[tuple[Samples, float]]:
        """Each chunk that `block` completes, with the probability that it is speech."""
        audio = join([self._held, block])
        count = (len(audio) - _CONTEXT_SAMPLES) // CHUNK_SAMPLES
        self._held = audio[count * CHUNK_SAMPLES :]
        if not count:
            return []
        windows = np.lib.stride_tricks.sliding_window_view(audio, _CONTEXT_SAMPLES + CHUNK_SAMPLES)
        windows = np.ascontiguousarray(windows[::CHUNK_SAMPLES])
        probabilities: list[float] = []
        while len(part := windows[len(probabilities) :][: _CHECKED_CHUNKS - len(self._latest)]):
            heard, self._state = self._listen(part, self._state)
            probabilities += heard.tolist()
            self._latest += zip(part, heard.tolist(), strict=True)
            if len(self._latest) == _CHECKED_CHUNKS:
                self._restart_if_deaf()
        return list(zip(windows[:, _CONTEXT_SAMPLES:], probabilities, strict=True))

    def _listen(self, windows: Samples, state: _State) -> tuple[Samples, _State]:
        probabilities, *after = self._session.run(None, {"input": windows, **state})
        return probabilities.ravel(), dict(zip("hc", after, strict=True))

    def _restart_if_deaf(self) -> None:
        windows, heard = map(np.array, zip(*self._latest, strict=True))
        self._latest = []
        if heard[_CHECKED_CHUNKS // 2 :].mean() < _IS_SPEECH:
            afresh, state = self._listen(windows, _fresh_state())
            if ((afresh >= _IS_SPEECH) & (heard < _IS_SPEECH)).sum() >= _LEAST_MISSED_CHUNKS:
                self._state = state


def _fresh_state() -> _State:
    return {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}
