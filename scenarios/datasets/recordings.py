"""From an entry to the sound that it names: a track, a channel and a stretch of a file."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from captionbench.harness.clip import Clip
from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import AudioFile, Excerpt, Survey
from captionbench.harness.machine.cache import remembered
from captionbench.harness.plain_text import some_of
from captionbench.scenarios.datasets.cuts import Cuts
from captionbench.scenarios.datasets.found import Entry
from captionbench.scenarios.datasets.row_parts import read_channel
from captionbench.scenarios.datasets.supplied_times import check_within

_WORTH_SAYING_S = 0.1


class PartError(InputError):
    """The file is there, but not the track or channel that was asked for."""


class _Tracks(Struct):
    languages: list[str]

    def __str__(self) -> str:
        return ", ".join(f"{n} {tag}".strip() for n, tag in enumerate(self.languages))


def chosen_channel(option: str | int | None) -> int | None:
    """The channel that `--channel` names, or None for their mix."""
    channel = read_channel(option)
    if channel is None and option is not None and str(option).strip().lower() != "mix":
        raise PartError(f'--channel: "{option}" is not left, right, mix or a number from 0')
    return channel


class Recordings:
    """Opens the clips of one dataset. `track` and `channel` are for rows that name none."""

    def __init__(
        self,
        dataset: str,
        entries: Sequence[Entry],
        track: str | int | None,
        channel: str | int | None,
    ) -> None:
        self._dataset = dataset
        self._cuts = Cuts(entries)
        self._may_count_from_1 = all(entry.channel != 0 for entry in entries)
        self._track = None if track is None else str(track).strip().lower()
        self._channel = chosen_channel(channel)
        self._mix_is_meant = channel is not None and self._channel is None
        # Clips cut from one file hash it once.
        self._files: dict[AudioFile, AudioFile] = {}
        self._noted: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def notes(self) -> list[str]:
        """What was chosen, mixed, cut or moved in the clips opened so far."""
        return [note.format(some_of(list(names))) for note, names in self._noted.items()]

    def clip(self, entry: Entry) -> Clip:
        assert entry.audio
        path = entry.audio.absolute()
        track = self._track_for(entry, self._file(path))
        whole = self._file(path, track)
        survey = remembered("surveys", [whole.sha256, track], Survey, whole.survey)
        self._note_clock(path.name, survey)
        file = self._file(path, track, self._channel_for(entry, path, survey))

        audio: AudioFile | Excerpt = file
        reference, duration_s = entry.reference, survey.duration_s
        cut = self._cuts.of(entry, file, duration_s)
        if cut.note:
            self._note(cut.note, reference.id)
        if cut.span_s:
            start_s, end_s = cut.span_s
            audio, duration_s = Excerpt(file, start_s, end_s), min(end_s, duration_s) - start_s
        check_within(cut.reference, duration_s, entry.place)
        reference = replace(cut.reference, dataset=self._dataset, duration_s=duration_s)
        return Clip(reference, audio, entry.stressors)

    def _file(self, path: Path, track: int = 0, channel: int | None = None) -> AudioFile:
        file = AudioFile(path, track, channel)
        return self._files.setdefault(file, file)

    def _track_for(self, entry: Entry, file: AudioFile) -> int:
        tracks = remembered("tracks", file.sha256, _Tracks, lambda: _Tracks(file.track_languages()))
        count = len(tracks.languages)
        # With nothing to choose from, a row's "track" is about something else, such as an album.
        own = entry.track if count > 1 else None
        if (wanted := own or self._track) is None or not count:
            if count > 1:
                self._note(
                    "the first of several audio tracks is used; choose with --track: {}",
                    f"{file.path.name} ({tracks})",
                )
            return 0
        for number, tag in enumerate(tracks.languages):
            if wanted in (str(number), tag or None):
                return number
        place = f'{entry.place}: "track"' if own else "--track"
        raise PartError(f'{place} is "{wanted}", but the tracks of {file.path.name} are {tracks}')

    def _channel_for(self, entry: Entry, path: Path, survey: Survey) -> int | None:
        own = None if self._mix_is_meant else entry.channel
        wanted = self._channel if own is None else own
        if survey.channels == 1 and (own is not None or not wanted):
            if own:
                self._note('"channel" is not used, as there is only one in {}', path.name)
            return None
        if wanted is None:
            if survey.channels_cancel:
                raise InputError(
                    f"{path}: its channels cancel when mixed to mono; choose one with --channel"
                )
            if survey.channels_differ and not self._mix_is_meant:
                self._note(
                    'channels that differ were mixed; choose one with --channel or a "channel" '
                    "column: {}",
                    path.name,
                )
        elif wanted >= survey.channels:
            place = "--channel" if own is None else f'{entry.place}: "channel"'
            raise PartError(
                f"{place} is {wanted}, but the last channel of {path.name} is "
                f"{survey.channels - 1}; they count from 0, and --channel mix takes them all"
            )
        elif own and self._may_count_from_1:
            self._note('"channel" counts from 0, so 1 is the second, or right: {}', path.name)
        return wanted

    def _note_clock(self, name: str, survey: Survey) -> None:
        if survey.late_s > _WORTH_SAYING_S:
            self._note(
                "the sound starts late, so silence leads it, as in a player: {}",
                f"{name} ({survey.late_s:.2f} s)",
            )
        if survey.holes_s > _WORTH_SAYING_S:
            self._note(
                "gaps in the sound are filled with silence, as in a player: {}",
                f"{name} ({survey.holes_s:.2f} s)",
            )
        if survey.restarts:
            self._note("the timestamps leap, and time is counted straight on: {}", name)

    def _note(self, note: str, name: str) -> None:
        self._noted[note][name] = None
