"""Keeping the sound of a channel's worst moments, and of no others."""

import itertools
import statistics
import threading
from collections import defaultdict
from dataclasses import dataclass

from captionbench.api.watching.recent_sound import RecentSound
from captionbench.harness import limits
from captionbench.harness.audio import MemoryAudio, Samples
from captionbench.harness.errors import HarnessError
from captionbench.harness.machine.audio_files import write_opus
from captionbench.harness.run.folder import RunFolder, to_json
from captionbench.harness.run.kept_sound import KeptSound, Why
from captionbench.harness.run.records import Examined, Record
from captionbench.scenarios.finding import SAMPLE_RATE

_LEAD_S = 3.0
_TOUCHING_S = 5.0
_FEWEST_WORDS = 3
_WORSE_BY_S = 0.1  # or a steady delay would have its sound encoded again and again


class SoundShelf:
    """The files of all channels, and their list. Any thread may use it."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._kept: list[KeptSound] = []
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()

    def keep(
        self, label: str, why: Why, start: float, samples: Samples, instead_of: KeptSound | None
    ) -> KeptSound:
        with self._lock:
            end = round(start + len(samples) / SAMPLE_RATE, 3)
            kept = KeptSound(label, start, end, why, f"audio/{why}-{next(self._numbers)}.opus")
            self._kept = [*(each for each in self._kept if each != instead_of), kept]
            try:
                self._write(kept, samples)
                if instead_of:
                    (self._folder.path / instead_of.file).unlink(missing_ok=True)
            except OSError as error:
                raise HarnessError(
                    f"sound could not be kept ({error.strerror}); what was logged is scored"
                ) from error
            return kept

    def _write(self, kept: KeptSound, samples: Samples) -> None:
        listing = self._folder.moments_file
        listing.parent.mkdir(exist_ok=True)
        with (self._folder.path / kept.file).open("wb") as file:
            write_opus(MemoryAudio(samples, SAMPLE_RATE), file)
        unfinished = listing.with_suffix(".tmp")
        unfinished.write_bytes(to_json(self._kept))
        unfinished.replace(listing)


@dataclass(eq=False)
class _BadStretch:
    start: float
    end: float
    badness_s: float  # its delay, or its length
    kept: KeptSound | None = None


class WorstMoments:
    """A gap or a misfit that goes on is one moment, which grows worse."""

    def __init__(self, label: str, shelf: SoundShelf) -> None:
        self._label = label
        self._shelf = shelf
        self._origin = 0.0
        self._sound = RecentSound()
        self._worst: defaultdict[Why, list[_BadStretch]] = defaultdict(list)
        self._latest: dict[Why, _BadStretch] = {}

    def move_on(self, shelf: SoundShelf, origin: float) -> None:
        """To a service's next day, whose clock begins at `origin`."""
        self._shelf, self._origin = shelf, origin
        self._worst.clear()
        self._latest.clear()

    def hear(self, start: float, samples: Samples) -> None:
        self._sound.hear(start, samples)

    def see(self, record: Record) -> None:
        if not isinstance(record, Examined):
            return
        if len(record.words) >= _FEWEST_WORDS:
            delay_s = statistics.median(word.shown_at - word.end for word in record.words)
            self._offer("late", _BadStretch(record.start, record.end, delay_s))
        for gap in record.gaps:
            self._offer("uncaptioned", self._grown("uncaptioned", gap.start, gap.end))
        for misfit in record.misfits:
            self._offer("misfit", self._grown("misfit", misfit.start, misfit.end))

    def _grown(self, why: Why, start: float, end: float) -> _BadStretch:
        stretch = self._latest.get(why)
        if stretch is None or start - stretch.end > _TOUCHING_S:
            stretch = self._latest[why] = _BadStretch(start, end, 0.0)
        stretch.end = max(stretch.end, end)
        stretch.badness_s = stretch.end - stretch.start
        return stretch

    def _offer(self, why: Why, stretch: _BadStretch) -> None:
        worst = self._worst[why]
        if stretch in worst:
            return
        mildest = None
        if len(worst) >= limits.KEPT_MOMENTS:
            mildest = min(worst, key=lambda each: each.badness_s)
            if stretch.badness_s < mildest.badness_s + _WORSE_BY_S:
                return
        held_from, held_until = self._sound.span_s
        start = round(max(stretch.start - _LEAD_S, held_from), 3)
        end = min(start + limits.KEPT_MOMENT_S, held_until)
        if start < min(end, stretch.end):
            samples = self._sound.between(start, end)
            stretch.kept = self._shelf.keep(
                self._label,
                why,
                round(start - self._origin, 3),
                samples,
                mildest.kept if mildest else None,
            )
            worst[:] = [*(each for each in worst if each is not mildest), stretch]
