"""An alert that knows of the others, so that one cause pages once with no Alertmanager.

Prometheus writes each firing alert to the series ALERTS before it evaluates the next rule. So the
first alert to see a cause keeps the rest from beginning, and each can tell that it is firing.
"""

from dataclasses import dataclass
from typing import Any, Literal

Rule = dict[str, Any]

PROCESS = "on (job, instance)"
ENDPOINT = "on (job, instance, endpoint)"
_AS_ALERTED = "ignoring (alertname, alertstate, severity)"


@dataclass(frozen=True)
class Alert:
    name: str
    severity: Literal["critical", "warning"]  # a critical alert is a page
    summary: str
    begins: str
    after: str = "0s"
    # Each a matching and a query. They keep it from beginning but never end it, or it would
    # begin again when they had passed.
    unless: tuple[str, ...] = ()
    goes_on: str | None = None  # with the same labels; by default, for as long as it would begin
    lingers: str = "2m"  # bridges a restart, and a fault that comes and goes

    def rule(self) -> Rule:
        begins = "\n  unless ".join([f"({self.begins})", *self.unless])
        goes_on = f"({self.goes_on or self.begins})\n  and {_AS_ALERTED} {self.firing}"
        return {
            "alert": self.name,
            "expr": f"{begins}\nor {goes_on}" if self.unless or self.goes_on else self.begins,
            "for": self.after,
            "keep_firing_for": self.lingers,
            "labels": {"severity": self.severity},
            "annotations": {"summary": self.summary},
        }

    @property
    def firing(self) -> str:
        return firing(self.name, severity=self.severity)


def firing(*names: str, severity: str = "critical") -> str:
    return f'ALERTS{{alertname=~"{"|".join(names)}", alertstate="firing", severity="{severity}"}}'


def lately(series: str, window: str) -> str:
    return f"last_over_time({series}[{window}])"


def lasted(series: str, seconds: int) -> str:
    """It is there now, and was for so long in the last minute, at any pace of scraping."""
    return f"{series} and count_over_time({series}[1m:5s]) * 5 >= {seconds}"
