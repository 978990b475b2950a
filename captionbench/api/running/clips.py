"""From `--data` and `--stress` to the clips of each condition."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from captionbench.api.running.scenario import Scenario
from captionbench.harness.clip import Condition, Dataset
from captionbench.harness.progress import Progress
from captionbench.harness.reference import Reference
from captionbench.harness.scoring.markup.references import as_written
from captionbench.scenarios.datasets import load_dataset, select
from captionbench.scenarios.datasets.loading import fingerprint
from captionbench.scenarios.stress import Stress, conditions
from captionbench.scenarios.suites import load_suite, names_a_suite
from captionbench.scenarios.word_times import with_word_times


def load_datasets(scenario: Scenario) -> list[Dataset]:
    datasets = [_load(name, scenario) for name in scenario.data or ["demo"]]
    datasets = select(datasets, scenario.clip, scenario.subset)
    return datasets if scenario.transcript else [*map(_without_transcripts, datasets)]


def _without_transcripts(dataset: Dataset) -> Dataset:
    clips = [replace(clip, reference=_without_text(clip.reference)) for clip in dataset.clips]
    return replace(dataset, clips=clips, fingerprint=fingerprint(clips), keywords={}, intents={})


def _without_text(reference: Reference) -> Reference:
    kept = "duration_s", "language", "speech", "dataset", "subset", "speaker", "columns"
    fields = {name: getattr(reference, name) for name in kept}
    return Reference(reference.id, "", has_text=False, **fields)


def _load(name: str, scenario: Scenario) -> Dataset:
    if names_a_suite(name):
        return load_suite(name)
    return load_dataset(
        Path(name),
        language=scenario.language,
        audio_source=scenario.audio_source,
        clips=scenario.clip,
        subsets=scenario.subset,
        track=scenario.track,
        channel=scenario.channel,
        with_text=scenario.transcript,
    )


def timed_conditions(
    datasets: Sequence[Dataset],
    stresses: Sequence[Stress],
    scenario: Scenario,
    progress: Progress,
) -> list[Condition]:
    clips = [clip for dataset in datasets for clip in dataset.clips]
    if scenario.literal:
        clips = [replace(clip, reference=as_written(clip.reference)) for clip in clips]
    # Whole clips have no timing, but stress needs to know where the speech is.
    needs_times = not scenario.batch or stresses or any(clip.stressors for clip in clips)
    if needs_times and scenario.transcript:
        clips = with_word_times(clips, progress)
    return conditions(clips, stresses, scenario.seed)
