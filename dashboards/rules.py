"""Prometheus recording and alert rules."""

from dataclasses import dataclass
from typing import Any

from captionbench.dashboards.queries import Scope
from captionbench.harness.run.info import ScoringSettings
from captionbench.sinks.prometheus.metrics import named

JOB = "captionbench"
_DEFAULTS = ScoringSettings()
_WHERE = "{{ $labels.endpoint }} ({{ $labels.condition }})"
_DRIFT_MS_PER_MINUTE = 20
_LOST_S = 8  # of speech: longer than a cue stays up, and leaves time to alert within 30 s
_MISFIT_S = 15  # in two minutes
# A long window says that it matters, and a short one that it is still going on.
_BURNS = {"critical": ("1h", "5m", 5), "warning": ("6h", "30m", 2)}

Rule = dict[str, Any]


@dataclass(frozen=True)
class Budget:
    """`share` of all words are to be right on the screen within `within_s`."""

    within_s: float = 2
    share: float = 0.9
    mean_delay_s: float = 5  # with no transcript, where no word is known to be right


def rule_groups(budget: Budget) -> dict[str, list[Rule]]:
    return {
        "groups": [
            {
                "name": JOB,
                "rules": [*_recordings(budget), *_alerts(budget), *_channel_alerts(budget)],
            }
        ]
    }


def _recordings(budget: Budget) -> list[Rule]:
    recent, minute = Scope("5m"), Scope("1m")
    frames = minute.increase(named("send_lateness_seconds"), 'le="+Inf"')
    prompt = minute.increase(named("send_lateness_seconds"), f'le="{_DEFAULTS.late_frame_s}"')
    recordings = {
        **{
            f"captionbench:on_time:ratio{window}": Scope(window).on_time(budget.within_s)
            for long, short, _ in _BURNS.values()
            for window in (short, long)
        },
        "captionbench:word_errors:ratio5m": recent.ratio(
            named("word_errors"), named("reference_words")
        ),
        "captionbench:settled_seconds:p95_5m": recent.quantile(
            0.95, named("word_delay_seconds"), 'stage="settled"'
        ),
        "captionbench:late_frames:ratio1m": f"1 - {prompt} / {frames}",
    }
    return [{"record": name, "expr": expression} for name, expression in recordings.items()]


def _alerts(budget: Budget) -> list[Rule]:
    now = Scope("5m")
    allowed = round(1 - budget.share, 9)
    burns = [
        _alert(
            "CaptionDelayBudgetBurn",
            " and ".join(
                f"1 - captionbench:on_time:ratio{window} > {_burn_limit(allowed, factor):g}"
                for window in (long, short)
            ),
            "2m",
            severity,
            f"{_WHERE}: {{{{ $value | humanizePercentage }}}} of words were not right within "
            f"{budget.within_s:g} s over {long}; the budget is {allowed * 100:g}%",
        )
        for severity, (long, short, factor) in _BURNS.items()
    ]
    return [
        *burns,
        _alert(
            "CaptionDelayDrifting",
            f"{now.drift_ms_per_minute('delay')} > {_DRIFT_MS_PER_MINUTE}",
            "10m",
            "warning",
            f'{_WHERE}: captions fall {{{{ $value | printf "%.0f" }}}} ms further behind a minute',
        ),
        _alert(
            "CaptionsStalled",
            f"{now.worst(named('caption_age_seconds'))} > {_DEFAULTS.stall_s:g}",
            "2s",
            "critical",
            f'{_WHERE}: no caption for {{{{ $value | printf "%.0f" }}}} s of speech',
        ),
        _alert(
            "CriticalValueMissed",
            now.increase(named("critical_values"), 'outcome="failed"', by="type") + " > 0",
            "0s",
            "critical",
            f"{_WHERE}: a {{{{ $labels.type }}}} was wrong or missing in the last 5 minutes",
        ),
        _alert(
            "HarnessOverloaded",
            f"captionbench:late_frames:ratio1m > {_DEFAULTS.late_frame_share}",
            "1m",
            "warning",
            "captionbench sends {{ $value | humanizePercentage }} of its frames late, "
            "so its figures do not describe the endpoint",
        ),
        _alert(
            "HarnessDown",
            f'up{{job="{JOB}"}} == 0 or time() - {named("scored_timestamp_seconds").series} > 30',
            "1m",
            "warning",
            "captionbench at {{ $labels.instance }} is not scoring",
        ),
    ]


def _channel_alerts(budget: Budget) -> list[Rule]:
    """For `watch` and --no-transcript. While a stream is down, its other gauges are quiet."""
    now, overdue = Scope("2m"), named("overdue_speech_seconds")
    by = f"max by ({', '.join(overdue.labels)})"
    # The same loss is found again as frozen or repeated captions, up to two minutes later.
    lately_lost = f"{by} (max_over_time({overdue.series}[5m])) > {_LOST_S}"
    return [
        _alert(
            "ChannelDown",
            # Over a minute, so that a stream that comes and goes is one alert.
            f"{by} (avg_over_time({named('down_streams').series}[1m])) > 0.15",
            "5s",
            "critical",
            f"{_WHERE}: the stream is down",
        ),
        _alert(
            "ChannelCaptionsLost",
            f"{now.worst(overdue)} > {_LOST_S}",
            "0s",
            "critical",
            f'{_WHERE}: people have spoken for {{{{ $value | printf "%.0f" }}}} s with no captions',
        ),
        _alert(
            "ChannelCaptionsDoNotFit",
            f"{now.increase(named('misfit_seconds'))} > {_MISFIT_S} unless {lately_lost}",
            "0s",
            "critical",
            f"{_WHERE}: the captions are frozen, repeated, or of another language or programme",
        ),
        _alert(
            "ChannelDelayHigh",
            f"{now.worst(named('recent_delay_seconds'))} > {budget.mean_delay_s:g}",
            "1m",
            "warning",
            f'{_WHERE}: the mean delay is {{{{ $value | printf "%.1f" }}}} s; '
            f"the limit is {budget.mean_delay_s:g} s",
        ),
    ]


def _burn_limit(allowed: float, factor: float) -> float:
    """Never so high that a loose budget could not reach it."""
    return round(min(allowed * factor, (1 + allowed) / 2), 9)


def _alert(name: str, expression: str, lasting: str, severity: str, summary: str) -> Rule:
    return {
        "alert": name,
        "expr": expression,
        "for": lasting,
        "labels": {"severity": severity},
        "annotations": {"summary": summary},
    }
