"""The figures and metrics of critical values."""

from captionbench.harness.scoring.figures import Figure, Figures, delay
from captionbench.harness.scoring.metric import DETECTION, counter, histogram
from captionbench.harness.scoring.scorers.counts import Metrics, Total, delays_of, share
from captionbench.harness.scoring.scorers.critical.kinds import KINDS

VIEWS = ("total", "strict", "canonical")
_TYPES = "|".join(KINDS)


def figures(total: Total) -> Figures:
    counts = total.counts
    failures: dict[str, list[Figures]] = {"failed": [], "canonical": []}
    for (outcome, clip, value, type_name, shown), times in sorted(total.listed().items()):
        failures[outcome].append(
            {"clip": clip, "value": value, "type": type_name, "shown": shown, "times": times}
        )
    return {
        **_recall(*(counts[view] for view in VIEWS)),
        "found_by_rule": counts["found_by_rule"],
        "clips": counts["clips"],
        "clips_all_right": share(counts["clips_right"], counts["clips"]),
        "by_type": {
            name: _recall(*(counts[view, name] for view in VIEWS))
            for name in total.grouped("total")
        },
        "until_correct_ms": total.delays("until_correct"),
        "wrong_shown_ms": total.delays("wrong_shown"),
        "failures": failures["failed"],
        "rewritten": failures["canonical"],
    }


def _recall(total: int, strict: int, canonical: int) -> Figures:
    return {
        "total": total,
        "strict": strict,
        "canonical": canonical,
        "strict_recall": share(strict, total),
        "canonical_recall": share(canonical, total),
    }


FIGURES = (
    Figure(
        "canonical",
        "share",
        "Values that were right, harmless rewrites allowed. The JSON holds their count",
        label="Critical",
        words="share right, of values such as doses and names",
        better="higher",
        headline=True,
        exported=True,
    ),
    Figure(
        "strict",
        "share",
        "Values that were exactly as written. The JSON holds their count",
        exported=True,
    ),
    Figure("canonical_recall", "share", "`canonical`, as a share in the JSON too"),
    Figure("strict_recall", "share", "`strict`, as a share in the JSON too"),
    Figure("total", "number", "Critical values, such as times, doses and names", exported=True),
    Figure("found_by_rule", "number", "Those that `--find-critical` found"),
    Figure("clips", "number", "Clips that have a critical value"),
    Figure("clips_all_right", "share", "Those of them in which every value was right"),
    Figure("by_type.*.total", "number", "The values of one type", exported=True, names=_TYPES),
    Figure(
        "by_type.*",
        "share",
        "`strict` and `canonical`, for one type",
        exported=True,
        names=rf"({_TYPES})\.(strict|canonical)",
    ),
    Figure("by_type.*_recall", "share", "Their recalls, for one type"),
    *delay(
        "until_correct_ms",
        "a critical value is right",
        "From the end of a value until it was right, to stay",
        exported=True,
    ),
    *delay(
        "wrong_shown_ms",
        "a wrong value goes, once shown",
        "How long a wrong value stood in a value's place",
        exported=True,
    ),
)


def _outcomes(total: Total) -> dict[tuple[str, str], int]:
    outcomes = {}
    for kind in KINDS:
        values, strict, canonical = (total.counts[view, kind] for view in VIEWS)
        outcomes[kind, "strict"] = strict
        outcomes[kind, "rewritten"] = canonical - strict
        outcomes[kind, "failed"] = values - canonical
    return outcomes


METRICS: Metrics = {
    counter(
        "critical_values", "Critical values: strict, rewritten or failed.", "type", "outcome"
    ): _outcomes,
    histogram("wrong_value_shown", "How long a wrong critical value stood."): lambda total: (
        total.distribution("wrong_shown")
    ),
    DETECTION: delays_of(critical_value="until_correct"),
}
