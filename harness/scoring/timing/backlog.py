"""How far a screen is behind the speech right now, long before any verdict closes."""

import math
from bisect import bisect_left
from operator import attrgetter

from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.timing.alignment import Matches, align
from captionbench.harness.scoring.timing.programme import Programme, Said
from captionbench.harness.scoring.timing.screen import Screen
from captionbench.harness.scoring.timing.segment import Token
from captionbench.harness.scoring.timing.tokens import UNSPOKEN

OVERDUE_S = 2.0
_LAST_TOKENS = 12
_START = attrgetter("start")


class Backlog:
    """Finds the screen's last few words among those that were said."""

    def __init__(self, settings: ScoringSettings, screen: Screen, programme: Programme) -> None:
        self._settings = settings
        self._screen = screen
        self._programme = programme
        self._found_at = -math.inf  # where those words were said, when last asked

    def at(self, now: float) -> tuple[float | None, int]:
        """In seconds, and in words that are overdue."""
        self._programme.admit(now + self._settings.early_s)
        shown = self._screen.last_tokens(_LAST_TOKENS)
        said, matches = self._find(shown)
        last_shown, last_said = matches[-1] if matches else (-1, -1)
        lags = []
        if matches and said[last_said].clip.counts(said[last_said].phrase):
            lags.append(shown[last_shown].since - said[last_said].end)
        # Wrong words stand for as many that were said.
        wrong = sum(not token.text.startswith(UNSPOKEN) for token in shown[last_shown + 1 :])
        awaited = said[last_said + 1 + wrong :]
        waits = [now - word.end for word in awaited if word.end < now and word.is_scored]
        return max(lags + waits[:1], default=None), sum(wait > OVERDUE_S for wait in waits)

    def shown_until(self, now: float) -> float:
        """The end of the newest word that the screen has."""
        self._programme.admit(now + self._settings.early_s)
        shown = self._screen.last_tokens(_LAST_TOKENS)
        said = self._programme.said
        matches = align(shown, said, self._settings)
        return said[matches[-1][1]].end if len(matches) > len(shown) / 2 else -math.inf

    def _find(self, shown: list[Token]) -> tuple[list[Said], Matches]:
        said = self._programme.said
        # Captions nearly always go on from where they were, which spares aligning a horizon.
        recent = said[bisect_left(said, self._found_at, key=_START) :]
        matches = align(shown, recent, self._settings)
        if len(matches) > len(shown) / 2:
            said = recent
        elif len(recent) < len(said):
            matches = align(shown, said, self._settings)
        self._found_at = said[matches[0][1]].start if len(matches) > len(shown) / 2 else -math.inf
        return said, matches
