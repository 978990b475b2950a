"""The rows of a summary: where each verdict is counted, and what the rows read."""

from collections import defaultdict
from collections.abc import Mapping
from typing import cast

from captionbench.harness.errors import InputError
from captionbench.harness.reference import Reference
from captionbench.harness.run.info import EndpointInfo, RunInfo
from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.drift.course import Course
from captionbench.harness.scoring.figures import Figure, Figures
from captionbench.harness.scoring.rows.groups import Group, Grouping
from captionbench.harness.scoring.rows.health import Health
from captionbench.harness.scoring.rows.tally import RowTally
from captionbench.harness.scoring.rows.windows import Windows
from captionbench.harness.scoring.summary import Row
from captionbench.harness.scoring.verdicts import ClipVerdict, WordVerdict

RowKey = tuple[str, str, str]  # endpoint, condition and kind of speech


def _usage_figures(prefix: str, label: str, of: str) -> tuple[Figure, ...]:
    return (
        Figure(
            f"usage.{prefix}real_time_factor",
            "number",
            f"Seconds that {of} worked on a second of audio",
            label=label,
            words="seconds of computing per second of audio",
        ),
        Figure(f"usage.{prefix}cpu_s_per_audio_s", "s", "The same in CPU time", aside="{} of CPU"),
        Figure(
            f"usage.{prefix}peak_memory_mb", "number", "Its peak memory", aside="{} MB of memory"
        ),
        Figure(
            f"usage.{prefix}peak_gpu_memory_mb",
            "number",
            "Its peak memory on the GPU",
            aside="{} MB on the GPU",
        ),
    )


FIGURES = (
    *_usage_figures("", "Compute", "a local model"),
    *_usage_figures("tagger_", "Tagger", "the sound tagger"),
    Figure("usage.*", None, "Whatever else an endpoint reports of itself"),
)


class Results:
    """Every row is there from the start, so that what was never measured shows as such."""

    def __init__(self, info: RunInfo, references: Mapping[tuple[str, str], Reference]) -> None:
        self.settings = info.scoring
        self.is_soak = info.soak
        self.is_live = True
        self._has_transcript = not info.no_transcript
        self.windows = Windows(info.scoring, self._has_transcript)
        self.usage: defaultdict[str, list[dict[str, float]]] = defaultdict(list)
        self._endpoints = {endpoint.label: endpoint for endpoint in info.endpoints}
        self._grouping = Grouping(references.values(), info.scoring.group_by)
        self._covers: defaultdict[tuple[str, str, Group | None], set[tuple[str, str | None]]]
        self._covers = defaultdict(set)
        for (condition, _), reference in references.items():
            origin = reference.dataset, reference.subset
            for group in (None, *self._grouping.groups_of(reference)):
                self._covers[condition, reference.speech, group].add(origin)

        conditions = dict.fromkeys([*info.conditions, *(name for name, _ in references)])
        self.health = {(label, name): Health() for label in self._endpoints for name in conditions}
        for health in self.health.values():
            health.incidents.counts_words = self._has_transcript
        self.rows: dict[RowKey, RowTally] = {
            (label, condition, speech): RowTally()
            for label, condition in self.health
            for speech in ("human", "synthetic")
            if (condition, speech, None) in self._covers
        }
        self._group_rows: dict[RowKey, dict[Group, RowTally]] = {
            key: {
                group: RowTally()
                for condition, speech, group in self._covers
                if group and (condition, speech) == key[1:]
            }
            for key in self.rows
        }

    def begin_run(self, after_s: float) -> None:
        """Times from here on are of a run that began `after_s` after the first."""
        self.windows.offset_s = after_s
        for health in self.health.values():
            health.incidents.offset_s = after_s

    def health_of(self, endpoint: str, condition: str) -> Health:
        if (endpoint, condition) not in self.health:
            raise InputError(f'the log has "{endpoint}" under "{condition}", but run.json does not')
        return self.health[endpoint, condition]

    def returns_media(self, endpoint: str) -> bool:
        return self._endpoints[endpoint].returns_media

    def add_clip(self, clip: ClipVerdict) -> list[RowTally]:
        """Its words are in its overall row already. Gives the further rows that it went to."""
        reference = clip.captioned.reference
        key = clip.endpoint, clip.condition, reference.speech
        self.rows[key].add_clip(clip)
        self.windows.add_clip(key, clip)
        tallies = []
        for group in self._grouping.groups_of(reference):
            tallies.append(tally := self._group_rows[key][group])
            tally.add_words(clip.words)
            tally.add_clip(clip)
        return tallies

    def merge(self, other: "Results") -> None:
        """`other` has the same endpoints and references."""
        self.windows.merge(other.windows)
        for endpoint, reports in other.usage.items():
            self.usage[endpoint] += reports
        for pair, health in other.health.items():
            self.health[pair].merge(health)
        for key, tally in other.rows.items():
            self.rows[key].merge(tally)
            for group, part in other._group_rows[key].items():
                self._group_rows[key][group].merge(part)

    def figures(self) -> list[Row]:
        rows: list[Figures] = []
        for key, tally in self.rows.items():
            endpoint = self._endpoints[key[0]]
            groups = sorted(self._group_rows[key].items(), key=lambda item: _order(item[0]))
            overall = self._row(key, None, tally)
            overall |= self.health[key[:2]].figures(overall["accuracy"]["reference_words"] > 0)
            overall |= {"usage": self._usage(endpoint), "windows": self.windows.of_row(key)}
            overall["drift"] |= self.health[key[:2]].drift.figures(self.is_soak)
            if endpoint.route == "logged":  # the file does not say how long that took
                overall["connect_ms"] = Distribution().figures()
            rows.append(overall)
            for group, part in groups:
                rows.append(row := self._row(key, group, part))
                del row["late_revisions"]  # they are known by stream, and not by clip
                if group.field == "subset":
                    row["terms"]["control_wer"] = overall["terms"]["control_wer"]
        return cast(list[Row], rows)

    def _row(self, key: RowKey, group: Group | None, tally: RowTally) -> Figures:
        label, condition, speech = key
        origins = self._covers[condition, speech, group]
        return {
            "endpoint": label,
            "condition": condition,
            "speech": speech,
            "subset": group.name if group else None,
            **({"group": group._asdict()} if group else {}),
            "route": self._endpoints[label].route,
            "basis": "transcript" if self._has_transcript else "no transcript",
            "covers": {
                "datasets": sorted({dataset for dataset, _ in origins if dataset}),
                "subsets": sorted({subset for _, subset in origins if subset}),
            },
            **tally.figures(self.settings, self._has_transcript),
            # The stream's, and so the same in each of its rows: no caption delay stands alone.
            **self.health[label, condition].returns.figures(self.returns_media(label)),
        }

    def _usage(self, endpoint: EndpointInfo) -> Figures:
        """An endpoint reports once for each worker, and the worst report stands."""
        reports = self.usage[endpoint.label]
        names = sorted({name for report in reports for name in report})
        return {name: max(each[name] for each in reports if name in each) for name in names}


def _order(group: Group) -> tuple[bool, Group]:
    return group.field != "subset", group


class StreamRows:
    """The rows that one stream counts in."""

    def __init__(self, results: Results, endpoint: str, condition: str) -> None:
        self._results = results
        self._owner = endpoint, condition
        self._overall: set[RowTally] = set()
        self._touched: set[RowTally] = set()
        self._holding_every_clip: set[RowTally] | None = None

    def add_words(self, reference: Reference, words: list[WordVerdict]) -> None:
        key = (*self._owner, reference.speech)
        self._results.rows[key].add_words(words)
        self._results.windows.add_words(key, words)

    def add_late_revision(self, reference: Reference) -> None:
        self._results.rows[*self._owner, reference.speech].late_revisions += 1

    def add_stream_delays(self, at: float, delays_s: list[float]) -> None:
        self._results.windows.add_stream_delays(self._owner, at, delays_s)

    def count_event(self, name: str, at: float) -> None:
        self._results.windows.count(self._owner, at, name)

    def add_clip(self, clip: ClipVerdict) -> None:
        self._overall.add(self._results.rows[*self._owner, clip.captioned.reference.speech])
        tallies = set(self._results.add_clip(clip))
        self._touched |= tallies
        if self._holding_every_clip is None:
            self._holding_every_clip = tallies
        self._holding_every_clip &= tallies

    def end(self, failed: bool, lag: Course, timestamp_error: Course) -> None:
        """Drift is the whole stream's, so a further row has it only if it has all its clips."""
        for tally in self._overall | self._touched:
            tally.streams += 1
            tally.failed_streams += failed
        for tally in self._overall | (self._holding_every_clip or set()):
            tally.drift.add_stream(lag, timestamp_error)
