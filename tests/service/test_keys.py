import asyncio
import json
import shlex
import sys

import pytest

from captionbench.api.running.endpoints import plan_endpoints
from captionbench.api.running.job import Job
from captionbench.api.running.scenario import read_scenario
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import InputError
from captionbench.harness.progress import silent
from captionbench.streamers import renewing
from captionbench.streamers.network.credentials import credential


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(renewing, "_FRESH_S", 0)


def python(code):
    return shlex.join([sys.executable, "-S", "-c", code])


def test_a_key_comes_from_a_file_as_editors_save_it_or_from_a_command(tmp_path, monkeypatch):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbffrom-a-file\r\n")
    monkeypatch.setenv("A_FILE", "key")
    monkeypatch.setenv("B_COMMAND", python("print('$HOME;*')"))
    assert (credential("A"), credential("B"), credential("C")) == ("from-a-file", "$HOME;*", None)


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("A_FILE", "s3cret", "cannot be read"),
        ("A_COMMAND", "s3cret", "cannot be run"),
        ("A_COMMAND", "echo s3cret | cat", "no shell runs it"),
        ("A_COMMAND", python("print('s3cret'); raise SystemExit(4)"), "exit status 4"),
        ("A_COMMAND", python("print('s3cret\\nmore')"), "on one line"),
    ],
)
def test_a_bad_source_is_named_and_not_echoed(monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=cause) as raised:
        credential("A")
    assert "s3cret" not in str(raised.value)


def test_a_command_in_dotenv_is_not_run(tmp_path):
    (tmp_path / ".env").write_text("A_COMMAND=touch ran\n")
    with pytest.raises(InputError, match="set it in the environment"):
        credential("A")
    assert not (tmp_path / "ran").exists()


class Viewer:
    is_aborted = False


class Keyed:
    def __init__(self, _spec):
        self.key, self.is_stopped = credential("A"), False

    async def start(self, _progress):
        return Traits()

    async def connect(self, _listener):
        return self

    async def stop(self):
        self.is_stopped = True


def test_a_new_key_is_used_without_cutting_off_a_stream_that_has_the_old_one(tmp_path):
    saved = tmp_path / ".env"

    async def rotate():
        saved.write_text("A=first")
        endpoint = renewing.RenewingEndpoint(EndpointSpec("e", "e"), Keyed)
        renew, viewer = (await endpoint.start(silent)).renew, Viewer()
        old = await endpoint.connect(viewer)
        saved.write_text("")
        assert "no longer set" in (await renew()).trouble
        assert await endpoint.connect(viewer) is old
        saved.write_text("A=second")
        assert (await renew()).secrets == ("second",)
        assert ((await endpoint.connect(Viewer())).key, old.is_stopped) == ("second", False)
        viewer.is_aborted = True
        await renew()
        assert old.is_stopped

    asyncio.run(rotate())


def scenario_of(tmp_path, text):
    (tmp_path / "s.toml").write_text(text)
    return read_scenario(tmp_path / "s.toml", {})[0]


def test_variables_are_filled_in_and_secrets_stay_out_of_what_is_stored(tmp_path):
    (tmp_path / ".env").write_text("PORT=9464\nWHERE=eu\nMY_TOKEN=hunter2\n")
    scenario = scenario_of(
        tmp_path,
        'metrics_port = "${env.PORT}"\nlabel = { region = "${env.WHERE}" }\n'
        'endpoint = "deepgram:ws://127.0.0.1:${env.PORT}/?who=${env.MY_TOKEN}&at=${env.WHERE}"',
    )
    assert (scenario.metrics_port, scenario.label) == (9464, {"region": "eu"})
    [plan] = plan_endpoints(scenario, "en")
    traits = asyncio.run(plan.create().start(silent))  # which connects to nothing
    assert (traits.settings["who"], traits.settings["at"]) == ("***", "eu")
    assert "hunter2" in traits.secrets
    assert "hunter2" not in json.dumps(traits.settings) + repr(scenario)


@pytest.mark.parametrize(
    ("line", "cause"),
    [('out = "${env.NOT_SET}"', "out: set NOT_SET"), ('label = "a=${env.MY_KEY}"', "a secret")],
)
def test_a_variable_that_cannot_be_used_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=cause):
        scenario_of(tmp_path, line)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"disk_budget": "1GB"}, "add --service"),
        ({"service": True, "disk_budget": 500}, "not a size"),
        ({"service": True, "disk_budget": "2 kB"}, "1MB at least"),
        ({"service": True, "max_audio_hours": 5}, "use --probe"),
        ({"probe": "1m"}, "1m/10m"),
        ({"probe": "10m/1m"}, "1m/10m"),
        ({"label": "endpoint=x"}, "have that label"),
        ({"label": "my-region=x"}, "NAME=VALUE"),
        ({"label": "region"}, "NAME=VALUE"),
    ],
)
def test_an_option_that_cannot_work_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        Job.read("demo", options).run()
