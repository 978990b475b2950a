"""The dashboard that Grafana opens with: are the captions healthy now?"""

from captionbench.dashboards.grafana import Board, Panel
from captionbench.dashboards.queries import CHOSEN, EACH_STEP, ROW_NAME, STREAM_NAME, Scope
from captionbench.dashboards.rules import LOST_S, MISFIT_S, STALE_S, Budget, late_frames
from captionbench.harness.run.info import ScoringSettings
from captionbench.sinks.prometheus.metrics import named

_DEFAULTS = ScoringSettings()
_LATELY = Scope("5m", CHOSEN)
_TRAILS = " A word is counted up to 35 s after it was said."


def overview(budget: Budget) -> Board:
    goal = ((None, "red"), (budget.share, "green"))
    on_time = f"On time within {budget.within_s:g} s"
    of_words = f"Wrong and dropped words count as late. The goal is {budget.share:.1%}." + _TRAILS
    errors = _LATELY.ratio(named("word_errors"), named("reference_words"))
    waits = " or ".join(
        EACH_STEP.peak(named(name)) for name in ("caption_age_seconds", "overdue_speech_seconds")
    )
    delays = " or ".join(
        EACH_STEP.peak(named(name)) for name in ("caption_lag_seconds", "recent_delay_seconds")
    )
    cut_off = f"min_over_time({EACH_STEP.series(named('connected'))}[{EACH_STEP.window}])"
    untold = "Needs a transcript"
    rows = [
        [_health(budget)],
        [
            Panel(
                "number",
                f"{on_time}, last 5 minutes",
                of_words,
                "share",
                {ROW_NAME: _LATELY.on_time(budget.within_s)},
                untold,
                goal,
            ),
            Panel(
                "number",
                "Delay, p95, last 5 minutes",
                "Until a word settled. Of right words, or of those found in the sound." + _TRAILS,
                "s",
                {ROW_NAME: " or ".join(map(_settled_p95, ("word", "found_word")))},
            ),
            Panel(
                "number",
                "Word errors, last 5 minutes",
                "Per reference word, under the run's normaliser." + _TRAILS,
                "rate",
                {ROW_NAME: errors},
                untold,
            ),
            _alerts(),
        ],
        [
            Panel(
                "lines",
                on_time,
                of_words,
                "share",
                {ROW_NAME: EACH_STEP.on_time(budget.within_s)},
                untold,
                goal,
            ),
            Panel(
                "lines",
                "How far captions are behind",
                "The worst stream's lag, which moves at once. For a channel, the mean delay.",
                "s",
                {STREAM_NAME: delays},
            ),
        ],
        [
            Panel(
                "lines",
                "Speech with no caption",
                "The longest wait for a caption while people spoke.",
                "s",
                {STREAM_NAME: waits},
            ),
            Panel(
                "lines",
                "Streams cut off",
                "The share that had no connection, at its worst.",
                "share",
                {STREAM_NAME: f"1 - min by (endpoint, condition) ({cut_off})"},
            ),
        ],
    ]
    return Board("overview", "Captions: overview", "1h", "10s", rows)


def _settled_p95(of: str) -> str:
    return _LATELY.quantile(0.95, named(f"{of}_delay_seconds"), 'stage="settled"')


def _health(budget: Budget) -> Panel:
    """From the metrics alone, so that it also works where the rules are not loaded."""
    states = _states(budget)
    first_that_holds = "\nor ".join(
        f"{number} * group by (endpoint) ({sign})" for number, (_, _, sign) in enumerate(states)
    )
    return Panel(
        "states",
        "Captions now",
        "The first thing that is wrong with each endpoint, under any of its conditions. "
        "Late or wrong is of the last 5 minutes, and the rest of this moment.",
        "count",
        {"{{endpoint}}": first_that_holds},
        "Nothing is being measured",
        [(None, "dark-red")],
        [(word, colour) for word, colour, _ in states],
    )


def _states(budget: Budget) -> list[tuple[str, str, str]]:
    def now(name: str) -> str:
        return _LATELY.series(named(name))

    seen = f"last_over_time({now('active_streams')}[$__range])"
    stale = f"(up == 0 or time() - {now('scored_timestamp_seconds')} > {STALE_S})"
    overloaded = f"{late_frames('1m', _DEFAULTS.late_frame_s)} > {_DEFAULTS.late_frame_share}"
    apart = Scope("5m", CHOSEN, every_label=True)
    misfit = Scope("2m", CHOSEN, every_label=True).increase(named("misfit_seconds"))
    # Lost captions are found again as frozen ones, after they are back.
    lately_lost = f"{apart.peak(named('overdue_speech_seconds'))} > {LOST_S}"
    return [
        (
            "Not measured",
            "dark-purple",
            f"{seen} and on (job, instance) {stale} "
            f"or {seen} unless on (endpoint) {now('active_streams')}",
        ),
        ("Key refused", "dark-purple", f"{now('key_refused')} == 1"),
        ("Down", "dark-red", f"{now('connected')} < 1"),
        (
            "No captions",
            "dark-red",
            f"{now('caption_age_seconds')} > {_DEFAULTS.stall_s:g} "
            f"or {now('overdue_speech_seconds')} > {LOST_S}",
        ),
        ("Do not fit", "dark-red", f"{misfit} > {MISFIT_S} unless {lately_lost}"),
        ("Harness late", "dark-purple", f"{seen} and on (job, instance) ({overloaded})"),
        (
            "Late or wrong",
            "dark-orange",
            f"{apart.on_time(budget.within_s)} < {budget.share:g} "
            f"or {now('recent_delay_seconds')} > {budget.mean_delay_s:g}",
        ),
        ("Resting", "dark-blue", f"{now('resting')} == 1"),
        ("Healthy", "dark-green", f"{now('connected')} == 1"),
        ("Starting", "dark-blue", now("active_streams")),
    ]


def _alerts() -> Panel:
    # The harness's own alerts have no endpoint.
    firing = 'ALERTS{alertstate="firing", endpoint=~"$endpoint|", severity="%s"}'
    ours = f"and on (job, instance) last_over_time({named('run_valid').series}[$__range])"
    pages, warnings = (
        f"group by (alertname, endpoint) ({firing % severity} {ours})"
        for severity in ("critical", "warning")
    )
    return Panel(
        "number",
        "Alerts",
        "Those of captionbench's rules that are firing. Each ends 2 minutes after its cause.",
        "count",
        {"{{alertname}} {{endpoint}}": f"2 * {pages} or {warnings}"},
        "None",
        [(None, "green")],
        [("None", "green"), ("warning", "orange"), ("page", "red")],
    )
