"""The items of a Realtime session, one for each commit. Azure's events may not name theirs."""

from dataclasses import dataclass

from captionbench.harness.captions import Caption

_REMEMBERED_NAMES = 200


@dataclass(eq=False)
class Item:
    segment: int
    name: str | None = None
    text: str = ""
    guess: str = ""  # follows the text, until the next guess replaces it

    def add(self, delta: str) -> None:
        # What is left of the guess stays up until the next, as a careful client would keep it.
        self.guess = self.guess[len(delta) :] if self.guess.startswith(delta) else ""
        self.text += delta

    def caption(self, *, final: bool = False, end_of_turn: bool = False) -> Caption:
        text = (self.text + self.guess).strip()
        return Caption(self.segment, text, final, end_of_turn=end_of_turn)


class Items:
    def __init__(self) -> None:
        self.open: list[Item] = []  # committed and not yet transcribed, the oldest first
        self._filling: Item | None = None  # takes the audio that is still to be committed
        self._named: dict[str, Item] = {}
        self._count = 0

    def with_text(self, name: str | None) -> Item:
        return self._find(name, [*self.open, self._filling])

    def with_audio(self, name: str | None) -> Item:
        return self._find(name, [self._filling])

    def commit(self, name: str | None) -> Item:
        item = self.with_audio(name)
        if item is self._filling:
            self._filling = None
        if item not in self.open:
            self.open.append(item)
            del self.open[:-_REMEMBERED_NAMES]
        return item

    def close(self, name: str | None) -> Item:
        item = self.with_text(name)
        if item is self._filling:
            self._filling = None
        if item in self.open:
            self.open.remove(item)
        if item.name and not name:  # such a server may use one name for all its items
            self._named.pop(item.name, None)
        return item

    def _find(self, name: str | None, candidates: list[Item | None]) -> Item:
        """The item of that name, or else the first candidate that has no other."""
        if name in self._named:
            return self._named[name]
        item = next((each for each in candidates if each and not (name and each.name)), None)
        if item is None:
            item = self._filling = Item(self._count)
            self._count += 1
        if name:
            item.name, self._named[name] = name, item
            if len(self._named) > _REMEMBERED_NAMES:
                del self._named[next(iter(self._named))]
        return item
