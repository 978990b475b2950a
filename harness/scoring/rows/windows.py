"""A long run's figures per window of time. Windows double in length to keep their number down."""

from collections import Counter
from collections.abc import Iterable

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.figures import Figures
from captionbench.harness.scoring.rows.sound import of_window
from captionbench.harness.scoring.rows.timing import clip_counts, on_time_counts, timing_figures
from captionbench.harness.scoring.scorers.accuracy import outside_passages
from captionbench.harness.scoring.scorers.counts import share
from captionbench.harness.scoring.verdicts import ClipVerdict, WordVerdict

MOST_WINDOWS = 100
_STEP_MS = 10

Owner = tuple[str, ...]  # a row, an endpoint under a condition, or () for the harness


class Window:
    def __init__(self) -> None:
        self.settled = Distribution(_STEP_MS)
        self.stream_delay = Distribution(_STEP_MS)
        self.counts: Counter[str] = Counter()

    def merge(self, other: "Window") -> None:
        self.settled.merge(other.settled)
        self.stream_delay.merge(other.stream_delay)
        self.counts.update(other.counts)


class Windows:
    def __init__(self, settings: ScoringSettings, has_transcript: bool = True) -> None:
        self._has_transcript = has_transcript
        self.length_s = settings.window_s
        self.offset_s = 0.0  # of the run being read, when several are merged
        self._settings = settings
        self._windows: dict[tuple[int, Owner], Window] = {}

    def count(self, owner: Owner, at: float, name: str, amount: int = 1) -> None:
        if self.length_s:
            self._window(owner, at).counts[name] += amount

    def add_words(self, owner: Owner, words: Iterable[WordVerdict]) -> None:
        for word in words if self.length_s else ():
            window = self._window(owner, word.end)
            if word.settled_s is None:
                window.settled.missed += 1
                window.counts["words_never_captioned"] += word.lost
            else:
                # Rounded up, so that the windows' on-time words add up to the whole run's.
                window.settled.counts[-(-round(word.settled_s * 1000) // _STEP_MS)] += 1

    def add_stream_delays(self, owner: Owner, at: float, delays_s: Iterable[float]) -> None:
        for delay_s in delays_s if self.length_s else ():
            self._window(owner, at).stream_delay.add(delay_s)

    def add_clip(self, owner: Owner, clip: ClipVerdict) -> None:
        if self.length_s and clip.captioned.showing:
            counts = self._window(owner, clip.captioned.showing.start).counts
            for name in ("errors", "reference_words") if "accuracy" in clip.scores else ():
                counts[name] += outside_passages(clip.scores["accuracy"].counts, name)
            counts.update(clip_counts(clip))

    def merge(self, other: "Windows") -> None:
        if self.length_s and other.length_s:
            while self.length_s < other.length_s:
                self._widen()
            self._take(other._windows, round(self.length_s / other.length_s))

    def of_row(self, row: Owner) -> list[Figures]:
        rows = []
        for index in self._indices(row, row[:2]):
            window = Window()
            for owner in (row, row[:2]):
                window.merge(self._windows.get((index, owner)) or Window())
            counts, settled = window.counts, window.settled
            on_time = on_time_counts(settled, self._settings)
            timing = timing_figures({**counts, **on_time}, self._has_transcript)
            rows.append(
                self._span(index)
                | {
                    "timed_words": timing["timed_words"],
                    "on_time": timing["on_time"],
                    "latency_ms": {"settled": settled.figures()},
                    "stream_delay_ms": window.stream_delay.figures(),
                    "accuracy": {"wer": share(counts["errors"], counts["reference_words"])},
                    "stability": {"erasure": timing["stability"]["erasure"]},
                    "failures": counts["failures"],
                    "stalls": counts["stalls"],
                    "words_never_captioned": counts["words_never_captioned"],
                }
                | ({} if self._has_transcript else {"found": timing["found"], **of_window(counts)})
            )
        return rows

    def of_harness(self) -> list[Figures]:
        return [self._span(index) | self._frames(index) for index in self._indices(())]

    def _indices(self, *owners: Owner) -> list[int]:
        return sorted({index for index, owner in self._windows if owner in owners})

    def _span(self, index: int) -> Figures:
        length_s = self.length_s or 0
        late = self._frames(index)["late_share"] or 0
        return {
            "start_s": index * length_s,
            "end_s": (index + 1) * length_s,
            "valid": late <= self._settings.late_frame_share,
        }

    def _frames(self, index: int) -> Figures:
        counts = (self._windows.get((index, ())) or Window()).counts
        frames = counts["frames"]
        return {"frames": frames, "late_share": share(counts["late_frames"], frames)}

    def _window(self, owner: Owner, at: float) -> Window:
        assert self.length_s
        while (index := int((at + self.offset_s) // self.length_s)) >= MOST_WINDOWS:
            self._widen()
        if (found := self._windows.get((index, owner))) is None:
            found = self._windows[index, owner] = Window()
        return found

    def _widen(self) -> None:
        assert self.length_s
        self.length_s *= 2
        narrow, self._windows = self._windows, {}
        self._take(narrow, 2)

    def _take(self, windows: dict[tuple[int, Owner], Window], in_each: int) -> None:
        for (index, owner), window in windows.items():
            self._windows.setdefault((index // in_each, owner), Window()).merge(window)
