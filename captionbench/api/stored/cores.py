"""Scoring a long stored run on all the cores: each folds some lanes, and the counts merge."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from captionbench.api.stored.source import Source, StoredLog
from captionbench.harness.engine.waiting import all_of, cancel_at_interrupt, on_a_free_thread
from captionbench.harness.machine.child import Child, Parent, collect_seldom, usable_cores
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.info import RunInfo
from captionbench.harness.run.log import series_sizes
from captionbench.harness.scoring.fold import Fold, Hand
from captionbench.harness.scoring.run_counts import RunCounts
from captionbench.harness.scoring.summary import Summary

_LEAST_BYTES = 8 * 2**20  # of log for a process, which takes about a second to start


class _Piece(NamedTuple):
    folder: RunFolder
    after_s: float
    series: str | None  # None is the whole log
    hand: Hand


def fold_on_all_cores(source: Source) -> Summary:
    """The same summary as `source.fold()` gives."""
    runs = [(at, log.folder) for at, log in source.logs if isinstance(log, StoredLog)]
    # With no transcript, a stream's findings are in another series than its captions.
    if len(runs) < len(source.logs) or source.info.no_transcript:
        return source.fold()
    sizes = [series_sizes(folder.log) for _, folder in runs]
    total = sum(sum(each.values()) for each in sizes)
    processes = min(usable_cores(), total // _LEAST_BYTES)
    options = source.info.options
    lanes = options.get("jobs", processes) * options.get("streams", 1) * len(source.info.endpoints)
    if processes < 2 or lanes * len(runs) < 2:
        return source.fold()
    pieces = []
    for (after_s, folder), by_series in zip(runs, sizes, strict=True):
        for series in by_series if len(by_series) > 1 else [None]:
            size = by_series[series] if series else sum(by_series.values())
            hands = max(min(round(size / total * processes), lanes), 1)
            pieces += [_Piece(folder, after_s, series, Hand(n, hands)) for n in range(hands)]
    whole, *others = on_a_free_thread(lambda: asyncio.run(_count(source, pieces, processes)))
    for counts in others:
        whole.merge(counts)
    return {**whole.summary(), **source.remarks}


async def _count(source: Source, pieces: Sequence[_Piece], processes: int) -> list[RunCounts]:
    waiting, counted = iter(pieces), {}

    async def keep_one_busy() -> None:
        child = await Child.start("a scorer", _fold_pieces, source.info, yielding=False)
        try:
            child.send(dict(source.references))
            for piece in waiting:
                child.send(piece)
                counted[piece] = await child.receive()
        finally:
            await child.close()

    if counting := asyncio.current_task():
        cancel_at_interrupt(counting)
    await all_of(keep_one_busy() for _ in range(processes))
    return [counted[piece] for piece in pieces]


def _fold_pieces(parent: Parent, info: RunInfo) -> None:
    collect_seldom()
    references = parent.receive()
    while True:
        piece: _Piece = parent.receive()
        fold = Fold(info, references, hand=piece.hand, live=False)
        fold.next_run(piece.after_s)
        for record in piece.folder.records([piece.series] if piece.series else None):
            fold.feed(record)
        fold.finish(is_whole=piece.series is None)
        parent.send(fold.counts)
