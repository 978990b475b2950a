"""Prometheus recording and alert rules."""

from dataclasses import dataclass, replace

from captionbench.dashboards.alert import ENDPOINT, PROCESS, Alert, Rule, firing, lasted, lately
from captionbench.dashboards.queries import Scope
from captionbench.harness.run.info import ScoringSettings
from captionbench.sinks.prometheus.metrics import named

JOB = "captionbench"
LOST_S = 8  # of speech: longer than a cue stays up, and leaves time to alert within 30 s
STALE_S = 30
_DEFAULTS = ScoringSettings()
_WHO = "{{ $labels.endpoint }}"
_WHERE = _WHO + " ({{ $labels.condition }})"
_DRIFT_MS_PER_MINUTE = 20
MISFIT_S = 15  # in two minutes
_DOWN_S = 25  # of the last minute: more than a reconnect, or reading a rotated key, takes
_CHANNEL_DOWN_S = 15
# A long window says that it matters, and a short one that it is still going on.
_FAST_BURN, _SLOW_BURN = ("1h", "5m", 5), ("6h", "30m", 2)

# How an endpoint stands, whichever of its conditions shows it. Each is there only while it is so.
_RESTING = "captionbench:resting:now"
_REFUSED = "captionbench:key_refused:now"
_CUT_OFF = "captionbench:cut_off:now"
_SILENT = "captionbench:no_captions_seconds:now"

_NO_CAPTIONS = ("EndpointDown", "CaptionsStalled", "ChannelDown", "ChannelCaptionsLost")
_OUR_OWN = ("HarnessDown", "HarnessOverloaded")
_NO_OTHER_PAGE = f"{ENDPOINT} {firing(*_NO_CAPTIONS)}"


@dataclass(frozen=True)
class Budget:
    """`share` of all words are to be right on the screen within `within_s`."""

    within_s: float = 2
    share: float = 0.9
    mean_delay_s: float = 5  # with no transcript, where no word is known to be right


def rule_groups(budget: Budget) -> dict[str, list[Rule]]:
    """One group, and causes before their effects: Prometheus evaluates it in this order."""
    alerts = [*_harness(), *_connections(), *_silences(), *_words(budget), *_channels(budget)]
    recordings = {**_figures(budget), **_states()}
    rules = [{"record": name, "expr": expression} for name, expression in recordings.items()]
    return {"groups": [{"name": JOB, "rules": [*rules, *(alert.rule() for alert in alerts)]}]}


def _over(window: str) -> Scope:
    return Scope(window, every_label=True)


def _worst(query: str) -> str:
    return f"max without (condition, speech) ({query})"


def _now(name: str) -> str:
    return _worst(named(name).series)


def late_frames(window: str, over_s: float) -> str:
    frames, prompt = (
        _over(window).increase(named("send_lateness_seconds"), f'le="{edge}"')
        for edge in ("+Inf", float(over_s))
    )
    return f"1 - {prompt} / {frames}"


def _figures(budget: Budget) -> dict[str, str]:
    recent = _over("5m")
    return {
        **{
            f"captionbench:on_time:ratio{window}": _over(window).on_time(budget.within_s)
            for long, short, _ in (_FAST_BURN, _SLOW_BURN)
            for window in (short, long)
        },
        "captionbench:word_errors:ratio5m": recent.ratio(
            named("word_errors"), named("reference_words")
        ),
        "captionbench:settled_seconds:p95_5m": recent.quantile(
            0.95, named("word_delay_seconds"), 'stage="settled"'
        ),
        "captionbench:late_frames:ratio1m": late_frames("1m", _DEFAULTS.late_frame_s),
    }


def _states() -> dict[str, str]:
    """A rest holds the gauges as the probe left them, so its time is not counted."""
    refused = f"{_now('key_refused')} == 1"
    return {
        _RESTING: f"min without (condition) ({named('resting').series}) == 1",
        _REFUSED: f"{refused} unless {_RESTING}",
        _CUT_OFF: f"{_any_cut_off()} unless {refused} unless {_RESTING}",
        _SILENT: f"{_now('caption_age_seconds')} > {_DEFAULTS.stall_s:g} "
        f"or {_now('overdue_speech_seconds')} > {LOST_S}",
    }


def _any_cut_off() -> str:
    return _worst(f"1 - {named('connected').series} > 0")


def _explained(window: str) -> tuple[str, ...]:
    """For an alert that looks back: a cause that has paged is still in its window."""
    return (
        f"{ENDPOINT} {lately(firing(*_NO_CAPTIONS), window)}",
        f"{PROCESS} {lately(firing('HarnessOverloaded'), window)}",
    )


def _harness() -> list[Alert]:
    scored_at = named("scored_timestamp_seconds").series
    # `up` has none of the user's labels. They come from the last scrape, and then from the alert.
    alerted = f"max without (alertname, alertstate, severity) ({firing('HarnessDown')})"
    known = f"{alerted} or {PROCESS} max without () ({lately(scored_at, '5m')})"
    # A first start may have a model to download.
    ours = f'up{{job="{JOB}"}}'
    awaited = f"({ours} offset 10m or max_over_time({ours}[10m]) == 1)"
    gone = f"({known} or {PROCESS} {awaited}) and {PROCESS} up == 0"
    return [
        Alert(
            "HarnessDown",
            "critical",
            "captionbench at {{ $labels.instance }} is not scoring",
            f"time() - {scored_at} > {STALE_S} or {gone}",
            after="1m",
            unless=(f"{PROCESS} ({firing('HarnessOverloaded')} and {PROCESS} {scored_at})",),
        ),
        Alert(
            "HarnessOverloaded",
            "critical",
            "captionbench sends {{ $value | humanizePercentage }} of its frames late, "
            "so its figures do not describe the endpoint",
            late := f"captionbench:late_frames:ratio1m > {_DEFAULTS.late_frame_share}",
            after="3m",
            unless=(f"{PROCESS} {firing(*_OUR_OWN)}",),
            goes_on=f"{late} or ({lately('captionbench:late_frames:ratio1m', '5m')} "
            f"and {PROCESS} {_RESTING})",
            lingers="10m",
        ),
    ]


def _connections() -> list[Alert]:
    """An outage lasts until captions are back, and not only the connection."""
    channels = f"{ENDPOINT} {named('down_streams').series}"
    still_out = f"{_any_cut_off()} or {_SILENT}"
    return [
        Alert(
            "KeyRefused",
            "critical",
            f"{_WHO}: our key is refused, so nothing is measured",
            lasted(_REFUSED, _DOWN_S),
            goes_on=f"{_now('key_refused')} == 1",
        ),
        Alert(
            "EndpointDown",
            "critical",
            f"{_WHO}: the connection is lost, and cannot be made again",
            lasted(_CUT_OFF, _DOWN_S),
            unless=(channels, _NO_OTHER_PAGE),
            goes_on=still_out,
        ),
        Alert(
            "ChannelDown",
            "critical",
            f"{_WHO}: the stream is down",
            f"{lasted(_CUT_OFF, _CHANNEL_DOWN_S)} and {channels}",
            unless=(_NO_OTHER_PAGE,),
            goes_on=still_out,
        ),
    ]


def _silences() -> list[Alert]:
    """Speech with no captions, where nothing else accounts for it."""
    unless = (
        _NO_OTHER_PAGE,
        _RESTING,
        f"{ENDPOINT} {lately(_REFUSED, '30s')}",
        # An endpoint that keeps dropping for a moment, and never captions, must page in the end.
        f"({_SILENT} < 60 and {lately(_CUT_OFF, '30s')})",
        f"{PROCESS} ({late_frames('30s', 1)} > 0)",  # we were frozen
    )
    seconds = '{{ $value | printf "%.0f" }} s'
    return [
        Alert(
            name,
            "critical",
            f"{_WHO}: {summary}",
            begins := f"{_now(gauge)} > {limit_s:g}",
            after=after,
            unless=unless,
            goes_on=f"{begins} or {_now(gauge)} and {_any_cut_off()}",
        )
        for name, summary, gauge, limit_s, after in (
            (
                "CaptionsStalled",
                f"no caption for {seconds} of speech",
                *("caption_age_seconds", _DEFAULTS.stall_s, "2s"),
            ),
            (
                "ChannelCaptionsLost",
                f"people have spoken for {seconds} with no captions",
                *("overdue_speech_seconds", LOST_S, "0s"),
            ),
        )
    ]


def _words(budget: Budget) -> list[Alert]:
    hour, values = _over("1h"), named("critical_values")
    failed = hour.increase(values, 'outcome="failed"', by="type")
    slow, fast = _burn(budget, _WHERE, *_SLOW_BURN), _burn(budget, _WHO, *_FAST_BURN)
    return [
        replace(
            fast,
            severity="critical",
            begins=_worst(fast.begins),
            goes_on=_worst(str(fast.goes_on)),
        ),
        slow,
        Alert(
            "CaptionDelayDrifting",
            "warning",
            f'{_WHERE}: captions fall {{{{ $value | printf "%.0f" }}}} ms further behind a minute',
            f"{_over('1m').drift_ms_per_minute('delay')} > {_DRIFT_MS_PER_MINUTE}",
            after="10m",
        ),
        # Every recogniser misses one now and then, and nobody can mend that at night.
        Alert(
            "CriticalValueMissed",
            "warning",
            f"{_WHERE}: {{{{ $value | humanizePercentage }}}} of the values of type "
            "{{ $labels.type }} were wrong or missing in the last hour",
            f"{failed} / {hour.increase(values, by='type')} > 1 / 3 and {failed} >= 3",
            unless=_explained("1h"),
        ),
    ]


def _burn(budget: Budget, who: str, long: str, short: str, factor: float) -> Alert:
    allowed = round(1 - budget.share, 9)
    # Never so high that a loose budget could not reach it.
    limit = round(min(allowed * factor, (1 + allowed) / 2), 9)
    overall, recent = (f"1 - captionbench:on_time:ratio{window}" for window in (long, short))
    return Alert(
        "CaptionDelayBudgetBurn",
        "warning",
        f"{who}: {{{{ $value | humanizePercentage }}}} of words were not right within "
        f"{budget.within_s:g} s over {long}; the budget is {allowed * 100:g}%",
        f"{overall} > {limit:g} and {recent} > {limit:g}",
        after="4m",
        unless=_explained(short),
        # With no words, as in a rest, the share is NaN, and that is no recovery.
        goes_on=f"{overall} unless {recent} <= {limit:g}",
    )


def _channels(budget: Budget) -> list[Alert]:
    """For `watch` and --no-transcript."""
    misfit = f"{_worst(_over('2m').increase(named('misfit_seconds')))} > {MISFIT_S}"
    return [
        Alert(
            "ChannelCaptionsDoNotFit",
            "critical",
            f"{_WHO}: the captions are frozen, repeated, or of another language or programme",
            misfit,
            # The same loss is found again as frozen or repeated captions, up to two minutes later.
            unless=(f"{ENDPOINT} {lately(firing(*_NO_CAPTIONS), '3m')}",),
            goes_on=f"{misfit} or {_RESTING}",
        ),
        Alert(
            "ChannelDelayHigh",
            "warning",
            f'{_WHERE}: the mean delay is {{{{ $value | printf "%.1f" }}}} s; '
            f"the limit is {budget.mean_delay_s:g} s",
            f"{_over('1m').worst(named('recent_delay_seconds'))} > {budget.mean_delay_s:g}",
            after="1m",
        ),
    ]
