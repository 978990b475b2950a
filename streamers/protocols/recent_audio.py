"""The last audio of a stream, for an endpoint that must be sent some of it again."""

from collections import deque

from captionbench.harness.audio import PCM_SAMPLE_BYTES

_KEPT_S = 60  # longer than endpoints leave an utterance open


class RecentAudio:
    def __init__(self, sample_rate: int) -> None:
        self._sample_rate = sample_rate
        self._bytes_per_s = sample_rate * PCM_SAMPLE_BYTES
        self._frames: deque[bytes] = deque()
        self._start = self._end = 0  # in bytes of the stream

    @property
    def start_s(self) -> float:
        return self._start / self._bytes_per_s

    @property
    def end_s(self) -> float:
        return self._end / self._bytes_per_s

    def add(self, frame: bytes) -> None:
        self._frames.append(frame)
        self._end += len(frame)
        while self._end - self._start > _KEPT_S * self._bytes_per_s:
            self._start += len(self._frames.popleft())

    def since(self, start_s: float) -> list[bytes]:
        """The frames from this sample on, as far as they are kept. The first may be short."""
        wanted = self._end - round(start_s * self._sample_rate) * PCM_SAMPLE_BYTES
        frames = []
        for frame in reversed(self._frames):
            if wanted <= 0:
                break
            frames.append(frame[-wanted:])
            wanted -= len(frame)
        return frames[::-1]
