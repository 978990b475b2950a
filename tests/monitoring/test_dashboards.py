"""What `captionbench dashboards` writes, checked by the programs and models that will read it."""

import json
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import get_type_hints

import pytest
import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard
from pydantic import ConfigDict, TypeAdapter, ValidationError

from captionbench.api.dashboards import write_dashboards
from captionbench.api.running.scenario import read_scenario
from captionbench.dashboards.rules import Budget
from captionbench.harness.errors import InputError
from tests.support.command import captionbench
from tests.support.prometheus import program, promtool

CASES = Path(__file__).with_name("rule_cases.yml")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack") / "my stack"
    assert captionbench("dashboards", folder).returncode == 0
    return folder


@pytest.fixture(params=["overview", "live", "soak", "endpoints", "accuracy", "channels"])
def board(request, stack):
    return json.loads((stack / f"grafana/dashboards/{request.param}.json").read_bytes())


def read_yaml(path):
    return yaml.safe_load(path.read_bytes())


def check_types(value):
    """The SDK's models are generated from Grafana's schema, but take any value unchecked."""
    if isinstance(value, list):
        for item in value:
            check_types(item)
    elif hasattr(value, "to_json"):
        for name, kind in declared_types(type(value)).items():
            kind.validate_python(getattr(value, name))
            check_types(getattr(value, name))


@cache
def declared_types(model):
    config = ConfigDict(arbitrary_types_allowed=True)
    return {name: TypeAdapter(kind, config=config) for name, kind in get_type_hints(model).items()}


def validate(board):
    register_default_plugins()
    read = Dashboard.from_json(board)
    check_types(read)
    # An unknown key would be lost on the way, and a missing one filled in.
    assert json.loads(json.dumps(read, cls=JSONEncoder)) == board


def test_a_dashboard_fits_grafanas_schema(board):
    validate(board)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [('"bottom"', '"below"'), ('"legendFormat"', '"legend"'), ('"h": 8', '"h": "tall"')],
)
def test_a_bad_value_key_or_type_does_not_fit_the_schema(stack, right, wrong):
    text = (stack / "grafana/dashboards/live.json").read_text(encoding="utf-8")
    with pytest.raises((AssertionError, ValidationError)):
        validate(json.loads(text.replace(right, wrong)))


def test_a_dashboard_has_its_selectors_and_panels_that_fill_the_grid_without_overlap(board):
    names = [variable["name"] for variable in board["templating"]["list"]]
    assert names == ["datasource", "endpoint", "condition", "labels"]
    assert names == [variable["id"] for variable in board["templating"]["list"]]
    cells = [
        (x, y)
        for place in (panel["gridPos"] for panel in board["panels"])
        for x in range(place["x"], place["x"] + place["w"])
        for y in range(place["y"], place["y"] + place["h"])
    ]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]
    assert len({panel["id"] for panel in board["panels"]}) == len(board["panels"])


def test_a_dashboard_opens_on_the_provisioned_source_and_the_home_page_is_the_overview(
    stack, board
):
    (source,) = read_yaml(stack / "grafana/provisioning/datasources/prometheus.yml")["datasources"]
    assert board["templating"]["list"][0]["current"]["value"] == source["uid"]
    settings = read_yaml(stack / "compose.yaml")["services"]["grafana"]["environment"]
    assert settings["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"].endswith("/overview.json")


def test_a_bar_of_a_share_runs_to_the_whole(board):
    for panel in board["panels"]:
        field = panel["fieldConfig"]["defaults"]
        if (panel["type"], field["unit"]) == ("bargauge", "percentunit"):
            assert (field["min"], field["max"]) == (0, 1), panel["title"]


def test_every_series_of_a_chart_is_read_over_a_window_that_grows_with_the_step(board):
    for panel in (panel for panel in board["panels"] if panel["type"] == "timeseries"):
        for target in panel["targets"]:
            series = re.findall(r"captionbench_\w+(?:\{.*?\})?(\[.*?\])?", target["expr"])
            assert set(series) == {"[$__rate_interval]"}, panel["title"]


def test_every_alert_fires_when_it_should_and_only_then(stack):
    assert "SUCCESS" in promtool("check", "config", stack / "prometheus/prometheus.yml")
    assert "SUCCESS" in promtool("test", "rules", shutil.copy(CASES, stack / "prometheus"))
    rules = read_yaml(stack / "prometheus/rules.yml")["groups"][0]["rules"]
    cases = [case for test in read_yaml(CASES)["tests"] for case in test["alert_rule_test"]]
    fired = {case["alertname"] for case in cases if "exp_alerts" in case}
    assert fired == {rule["alert"] for rule in rules if "alert" in rule}


def test_compose_accepts_the_file_and_publishes_on_loopback_only(stack, monkeypatch):
    monkeypatch.setenv("CAPTIONBENCH_SOURCE", str(Path(__file__).parents[2]))
    command = [program("docker-compose"), "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=stack))["services"]
    assert services.keys() == {"soak", "prometheus", "grafana"}
    assert Path(services["soak"]["build"]["context"], "pyproject.toml").is_file()
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        assert all(Path(v["source"]).exists() for v in service["volumes"] if v["type"] == "bind")


def test_the_soak_is_a_valid_scenario_on_the_port_that_is_scraped(stack):
    scenario, _ = read_scenario(stack / "soak.toml", {})
    (job,) = read_yaml(stack / "prometheus/prometheus.yml")["scrape_configs"]
    assert job["static_configs"] == [{"targets": [f"soak:{scenario.metrics_port}"]}]


def test_the_budget_reaches_the_rules_and_the_panels(tmp_path):
    write_dashboards(tmp_path, Budget(3, 0.95))
    rules = (tmp_path / "prometheus/rules.yml").read_text(encoding="utf-8")
    assert 'within="3"' in rules and "ratio5m > 0.25" in rules and 'within="2"' not in rules
    assert b"On time within 3 s" in (tmp_path / "grafana/dashboards/soak.json").read_bytes()


@pytest.mark.parametrize("budget", [Budget(2.5, 0.9), Budget(2, 1)])
def test_a_budget_that_could_never_alert_rightly_is_refused(tmp_path, budget):
    with pytest.raises(InputError, match="must"):
        write_dashboards(tmp_path, budget)


def test_a_file_that_the_user_changed_is_kept_unless_forced(tmp_path):
    write_dashboards(tmp_path, Budget())
    write_dashboards(tmp_path, Budget())
    (tmp_path / "soak.toml").write_bytes(b"mine")
    with pytest.raises(InputError, match="--force"):
        write_dashboards(tmp_path, Budget())
    assert (tmp_path / "soak.toml").read_bytes() == b"mine"
    write_dashboards(tmp_path, Budget(), overwrite=True)
    assert (tmp_path / "soak.toml").read_bytes() != b"mine"
