"""Predictions from files, as the records that a run would have logged."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from captionbench.api.stored.source import Log, Source
from captionbench.harness.clip import Clip, Dataset
from captionbench.harness.cues.delivered.reading import ProgrammeStart, ReadOptions, split_track
from captionbench.harness.cues.repeats import doubtful_repeats
from captionbench.harness.display import Display
from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import Excerpt
from captionbench.harness.plain_text import counted, some_of
from captionbench.harness.progress import Progress
from captionbench.harness.reference import Prediction, Reference
from captionbench.harness.run import records
from captionbench.harness.run.info import (
    CLEAN,
    CUE_EARLY_S,
    EndpointInfo,
    Route,
    RunInfo,
    ScoringSettings,
)
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.markup.references import as_written
from captionbench.harness.scoring.summary import SourceRemarks
from captionbench.scenarios.caption_files import caption_files_for, read_displays
from captionbench.scenarios.datasets import load_dataset
from captionbench.scenarios.datasets.cuts import counted_from
from captionbench.scenarios.datasets.found import Found
from captionbench.scenarios.datasets.loading import find_references
from captionbench.scenarios.datasets.recordings import PartError, chosen_channel
from captionbench.scenarios.predictions import as_heard, read_paired
from captionbench.scenarios.predictions.partial_clocks import check_clock
from captionbench.scenarios.predictions.partials import LoggedMessage, holds_partials, read_partials

_NAMED = 10
_APART_S = 60.0  # twice the longest delay that is measured
_SLATES = 3  # screens that may stand long before a programme
_SLATE_GAP_S = 600.0


def read_transcripts(
    reference_path: Path,
    prediction_path: Path,
    settings: ScoringSettings,
    language: str | None,
    progress: Progress,
    track: str | int | None = None,
    channel: str | int | None = None,
    programme_start: str | float | None = None,
) -> Source:
    track, caption_track = split_track(track)
    start = ProgrammeStart.parse(programme_start)
    chosen_channel(channel)  # refuses a misspelt one, even if no audio is opened
    found = find_references(reference_path, language)
    references = [entry.reference for entry in found.entries]
    settings = replace(settings, keywords=dict(found.keywords), intents=dict(found.intents))
    label = prediction_path.resolve().stem
    notes = list(found.notes)
    given: Mapping[str, object]
    log: Log
    route: Route = "offline"
    load = partial(load_dataset, reference_path, language=language, track=track, channel=channel)
    if files := caption_files_for(prediction_path, references, found.sources):
        _check_apart(files.values(), reference_path, found)
        references = as_heard(references, prediction_path)
        reading = ReadOptions(caption_track, track, start, notes.append)
        screens = given = {clip: read_displays(path, reading) for clip, path in files.items()}
        references = [
            _with_duration(_unless_apart(reference, own), own)
            for reference in _timed(references, load, screens, notes, settings, progress)
            for own in [screens.get(reference.id, ())]
        ]
        notes += _notes_on_repeats(references, screens)
        settings = replace(settings, early_s=CUE_EARLY_S)
        log = partial(_screen_records, label, references, screens)
    elif caption_track or programme_start is not None:
        flag = f"--track {caption_track}" if caption_track else "--programme-start"
        raise InputError(f"{flag} is for caption files, which {prediction_path} does not hold")
    elif holds_partials(prediction_path):
        route = "logged"
        messages = given = read_partials(prediction_path, found, notes.append)
        references = _timed(
            as_heard(references, prediction_path), load, {}, notes, settings, progress
        )
        check_clock(prediction_path, references, messages, settings.horizon_s, notes.append)
        references = [_with_duration(reference, ()) for reference in references]
        log = partial(_partial_records, label, references, messages)
    else:
        paired = read_paired(prediction_path, found)
        references = as_heard(paired.references, prediction_path)
        notes += paired.notes
        read = given = {each.id: each for each in paired.predictions}
        log = partial(_transcript_records, label, references, read)

    known = {reference.id for reference in references}
    missing = [reference.id for reference in references if reference.id not in given]
    extra = [clip for clip in given if clip not in known]
    if extra and len(missing) == len(references):
        raise InputError(
            f"{prediction_path}: none of its ids ({some_of(extra, 3)}) is that of a reference "
            f"({some_of(missing, 3)}); give each clip the same id on both sides"
        )
    if missing:
        notes.append(f"No prediction, so counted as deleted: {some_of(missing, _NAMED)}")
    if extra:
        notes.append(f"No reference, so not scored: {some_of(extra, _NAMED)}")
    info = RunInfo((EndpointInfo(label, "file", route),), scoring=settings, notes=tuple(notes))
    by_id = {(CLEAN, reference.id): reference for reference in references}
    remarks = SourceRemarks(missing_predictions=missing, extra_predictions=extra)
    return Source(info, by_id, [(0.0, log)], remarks=remarks)


def _check_apart(captions: Iterable[Path], reference_path: Path, found: Found) -> None:
    """Captions that lie beside the media may be all there is to take for its reference."""
    others = {path.resolve() for path in captions} - {reference_path.resolve()}
    if both := others & {source.resolve() for source in found.sources}:
        raise InputError(
            f"{min(both)}: would be scored against itself; give a transcript of what was said "
            "as the reference"
        )


def _transcript_records(
    label: str, references: Sequence[Reference], predictions: Mapping[str, Prediction]
) -> Iterator[Record]:
    for reference in references:
        prediction = predictions.get(reference.id) or Prediction(reference.id, "")
        yield records.Transcribed(0.0, label, CLEAN, prediction)


def _screen_records(
    label: str, references: Sequence[Reference], screens: Mapping[str, Sequence[Display]]
) -> Iterator[Record]:
    """Each file is a stream on a clock of its own, and each of its screens a record."""
    for reference in references:
        clip, at = reference.id, 0.0
        yield records.StreamOpened(at, clip, clip, label, CLEAN)
        yield records.ClipScheduled(at, clip, clip, at)
        for display in screens.get(clip, ()):
            at = display.at
            yield records.RowsShown(at, clip, display.rows)
        yield records.StreamEnded(at, clip, "finished")
        yield records.WorkerEnded(at, clip, "finished")


def _partial_records(
    label: str, references: Sequence[Reference], messages: Mapping[str, Sequence[LoggedMessage]]
) -> Iterator[Record]:
    """Each clip is a stream with one connection, on a clock of its own."""
    for reference in references:
        clip, end = reference.id, reference.duration_s or 0.0
        yield records.StreamOpened(0.0, clip, clip, label, CLEAN)
        if clip in messages:  # or it may never have been played, which is no stall
            yield records.Connected(0.0, clip, 0.0, 0.0)
        yield records.ClipScheduled(0.0, clip, clip, 0.0)
        for at, captions in messages.get(clip, ()):
            end = max(end, at)
            yield records.CaptionsShown(at, clip, captions)
        yield records.StreamEnded(end, clip, "finished")
        yield records.WorkerEnded(end, clip, "finished")


def _timed(
    references: list[Reference],
    load: Callable[[], Dataset],
    screens: Mapping[str, Sequence[Display]],
    notes: list[str],
    settings: ScoringSettings,
    progress: Progress,
) -> list[Reference]:
    """Delay needs word times. Where the references have none, their audio is aligned."""
    if all(reference.words is not None for reference in references):
        return references
    try:
        dataset = load()
    except PartError:
        raise
    except InputError as error:
        note = f"it has no word times, and no audio to align ({error})"
        return [replace(r, timing_note=note) if r.words is None else r for r in references]
    from captionbench.scenarios.word_times import with_word_times

    notes += [note for note in dataset.notes if note not in notes]
    clips = dataset.clips
    if settings.literal:
        clips = [dataclasses.replace(c, reference=as_written(c.reference)) for c in clips]
    clips = with_word_times(clips, progress)
    return [_on_clock_of(screens.get(clip.reference.id, ()), clip) for clip in clips]


def _on_clock_of(screens: Sequence[Display], clip: Clip) -> Reference:
    """Captions of a clip that was cut from a longer file may count from the start of that file."""
    starts = [display.at for display in screens if display.rows]
    if not (starts and isinstance(cut := clip.audio, Excerpt)):
        return clip.reference
    is_named_for_file = clip.reference.id == cut.file.path.stem
    is_past_clip = starts[-1] > cut.end_s - cut.start_s + CUE_EARLY_S
    if starts[0] >= cut.start_s - 1 and (is_named_for_file or is_past_clip):
        return replace(counted_from(clip.reference, -cut.start_s), duration_s=cut.end_s)
    return clip.reference


def _unless_apart(reference: Reference, screens: Sequence[Display]) -> Reference:
    """Captions that begin and end long after the speech are on another clock, and not late."""
    starts = [display.at for display in screens if display.rows]
    if not (starts and reference.words):
        return reference
    # A slate in roll-up is many screens, so a long silence among the first also ends one.
    early = pairwise(starts[: len(starts) // 2 + 1])
    after_slate = next((at for last, at in early if at - last >= _SLATE_GAP_S), 0.0)
    first_s = max(starts[min(len(starts) // 4, _SLATES)], after_slate)
    last_word_s = max(word.end for word in reference.words)
    if min(first_s - reference.words[0].start, starts[-1] - last_word_s) < _APART_S:
        return reference
    note = (
        f"its captions begin at {timedelta(seconds=int(first_s))}, long after the speech; if they "
        "count from a timecode such as 01:00:00 or 10:00:00, give that as --programme-start"
    )
    return replace(reference, words=None, word_times=None, stretches=(), timing_note=note)


def _notes_on_repeats(
    references: Sequence[Reference], screens: Mapping[str, Sequence[Display]]
) -> Iterator[str]:
    places = [
        f"{reference.id} at {timedelta(seconds=int(at))}"
        for reference in references
        for at in doubtful_repeats(screens.get(reference.id, ()), reference.text)
    ]
    if places:
        yield (
            f"In {counted(len(places), 'caption')}, words of the one before come again, which the "
            f"reference has once ({some_of(places, 3)}). They count as extra words, so the word "
            "errors are too high if that text only stayed on screen."
        )


def _with_duration(reference: Reference, screens: Sequence[Display]) -> Reference:
    if reference.duration_s is not None:
        return reference
    ends = [*(display.at for display in screens), *(word.end for word in reference.words or ())]
    return replace(reference, duration_s=max(ends, default=0.0))
