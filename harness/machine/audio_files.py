"""Reading and writing audio files, through FFmpeg."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from msgspec import Struct
from numpy.typing import NDArray

from captionbench.harness import limits
from captionbench.harness.audio import Audio, Samples, blocks_at
from captionbench.harness.errors import InputError
from captionbench.harness.machine.player_clock import Shift, on_player_clock

# Playlist formats are left out: they would open other files and hosts.
_CONTAINERS = (
    "wav,w64,flac,mp3,ogg,mov,mp4,m4a,aac,aiff,matroska,webm,nistsphere,au,caf,mpegts,mpeg,flv"
)
AUDIO_SUFFIXES = frozenset({
    ".wav", ".w64", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".mp4", ".mov", ".aac",
    ".aif", ".aiff", ".mka", ".mkv", ".webm", ".sph", ".au", ".caf", ".ts", ".m2ts", ".mts",
})  # fmt: skip
_BLOCK_SAMPLES = 2**16
_CANCELLED_SHARE = 0.01
_ALIKE_SHARE = 0.98  # of the channels' energy that is left in their mix
_OPUS_RATE = 16_000
_NO_TRACK = "the file has no audio track that can be decoded"


class Survey(Struct, frozen=True):
    """What decoding a whole track showed."""

    duration_s: float
    channels: int
    channels_differ: bool
    channels_cancel: bool
    late_s: float
    holes_s: float
    restarts: int  # of the container's clock


@dataclass(frozen=True)
class AudioFile:
    """One track of a file of any common format, on the player's clock. Both count from 0."""

    path: Path
    track: int = 0
    channel: int | None = None  # None is their average

    @cached_property
    def sample_rate(self) -> int:
        with self._opened() as container:
            track = self._track_of(container)
            # FFmpeg knows nothing of a track that begins after the part that it probes.
            frames = (f for f in on_player_clock(container, track) if isinstance(f, av.AudioFrame))
            if not (rate := track.rate or next((frame.sample_rate for frame in frames), 0)):
                raise self._refusal(_NO_TRACK)
            return rate

    @cached_property
    def sha256(self) -> str:
        return file_sha256(self.path)

    def track_languages(self) -> list[str]:
        """The tag of each of the file's audio tracks, such as "deu"; "" where it has none."""
        with self._opened() as container:
            tags = [(track.language or "").lower() for track in container.streams.audio]
        return [tag if tag.isalpha() and tag != "und" else "" for tag in tags]

    def blocks(self, first_sample: int = 0) -> Iterator[Samples]:
        for channels in self._channel_blocks(first_sample):
            if self.channel is None or len(channels) == 1:
                yield channels.mean(axis=0, dtype=np.float32)
            elif self.channel < len(channels):
                yield channels[self.channel]
            else:  # a broadcast went from surround to stereo
                yield np.zeros(channels.shape[1], np.float32)

    def survey(self) -> Survey:
        """By decoding it all, since headers lie: one that a pipe left can claim 37 hours."""
        samples, most_channels, energy, mixed_energy = 0, 1, 0.0, 0.0
        shifts: Counter[str] = Counter()
        shifted_s: defaultdict[str, float] = defaultdict(float)

        def count(shift: Shift) -> None:
            shifts[shift.kind] += 1
            shifted_s[shift.kind] += shift.seconds

        too_long = self._refusal(f"over the limit of {limits.CLIP_HOURS} hours; split it")
        if self._has_sound_after(limits.CLIP_HOURS * 3600):
            raise too_long
        for channels in self._channel_blocks(on_shift=count):
            samples += channels.shape[1]
            if samples > limits.CLIP_HOURS * 3600 * self.sample_rate:
                raise too_long
            if not np.isfinite(channels).all():
                raise self._refusal("holds samples that are not numbers; export it again")
            most_channels = max(most_channels, len(channels))
            energy += float(np.square(channels, dtype=np.float64).sum()) / len(channels)
            mixed_energy += float(np.square(channels.mean(axis=0, dtype=np.float64)).sum())
        if not samples:
            raise self._refusal("holds no audio")
        return Survey(
            duration_s=samples / self.sample_rate,
            channels=most_channels,
            channels_differ=mixed_energy < energy * _ALIKE_SHARE,
            channels_cancel=mixed_energy < energy / most_channels * _CANCELLED_SHARE,
            late_s=shifted_s["late"],
            holes_s=shifted_s["hole"],
            restarts=shifts["restart"],
        )

    def _has_sound_after(self, seconds: float) -> bool:
        """A quick look, where the header says so. Sound further on may follow a jump in time."""
        with self._opened() as container, suppress(av.FFmpegError):
            first = container.start_time or 0
            if (container.duration or 0) > seconds * av.time_base:
                container.seek(first + round(seconds * av.time_base))
                frames = container.decode(self._track_of(container))
                beyond_s = ((frame.time or 0) - first / av.time_base - seconds for frame in frames)
                return next((each for each in beyond_s if each > 0), 1) < 1
        return False

    def _channel_blocks(
        self, first_sample: int = 0, on_shift: Callable[[Shift], None] = lambda _shift: None
    ) -> Iterator[NDArray[Any]]:
        rate, silence_s = self.sample_rate, 0.0
        with self._opened() as container:
            position, decoded = _decoded_from(container, self._track_of(container), first_sample)
            for piece in _as_floats(decoded, rate):
                if isinstance(piece, Shift):
                    on_shift(piece)
                    silence_s += max(piece.seconds, 0)
                    if silence_s > limits.GAP_HOURS * 3600:
                        raise self._refusal(
                            f"its timestamps leave {silence_s:,.0f} s without sound, over the "
                            f"limit of {limits.GAP_HOURS} hour; if they are wrong, save it as FLAC"
                        )
                    samples = round(piece.seconds * rate)
                    if samples < 0:  # what has been given already is not given again
                        first_sample = max(first_sample, position)
                        position += samples
                    blocks = _silence(samples)
                else:
                    blocks = iter([piece])
                for block in blocks:
                    if position + block.shape[1] > first_sample:
                        yield block[:, max(first_sample - position, 0) :]
                    position += block.shape[1]

    def _track_of(self, container: InputContainer) -> av.AudioStream:
        tracks = container.streams.audio
        if self.track >= len(tracks) or not tracks[self.track].codec_context:
            raise self._refusal(_NO_TRACK)
        return tracks[self.track]

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        try:
            with self.path.open("rb") as file:
                if not (start := file.peek()):
                    raise self._refusal("the file is empty")
                if start.startswith(b"version https://git-lfs"):
                    raise self._refusal("a Git LFS pointer, not audio; run git lfs pull")
            # By name, since Ctrl-C during a read through Python would pass for the file's end.
            name, options = f"file:{self.path}", {"format_whitelist": _CONTAINERS}
            with av.open(name, "r", options=options, metadata_errors="ignore") as container:
                yield container
        except av.error.PatchWelcomeError as error:
            raise self._refusal(
                "a rare variant of its format, such as big-endian WAV; save it as FLAC"
            ) from error
        except av.FFmpegError as error:
            raise self._refusal(
                f"cannot be decoded as audio ({error.strerror}); use WAV, FLAC, MP3, Opus or M4A"
            ) from error
        except OSError as error:
            raise self._refusal(str(error.strerror)) from error

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}")


@dataclass(frozen=True)
class Excerpt:
    """A stretch of a longer file."""

    file: AudioFile
    start_s: float
    end_s: float

    @property
    def sample_rate(self) -> int:
        return self.file.sample_rate

    def blocks(self) -> Iterator[Samples]:
        start, end = round(self.start_s * self.sample_rate), round(self.end_s * self.sample_rate)
        wanted = end - start
        for block in self.file.blocks(start):
            yield block[:wanted]
            if (wanted := wanted - len(block)) <= 0:
                return


def file_sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def content_key(audio: Audio) -> str:
    """Differs when the sound does. A file is known by its bytes, without decoding it."""
    if isinstance(audio, AudioFile):
        is_usual = audio.track == 0 and audio.channel is None
        return audio.sha256 if is_usual else f"{audio.sha256} {audio.track}:{audio.channel}"
    if isinstance(audio, Excerpt):
        return f"{content_key(audio.file)} {audio.start_s} {audio.end_s}"
    digest = hashlib.sha256(str(audio.sample_rate).encode())
    for block in audio.blocks():
        digest.update(block.tobytes())
    return digest.hexdigest()


def _decoded_from(
    container: InputContainer, track: av.AudioStream, sample: int
) -> tuple[int, Iterator[av.AudioFrame | Shift]]:
    """Frames from `sample` or earlier, and where they start. Only WAV and FLAC seek exactly."""
    codec = track.codec_context.name
    is_exact = container.format.name in ("wav", "flac") and codec.startswith(("pcm", "flac"))
    if not sample or not is_exact:
        return 0, on_player_clock(container, track)
    container.seek(sample, stream=track)  # both count time in samples
    frames = container.decode(track)
    first = next(frames, None)
    return (first.pts or 0, chain([first], frames)) if first else (sample, frames)


def _as_floats(
    decoded: Iterator[av.AudioFrame | Shift], rate: int
) -> Iterator[NDArray[Any] | Shift]:
    # A recording joined from parts may change its rate or channels on the way.
    for _, pieces in groupby(decoded, _shape):
        to_float = av.AudioResampler("fltp", rate=rate, frame_size=_BLOCK_SAMPLES)
        for piece in chain(pieces, [None]):
            if isinstance(piece, Shift):
                yield piece
                continue
            if piece:
                piece.pts = None
            yield from (block.to_ndarray() for block in to_float.resample(piece))


def _shape(piece: av.AudioFrame | Shift) -> tuple[str, str, int] | None:
    if isinstance(piece, Shift):
        return None
    return piece.format.name, piece.layout.name, piece.sample_rate


def _silence(samples: int) -> Iterator[NDArray[Any]]:
    for start in range(0, samples, _BLOCK_SAMPLES):
        yield np.zeros((1, min(_BLOCK_SAMPLES, samples - start)), np.float32)


def write_opus(audio: Audio, file: BinaryIO, kbps: int = 24) -> None:
    _encode(blocks_at(audio, _OPUS_RATE), _OPUS_RATE, file, "ogg", "libopus", kbps)


def write_wav(audio: Audio, file: BinaryIO) -> None:
    _encode(audio.blocks(), audio.sample_rate, file, "wav", "pcm_s16le")


def _encode(
    blocks: Iterator[Samples], rate: int, file: BinaryIO, kind: str, codec: str, kbps: int = 0
) -> None:
    with av.open(file, "w", format=kind) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.bit_rate = kbps * 1000
        for block in filter(len, blocks):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block)[None], "flt", "mono")
            frame.sample_rate = rate
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
