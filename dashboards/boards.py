"""What each dashboard shows."""

from captionbench.dashboards.grafana import Board, Panel, PanelKind, PanelUnit, Queries
from captionbench.dashboards.queries import Scope
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.metric import Metric
from captionbench.sinks.prometheus.metrics import named

_CHOSEN = ('endpoint=~"$endpoint"', 'condition=~"$condition"')
# Verdicts close a clip at a time, so a shorter window would often hold none.
_RECENT = Scope("2m", _CHOSEN)
_SHOWN_TIME = Scope("$__range", _CHOSEN)
_SETTLED = 'stage="settled"'

_STREAM = "{{endpoint}} {{condition}}"
_ROW = _STREAM + " {{speech}}"
_BY_CONDITION = "{{condition}}: {{endpoint}} {{speech}}"
_CLOSED = " Counted once a verdict closes, up to 35 s after the word."
_ON_TIME = "Of all timed words, wrong and dropped ones included." + _CLOSED
_RIGHT_ONLY = "Of right words only: read it beside the on-time share." + _CLOSED
_STREAM_DELAY = "Where media comes back: how late. The other delays leave this out."
_WER = "Word errors per reference word, under the run's normaliser." + _CLOSED


def boards(within_s: float) -> list[Board]:
    return [_live(), _soak(within_s), _endpoints(within_s), _accuracy(within_s), _channels()]


def _lines(title: str, about: str, unit: PanelUnit, queries: Queries) -> Panel:
    return Panel("lines", title, about, unit, queries)


def _bars(title: str, about: str, unit: PanelUnit, queries: Queries) -> Panel:
    return Panel("bars", title, about, unit, queries)


def _on_time(kind: PanelKind, scope: Scope, legend: str, within_s: float) -> Panel:
    queries = {legend: scope.on_time(within_s)}
    return Panel(kind, f"On time within {within_s:g} s", _ON_TIME, "percentunit", queries)


def _word_errors(legend: str) -> Panel:
    rate = _SHOWN_TIME.ratio(named("word_errors"), named("reference_words"))
    return _bars("Word error rate", _WER, "percentunit", {legend: rate})


def _live() -> Board:
    q = _RECENT
    at_once: dict[str, tuple[Metric, PanelUnit]] = {
        "Caption lag": (named("caption_lag_seconds"), "s"),
        "Caption age": (named("caption_age_seconds"), "s"),
        "Overdue words": (named("overdue_words"), "short"),
        "Active streams": (named("active_streams"), "short"),
    }
    on_time = {f"{_ROW} {s:g} s": q.on_time(s) for s in ScoringSettings().on_time_s}
    settled = {
        f"{_ROW} p{percent}": q.quantile(percent / 100, named("word_delay_seconds"), _SETTLED)
        for percent in (50, 95, 99)
    }
    stages = {
        f"{_ROW} {stage}": q.quantile(0.5, named("word_delay_seconds"), f'stage="{stage}"')
        for stage in ("first", "settled", "final")
    }
    edges = {
        f"{_ROW} first text": q.quantile(0.5, named("first_text_seconds")),
        f"{_ROW} finalisation": q.quantile(0.5, named("finalisation_seconds")),
    }
    lag = {_STREAM: q.worst(named("caption_lag_seconds"))}
    held = {_STREAM: q.worst(named("stream_delay_seconds"))}
    erasure = {_ROW: q.ratio(named("erased_words"), named("shown_words"))}
    rows = [
        [
            Panel("number", title, metric.help, unit, {_STREAM: q.worst(metric)})
            for title, (metric, unit) in at_once.items()
        ],
        [
            _lines("On time", _ON_TIME, "percentunit", on_time),
            _lines("Delay until settled", _RIGHT_ONLY, "s", settled),
        ],
        [
            _lines("Caption lag over time", "Of the worst stream. It moves at once.", "s", lag),
            _lines("Stream delay", _STREAM_DELAY, "s", held),
            _lines("Median delay by stage", _RIGHT_ONLY, "s", stages),
        ],
        [
            _lines("Median delay at a clip's edges", "One value a clip." + _CLOSED, "s", edges),
            _lines("Erasure", "Words taken back per word shown." + _CLOSED, "short", erasure),
        ],
    ]
    return Board("live", "Captions: live delay", "15m", rows)


def _soak(within_s: float) -> Board:
    q, whole = _RECENT, _SHOWN_TIME
    totals: dict[str, tuple[Metric, PanelUnit]] = {
        "Reconnects": (named("reconnects"), "short"),
        "Time in outages": (named("outage_seconds"), "s"),
        "Stalls": (named("stalls"), "short"),
        "Words never captioned": (named("uncaptioned_words"), "short"),
    }
    drift = {f"{_STREAM} {kind}": q.drift_ms_per_minute(kind) for kind in ("delay", "timestamp")}
    failures = {_STREAM + " {{kind}}": q.increase(named("failures"), by="kind")}
    age = {_STREAM: q.worst(named("caption_age_seconds"))}
    lateness = {
        f"p{percent}": q.quantile(percent / 100, named("send_lateness_seconds"))
        for percent in (50, 99)
    }
    rows = [
        [
            Panel("number", title, metric.help, unit, {_legend(metric): whole.increase(metric)})
            for title, (metric, unit) in totals.items()
        ],
        [
            _on_time("lines", q, _ROW, within_s),
            _lines(
                "Drift",
                "Within connections, over the last 4 to 30 minutes. Positive is growing later, "
                "and 0 is no clear trend. Needs a connection of 20 s.",
                "suffix: ms/min",
                drift,
            ),
        ],
        [
            _lines("Caption age", named("caption_age_seconds").help, "s", age),
            _lines("Failures in 2 minutes", named("failures").help, "short", failures),
            _lines(
                "Connect time, p95",
                named("connect_seconds").help,
                "s",
                {_STREAM: q.quantile(0.95, named("connect_seconds"))},
            ),
        ],
        [
            _lines("Harness lateness", "Past 20 ms at p99 the run is invalid.", "s", lateness),
            _lines(
                "Harness CPU",
                named("pacing_cpu_ratio").help,
                "percentunit",
                {"CPU": q.worst(named("pacing_cpu_ratio"))},
            ),
        ],
    ]
    return Board("soak", "Captions: soak health and drift", "24h", rows)


def _endpoints(within_s: float) -> Board:
    q = _SHOWN_TIME
    p95 = {_ROW: q.quantile(0.95, named("word_delay_seconds"), _SETTLED)}
    final = {_ROW: q.quantile(0.95, named("word_delay_seconds"), 'stage="final"')}
    speed = {_ROW: q.ratio(named("reading_words"), named("reading_seconds")) + " * 60"}
    unread = {_ROW: q.ratio(named("unread_words"), named("screen_words"))}
    rows = [
        [
            _on_time("bars", q, _ROW, within_s),
            _word_errors(_ROW),
            _bars(
                "Failures",
                named("failures").help,
                "short",
                {_STREAM: q.increase(named("failures"))},
            ),
        ],
        [
            _bars("Settled, p95", _RIGHT_ONLY, "s", p95),
            _bars("Final, p95", _RIGHT_ONLY, "s", final),
            _bars(
                "Erasure",
                "Words taken back per word shown.",
                "short",
                {_ROW: q.ratio(named("erased_words"), named("shown_words"))},
            ),
        ],
        [
            _bars("Reading speed", "Words a minute, as shown.", "short", speed),
            _bars("Unread", named("unread_words").help, "percentunit", unread),
            _bars(
                "Largest burst",
                named("largest_burst_words").help,
                "short",
                {_ROW: q.worst(named("largest_burst_words"))},
            ),
        ],
    ]
    return Board("endpoints", "Captions: endpoints side by side", "1h", rows)


def _accuracy(within_s: float) -> Board:
    q, row = _SHOWN_TIME, _BY_CONDITION
    errors, words = (
        q.increase(named("word_errors"), by="kind"),
        q.increase(named("reference_words")),
    )
    kinds = {row + " {{kind}}": f"{errors} / ignoring (kind) group_left {words}"}
    recall = {
        f"{row} strict": q.share(named("critical_values"), 'outcome="strict"'),
        f"{row} canonical": q.share(named("critical_values"), 'outcome!="failed"'),
    }
    failed = q.share(named("critical_values"), 'outcome="failed"', by="type")
    matched = q.ratio(named("matched_items"), named("expected_items"), by="item")
    invented = {
        f"{row} {stage}": q.increase(named("hallucinated_words"), f'stage="{stage}"')
        + f" / {q.increase(named('silence_seconds'))} * 60"
        for stage in ("partial", "final")
    }
    speakers = {
        f"{row} per {per}": q.worst(named("speaker_attribution_ratio"), f'per="{per}"')
        for per in ("clip", "word")
    }
    detection = q.quantile(0.5, named("detection_seconds"), by="item")
    own = {row + " {{scorer}} {{figure}}": q.worst(named("custom_score"), by="scorer, figure")}
    rows = [
        [
            _word_errors(row),
            _on_time("bars", q, row, within_s),
        ],
        [
            _bars("Word errors by kind", _WER, "percentunit", kinds),
            _bars(
                "Character error rate",
                "For languages written without spaces.",
                "percentunit",
                {row: q.ratio(named("character_errors"), named("reference_characters"))},
            ),
        ],
        [
            _bars("Critical recall", "Canonical allows harmless rewrites.", "percentunit", recall),
            _bars(
                "Critical values failed, by type",
                "Wrong or missing.",
                "percentunit",
                {row + " {{type}}": _measured(failed)},
            ),
            _bars(
                "Wrong value on screen, p95",
                named("wrong_value_shown_seconds").help,
                "s",
                {row: q.quantile(0.95, named("wrong_value_shown_seconds"))},
            ),
        ],
        [
            _bars(
                "Terms, keywords, intents, sounds, case and punctuation",
                "The share that was right, of each kind that the dataset labels.",
                "percentunit",
                {row + " {{item}}": _measured(matched)},
            ),
            _bars(
                "Median time until right",
                named("detection_seconds").help,
                "s",
                {row + " {{item}}": _measured(detection)},
            ),
        ],
        [
            _bars("Hallucination", "Words shown per minute with no speech.", "short", invented),
            _bars(
                "False sound labels",
                named("false_sounds").help,
                "short",
                {row: q.increase(named("false_sounds"))},
            ),
            _bars(
                "Speaker attribution",
                named("speaker_attribution_ratio").help,
                "percentunit",
                speakers,
            ),
        ],
        [_bars("Your own scorers", "Since the run began. Empty if you have none.", "short", own)],
    ]
    return Board("accuracy", "Captions: accuracy by condition", "6h", rows)


def _channels() -> Board:
    q, whole = Scope("5m", _CHOSEN), _SHOWN_TIME
    late = " Counted once the sound has been examined, up to two minutes after it."
    at_once: dict[str, tuple[Metric, PanelUnit]] = {
        "Streams down": (named("down_streams"), "short"),
        "Speech with no captions yet": (named("overdue_speech_seconds"), "s"),
        "Mean delay": (named("recent_delay_seconds"), "s"),
    }
    delays = {
        f"{_ROW} p{percent}": q.quantile(percent / 100, named("found_word_delay_seconds"), _SETTLED)
        for percent in (50, 95)
    }
    found = {_ROW: q.ratio(named("found_words"), named("sought_words"))}
    uncaptioned = {_STREAM: q.ratio(named("uncaptioned_speech_seconds"), named("speech_seconds"))}
    misfit = {_STREAM + " {{kind}}": q.increase(named("misfit_seconds"), by="kind")}
    second = {_STREAM: whole.ratio(named("disagreeing_words"), named("second_opinion_words"))}
    rows = [
        [
            Panel("number", title, metric.help, unit, {_STREAM: q.worst(metric)})
            for title, (metric, unit) in at_once.items()
        ],
        [
            _lines("Delay", "Of the words found in the sound." + late, "s", delays),
            _lines("Words found in the sound", "Of those shown." + late, "percentunit", found),
        ],
        [
            _lines("Uncaptioned speech", "Of all speech." + late, "percentunit", uncaptioned),
            _lines("Captions that do not fit", "In 5 minutes." + late, "s", misfit),
        ],
        [
            _bars(
                "Gaps in the captions",
                named("caption_gaps").help,
                "short",
                {_STREAM: whole.increase(named("caption_gaps"))},
            ),
            _bars(
                "Disagreement with a second recogniser",
                "On a sample, if you asked for one. Either may be the wrong one.",
                "percentunit",
                second,
            ),
        ],
    ]
    return Board("channels", "Captions: channels, with no transcript", "6h", rows)


def _legend(metric: Metric) -> str:
    return _ROW if "speech" in metric.labels else _STREAM


def _measured(query: str) -> str:
    """Without the NaN of each type or item that the dataset does not have."""
    return f"({query}) >= 0"
