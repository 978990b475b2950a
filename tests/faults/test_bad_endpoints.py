"""One real run against every misbehaving endpoint at once, with a good one beside them."""

import asyncio
import itertools
import json
import socket
import threading
from contextlib import contextmanager, suppress

import pytest
from websockets import ConnectionClosed
from websockets.asyncio.server import serve
from websockets.frames import Frame, Opcode

from tests.support.command import captionbench, rows_by_endpoint, scored
from tests.support.planted import serve_planted, timed_dataset

KEY = "canary-key-0123456789"


def result(text, final=False):
    alternative = {"transcript": text, "confidence": 1, "words": []}
    channel = {"alternatives": [alternative]}
    return json.dumps(
        {"type": "Results", "start": 0, "duration": 1, "is_final": final, "channel": channel}
    )


async def until_asked_to_close(connection):
    async for message in connection:
        if "CloseStream" in str(message[:40]):
            return


async def stops_reading(connection):
    connection.transport.pause_reading()
    await connection.wait_closed()


async def never_closes(connection):
    async for _ in connection:
        pass


async def drops(connection):
    await connection.recv()
    connection.transport.abort()


async def half_closes(connection):
    await connection.recv()
    connection.transport.write_eof()
    await connection.wait_closed()


async def floods(connection):
    # In one write, so that its rate does not depend on how fast this process is.
    connection.transport.write(
        Frame(Opcode.TEXT, result("").encode()).serialize(mask=False) * 30_000
    )
    await until_asked_to_close(connection)


def sends(message):
    async def handle(connection):
        await connection.send(message)
        await until_asked_to_close(connection)

    return handle


async def revises_one_segment(connection):
    for number in itertools.count():
        if "CloseStream" in str((await connection.recv())[:40]):
            return
        if number < 200:
            await connection.send(result(f"attempt {number}"))


BEHAVIOURS = {
    "stops-reading": stops_reading,
    "never-closes": never_closes,
    "drops": drops,
    "half-closes": half_closes,
    "floods": floods,
    "huge": sends(result("a" * 5 * 2**20)),
    "malformed": sends('{"type": "Results", "channel": '),
    "nested": sends('{"type": "Results", "x": ' + "[" * 200_000),
    "repeats": sends(result("thank you " * 4_000, final=True)),
    "revises": revises_one_segment,
    "mute": until_asked_to_close,
}


@contextmanager
def misbehaving_server():
    async def handle(connection):
        with suppress(ConnectionClosed):
            await BEHAVIOURS[connection.request.path[1:].partition("?")[0]](connection)

    async def greet(connection, request):
        if request.path.startswith("/unauthorised"):
            return connection.respond(401, f"{request.headers.get('Authorization')} {request.path}")
        return None

    async def start():
        return await serve(handle, "127.0.0.1", 0, process_request=greet, ping_interval=None)

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(start())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(server.close)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    data = timed_dataset(folder / "data", clips=1)
    with (
        misbehaving_server() as url,
        serve_planted(data) as good,
        socket.create_server(("127.0.0.1", 0)) as never_answers,
        socket.socket() as refuses,
    ):
        refuses.bind(("127.0.0.1", 0))
        urls = {name: f"{url}/{name}" for name in BEHAVIOURS} | {
            "good": good,
            "unauthorised": f"{url}/unauthorised?token={KEY}",
            "never-answers": f"ws://127.0.0.1:{never_answers.getsockname()[1]}",
            "refuses": f"ws://127.0.0.1:{refuses.getsockname()[1]}",
        }
        endpoints = [f"--endpoint={label}=deepgram:{url}" for label, url in urls.items()]
        # Only those that are to be missed are short.
        deadlines = [f"--option={step}_timeout=60s" for step in ("connect", "close")]
        deadlines += [
            f"--option={each}.close_timeout=4s" for each in ("stops-reading", "never-closes")
        ]
        deadlines += ["--option=never-answers.connect_timeout=2s"]
        done = captionbench(
            "run",
            "--data",
            data,
            *endpoints,
            *deadlines,
            "--keep-messages",
            "--out",
            folder / "run",
        )
    done.folder = folder / "run"
    done.summary = json.loads((done.folder / "summary.json").read_bytes())
    done.rows = rows_by_endpoint(done.summary)
    return done


@pytest.mark.parametrize(
    ("endpoint", "cause"),
    [
        ("refuses", "refused"),
        ("unauthorised", "401"),
        ("never-answers", "no answer within 2 s"),
        ("stops-reading", "still open 4 s after"),
        ("never-closes", "still open 4 s after"),
        ("drops", "dropped the connection"),
        ("half-closes", "dropped the connection"),
        ("floods", "messages a second"),
        ("huge", "over the limit of 4 MiB"),
        ("malformed", "malformed"),
        ("nested", "malformed"),
    ],
)
def test_a_failure_has_a_one_line_cause_and_loses_all_its_words(run, endpoint, cause):
    [line] = [line for line in run.stderr.splitlines() if f" s  {endpoint}: " in line]
    assert cause in line
    row = run.rows[endpoint]
    assert (row["streams"]["failed"], row["accuracy"]["wer"], row["on_time"]["5"]) == (1, 1, 0)


def test_the_good_endpoints_results_are_kept_and_the_status_is_3(run):
    assert run.rows["good"]["accuracy"]["wer"] == 0
    assert run.rows["good"]["streams"]["failed"] == 0
    assert run.returncode == 3


def test_nonsense_is_scored_as_nonsense(run):
    errors = run.rows["repeats"]["accuracy"]
    assert errors["substitutions"] + errors["insertions"] == 8_000
    assert run.rows["revises"]["stability"]["erasure"] == 199 / 2
    assert run.rows["mute"]["on_time"]["5"] == 0
    assert run.rows["mute"]["latency_ms"]["settled"]["p50"] is None


def test_score_rebuilds_the_same_summary(run):
    assert scored(run.folder) == run.summary


def test_a_key_reaches_no_file_and_no_output(run):
    files = [path.read_bytes() for path in run.folder.rglob("*") if path.is_file()]
    assert KEY.encode() not in b"".join(files)
    assert KEY not in run.stdout + run.stderr
