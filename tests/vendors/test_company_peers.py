"""Whole runs through tinyproxy, to an nginx that demands a certificate and a header."""

import json
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.support.command import captionbench, rows_by_endpoint, scored
from tests.support.company import PROXY_LOGIN, Authority, listening_on, tinyproxy
from tests.support.http_stand_in import Answer, answering
from tests.support.planted import serve_planted, timed_dataset
from tests.support.ports import free_port

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("tinyproxy") and shutil.which("nginx")),
        reason="needs tinyproxy and nginx",
    ),
]
GATE = "gate-pass-4711"
NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; error_log {folder}/nginx.log; events {{}}
http {{
  log_format timed '$msec $request_time $status $uri'; access_log {folder}/access.log timed;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder}; client_body_buffer_size 1m;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {own}; ssl_certificate_key {own};
    ssl_client_certificate {ca}; ssl_verify_client on;
    if ($http_x_gate != "{gate}") {{ return 403; }}
    location ~ ^/old(/.*) {{ return 308 $1; }}
    location / {{
      proxy_pass http://{behind}; proxy_http_version 1.1;
      proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection;
    }}
  }}
}}
"""


@contextmanager
def company(folder, url):
    """Gives the gateway's address for `url`, the options that reach it, and the proxy's log."""
    authority, port, behind = Authority(folder), free_port(), urlsplit(url)
    names = {"own": authority.server_file, "ca": authority.options["ca_file"], "gate": GATE}
    settings = folder / "nginx.conf"
    settings.write_text(
        NGINX.format(folder=folder, port=port, behind=behind.netloc, **names), "utf-8"
    )
    with listening_on(port, "nginx", "-c", settings), tinyproxy(folder) as (proxy, log):
        options = {**authority.options, "proxy": proxy, "headers": f"X-Gate: {GATE}"}
        flags = [f"--option={name}={value}" for name, value in options.items()]
        yield f"{behind.scheme}s://127.0.0.1:{port}/old{behind.path}", flags, log


def run(folder, data, endpoint, *flags):
    out = folder / "run"
    done = captionbench("run", "--data", data, "--endpoint", f"it={endpoint}", "--out", out, *flags)
    stored = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    for secret in (GATE, PROXY_LOGIN[1]):
        assert secret not in done.stdout + done.stderr and secret.encode() not in stored
    return rows_by_endpoint(scored(out))["it"]


@pytest.mark.parametrize("name", ["deepgram", "webrtc"])
def test_a_stream_gets_through_and_no_secret_is_stored(name, tmp_path):
    data = timed_dataset(tmp_path / "data")
    with (
        serve_planted(data, *["--webrtc"] * (name == "webrtc"), delay="300ms") as url,
        company(tmp_path, url) as (gateway, flags, log),
    ):
        row = run(tmp_path, data, f"{name}:{gateway}", *flags, "--keep-messages", "--continuous")
    assert (row["streams"]["failed"], row["accuracy"]["wer"]) == (0, 0)
    assert f"CONNECT {urlsplit(gateway).netloc}" in log.read_text("utf-8")
    [endpoint] = json.loads((tmp_path / "run" / "run.json").read_bytes())["endpoints"]
    assert endpoint["settings"]["transport"]["proxy"].startswith("http://127.0.0.1:")


def test_so_does_a_request(tmp_path):
    data = timed_dataset(tmp_path / "data", clips=1)
    with (
        answering(Answer({"text": "hello"})) as (url, requests),
        company(tmp_path, f"{url}/v1") as (gateway, flags, log),
    ):
        row = run(tmp_path, data, f"openai:{gateway}", *flags, "--batch")
    assert not row["clips"]["failed"] and "file" in requests[0].form
    assert "CONNECT" in log.read_text("utf-8")


def test_a_wrong_login_is_the_proxys_refusal(tmp_path):
    with tinyproxy(tmp_path) as (proxy, _):
        wrong = proxy.replace(PROXY_LOGIN[1], "wrong")
        done = captionbench("conform", "deepgram:ws://127.0.0.1:1", "--option", f"proxy={wrong}")
    assert "check the credentials in proxy=" in " ".join(done.stdout.split())


def test_two_workers_keep_one_cap(tmp_path):
    data = timed_dataset(tmp_path / "data", clips=4)
    with serve_planted(data) as url, company(tmp_path, url) as (gateway, flags, _):
        cap = ("--jobs=4", "--processes=2", "--option=connections_per_minute=20")
        row = run(tmp_path, data, f"deepgram:{gateway}", *flags, *cap)
    lines = (tmp_path / "access.log").read_text("utf-8").splitlines()
    began = sorted(float(line.split()[0]) for line in lines if " 308 " in line)
    assert len(began) == 4 and began[-1] - began[0] > 8.5
    assert (row["accuracy"]["wer"], row["outages"]["count"]) == (0, 0)
