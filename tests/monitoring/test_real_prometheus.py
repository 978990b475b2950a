"""A real Prometheus, with the written rules, scrapes a real run of two planted endpoints."""

import json
import math
import os
from types import SimpleNamespace

import numpy as np
import pytest

from captionbench.api.calibration.audio import write_dataset
from captionbench.api.dashboards import write_dashboards
from captionbench.dashboards.rules import Budget, rule_groups
from captionbench.harness.audio import MemoryAudio
from captionbench.harness.clip import Clip
from captionbench.harness.reference import Reference, SoundEvent, Term, Word
from captionbench.harness.run.records import FREEZE_S
from tests.support.command import rows_by_endpoint, running, wait_until
from tests.support.disturbance import stall_of
from tests.support.planted import serve_planted
from tests.support.ports import free_port
from tests.support.prometheus import Samples, assert_equal_to_row, prometheus, promtool

# A word or a pause (_) every half second.
SAID = """Give Noor 50 milligrams of heparin at noon, then stop the pump and call the ward.
_ _ _ _ _ _ _ Tell them that her pulse is steady, she slept well, and her son will come by
after work with fresh clothes for tomorrow."""
SHOWN = SAID.replace("50", "15").replace("_ _ _ _ _", "_ _ _ thanks _")
SCENARIO = 'keywords = {stop = ["stop"]}\nintents = {call = ["call the ward"]}\n'
OWN_SCORER = {
    "own.py": "def score(clip):\n    return {'doses': clip.reference.text.count('milligrams')}",
    "own-1.dist-info/METADATA": "Name: own\nVersion: 1\n",
    "own-1.dist-info/entry_points.txt": "[captionbench.scorers]\nown = own:score\n",
}


def clip_of(script):
    slots = script.split()
    words = tuple(
        Word(text, slot / 2, slot / 2 + 0.4, "nurse")
        for slot, text in enumerate(slots)
        if text != "_"
    )
    reference = Reference(
        "ward",
        " ".join(word.text for word in words),
        words,
        speaker="nurse",
        critical=("Noor", "50 milligrams") if script is SAID else (),
        critical_types={"Noor": "PROPER_NAME", "50 milligrams": "DOSAGE"} if script is SAID else {},
        sounds=("[knock]",),
        sound_events=(SoundEvent("[knock]", 8, 8.4),),
        terms=(Term("heparin", unseen=True),),
        keyword="stop",
        intent="call",
    )
    noise = np.random.default_rng(0).uniform(-0.1, 0.1, len(slots) * 8000).astype(np.float32)
    return Clip(reference, MemoryAudio(noise, 16_000))


def write_ward(folder):
    """What is said and what an endpoint shows of it, with a label for every scorer."""
    said = write_dataset([clip_of(SAID)], folder / "said")
    shown = write_dataset([clip_of(SHOWN)], folder / "shown")
    for name, text in (OWN_SCORER | {"labels.toml": SCENARIO}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return said, shown


def scraped_once_both_streams_ended(query):
    """The time of a scrape that was answered: after one that timed out, no gauge has a value."""
    for _, at in query("timestamp(up) and up == 1"):
        if len(query("captionbench:word_errors:ratio5m >= 0", at)) == 2:
            return at
    return None


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("watched"), free_port()
    write_dashboards(folder, Budget())
    said, shown = write_ward(folder)
    with (
        prometheus(folder / "prometheus/prometheus.yml", port) as query,
        serve_planted(shown, delay="610ms", flicker="10%") as steady,
        serve_planted(said, stall_at="11s", stall="12s") as stalled,
        running(
            *(folder / "run", folder / "labels.toml", "--data", said, "--duration", "5m"),
            *("--endpoint", f"steady=deepgram:{steady}"),
            *("--endpoint", f"stalled=deepgram:{stalled}"),
            *("--metrics-port", port),
            env=os.environ | {"PYTHONPATH": str(folder)},
        ) as run,
    ):
        at = wait_until(lambda: scraped_once_both_streams_ended(query))
        run.process.terminate()
        _, summary, _ = run.finish()
        if stall_of(summary) > FREEZE_S:
            pytest.skip("the machine stood still, so the soak cut its streams short")
        yield SimpleNamespace(
            query=lambda expression: query(expression, at), folder=folder, summary=summary
        )


def panel_queries(folder):
    for path in sorted(folder.glob("grafana/dashboards/*.json")):
        if path.stem in ("channels", "overview"):  # each has a file of its own
            continue
        for panel in json.loads(path.read_text(encoding="utf-8"))["panels"]:
            for target in panel["targets"]:
                yield path.stem, panel["title"], target


def filled(expression, endpoint=".*", condition=".*"):
    chosen = expression.replace("$endpoint", endpoint).replace("$condition", condition)
    return chosen.replace("$__range", "1h").replace("$__rate_interval", "2m")


def test_every_panels_query_returns_numbers_with_every_label_of_its_legend(watched):
    queries, empty = list(panel_queries(watched.folder)), []
    for board, title, target in queries:
        found = watched.query(filled(target["expr"]))
        if not any(math.isfinite(value) for _, value in found):
            empty.append((board, title, target["legendFormat"]))
        for labels, _ in found:
            assert all(f"{{{{{name}}}}}" in target["legendFormat"] for name in labels), title
            assert target["legendFormat"].count("{{") == len(labels), title
    assert len(queries) > 50
    # These endpoints return no media, and none fails. test_drawn.py has both.
    assert [title for _, title, _ in empty] == ["Stream delay", "Failures a minute"]


def test_the_selectors_narrow_every_panel_but_the_harnesss_own(watched):
    narrowed = 0
    for _, title, target in panel_queries(watched.folder):
        if not title.startswith("Harness"):
            found = watched.query(filled(target["expr"], endpoint="steady"))
            assert {labels["endpoint"] for labels, _ in found} <= {"steady"}, title
            narrowed += bool(found)
            assert watched.query(filled(target["expr"], condition="noise")) == [], title
    assert narrowed > 40


def test_every_recorded_figure_has_a_value(watched):
    rules = rule_groups(Budget())["groups"][0]["rules"]
    figures = [r["record"] for r in rules if "record" in r and not r["record"].endswith(":now")]
    assert figures and [name for name in figures if not watched.query(f"{name} >= 0")] == []


def test_the_planted_delay_reads_back_through_promql(watched):
    (median,) = (
        target["expr"]
        for _, title, target in panel_queries(watched.folder)
        if title == "Settled, median"
    )
    ((_, seconds),) = watched.query(filled(median, endpoint="steady"))
    # Its bucket ends at 0.7. A busy machine holds up the audio, the endpoint and the caption alike.
    held_up_s = watched.summary["harness"]["send_lateness_ms"]["p95"] / 1000
    assert 0.6 < seconds <= 0.7 + 3 * held_up_s


def why_no_page_was_due(watched):
    """The rule needs seconds of fresh scrapes in a row, and is silent after a freeze of ours."""
    if stall_of(watched.summary) >= 1:
        return "the run stood still for a second"
    if watched.query("resets(up[10m]) > 0"):
        return "a scrape timed out"
    if watched.query("max_over_time((time() - captionbench_scored_timestamp_seconds)[10m:1s]) > 6"):
        return "the scorer fell behind"
    return None


def test_a_planted_stall_pages_for_its_endpoint_alone_and_one_wrong_dose_does_not(watched):
    firing = watched.query('max_over_time(ALERTS{alertstate="firing"}[10m])')
    if not firing and (reason := why_no_page_was_due(watched)):
        pytest.skip(f"the machine was too busy: {reason}")
    assert [(labels["alertname"], labels["endpoint"]) for labels, _ in firing] == [
        ("CaptionsStalled", "stalled")
    ]


def test_after_the_run_the_metrics_file_is_clean_and_its_counters_equal_the_summary(watched):
    text = (watched.folder / "run/metrics.prom").read_text(encoding="utf-8")
    assert promtool("check", "metrics", stdin=text) == ""
    samples = Samples(text)
    for endpoint, row in rows_by_endpoint(watched.summary).items():
        assert_equal_to_row(samples, endpoint, row)
        own = samples("custom_score", endpoint=endpoint, scorer="own", figure="doses")
        assert own == row["custom"]["own"]["doses"] > 0
    lateness = watched.summary["harness"]["send_lateness_ms"]
    assert samples("send_lateness_seconds_count") == lateness["count"] > 0
