"""Judging a requirement of `compare`, whose bound may be relative to the baseline."""

from collections.abc import Sequence

from captionbench.harness.scoring.caveats import unwatched
from captionbench.harness.scoring.declared import rests_on_timing
from captionbench.harness.scoring.differences.paired import (
    Difference,
)
from captionbench.harness.scoring.requirements import (
    Check,
    Requirement,
    check_rows,
    not_judged,
    small_print,
    subject_of,
    unmeasured,
)
from captionbench.sinks.comparison.model import Contender, Contrast


def check_candidates(
    requirement: Requirement, contrasts: Sequence[tuple[Contender, Contrast | None]]
) -> list[Check]:
    checks = []
    for entry, contrast in contrasts:
        if not requirement.covers(entry.row):
            continue
        if not requirement.relative or unwatched(requirement.path, entry.row):
            checks += check_rows(
                requirement, [entry.row], valid=entry.valid, complete=entry.complete
            )
        elif contrast and not contrast.is_valid and rests_on_timing(requirement.path):
            checks.append(not_judged(requirement, entry.row))
        elif contrast and contrast.is_timed_apart and rests_on_timing(requirement.path):
            finding = "only one of the two runs is timed on a returned stream's timeline"
            checks.append(Check(requirement.text, subject_of(entry.row), None, False, finding))
        else:
            found = contrast.paired.figures.get(requirement.path) if contrast else None
            checks.append(_against_baseline(requirement, entry, found))
    return checks or [unmeasured(requirement)]


def _against_baseline(
    requirement: Requirement, entry: Contender, found: Difference | None
) -> Check:
    row = entry.row
    if found is None:
        return Check(requirement.text, subject_of(row), None, False, "not measured in both runs")
    finding = f"{requirement.finding(found.difference)} from the baseline"
    if found.low is None or found.high is None:
        finding += ", with no interval to say how sure that is"
    elif requirement.holds(found.low) != requirement.holds(found.high):
        finding += ", but the bound lies inside its 95% interval"
    finding += small_print(requirement, row, entry.complete)
    passed = requirement.holds(found.difference)
    return Check(requirement.text, subject_of(row), found.difference, passed, finding)
