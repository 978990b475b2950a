"""Release gates: `on_time.2 >= 90%`, `clean: wer < 8%`, `wer <= baseline + 1%`."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from typing import Any

from captionbench.harness.errors import InputError, unknown_choice
from captionbench.harness.scoring.caveats import caveats, unwatched
from captionbench.harness.scoring.declared import FIGURES, rests_on_timing, unit_of
from captionbench.harness.scoring.figures import Unit
from captionbench.harness.scoring.row_paths import figures, has_transcript, overall_rows, written
from captionbench.harness.scoring.rows.drift import doubt_about
from captionbench.harness.scoring.summary import Row, Summary

REQUIREMENT_CHARACTERS = 1_000

_SHORT_FORMS = {figure.path: figure.short for figure in FIGURES if figure.short}
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "=": operator.eq,
}
# For each unit of a figure: what may be typed after a number, and what that multiplies it by.
_SCALES: dict[Unit, dict[str, str]] = {
    "share": {"%": "0.01"},
    "ms": {"ms": "1", "s": "1000"},
    "ms/min": {"ms/min": "1", "ms": "1"},
    "s": {"s": "1", "ms": "0.001"},
    "ratio": {"%": "0.01"},
    "number": {"%": "0.01"},
}
_AS_TYPED = str.maketrans({"≤": "<=", "≥": ">=", "−": "-"})
_CLAIM = re.compile(r"(?P<path>[^<>=]+)(?P<comparison>[<>=]=?)(?P<bound>[^<>=]+)")
_AMOUNT = re.compile(r"(?P<number>[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?P<suffix>[a-z%/]*)")
_EXAMPLE = 'write it as "on_time.2 >= 90%", "settled.p95 < 2s" or "clean: wer < 8%"'


@dataclass(frozen=True, slots=True)
class Requirement:
    text: str
    condition: str | None
    path: str
    comparison: str
    bound: float  # in the figure's own unit; a margin if `relative`
    relative: bool = False  # to the baseline of a comparison

    def covers(self, row: Row) -> bool:
        return self.condition in (None, row["condition"])

    def holds(self, value: float | None) -> bool:
        return value is not None and _COMPARISONS[self.comparison](value, self.bound)

    def finding(self, value: float) -> str:
        """In full where rounding would make it look like the bound."""
        unit = unit_of(self.path)
        shown, bound = (written(each, unit, signed=self.relative) for each in (value, self.bound))
        return f"{shown}, exactly {value:.6g}" if shown == bound and value != self.bound else shown


@dataclass(frozen=True, slots=True)
class Check:
    """One requirement, held against one row."""

    requirement: str
    subject: str  # the row: its endpoint, condition and kind of speech
    value: float | None
    passed: bool
    finding: str  # the value, as people read it
    judged: bool = True  # an invalid run cannot judge timing; such a check has not passed

    @property
    def outcome(self) -> str:
        return "NOT JUDGED" if not self.judged else "PASS" if self.passed else "FAIL"


def parse_requirements(
    texts: Iterable[str], empty_row: Row, conditions: Sequence[str], *, baseline: bool = False
) -> tuple[Requirement, ...]:
    """`empty_row` has every key that a row will have. `baseline` allows relative bounds."""
    requirements = []
    for given in texts:
        text = " ".join(given.split())
        try:
            requirements.append(_parse(text, empty_row, conditions, baseline))
        except InputError as error:
            raise InputError(f'requirement "{text[:80]}": {error}') from error
    return tuple(requirements)


def check_requirements(requirements: Iterable[Requirement], summary: Summary) -> list[Check]:
    rows = overall_rows(summary)
    return [
        check
        for requirement in requirements
        for check in check_rows(
            requirement, rows, valid=summary["valid"], complete=summary["complete"]
        )
    ]


def check_rows(
    requirement: Requirement, rows: Iterable[Row], *, valid: bool = True, complete: bool = True
) -> list[Check]:
    checks = []
    for row in filter(requirement.covers, rows):
        if not valid and rests_on_timing(requirement.path):
            checks.append(not_judged(requirement, row))
            continue
        value = figures(row).get(requirement.path)
        if cause := unwatched(requirement.path, row):
            value, finding = None, f"not measured, since {cause}"
        elif value is None:
            finding = "not measured" + doubt_about(requirement.path, requirement.bound, row)
        else:
            finding = requirement.finding(value) + small_print(requirement, row, complete)
        checks.append(
            Check(requirement.text, subject_of(row), value, requirement.holds(value), finding)
        )
    return checks or [unmeasured(requirement)]


def small_print(requirement: Requirement, row: Row, complete: bool) -> str:
    """What must follow a finding, since whoever reads a gate's outcome may read nothing else."""
    doubt = "" if requirement.relative else doubt_about(requirement.path, requirement.bound, row)
    stopped = [] if complete else ["the run was stopped before its end"]
    return doubt + "".join(f"; {each}" for each in [*caveats(requirement.path, row), *stopped])


def not_judged(requirement: Requirement, row: Row) -> Check:
    return Check(requirement.text, subject_of(row), None, False, "the run is invalid", judged=False)


def unmeasured(requirement: Requirement) -> Check:
    """A gate with no row to look at must not pass."""
    return Check(requirement.text, requirement.condition or "the run", None, False, "no results")


def subject_of(row: Row) -> str:
    if row["route"] == "watched":
        return f"{row['endpoint']}, no transcript"
    label = ", no transcript" * (not has_transcript(row))
    label += ", timed by your client" * (row["route"] == "logged")
    return f"{row['endpoint']}, {row['condition']}, {row['speech']} speech{label}"


def _parse(text: str, empty_row: Row, conditions: Sequence[str], baseline: bool) -> Requirement:
    if len(text) > REQUIREMENT_CHARACTERS:
        raise InputError(f"it is longer than {REQUIREMENT_CHARACTERS} characters")
    # A condition's name has colons of its own; the claim after it has none.
    condition, colon, claim = text.translate(_AS_TYPED).rpartition(":")
    parts = _CLAIM.fullmatch(claim)
    if parts is None:
        raise InputError(f"it is not one figure, one comparison and one bound; {_EXAMPLE}")
    path = _full_path(parts["path"].strip(), empty_row)
    bound = _squeezed(parts["bound"])
    relative = bound.startswith("baseline")
    if relative:
        if not baseline:
            raise InputError("only `compare` has a baseline; give a number here")
        bound = bound.removeprefix("baseline") or "+0"
        if bound[0] not in "+-":
            raise InputError('write the margin with its sign, as in "wer <= baseline + 1%"')
    return Requirement(
        text,
        _known_condition(condition, conditions) if colon else None,
        path,
        parts["comparison"],
        _amount(bound, path, relative),
        relative,
    )


def _squeezed(text: str) -> str:
    return text.replace(" ", "").casefold()


def _known_condition(given: str, conditions: Sequence[str]) -> str:
    for condition in sorted(conditions, key=lambda name: name != given.strip()):
        if _squeezed(condition) == _squeezed(given):
            return condition
    raise unknown_choice("condition", given.strip(), conditions)


def _full_path(given: str, empty_row: Row) -> str:
    paths = list(figures(empty_row))
    names = [_SHORT_FORMS.get(path, path) for path in paths]
    known = {name.lower(): path for name, path in zip(names + paths, paths * 2, strict=True)}
    if given.lower() in known:
        return known[given.lower()]
    if any(given.startswith(group) for group in _open_groups(empty_row, "")):
        return given
    group = f"{given.lower()}."
    pairs = zip(names, paths, strict=True)
    if inside := [name for name, path in pairs if name.startswith(group) or path.startswith(group)]:
        raise InputError(f'"{given}" is several figures; choose from {", ".join(inside)}')
    by_last_part = [name for name in names if name.rpartition(".")[2] == given]
    close = get_close_matches(given.lower(), known, n=3, cutoff=0.5)
    nearest = by_last_part[:3] or dict.fromkeys(_SHORT_FORMS.get(known[n], known[n]) for n in close)
    hint = f" (did you mean {' or '.join(nearest)}?)" if nearest else ""
    raise InputError(f'unknown figure "{given}"{hint}; name a number in a row of summary.json')


def _open_groups(group: Mapping[str, Any], prefix: str) -> Iterator[str]:
    """Groups whose keys only a run can tell, such as the figures of a user's own scorer."""
    for key, value in group.items():
        if value == {}:
            yield f"{prefix}{key}."
        elif isinstance(value, Mapping):
            yield from _open_groups(value, f"{prefix}{key}.")


def _amount(text: str, path: str, relative: bool) -> float:
    parts = _AMOUNT.fullmatch(text)
    if parts is None:
        raise InputError(f'"{text}" is not a number with a unit; {_EXAMPLE}')
    # Decimal, so that 7% is the very float that 7 words of 100 give.
    number, suffix, unit = Decimal(parts["number"]), parts["suffix"], unit_of(path)
    if not suffix:
        # A margin of 1 is a hundred points, which lets any regression through.
        if unit == "share" and (abs(number) > 1 or (relative and abs(number) == 1)):
            raise InputError(f"{path} is a fraction; for a percentage write {abs(number)}%")
        return float(number)
    if suffix not in _SCALES[unit]:
        raise InputError(f'{path} is not in "{suffix}"; use {" or ".join(_SCALES[unit])}, or none')
    return float(number * Decimal(_SCALES[unit][suffix]))
