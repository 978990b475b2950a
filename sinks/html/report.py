"""report.html: is the endpoint good enough, and what did its viewer see?"""

from dataclasses import replace
from pathlib import Path

from captionbench.harness.plain_text import counted, one_line
from captionbench.harness.scoring.requirements import subject_of
from captionbench.harness.scoring.row_paths import (
    failed_streams,
    has_transcript,
    overall_rows,
    setting_of,
)
from captionbench.harness.scoring.rows.timing import HEADLINE_S, ON_TIME
from captionbench.harness.scoring.scorers.accuracy import LEADING_WER
from captionbench.harness.scoring.summary import Row
from captionbench.harness.scoring.verdicts import ClipVerdict
from captionbench.sinks.html import incidents, summary_charts
from captionbench.sinks.html.delay_chart import DelayCollector
from captionbench.sinks.html.links import REPORT_FILE
from captionbench.sinks.html.page import Heading, render_page
from captionbench.sinks.html.replay import ReplayCollector
from captionbench.sinks.sink import Findings, ReportSource
from captionbench.sinks.wording import remarks
from captionbench.sinks.wording import summary_tables as tables
from captionbench.sinks.wording.difference_tables import stress_differences
from captionbench.sinks.wording.glossary import Glossary
from captionbench.sinks.wording.incidents import (
    incident_table,
    longest_incidents,
    run_extent,
    time_of_start,
)
from captionbench.sinks.wording.outcome import Badge, Rival, contest, failing_endpoints, gate_badges
from captionbench.sinks.wording.run_facts import mode_of, provenance, tags_in_words
from captionbench.sinks.wording.scorecard import Written, extent, readings
from captionbench.sinks.wording.standings import leading_rows, place_of
from captionbench.sinks.wording.stream_delay import stream_delay_caveat

_SCORECARDS = 3
_SERIES = 6
_TABLE_ROWS = 400


class HtmlReport:
    def __init__(self, source: ReportSource, out: Path) -> None:
        self._info = source.info
        self._path = out / REPORT_FILE
        self._conditions = source.conditions
        self._replay = ReplayCollector(source)
        self._delays = DelayCollector()

    def add(self, clip: ClipVerdict) -> None:
        self._replay.add(clip)
        self._delays.add(clip)

    def finish(self, findings: Findings) -> list[Path]:
        summary, info = findings.summary, self._info
        rows, leading = overall_rows(summary), leading_rows(summary)
        stressed = [row for row in rows if row not in leading]
        plotted = [*leading, *stressed] if len(rows) <= _SCORECARDS else leading[:_SERIES]
        details = (*tables.details(summary), provenance(info, summary))
        about = [", ".join(d.name for d in info.datasets), mode_of(info)]
        about += run_extent(summary), time_of_start(info.started), tags_in_words(info.tags)
        listed = longest_incidents(summary, incidents.LISTED)
        charts = [
            *summary_charts.on_time_curve(plotted),
            *filter(None, [self._delays.chart(plotted, valid=summary["valid"])]),
            *summary_charts.windows(plotted),
        ]
        if not summary["valid"]:
            charts = [replace(c, title=f"{c.title}: {remarks.NOT_JUDGED}") for c in charts]
        if len(leading) > _SERIES:
            cut = f" The first {_SERIES} of {len(leading)} endpoints are drawn."
            charts = [replace(each, description=each.description + cut) for each in charts]
        page = render_page(
            "report.html",
            Heading(
                *_headline(leading, findings), " · ".join(filter(None, about)), _badges(findings)
            ),
            Glossary(self._conditions, summary["normaliser"]),
            title=one_line(", ".join(endpoint.label for endpoint in info.endpoints)),
            validity=remarks.validity_meaning(summary),
            warnings=remarks.warnings(summary),
            scorecards=[
                (
                    row,
                    subject_of(row).removeprefix(f"{row['endpoint']}, "),
                    extent(row),
                    list(readings(row, summary)),
                )
                for row in leading[:_SCORECARDS]
            ],
            requirements=tables.requirements(findings.checks),
            overview=tables.overview(summary)
            if len(rows) > min(len(leading), _SCORECARDS)
            else None,
            charts=charts,
            stress_charts=list(summary_charts.stress_bars(summary)),
            stress_table=stress_differences(summary),
            stress_notes=[remarks.STRESS_CAVEAT, *(n for n in summary["notes"] if "noise" in n)],
            incidents=incident_table(summary, listed, info.started),
            replay=self._replay.replay(summary["valid"], listed),
            has_transcript=not info.no_transcript,
            late_s=HEADLINE_S,
            notes=remarks.notes(summary),
            details=[table.first(_TABLE_ROWS, "the JSON summary") for table in details],
        )
        self._path.write_text(page, encoding="utf-8")
        return [self._path]


def _headline(leading: list[Row], findings: Findings) -> tuple[str, str]:
    """With its evidence, if the figures below are not that."""
    summary = findings.summary
    if not summary["valid"]:
        return "This run is invalid: the harness fell short", ""
    if not any(row["clips"]["count"] for row in leading):
        return "Nothing was measured", ""
    best = leading[0]
    if not has_transcript(best):
        return _without_transcript(leading), ""
    rivals = [
        Rival(row, place["rank"], place["against"])
        for row in leading
        if setting_of(row) == setting_of(best) and (place := place_of(row, summary))
    ]
    if len(rivals) > 1:
        return contest(rivals, failing_endpoints(overall_rows(summary), findings.checks))
    text, who = Written(best), best["endpoint"]
    if best["timed_words"]:
        headline = f"{who} showed {text[ON_TIME]} of words right within {HEADLINE_S} seconds"
        return headline, stream_delay_caveat([best])
    return f"{who} had a spoken word error rate of {text[LEADING_WER]}", ""


def _without_transcript(rows: list[Row]) -> str:
    row, text = rows[0], Written(rows[0])
    if len(rows) > 1:
        kind = "channel" if row["route"] == "watched" else "endpoint"
        return f"{counted(len(rows), kind)}, measured with no transcript"
    if not row["timed_words"]:
        return f"No caption of {row['endpoint']} was found in its sound"
    gaps = "no gap in its captions"
    if row["uncaptioned_speech"]["count"]:
        gaps = f"no captions for {text['uncaptioned_speech.share']} of its speech"
    return f"{row['endpoint']} had a median delay of {text['latency_ms.settled.p50']}, and {gaps}"


def _badges(findings: Findings) -> list[Badge]:
    summary, rows = findings.summary, overall_rows(findings.summary)
    badges = [Badge("good", "✓ Valid run") if summary["valid"] else Badge("bad", "✕ Invalid run")]
    if not all(map(has_transcript, rows)):
        badges.append(Badge("warn", "! No transcript"))
    if any(row["route"] == "logged" for row in rows):
        badges = [Badge("warn", "! Timed by your client")]
    if not summary["complete"]:
        badges.append(Badge("warn", "! Stopped before its end"))
    if failed := failed_streams(rows):
        badges.append(Badge("bad", f"✕ {counted(failed, 'stream')} failed"))
    return [*badges, *gate_badges(rows, findings.checks, sound=not findings.problems)]
