"""A service's month on a virtual clock: is every word accounted for, with flat memory and disk?

python -m benchmarks.service_month [DAYS]

It is the real job, engine, log, scorer, closing and disk budget, probing for a minute in every 30.
The endpoint is the planted one, in this process, as is the scorer. The log ticks every 10 s.
Each day has an outage, every third a key that is refused and then rotated, and every fourth a
restart, of which two in three follow kill -9 in the middle of a probe.
"""

import gc
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import psutil

from tests.support.virtual_service import World

DAY_S, PROBE_EVERY_S = 86_400, 1800
BUDGET_MB = 6
GROWTH_ALLOWED = 0.1


def lives(days):
    """Each begins on a half hour, so that the faults keep their places in the probes."""
    starts = [day * DAY_S + 12 * 3600 * bool(day) for day in range(0, days, 4)]
    for number, (start, following) in enumerate(pairwise(starts)):
        yield start, following - PROBE_EVERY_S + 33.3, number % 3 != 2
    yield starts[-1], days * DAY_S, False


class Observer:
    def __init__(self, world):
        self.memory_mb, self.disk_mb, self.falls, self.counted = {}, [], 0, 0
        self._world = world

    def scrape(self, samples):
        counted = samples("timed_words_total")
        self.falls += counted < self.counted
        self.counted = counted
        files = (path for path in self._world.out.rglob("*") if path.is_file())
        self.disk_mb.append(sum(path.stat().st_size for path in files) / 1e6)
        if (day := int(self._world.now() // DAY_S) + 1) not in self.memory_mb:
            gc.collect()
            self.memory_mb[day] = psutil.Process().memory_info().rss / 1e6


def main(days=30):
    outages = [
        (d * DAY_S + 3600 + 20, d * DAY_S + 3600 + 20 + 77 * (1 + d % 3 * 25)) for d in range(days)
    ]
    refusals = [(d * DAY_S + 7200 + 30, d * DAY_S + 7200 + 30 + 2400) for d in range(0, days, 3)]
    with tempfile.TemporaryDirectory() as scratch:
        options = {"probe": "1m/30m", "disk_budget": f"{BUDGET_MB}MB", "audio": False}
        world = World(Path(scratch), outages, refusals, tick_s=10, **options)
        observer = Observer(world)
        world.on_scrape, world.scrape_every_s = observer.scrape, 3600
        counters_agree = True
        for start, end, killed in lives(days):
            world.said, observer.counted = [], 0
            world.live(start, end, killed)
            if not killed:
                own = (Path(line).name for line in world.said if line.startswith("Writing to"))
                rows = (world.summaries[name]["results"][0] for name in own)
                counters_agree &= observer.counted == sum(row["timed_words"] for row in rows)
        kept = [len(list(world.out.glob(f"*/{name}"))) for name in ("summary.json", "log")]

    rows, played = world.rows(), world.ledger.counts
    scored = sum(row["timed_words"] for row in rows)
    lost = sum(row["words_never_captioned"] for row in rows)
    kinds = "substitutions", "deletions", "insertions"
    errors = [sum(row["accuracy"][kind] for row in rows) for kind in kinds]
    spells = {
        name: (sum(row[name]["count"] for row in rows), sum(row[name]["total_s"] for row in rows))
        for name in ("outages", "key_refused", "stalls")
    }
    early, late = observer.memory_mb[min(2, days)], observer.memory_mb[days]
    kills = sum(killed for *_, killed in lives(days))
    print(
        f"{days} days, {len(rows)} run folders, {len([*lives(days)]) - 1} restarts, {kills} kills"
    )
    print(f"planted: {len(outages)} outages, {len(refusals)} refused keys")
    print(f"played: {played.total():,} words; in the last 5 s before a cut: {played['left out']}")
    print(f"to be scored: {played['to be scored']:,}; in the summaries: {scored:,}")
    print(f"lost in outages: {lost:,}; {', '.join(map('{}: {:,}'.format, kinds, errors))}")
    print(
        "; ".join(f"{name}: {count}, {total_s:,.0f} s" for name, (count, total_s) in spells.items())
    )
    print(
        f"counters fell {observer.falls} times between restarts; equal summaries: {counters_agree}"
    )
    print(f"memory: day 2 {early:.1f} MB, day {days} {late:.1f} MB, {late / early - 1:+.1%}")
    print(f"disk: at most {max(observer.disk_mb):.2f} MB of {BUDGET_MB}")
    print(f"kept: {kept[0]} summaries and {kept[1]} logs")
    return int(
        scored != played["to be scored"]
        or observer.falls
        or not counters_agree
        or late / early - 1 > GROWTH_ALLOWED
        or max(observer.disk_mb) > BUDGET_MB * 1.02  # it is looked at once a minute
    )


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
