"""The Open ASR Leaderboard's chunked manifests.

A row is one chunk of the session `parent_id`. Its prediction is of that chunk alone, but its
reference is of the whole session.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from captionbench.harness.errors import InputError
from captionbench.harness.plain_text import some_of
from captionbench.scenarios.datasets.found import composed
from captionbench.scenarios.datasets.text_columns import letters
from captionbench.scenarios.tables import TableRow

Sessions = dict[str, list[TableRow]]


def are_chunks(rows: Sequence[TableRow]) -> bool:
    return bool(rows) and all(r.name_of("parent_id") and r.name_of("chunk_index") for r in rows)


def sessions_of(rows: Sequence[TableRow]) -> Sessions:
    sessions: Sessions = defaultdict(list)
    for row in rows:
        sessions[composed(row.text("parent_id") or "")].append(row)
    return sessions


def share_their_text(sessions: Sessions, columns: Sequence[str]) -> bool:
    """If not, each chunk has a reference of its own, and is an ordinary clip."""
    agreed = []
    for chunks in sessions.values():
        texts = [letters(row.text(*columns) or "") for row in chunks]
        first, *others = sorted(texts, key=bool, reverse=True)
        agreed += [text in (first, "") for text in others if first]
    return 2 * sum(agreed) > len(agreed)


def in_order(sessions: Sessions, note: Callable[[str], None]) -> Sessions:
    ordered, gapped = {}, []
    for name, chunks in sessions.items():
        by_index: dict[int, TableRow] = {}
        for row in chunks:
            index = row.value(int, "chunk_index") or 0
            if by_index.setdefault(index, row) is not row:
                raise InputError(
                    f'{row.place}: chunk {index} of "{name}" is already on line '
                    f"{by_index[index].line}; keep one of them"
                )
        ordered[name] = [by_index[index] for index in sorted(by_index)]
        if sorted(by_index) != list(range(len(by_index))):
            gapped.append(name)
    if gapped:
        note(f"Chunks are missing, counting from 0, so their words are deleted: {some_of(gapped)}")
    return ordered


def as_one(name: str, chunks: Sequence[TableRow], **fields: object) -> TableRow:
    """A row for the session, which has no audio of its own."""
    first = chunks[0]
    same = {k: v for k, v in first.fields.items() if all(r.fields.get(k) == v for r in chunks)}
    for amount in ("duration_s", "latency_ms", "cost_usd"):
        amounts = [row.amount(amount) for row in chunks]
        same[amount] = None if None in amounts else sum(filter(None, amounts))
    return replace(first, fields=same | {"id": name, **fields})
