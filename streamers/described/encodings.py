"""A frame of 16-bit samples, in each encoding that a description can ask for."""

from collections.abc import Callable

import numpy as np

from captionbench.harness.audio import from_pcm

_MULAW_BIAS, _MULAW_LOUDEST = 132, 32_635


def _mulaw_codes() -> np.ndarray:
    """G.711's code for each sample, by its 16 bits."""
    samples = np.arange(2**16, dtype=np.uint16).view(np.int16).astype(np.int32)
    size = np.minimum(np.abs(samples), _MULAW_LOUDEST) + _MULAW_BIAS
    octave = np.frexp(size)[1] - 8
    code = (samples < 0) << 7 | octave << 4 | size >> (octave + 3) & 15
    return np.asarray(255 - code, np.uint8)


_MULAW = _mulaw_codes()

ENCODINGS: dict[str, Callable[[bytes], bytes]] = {
    "pcm_s16le": lambda frame: frame,
    "pcm_f32le": lambda frame: from_pcm(frame).astype("<f4").tobytes(),
    "pcm_mulaw": lambda frame: _MULAW[np.frombuffer(frame, "<u2")].tobytes(),
}
