"""What every calibration ends in."""

from typing import Any, Self

from msgspec import Struct

from captionbench.api.calibration.checks import Agreement
from captionbench.harness.scoring.row_paths import failed_streams, overall_rows
from captionbench.harness.scoring.summary import Summary


class CalibrationOutcome(Struct, frozen=True):
    duration_s: float
    checks: list[Agreement]
    send_lateness_ms: dict[str, float | None]
    invalid_reasons: list[str]
    passed: bool

    @classmethod
    def of(cls, duration_s: float, checks: list[Agreement], summary: Summary, **own: Any) -> Self:
        reasons, lateness_ms = problems(summary), summary["harness"]["send_lateness_ms"]
        passed = not reasons and all(check.passed for check in checks)
        return cls(duration_s, checks, lateness_ms, reasons, passed, **own)

    @property
    def exit_status(self) -> int:
        return 3 if self.invalid_reasons else 0 if self.passed else 1


def problems(summary: Summary) -> list[str]:
    failed = failed_streams(overall_rows(summary))
    return [*summary["invalid_reasons"], *([f"{failed} of the streams failed"] if failed else [])]
