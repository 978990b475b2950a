"""Who won, by how much, and who met the requirements: what a page says first."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from captionbench.harness.plain_text import counted
from captionbench.harness.scoring.declared import declaration, unit_of
from captionbench.harness.scoring.differences.paired import LEAST_CLIPS, Difference
from captionbench.harness.scoring.requirements import Check, subject_of
from captionbench.harness.scoring.row_paths import written
from captionbench.harness.scoring.rows.timing import HEADLINE_S, ON_TIME
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.harness.scoring.summary import Margin, Row
from captionbench.sinks.wording.stream_delay import stream_delay_caveat

_NAMED = 3
_IN = {
    ON_TIME: "words on time",
    LEADING_WER: "word errors",
    "latency_ms.settled.p50": "delay",
    "latency_ms.final.p50": "the delay of final captions",
}


class Rival(NamedTuple):
    row: Row
    rank: int
    against: Mapping[str, Margin]

    @property
    def name(self) -> str:
        return self.row["endpoint"]


class Badge(NamedTuple):
    """It has a sign and words, as well as a colour."""

    kind: str
    text: str


def contest(rivals: Sequence[Rival], failing: Sequence[str]) -> tuple[str, str]:
    """A headline and its evidence, from two or more rivals, the best first."""
    best, second = rivals[:2]
    margin = best.against.get(second.name)
    firsts = [each.name for each in rivals if each.rank == best.rank]
    evidence = _evidence(best.name, second.name, margin) if margin else ""
    evidence = f"{evidence} {stream_delay_caveat([best.row, second.row])}".strip()
    if len(firsts) > 1:
        return f"No clear winner: {listed(firsts)} share first place", evidence
    headline = f"{best.name} is the best of {len(rivals)}"
    if margin and _leads(margin):
        size = written(abs(margin["difference"]), unit_of(margin["figure"]), signed=True)
        by = f"{size.removeprefix('+').replace(' pt', ' points')} in {_IN[margin['figure']]}"
        runner_up = second.name + ", the next best," * (len(rivals) > 2)
        headline = f"{best.name} beats {runner_up} by {by}"
    return headline + ", but does not meet the requirements" * (best.name in failing), evidence


def _leads(margin: Margin) -> bool:
    values = margin["this"], margin["other"], margin["difference"], margin["low"], margin["high"]
    return Difference(*values).lead(margin["figure"]) > 0


def _evidence(one: str, other: str, margin: Margin) -> str:
    path, unit = margin["figure"], unit_of(margin["figure"])
    figure = declaration(path)
    name = f"{figure.label if figure else path}" + f" within {HEADLINE_S} s" * (path == ON_TIME)
    name += ", of the words that both had right" * (unit == "ms")
    difference, low, high = (
        written(value, unit, signed=True)
        for value in (margin["difference"], margin["low"], margin["high"])
    )
    interval = f", with a 95% interval of {low} to {high}"
    if margin["low"] is None:
        interval = f"; it takes {LEAST_CLIPS} clips to tell a lead from chance"
    return (
        f"{name}: {written(margin['this'], unit)} for {one}, and {written(margin['other'], unit)} "
        f"for {other}. The difference is {difference}{interval}."
    )


def failing_endpoints(rows: Sequence[Row], checks: Sequence[Check]) -> list[str]:
    failed = {check.subject for check in checks if check.outcome == "FAIL"}
    return list(dict.fromkeys(row["endpoint"] for row in rows if subject_of(row) in failed))


def gate_badges(rows: Sequence[Row], checks: Sequence[Check], *, sound: bool) -> Iterator[Badge]:
    """Endpoints that fared alike share one. Unless the run is `sound`, none is said to pass."""
    endpoints = {subject_of(row): row["endpoint"] for row in rows}
    own: dict[str, list[Check]] = {}
    for check in checks:
        own.setdefault(endpoints.get(check.subject, check.subject), []).append(check)
    alike: dict[Badge, list[str]] = {}
    for endpoint, its_checks in own.items():
        if (badge := _gate(its_checks)).kind != "good" or sound:
            alike.setdefault(badge, []).append(endpoint)
    several = len(set(endpoints.values())) > 1
    for (kind, text), names in alike.items():
        sign, _, words = text.partition(" ")
        yield Badge(kind, f"{sign} {listed(names)}: {words}" if several else text)


def _gate(checks: Sequence[Check]) -> Badge:
    asked = counted(len({check.requirement for check in checks}), "requirement")
    if missed := len({check.requirement for check in checks if check.outcome == "FAIL"}):
        return Badge("bad", f"✕ {missed} of {asked} not met")
    if unjudged := len({check.requirement for check in checks if not check.judged}):
        return Badge("warn", f"! {unjudged} of {asked} not judged")
    return Badge("good", f"✓ {asked} met")


def listed(names: Sequence[str]) -> str:
    if len(names) > _NAMED + 1:
        names = [*names[:_NAMED], f"{len(names) - _NAMED} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
