"""What each dashboard but the overview shows."""

from dataclasses import replace

from captionbench.dashboards.grafana import Board, Panel, PanelKind, PanelUnit, Queries
from captionbench.dashboards.overview import overview
from captionbench.dashboards.queries import CHOSEN, EACH_STEP, ROW_NAME, STREAM_NAME, Scope
from captionbench.dashboards.rules import Budget
from captionbench.sinks.prometheus.metrics import named

_SHOWN_TIME = Scope("$__range", CHOSEN)
_SETTLED = 'stage="settled"'
_ANY_IS_BAD = ((None, "green"), (0.5, "orange"))

_BY_CONDITION = "{{condition}} · {{endpoint}} · {{speech}}"
_CLOSED = " Counted once a verdict closes, up to 35 s after the word."
_ON_TIME = "Of all timed words, wrong and dropped ones included." + _CLOSED
_RIGHT_ONLY = "Of right words only: read it beside the on-time share." + _CLOSED
_PER_CLIP = "One value a clip." + _CLOSED
_STREAM_DELAY = "Where media comes back: how late. The other delays leave this out."
_DRIFT = (
    "Within connections, over the last 4 to 30 minutes. Positive is growing later, "
    "and 0 is no clear trend. Needs a connection of 20 s."
)
_WER = "Word errors per reference word, under the run's normaliser." + _CLOSED


_Readings = dict[str, tuple[str, PanelUnit]]  # a metric's name and unit, by title


def boards(budget: Budget) -> list[Board]:
    timed = (board(budget.within_s) for board in (_live, _soak, _endpoints, _accuracy))
    return [overview(budget), *timed, _channels()]


def _lines(title: str, about: str, unit: PanelUnit, queries: Queries) -> Panel:
    return Panel("lines", title, about, unit, queries)


def _bars(title: str, about: str, unit: PanelUnit, queries: Queries) -> Panel:
    return Panel("bars", title, about, unit, queries)


def _long_list(title: str, about: str, unit: PanelUnit, queries: Queries) -> Panel:
    return Panel("bars", title, about, unit, queries, height=11)


def _worst_now(readings: _Readings, height: int | None = None) -> list[Panel]:
    panels = []
    for title, (name, unit) in readings.items():
        queries = {STREAM_NAME: EACH_STEP.worst(metric := named(name))}
        panels.append(Panel("number", title, metric.help, unit, queries, height=height))
    return panels


def _totals(readings: _Readings, height: int | None = None) -> list[Panel]:
    """Of what should never happen, in the time shown."""
    panels = []
    for title, (name, unit) in readings.items():
        metric = named(name)
        legend = ROW_NAME if "speech" in metric.labels else STREAM_NAME
        panel = Panel("number", title, metric.help, unit, {legend: _SHOWN_TIME.increase(metric)})
        panels.append(replace(panel, colours=_ANY_IS_BAD, height=height))
    return panels


def _on_time(kind: PanelKind, scope: Scope, legend: str, within_s: float) -> Panel:
    queries = {legend: scope.on_time(within_s)}
    return Panel(kind, f"On time within {within_s:g} s", _ON_TIME, "share", queries)


def _word_errors(legend: str) -> Panel:
    rate = _SHOWN_TIME.ratio(named("word_errors"), named("reference_words"))
    return _bars("Word error rate", _WER, "rate", {legend: rate})


def _live(within_s: float) -> Board:
    q, delay = EACH_STEP, named("word_delay_seconds")
    at_once: _Readings = {
        "Caption lag": ("caption_lag_seconds", "s"),
        "Caption age": ("caption_age_seconds", "s"),
        "Overdue words": ("overdue_words", "count"),
        "Active streams": ("active_streams", "count"),
    }
    settled = {
        f"Settled, {name}": q.quantile(share, delay, _SETTLED)
        for name, share in (("median", 0.5), ("p95", 0.95), ("p99", 0.99))
    }
    stages = {
        f"{name}, median": q.quantile(0.5, delay, f'stage="{stage}"')
        for name, stage in (("First shown", "first"), ("Final", "final"))
    }
    edges = {
        "A clip's first text, median": q.quantile(0.5, named("first_text_seconds")),
        "A clip's last final, median": q.quantile(0.5, named("finalisation_seconds")),
    }
    lag = {STREAM_NAME: q.peak(named("caption_lag_seconds"))}
    held = {STREAM_NAME: q.peak(named("stream_delay_seconds"))}
    erasure = {ROW_NAME: q.ratio(named("erased_words"), named("shown_words"))}
    rows = [
        _worst_now(at_once),
        [
            _on_time("lines", q, ROW_NAME, within_s),
            _lines("Caption lag over time", "Of the worst stream. It moves at once.", "s", lag),
        ],
        [_lines(title, _RIGHT_ONLY, "s", {ROW_NAME: query}) for title, query in settled.items()],
        [
            *(_lines(title, _RIGHT_ONLY, "s", {ROW_NAME: each}) for title, each in stages.items()),
            _lines("Erasure", "Words taken back per word shown." + _CLOSED, "rate", erasure),
        ],
        [
            *(_lines(title, _PER_CLIP, "s", {ROW_NAME: query}) for title, query in edges.items()),
            Panel("lines", "Stream delay", _STREAM_DELAY, "s", held, "No endpoint returns media"),
        ],
    ]
    return Board("live", "Captions: live delay", "15m", "5s", rows)


def _soak(within_s: float) -> Board:
    q = EACH_STEP
    totals: _Readings = {
        "Reconnects": ("reconnects", "count"),
        "Time in outages": ("outage_seconds", "s"),
        "Time with a refused key": ("key_refused_seconds", "s"),
        "Stalls": ("stalls", "count"),
        "Time in stalls": ("stall_seconds", "s"),
        "Words never captioned": ("uncaptioned_words", "count"),
    }
    drifts = [
        _lines(f"Drift of {name}", _DRIFT, "ms/min", {STREAM_NAME: q.drift_ms_per_minute(kind)})
        for name, kind in (("the delay", "delay"), ("timestamps", "timestamp"))
    ]
    failures = {
        STREAM_NAME + " · {{kind}}": f"{q.per_second(named('failures'), by='kind')} * 60 > 0"
    }
    age = {STREAM_NAME: q.peak(named("caption_age_seconds"))}
    lateness = {
        f"p{percent}": q.quantile(percent / 100, named("send_lateness_seconds"))
        for percent in (50, 99)
    }
    numbers = _totals(totals)
    rows = [
        numbers[:3],
        numbers[3:],
        [
            _on_time("lines", q, ROW_NAME, within_s),
            *drifts,
        ],
        [
            _lines("Caption age", named("caption_age_seconds").help, "s", age),
            Panel("lines", "Failures a minute", named("failures").help, "number", failures, "None"),
            _lines(
                "Connect time, p95",
                named("connect_seconds").help,
                "s",
                {STREAM_NAME: q.quantile(0.95, named("connect_seconds"))},
            ),
        ],
        [
            _lines("Harness lateness", "Past 20 ms at p99 the run is invalid.", "s", lateness),
            _lines(
                "Harness CPU",
                named("pacing_cpu_ratio").help,
                "rate",
                {"CPU": q.peak(named("pacing_cpu_ratio"))},
            ),
        ],
    ]
    return Board("soak", "Captions: soak health and drift", "24h", "1m", rows)


def _endpoints(within_s: float) -> Board:
    q = _SHOWN_TIME
    p95 = {ROW_NAME: q.quantile(0.95, named("word_delay_seconds"), _SETTLED)}
    final = {ROW_NAME: q.quantile(0.95, named("word_delay_seconds"), 'stage="final"')}
    speed = {ROW_NAME: q.ratio(named("reading_words"), named("reading_seconds")) + " * 60"}
    unread = {ROW_NAME: q.ratio(named("unread_words"), named("screen_words"))}
    rows = [
        [
            _on_time("bars", q, ROW_NAME, within_s),
            _word_errors(ROW_NAME),
            _bars(
                "Failures",
                named("failures").help,
                "count",
                {STREAM_NAME: q.increase(named("failures"))},
            ),
        ],
        [
            _bars("Settled, p95", _RIGHT_ONLY, "s", p95),
            _bars("Final, p95", _RIGHT_ONLY, "s", final),
            _bars(
                "Erasure",
                "Words taken back per word shown.",
                "rate",
                {ROW_NAME: q.ratio(named("erased_words"), named("shown_words"))},
            ),
        ],
        [
            _bars("Reading speed", "Words a minute, as shown.", "number", speed),
            _bars("Unread", named("unread_words").help, "rate", unread),
            _bars(
                "Largest burst",
                named("largest_burst_words").help,
                "count",
                {ROW_NAME: q.peak(named("largest_burst_words"))},
            ),
        ],
    ]
    return Board("endpoints", "Captions: endpoints side by side", "1h", "30s", rows)


def _accuracy(within_s: float) -> Board:
    q, row = _SHOWN_TIME, _BY_CONDITION
    errors, words = (
        q.increase(named("word_errors"), by="kind"),
        q.increase(named("reference_words")),
    )
    kinds = {row + " · {{kind}}": f"{errors} / ignoring (kind) group_left {words}"}
    recall = {
        f"{row} · strict": q.share(named("critical_values"), 'outcome="strict"'),
        f"{row} · canonical": q.share(named("critical_values"), 'outcome!="failed"'),
    }
    failed = q.share(named("critical_values"), 'outcome="failed"', by="type")
    matched = q.ratio(named("matched_items"), named("expected_items"), by="item")
    invented = {
        f"{row} · {stage}": q.increase(named("hallucinated_words"), f'stage="{stage}"')
        + f" / {q.increase(named('silence_seconds'))} * 60"
        for stage in ("partial", "final")
    }
    speakers = {
        f"{row} · per {per}": q.last(named("speaker_attribution_ratio"), f'per="{per}"')
        for per in ("clip", "word")
    }
    detection = q.quantile(0.5, named("detection_seconds"), by="item")
    own = {row + " · {{scorer}} {{figure}}": q.last(named("custom_score"), by="scorer, figure")}
    characters = {row: q.ratio(named("character_errors"), named("reference_characters"))}
    stood, sounds = named("wrong_value_shown_seconds"), named("false_sounds")
    rows = [
        [
            _on_time("bars", q, row, within_s),
            _word_errors(row),
            _bars("Character error rate", "For languages without spaces.", "rate", characters),
        ],
        [
            _long_list("Word errors by kind", _WER, "rate", kinds),
            _long_list("Hallucination", "Words shown a minute with no speech.", "number", invented),
        ],
        [
            _bars("Critical recall", "Canonical allows harmless rewrites.", "share", recall),
            _bars(
                "Critical values failed, by type",
                "Wrong or missing.",
                "rate",
                {row + " · {{type}}": failed},
            ),
        ],
        [
            _long_list(
                "Terms, keywords, intents, sounds, case and punctuation",
                "The share that was right, of each kind that the dataset labels.",
                "share",
                {row + " · {{item}}": matched},
            ),
            _long_list(
                "Median time until right",
                named("detection_seconds").help,
                "s",
                {row + " · {{item}}": detection},
            ),
        ],
        [
            _bars(
                "Speaker attribution", named("speaker_attribution_ratio").help, "share", speakers
            ),
            Panel("number", "Your own scorers", "Since the run began.", "number", own, "None"),
        ],
        [
            Panel(
                "number",
                "Wrong value on screen, p95",
                stood.help,
                "s",
                {row: q.quantile(0.95, stood)},
            ),
            Panel("number", "False sound labels", sounds.help, "count", {row: q.increase(sounds)}),
        ],
    ]
    return Board("accuracy", "Captions: accuracy by condition", "6h", "1m", rows)


def _channels() -> Board:
    q, whole = EACH_STEP, _SHOWN_TIME
    late = " Counted once the sound has been examined, up to two minutes after it."
    at_once: _Readings = {
        "Streams down": ("down_streams", "count"),
        "Speech with no captions yet": ("overdue_speech_seconds", "s"),
        "Mean delay": ("recent_delay_seconds", "s"),
    }
    delays = {
        f"{ROW_NAME} · p{percent}": q.quantile(
            percent / 100, named("found_word_delay_seconds"), _SETTLED
        )
        for percent in (50, 95)
    }
    found = {ROW_NAME: q.ratio(named("found_words"), named("sought_words"))}
    uncaptioned = {
        STREAM_NAME: q.ratio(named("uncaptioned_speech_seconds"), named("speech_seconds"))
    }
    misfit = {STREAM_NAME + " · {{kind}}": q.per_second(named("misfit_seconds"), by="kind")}
    second = {STREAM_NAME: whole.ratio(named("disagreeing_words"), named("second_opinion_words"))}
    rows = [
        _worst_now(at_once, height=4),
        [
            _lines("Delay", "Of the words found in the sound." + late, "s", delays),
            _lines("Words found in the sound", "Of those shown." + late, "share", found),
        ],
        [
            _lines("Uncaptioned speech", "Of all speech." + late, "rate", uncaptioned),
            _lines("Captions that do not fit", "Of the time." + late, "rate", misfit),
        ],
        [
            *_totals({"Gaps in the captions": ("caption_gaps", "count")}, height=4),
            Panel(
                "number",
                "Disagreement with a second recogniser",
                "On a sample, if you asked for one. Either may be the wrong one.",
                "rate",
                second,
                height=4,
            ),
        ],
    ]
    return Board("channels", "Captions: channels, with no transcript", "6h", "30s", rows)
