"""Which language the endpoints are told for each clip."""

from collections import Counter
from collections.abc import Sequence

from captionbench.harness.clip import Dataset
from captionbench.harness.engine.plan import Playback
from captionbench.harness.plain_text import some_of


class RunLanguages:
    """`told` is by the clips' own code, the commonest first."""

    def __init__(self, datasets: Sequence[Dataset], given: str | None) -> None:
        counts = Counter(clip.reference.language for each in datasets for clip in each.clips)
        self._counts = dict(counts.most_common())
        # --language may add a region to a clip's own language, or replace that of all clips.
        self.told = {
            own: given if given and (len(counts) == 1 or _base(own) == _base(given)) else own
            for own in self._counts
        }

    def notes(self, playback: Playback) -> list[str]:
        if len(self.told) == 1:
            [(own, told)] = self.told.items()
            differs = f"The clips are marked as {own}, but --language tells the endpoints {told}."
            return [] if _base(own) == _base(told) else [differs]
        listed = some_of([f"{self.told[own]} ({count})" for own, count in self._counts.items()])
        apart = " Each language has a continuous stream of its own." * playback.continuous
        return [f"Each stream is sent its own clips' language: {listed}.{apart}"]


def _base(code: str) -> str:
    return code.replace("_", "-").partition("-")[0].lower()
