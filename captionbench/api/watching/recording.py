"""A recording as a channel: it is read as fast as its words can be found."""

import math
import threading
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from captionbench.api.watching.channel import Channel
from captionbench.api.watching.options import ChannelSpec, WatchPlan
from captionbench.harness.audio import blocks_at
from captionbench.harness.cues.delivered.cea608.channels import NoCea608
from captionbench.harness.cues.delivered.reading import ProgrammeStart, ReadOptions, split_track
from captionbench.harness.display import Display
from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import file_sha256
from captionbench.harness.options import read_options
from captionbench.harness.progress import Progress
from captionbench.harness.reference import Reference
from captionbench.harness.run.records import RowsShown
from captionbench.scenarios.caption_files import READERS, each_display
from captionbench.scenarios.datasets.found import Entry
from captionbench.scenarios.datasets.recordings import Recordings
from captionbench.scenarios.finding import SAMPLE_RATE

_LATEST_S = 60.0  # captions may come this long after the sound has ended
_NAME_A_FILE = "name its caption file with --option captions=FILE"


class _RecordingOptions(Struct, frozen=True):
    captions: str | None = None
    track: str | int | None = None
    programme_start: str | float | None = None


class WatchedRecording:
    """Making one refuses a file that cannot be watched, before any run folder exists."""

    def __init__(self, spec: ChannelSpec, plan: WatchPlan, most_s: float) -> None:
        shared = {"track": plan.scenario.track, "programme_start": plan.programme_start}
        given = shared | {
            key: str(value) if isinstance(value, Path) else value
            for key, value in spec.options.items()
        }
        options = read_options(_RecordingOptions, given, spec.label)
        sound_track, caption_track = split_track(options.track)
        path = Path(spec.source)
        if not path.is_file():
            raise InputError(f"{path}: no such file; give a recording, or a stream's URL")
        if path.suffix.lower() == ".m3u8":
            raise InputError(
                f"{path}: a stored playlist gives only captions; join its segments with "
                "`ffmpeg -i PLAYLIST -c copy joined.ts`, and watch that with --option "
                "captions=PLAYLIST"
            )
        entry = Entry(str(path), Reference(spec.label, ""), path)
        recordings = Recordings(spec.label, [entry], sound_track, plan.scenario.channel)
        clip = recordings.clip(entry)
        assert clip.reference.duration_s
        self._audio, self._length_s = clip.audio, clip.reference.duration_s
        self._most_s = most_s
        self.label = spec.label
        self.planned_s = min(self._length_s, most_s)
        self.notes = recordings.notes()

        captions = _caption_file(path, options.captions)
        start = ProgrammeStart.parse(options.programme_start)
        self._late_notes: list[str] = []
        reading = ReadOptions(caption_track, sound_track, start, self._late_notes.append)
        self._displays = self._checked(captions, reading)
        self.notes += self._late_notes
        self._late_notes.clear()
        self.settings = {"source": path.name, "sha256": file_sha256(path), "timed_by": "stream"}
        self.settings |= {"captions": captions.name} if options.captions else {}

    async def start(self, progress: Progress) -> None: ...

    async def stop(self) -> None: ...

    def play(self, channel: Channel, stopped: threading.Event) -> bool:
        """Whether it was read as far as it was to be."""
        channel.come_up(0.0)
        screens = (RowsShown(each.at, channel.label, each.rows) for each in self._displays)
        coming, samples = next(screens, None), 0
        for block in blocks_at(self._audio, SAMPLE_RATE):
            if stopped.is_set() or channel.now >= self._most_s:
                return channel.now >= self._most_s
            channel.hear(samples / SAMPLE_RATE, block)
            samples += len(block)
            until = min(samples / SAMPLE_RATE, self._most_s)
            while coming and coming.at <= until:
                channel.show(coming)
                coming = next(screens, None)
            channel.pass_to(until)
        while coming and coming.at <= min(self._length_s + _LATEST_S, self._most_s):
            channel.show_after_sound(coming)
            coming = next(screens, None)
        if coming and coming.rows and self._most_s == math.inf:
            channel.warn("its captions go on long after its sound has ended; the rest are left out")
        for note in self._late_notes:
            channel.warn(note)
        return True

    def _checked(self, path: Path, reading: ReadOptions) -> Iterator[Display]:
        try:
            displays = iter(each_display(path, reading))
            first = list(islice(displays, 1))
        except NoCea608 as error:
            raise InputError(f"{error}; {_NAME_A_FILE}") from None
        if not first:
            reading.note(f"{path.name}: holds no captions")
        elif first[0].at > self._length_s + _LATEST_S:
            raise InputError(
                f"{path}: its captions begin at {timedelta(seconds=int(first[0].at))}, after the "
                "sound has ended; if they count from a timecode such as 10:00:00, give that as "
                "--programme-start"
            )
        return chain(first, displays)


def _caption_file(recording: Path, named: str | None) -> Path:
    if named is None:
        if recording.suffix.lower() not in READERS:
            raise InputError(f"{recording}: holds only sound; {_NAME_A_FILE}")
        return recording
    if "://" in named:
        raise InputError(f"{recording}: a recording's captions cannot be live; {_NAME_A_FILE}")
    if not named.strip() or not Path(named).exists():
        raise InputError(f'{recording}: its caption file "{named}" is not there')
    return Path(named)
