"""What a dataset holds, and all that would be left out or refused."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from captionbench.harness.clip import Clip
from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import AUDIO_SUFFIXES
from captionbench.harness.plain_text import some_of
from captionbench.harness.scoring.markup.summary import markup_notes
from captionbench.scenarios.datasets.audio_folders import exists
from captionbench.scenarios.datasets.found import Found, composed
from captionbench.scenarios.datasets.frozen import check_frozen, read_lock
from captionbench.scenarios.datasets.loading import (
    dataset_name,
    empty_notes,
    files_of,
    find_dataset,
    fingerprint,
)
from captionbench.scenarios.datasets.recordings import Recordings


@dataclass(frozen=True)
class Contents:
    name: str
    layout: str
    clips: list[Clip]  # those that can be played
    fingerprint: str
    frozen: bool
    unpaired: list[str]  # a run leaves these out
    problems: list[str]  # a run refuses these
    notes: list[str]

    def overview(self) -> Iterator[tuple[str, str]]:
        """A label and its text, for each thing worth knowing before a run."""
        references = [clip.reference for clip in self.clips]
        seconds = sum(reference.duration_s or 0 for reference in references)
        words = sum(len(reference.text.split()) for reference in references)
        length = f"{seconds / 3600:.1f} h" if seconds > 7200 else f"{seconds:.0f} s"
        yield "dataset", f"{self.name} ({self.layout})"
        yield "clips", f"{len(references)} ({length}, {words} words)"
        tallies: dict[str, list[str | None]] = {
            "speech": [reference.speech for reference in references],
            "language": [reference.language for reference in references],
            "word times": [reference.word_times or "to be aligned" for reference in references],
            "subsets": [reference.subset for reference in references],
        }
        for label, values in tallies.items():
            if counts := Counter(filter(None, values)).most_common():
                yield label, ", ".join(f"{value} ({count})" for value, count in counts)
        columns = {name for reference in references for name in reference.columns}
        columns.update("speaker" for reference in references if reference.speaker)
        if columns:
            yield "group by", ", ".join(sorted(columns))
        if self.clips:
            yield "fingerprint", self.fingerprint + (" (frozen)" if self.frozen else "")
        yield from (("note", note) for note in self.notes)
        yield from (("unpaired", unpaired) for unpaired in self.unpaired)
        yield from (("problem", problem) for problem in self.problems)


def list_contents(
    path: Path | str,
    *,
    language: str | None = None,
    audio_source: str = "auto",
    track: str | int | None = None,
    channel: str | int | None = None,
) -> Contents:
    """Unlike `load_dataset`, it goes on past a missing or undecodable file."""
    found = find_dataset(Path(path), language, audio_source)
    name = dataset_name(Path(path))
    recordings = Recordings(name, found.entries, track, channel)
    clips, problems = [], []
    for entry in found.entries:
        try:
            if not exists(entry.audio):
                raise InputError(f"{entry.place}: no audio at {entry.audio or 'all'}")
            clips.append(recordings.clip(entry))
        except InputError as error:
            problems.append(str(error))
    if not found.entries:
        problems.append("no clips found; give a manifest, or put x.txt beside each x.wav")
    try:
        used = filter(exists, files_of(found, found.entries))
        check_frozen(found.root, used, with_audio=True)
    except InputError as error:
        problems.append(str(error))
    doubtful = [clip.reference.id for clip in clips if clip.reference.timing_note]
    notes = [*found.notes, *([f"doubtful word times: {some_of(doubtful)}"] if doubtful else [])]
    notes += [*empty_notes(found.entries), *recordings.notes()]
    notes += markup_notes(entry.reference for entry in found.entries)
    unpaired = [*found.unpaired, *_unlisted_audio(found)]
    is_frozen = read_lock(found.root) is not None
    return Contents(
        name, found.layout, clips, fingerprint(clips), is_frozen, unpaired, problems, notes
    )


def _unlisted_audio(found: Found) -> list[str]:
    """Audio that lies among the clips of a manifest, but has no line in it."""
    listed = {entry.audio for entry in found.entries if entry.audio and exists(entry.audio)}
    if found.layout in ("audio and transcripts", "Parquet"):
        return []
    names = {composed(str(path)).casefold() for path in listed}
    return [
        f"{path.name} (not in the manifest)"
        for folder in sorted({path.parent for path in listed})
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in AUDIO_SUFFIXES
        and not path.name.startswith(".")
        and composed(str(path)).casefold() not in names
    ]
