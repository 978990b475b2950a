"""Keeping the log in step with what changed, where an endpoint repeats its whole transcript.

It may come as one segment that grows, which is logged in `Pieces`, or as a long list of segments,
of which those that changed are logged. Other captions pass as they are.
"""

from bisect import bisect_left
from collections.abc import Sequence

from msgspec.structs import replace

from captionbench.harness.captions import Caption
from captionbench.harness.engine.pieces import Pieces

LONG_CHARACTERS = 2_000
_MANY_CAPTIONS = 8
_ROOM = 2**32  # numbers left free after a segment, for its pieces


class Changes:
    """One connection's."""

    def __init__(self) -> None:
        self._listed: dict[int, Caption] = {}
        self._long: Caption | None = None  # it is cut if it comes again
        self._cut: list[int] = []  # in order
        self._pieces: dict[int, Pieces] = {}
        # Partials may take new numbers, to make room for the pieces of a segment before them.
        self._partials: dict[int, Caption] = {}
        self._fixed_through = -_ROOM

    def new_text(self, caption: Caption) -> str:
        """What it adds, if its segment is in pieces. Else all of it."""
        pieces = self._pieces.get(caption.segment)
        return caption.text[pieces.length :] if pieces else caption.text

    def unrepeated(self, captions: Sequence[Caption]) -> Sequence[Caption]:
        listed = self._listed
        if len(captions) > _MANY_CAPTIONS:
            self._listed = {caption.segment: caption for caption in captions}
            return [each for number, each in self._listed.items() if listed.get(number) != each]
        for caption in captions if listed else ():
            listed.pop(caption.segment, None)
        return captions

    def in_pieces(self, captions: Sequence[Caption]) -> list[Caption]:
        logged = []
        for caption in captions:
            if len(caption.text) > LONG_CHARACTERS and caption.segment not in self._pieces:
                logged += self._consider_cutting(caption)
            if pieces := self._pieces.get(caption.segment):
                logged += pieces.show(caption)
            else:
                self._remember(caption)
                logged.append(self._renumbered(caption) if self._cut else caption)
        return logged

    def _consider_cutting(self, caption: Caption) -> list[Caption]:
        """Gives the moves of the partials that follow it."""
        number, shown = caption.segment, self._long
        later = [partial for other, partial in self._partials.items() if other > number]
        if number < self._fixed_through or any(len(each.text) > LONG_CHARACTERS for each in later):
            return []
        if shown is None or shown.segment != number:
            self._long = caption
            return []
        cleared = [self._renumbered(Caption(partial.segment, "")) for partial in later]
        own = self._renumbered(shown).segment
        self._pieces[number] = Pieces(shown, own, own + _ROOM // 2)
        self._cut.append(number)
        self._partials.pop(number, None)
        self._long, self._fixed_through = None, number
        return [*cleared, *map(self._renumbered, later)]

    def _remember(self, caption: Caption) -> None:
        number = caption.segment
        if self._long and self._long.segment == number:
            self._long = caption
        self._partials.pop(number, None)
        if caption.text and not caption.final:
            self._partials[number] = caption
            if len(self._partials) <= _MANY_CAPTIONS:
                return
            del self._partials[number := min(self._partials)]
        elif not (caption.text or caption.sounds):
            return
        self._fixed_through = max(self._fixed_through, number)

    def _renumbered(self, caption: Caption) -> Caption:
        earlier = bisect_left(self._cut, caption.segment)
        return replace(caption, segment=caption.segment + earlier * _ROOM)
