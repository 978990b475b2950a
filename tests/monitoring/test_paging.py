"""One cause pages once: promtool plays the rules, at the stack's 5 s, over a story of each."""

import math
from collections import defaultdict
from dataclasses import dataclass

import pytest
import yaml

from captionbench.dashboards.overview import overview
from captionbench.dashboards.rules import Budget, rule_groups
from tests.monitoring.test_real_prometheus import filled
from tests.support.prometheus import promtool

STEP_S, END_S = 5, 1500
VERDICT_S = 30  # counts of words trail by this
ALWAYS = ((0, math.inf),)
PROBING = ((60, 600), (660, 1200), (1260, 1800))


@dataclass
class Story:
    """When each thing is so, as spans of seconds. The endpoint plays two conditions."""

    pages: dict
    out: tuple = ()
    refused: tuple = ()
    silent: tuple = ()
    late: tuple = ()
    rest: tuple = ()
    gone: tuple = ()
    hung: tuple = ()
    overloaded: tuple = ()
    frozen: tuple = ()
    misfit: tuple = ()
    channel: bool = False


def every(period_s, length_s):
    return tuple((at, at + length_s) for at in range(100, 700, period_s))


STORIES = {
    "3% wrong words": Story({}),
    "outage": Story({"EndpointDown": 1}, out=((100, 177),)),
    "long outage": Story({"EndpointDown": 1}, out=((30, 700),), silent=((700, 850),)),
    "two outages": Story({"EndpointDown": 2}, out=((100, 177), (600, 677))),
    "reconnect": Story({}, out=((100, 115),), silent=((115, 125),)),
    "flapping": Story({"EndpointDown": 1}, out=every(25, 15)),
    "drops, never captions": Story({"CaptionsStalled": 1}, out=every(25, 5), silent=((100, 700),)),
    "stall": Story({"CaptionsStalled": 1}, silent=((100, 120),)),
    "stall, then dropped": Story({"CaptionsStalled": 1}, silent=((100, 130),), out=((130, 700),)),
    "restart in an outage": Story({"EndpointDown": 1}, out=((100, 400),), gone=((200, 220),)),
    "refused key": Story({"KeyRefused": 1}, refused=((100, 220),)),
    "rotated key": Story({}, refused=((100, 110),)),
    "outage, then refused key": Story(
        {"EndpointDown": 1, "KeyRefused": 1}, out=((100, 177),), refused=((240, 360),)
    ),
    "prompt restart": Story({}, gone=((100, 125),)),
    "gone": Story({"HarnessDown": 1}, gone=((100, 1000),)),
    "hung, then gone": Story({"HarnessDown": 1}, hung=((100, 400),), gone=((400, 900),)),
    "frozen": Story({}, frozen=((110, 115),), silent=((100, 120),)),
    "overloaded": Story({"HarnessOverloaded": 1}, overloaded=((0, 800),), late=((0, 800),)),
    "late words": Story({"CaptionDelayBudgetBurn": 1}, late=ALWAYS),
    "late words and an outage": Story(
        {"CaptionDelayBudgetBurn": 1, "EndpointDown": 1}, late=ALWAYS, out=((400, 477),)
    ),
    "probing": Story({}, rest=PROBING),
    "probe ends in a blip": Story({}, rest=PROBING, out=((50, 60),)),
    "probing an outage": Story({"EndpointDown": 1}, rest=PROBING, out=ALWAYS),
    "probing, refused": Story({"KeyRefused": 1}, rest=PROBING, refused=ALWAYS),
    "probing late words": Story({"CaptionDelayBudgetBurn": 1}, rest=PROBING, late=ALWAYS),
    "probing, overloaded": Story({"HarnessOverloaded": 1}, rest=((300, 1200),), overloaded=ALWAYS),
    "channel down": Story({"ChannelDown": 1}, channel=True, out=((100, 177),)),
    "channel blinks": Story({}, channel=True, out=((100, 105),)),
    "channel flaps": Story({"ChannelDown": 1}, channel=True, out=every(25, 15)),
    "channel's key": Story({"KeyRefused": 1}, channel=True, refused=((100, 220),)),
    "channel frozen": Story(
        {"ChannelCaptionsLost": 1}, channel=True, silent=((100, 200),), misfit=((220, 320),)
    ),
    "channel lost, then down": Story(
        {"ChannelCaptionsLost": 1}, channel=True, silent=((100, 130),), out=((130, 500),)
    ),
    "other programme": Story({"ChannelCaptionsDoNotFit": 1}, channel=True, misfit=((100, 600),)),
}


def during(spans, at):
    return any(start <= at < end for start, end in spans)


def scrapes(story):
    """What the page reads at each step, by name and own labels. None while it is gone."""
    counts, gauges, age_s, scored_at = defaultdict(float), {}, 0, 0
    for at in range(0, END_S + 1, STEP_S):
        if during(story.gone, at):
            counts, age_s = defaultdict(float), 0
            yield None
            continue
        out, refused, resting = (during(s, at) for s in (story.out, story.refused, story.rest))
        scored_at = scored_at if during(story.hung, at) else at
        if not resting:
            age_s = age_s + STEP_S if out or during(story.silent, at) else 0
            gauges = {"connected": int(not (out or refused)), "key_refused": int(refused)}
            gauges["active_streams"] = 1
            if story.channel:
                gauges["down_streams"] = 1 - gauges["connected"]
                gauges["overdue_speech_seconds"] = 0 if out else age_s
            else:
                gauges["caption_age_seconds"] = age_s
        frames = 0 if resting or refused else 100
        prompt = 0 if during(story.frozen, at) else frames
        counts['send_lateness_seconds_bucket le="+Inf"'] += frames
        counts['send_lateness_seconds_bucket le="1.0"'] += prompt
        counts['send_lateness_seconds_bucket le="0.02"'] += prompt * (
            0.9 if during(story.overloaded, at) else 1
        )
        if story.channel:
            counts['misfit_seconds_total kind="frozen"'] += STEP_S * during(story.misfit, at)
        else:
            said = at - VERDICT_S
            words = 10 * (said >= 0 and not during(story.rest + story.refused, said))
            lost = during(story.out + story.silent + story.late, said)
            counts["timed_words_total"] += words
            counts['on_time_words_total within="2"'] += 0 if lost else words * 0.97
        yield {**counts, **gauges, "resting": int(resting), "scored_timestamp_seconds": scored_at}


def input_series(name, story):
    pages, target = list(scrapes(story)), f'job="captionbench", instance="{name}"'
    yield {"series": f"up{{{target}}}", "values": " ".join(str(int(bool(p))) for p in pages)}
    for key in pages[0]:
        metric, _, own = key.partition(" ")
        values = " ".join(str(page[key]) if page else "stale" for page in pages)
        streams = [
            f'endpoint="{name}", condition="{condition}",' for condition in ("clean", "noise")
        ]
        for stream in [""] if metric.startswith(("send", "scored")) else streams:
            labels = f'{target}, region="eu", {stream} {own}'
            yield {"series": f"captionbench_{metric}{{{labels}}}", "values": values}


@pytest.mark.parametrize(
    "names",
    [
        ["outage", "prompt restart", "probing, refused"],
        pytest.param(STORIES, marks=pytest.mark.slow),
    ],
    ids=["a few", "all"],
)
def test_one_cause_pages_once_with_the_users_labels_and_ends_when_it_has_passed(tmp_path, names):
    stories = {name: STORIES[name] for name in names}
    page = 'ALERTS{alertstate="firing", severity="critical"}'
    begun = f"count_over_time(({page} unless {page} offset {STEP_S}s)[{END_S}s:{STEP_S}s])"
    wanted = {
        f"sum by (instance, region, alertname) ({begun})": [
            {"labels": f'{{instance="{name}", region="eu", alertname="{alert}"}}', "value": count}
            for name, story in stories.items()
            for alert, count in story.pages.items()
        ],
        f"group by (instance) ({page})": [
            {"labels": f'{{instance="{name}"}}', "value": 1}
            for name, story in stories.items()
            if ALWAYS in (story.out, story.refused, story.late, story.overloaded)
        ],
    }
    test = {
        "interval": f"{STEP_S}s",
        "input_series": [line for item in stories.items() for line in input_series(*item)],
        "promql_expr_test": [
            {"expr": query, "eval_time": f"{END_S}s", "exp_samples": samples}
            for query, samples in wanted.items()
        ],
    }
    cases = {"rule_files": ["rules.yml"], "evaluation_interval": f"{STEP_S}s", "tests": [test]}
    for name, content in {"rules.yml": rule_groups(Budget()), "cases.yml": cases}.items():
        (tmp_path / name).write_text(yaml.safe_dump(content, width=math.inf), encoding="utf-8")
    assert "SUCCESS" in promtool("test", "rules", tmp_path / "cases.yml")


def test_the_overview_says_what_is_wrong_with_each_endpoint(tmp_path):
    at_160_s = {
        "3% wrong words": "Healthy",
        "prompt restart": "Healthy",
        "outage": "Down",
        "refused key": "Key refused",
        "gone": "Not measured",
        "hung, then gone": "Not measured",
        "overloaded": "Harness late",
        "late words": "Late or wrong",
        "probing": "Resting",
        "probing an outage": "Down",
        "channel frozen": "No captions",
        "other programme": "Do not fit",
    }
    tiles = overview(Budget()).rows[0][0]
    (query,), words = tiles.queries.values(), [word for word, _ in tiles.states]
    samples = [
        {"labels": f'{{endpoint="{name}"}}', "value": words.index(word)}
        for name, word in at_160_s.items()
    ]
    test = {
        "interval": f"{STEP_S}s",
        "input_series": [line for name in at_160_s for line in input_series(name, STORIES[name])],
        "promql_expr_test": [{"expr": filled(query), "eval_time": "160s", "exp_samples": samples}],
    }
    cases = {"evaluation_interval": f"{STEP_S}s", "tests": [test]}
    (tmp_path / "cases.yml").write_text(yaml.safe_dump(cases), encoding="utf-8")
    assert "SUCCESS" in promtool("test", "rules", tmp_path / "cases.yml")
