"""Choosing clips from datasets, and making them fit into one run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import msgspec

from captionbench.harness.clip import Clip, Dataset
from captionbench.harness.errors import InputError, unknown_choice
from captionbench.harness.machine.audio_files import AudioFile, Excerpt
from captionbench.harness.plain_text import some_of
from captionbench.scenarios.datasets.loading import fingerprint
from captionbench.scenarios.datasets.selectors import Selectors


def select(
    datasets: Sequence[Dataset], clips: Sequence[str] = (), subsets: Sequence[str] = ()
) -> list[Dataset]:
    """The clips asked for, or all. An id that two datasets share becomes `dataset/id`."""
    selectors = Selectors(clips, subsets)
    _check_all_match([clip for each in datasets for clip in each.clips], selectors, clips, subsets)
    chosen = [_chosen(dataset, selectors) for dataset in datasets]
    chosen = [dataset for dataset in chosen if dataset.clips]
    if datasets and not chosen:
        raise InputError("no clip matches both --clip and --subset")
    uses = Counter(clip.reference.id for dataset in chosen for clip in dataset.clips)
    shared_ids = {name for name, count in uses.items() if count > 1}
    names = _distinct([dataset.name for dataset in chosen])
    return [_named(dataset, name, shared_ids) for dataset, name in zip(chosen, names, strict=True)]


def _check_all_match(
    available: Sequence[Clip], selectors: Selectors, clips: Sequence[str], subsets: Sequence[str]
) -> None:
    known = sorted({clip.reference.subset for clip in available if clip.reference.subset})
    for subset in subsets:
        if subset not in known:
            raise unknown_choice("subset", subset, known)
    matched = {name for c in available for name in selectors.naming(c.reference, _path(c))}
    for given in clips:
        if given not in matched:
            ids = [clip.reference.id for clip in available]
            within = f" in {', '.join(subsets)}" if subsets else ""
            nearest = get_close_matches(Path(given).stem, ids) or ids
            raise InputError(
                f'unknown clip "{given}"{within}; give an id, or a file\'s name, stem or path, '
                f"such as {some_of(nearest)}"
            )


def _chosen(dataset: Dataset, selectors: Selectors) -> Dataset:
    clips = [clip for clip in dataset.clips if selectors.take(clip.reference, _path(clip))]
    if len(clips) == len(dataset.clips):
        return dataset
    return replace(dataset, clips=clips, fingerprint=fingerprint(clips))


def _path(clip: Clip) -> Path | None:
    file = clip.audio.file if isinstance(clip.audio, Excerpt) else clip.audio
    return file.path if isinstance(file, AudioFile) else None


def _distinct(names: Sequence[str]) -> list[str]:
    distinct: list[str] = []
    for name in names:
        numbered = (f"{name}-{number}" for number in range(2, 2 * len(names) + 2))
        taken = {*names, *distinct}
        distinct.append(next(n for n in numbered if n not in taken) if name in distinct else name)
    return distinct


def _named(dataset: Dataset, name: str, shared_ids: set[str]) -> Dataset:
    clips = []
    for clip in dataset.clips:
        own = clip.reference.id
        unique = f"{name}/{own}" if own in shared_ids else own
        reference = msgspec.structs.replace(clip.reference, id=unique, dataset=name)
        clips.append(replace(clip, reference=reference))
    return replace(dataset, name=name, clips=clips)
