"""Prometheus's own programs, and its text format read back."""

import math
import shutil
import subprocess
from contextlib import contextmanager

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.command import wait_until
from tests.support.ports import free_port


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def promtool(*arguments, stdin=None):
    command = [program("promtool"), *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


class Samples:
    def __init__(self, text, parse=text_string_to_metric_families):
        self.all = [sample for family in parse(text) for sample in family.samples]

    def __call__(self, name, **labels):
        """The sum of `captionbench_NAME` over the series with these labels."""
        values = [
            sample.value
            for sample in self.all
            if sample.name == f"captionbench_{name}" and labels.items() <= sample.labels.items()
        ]
        assert values, f"no {name} with {labels}"
        return sum(values)


@contextmanager
def prometheus(config_file, target_port, every="1s", other_targets=(), own_port=None):
    """Run it with that configuration, but scraping loopback at that pace. Gives `query`."""
    config = yaml.safe_load(config_file.read_text(encoding="utf-8"))
    config["global"] = {"scrape_interval": every, "evaluation_interval": every}
    targets = [f"127.0.0.1:{port}" for port in (target_port, *other_targets)]
    config["scrape_configs"][0]["static_configs"] = [{"targets": targets}]
    local = config_file.with_name("loopback.yml")
    local.write_text(yaml.safe_dump(config), encoding="utf-8")
    address = f"127.0.0.1:{own_port or free_port()}"
    command = [
        *(program("prometheus"), f"--config.file={local}", f"--web.listen-address={address}"),
        *(f"--storage.tsdb.path={local.with_name('data')}", "--log.level=error"),
    ]
    client = httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=30)

    def query(expression, at=None):
        """Pairs of labels and value."""
        form = {"query": expression} | ({"time": at} if at else {})
        answer = client.post("/api/v1/query", data=form).json()
        assert answer["status"] == "success", (expression, answer)
        return [(found["metric"], float(found["value"][1])) for found in answer["data"]["result"]]

    def ready():
        assert process.poll() is None
        try:
            return client.get("/-/ready").is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen(command) as process, client:
        try:
            wait_until(ready)
            yield query
        finally:
            process.kill()


def assert_equal_to_row(samples, endpoint, row):
    """Read back every metric that an endpoint has in summary.json."""

    def value(name, **labels):
        return samples(name, endpoint=endpoint, **labels)

    def ratio(part, whole, scale=1, **labels):
        wholes = value(whole, **{key: labels[key] for key in labels.keys() & {"item"}})
        return pytest.approx(value(part, **labels) / wholes * scale) if wholes else None

    def histogram(name, figures, **labels):
        assert value(f"{name}_seconds_bucket", le="+Inf", **labels) == figures["count"], name
        total_s = (figures["mean"] or 0) * figures["count"] / 1000
        assert value(f"{name}_seconds_sum", **labels) == pytest.approx(total_s, abs=0.001), name

    def gauge(name, **labels):
        return None if math.isnan(found := value(name, **labels)) else pytest.approx(found)

    accuracy, critical = row["accuracy"], row["critical"]
    counters = {
        "timed_words": row["timed_words"],
        "uncaptioned_words": row["words_never_captioned"],
        "reference_words": accuracy["reference_words"],
        "shown_words": row["stability"]["shown_words"],
        "erased_words": row["stability"]["erased_words"],
        "critical_values": critical["total"],
        "false_sounds": row["sounds"]["false_alarms"],
        "silence_seconds": row["hallucination"]["silence_s"],
        "turn_ends": row["end_of_turn"]["signals"],
        "mid_speech_turn_ends": row["end_of_turn"]["mid_speech"] or 0,
        "streams": row["streams"]["count"],
        "failed_streams": row["streams"]["failed"],
        "reconnects": row["reconnects"],
        "outages": row["outages"]["count"],
        "outage_seconds": row["outages"]["total_s"],
        "stalls": row["stalls"]["count"],
        "stall_seconds": row["stalls"]["total_s"],
    }
    assert {name: value(f"{name}_total") for name in counters} == counters
    for kind in ("substitution", "deletion", "insertion"):
        assert value("word_errors_total", kind=kind) == accuracy[f"{kind}s"]
    for kind, count in row["failures"]["by_kind"].items():
        assert value("failures_total", kind=kind) == count
    for within, share in row["on_time"].items():
        assert share == ratio("on_time_words_total", "timed_words_total", within=within)
    for kind, counts in critical["by_type"].items():
        assert value("critical_values_total", type=kind, outcome="strict") == counts["strict"]
        failed = counts["total"] - counts["canonical"]
        assert value("critical_values_total", type=kind, outcome="failed") == failed
    for stage in ("partial", "final"):
        count = row["hallucination"][f"{stage}_words"]
        assert value("hallucinated_words_total", stage=stage) == count
    shares = {
        "case": accuracy["case_accuracy"],
        "punctuation": accuracy["punctuation_accuracy"],
        "term": row["terms"]["recall"],
        "unseen_term": row["terms"]["unseen_recall"],
        "lenient_term": row["terms"]["lenient_recall"],
        "vocabulary": row["vocabulary"]["recall"],
        "keyword": row["keyword"]["accuracy"],
        "intent": row["intent"]["accuracy"],
        "sound": row["sounds"]["recall"],
    }
    for item, share in shares.items():
        assert share == ratio("matched_items_total", "expected_items_total", item=item), item
    assert accuracy["cer"] == ratio("character_errors_total", "reference_characters_total")
    speed = row["reading_speed"]
    assert speed["words_per_min"] == ratio("reading_words_total", "reading_seconds_total", 60)
    assert speed["largest_burst"]["words"] == gauge("largest_burst_words")
    screen = row["screen"]
    for name, key in (("unread", "unread_share"), ("burst", "burst_share"), ("reflowed", "reflow")):
        assert screen[key] == ratio(f"{name}_words_total", "screen_words_total")
    assert screen["words_per_min"] == ratio("screen_words_total", "text_up_seconds_total", 60)
    histogram("word_shown", screen["shown_ms"])
    for per in ("clip", "word"):
        assert row["speakers"][f"{per}_attribution"] == gauge("speaker_attribution_ratio", per=per)

    for stage in ("first", "settled", "final"):
        histogram("word_delay", row["latency_ms"][stage], stage=stage)
    for name in ("first_text", "finalisation"):
        histogram(name, row["latency_ms"][name])
    histogram("end_of_turn", row["end_of_turn"]["delay_ms"])
    histogram("connect", row["connect_ms"])
    histogram("wrong_value_shown", critical["wrong_shown_ms"])
    histogram("detection", critical["until_correct_ms"], item="critical_value")
    histogram("detection", row["sounds"]["delay_ms"], item="sound")
    for item in ("keyword", "intent"):
        histogram("detection", row[item]["detection_ms"], item=item)
