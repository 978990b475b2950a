"""The programme that is sent, and what becomes of an ingest's faults."""

import asyncio
import io
import socket
import ssl
from contextlib import asynccontextmanager

import av
import numpy as np
import psutil
import pytest
import trustme

from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.errors import EndpointError, InputError
from captionbench.harness.progress import silent
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.rows.pacing import Pacing
from captionbench.streamers.broadcast.encoder import EncoderLateness, ProgrammeEncoder
from captionbench.streamers.broadcast.ingest import Ingest
from captionbench.streamers.conformance.probe import Probe
from captionbench.streamers.registry import create_endpoint
from captionbench.streamers.server.broadcast.intake import Intake, PushedSound, PushEnded
from tests.support.command import PATIENCE_S, is_alive, wait_until
from tests.support.media_peers import ffmpeg, mediamtx, nginx_rtmp, program
from tests.support.ports import free_port

KEY = "k3y-0f-the-stream"
FRAME = np.random.default_rng(0).integers(-3000, 3000, 882, dtype="<i2").tobytes()


@asynccontextmanager
async def started(url, folder, **options):
    (captions := folder / "captions.txt").touch()
    options["captions"] = str(captions)
    endpoint = create_endpoint(EndpointSpec("vendor", "broadcast", url, options))
    try:
        assert KEY not in repr(await endpoint.start(silent))
        yield endpoint
    finally:
        await endpoint.stop()


async def connected(endpoint, patience_s=20):
    probe = Probe(patience_s)
    probe.connection = await endpoint.connect(probe)
    return probe


def is_listening(port):
    """Without calling it, which would count as a push."""
    ours = psutil.Process().net_connections()
    return any(each.status == psutil.CONN_LISTEN and each.laddr.port == port for each in ours)


def sound_of(events):
    return b"".join(event.pcm for event in events if isinstance(event, PushedSound))


@asynccontextmanager
async def intake(port=None):
    port, events = port or free_port(), []
    taking = Intake(f"rtmp://127.0.0.1:{port}/live/in", 44_100, events.append)
    try:
        wait_until(lambda: is_listening(port))
        yield port, events
    finally:
        taking.stop("127.0.0.1", port)


def test_the_programme_is_what_vendors_ask_for():
    file = io.BytesIO()
    with av.open(file, "w", format="flv") as container:
        encoder = ProgrammeEncoder(container, 3500)
        for _ in range(110):
            container.mux(encoder.encode(FRAME))
    with av.open(io.BytesIO(file.getvalue())) as container:
        video, audio = container.streams.video[0], container.streams.audio[0]
        packets = [packet for packet in container.demux(video) if packet.size]
        assert (video.height, audio.rate, audio.channels) == (720, 44_100, 2)
        assert [packet.pts for packet in packets if packet.is_keyframe] == [1000, 3000]
        assert sum(packet.size for packet in packets[:60]) * 8 / 2 == pytest.approx(3.5e6, rel=0.01)
        assert sum(len(packet.decode()) for packet in packets) + len(video.decode(None)) == 67


def late_ms(frames):
    """Each frame is handed over at a time, and then takes so long to encode and to send."""
    lateness, now = EncoderLateness(), 0.0
    for handed_at, encoding_s, sending_s in frames:
        encoded_at = max(now, handed_at) + encoding_s
        now = encoded_at + sending_s
        lateness.add(handed_at, encoded_at, now, 0.02)
    return max(lateness.take()) / 10


def test_an_encoder_slower_than_real_time_is_ever_later():
    assert late_ms((n * 0.02, 0.025, 0) for n in range(101)) == 525


def test_neither_a_burst_of_frames_nor_a_blocked_ingest_counts_against_the_encoder():
    assert late_ms((0, 0.001, 0) for _ in range(300)) == 1
    assert late_ms((n * 0.02, 0.001, 5 * (n == 3)) for n in range(300)) == 1


def test_a_late_encoder_makes_the_run_invalid_by_the_pacers_rule():
    pacing = Pacing(ScoringSettings())
    pacing.add_encoded({10: 99, 201: 1})
    assert not pacing.invalid_reasons()
    pacing.add_encoded({10: 97, 201: 3})
    assert pacing.invalid_reasons()[0].startswith("2.0% of frames were encoded over 20 ms late")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (None, "give the ingest"),
        (f"https://127.0.0.1/{KEY}", "must have the form rtmp://"),
        (f"rtmp://127.0.0.1:port/{KEY}", "must have the form rtmp://"),
        ("rtmp://127.0.0.1", "STREAM_KEY"),
        ("udp://127.0.0.1", "give the port"),
        (f"srt://127.0.0.1:9000?streamid={KEY}", "srt-tools"),
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(url, cause, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=cause) as raised:
        create_endpoint(EndpointSpec("vendor", "broadcast", url, {"captions": "-"}))
    assert KEY not in str(raised.value)


def test_the_key_may_come_from_the_environment_and_is_hidden_in_a_servers_words(monkeypatch):
    monkeypatch.setenv("STREAM_KEY", KEY)
    ingest = Ingest.read("rtmp://me:pw@127.0.0.1/live/?sign=abc", "vendor", "STREAM_KEY")
    assert ingest.url.geturl() == f"rtmp://me:pw@127.0.0.1/live/{KEY}?sign=abc"
    assert ingest.shown == "rtmp://127.0.0.1"
    assert ingest.without_secrets(f"no {KEY}?sign=abc for pw") == "no ***?sign=*** for ***"


async def test_a_refusal_is_a_failure_and_the_next_connection_carries_all_the_sound(tmp_path):
    port = free_port()
    async with started(f"rtmp://127.0.0.1:{port}/live/{KEY}", tmp_path) as endpoint:
        with pytest.raises(EndpointError, match=f"^rtmp://127.0.0.1:{port} refused") as raised:
            await connected(endpoint)
        assert (raised.value.kind, KEY in str(raised.value)) == ("connect", False)

        async with intake(port) as (_, events):
            probe = await connected(endpoint, patience_s=PATIENCE_S)
            await probe.send([FRAME] * 200, 0)
            # FFmpeg hangs up without waiting for a backlog to be read. A run ends in silence.
            await asyncio.to_thread(wait_until, lambda: len(sound_of(events)) > len(FRAME) * 190)
            await probe.close()
            probe.connection.abort()
            wait_until(lambda: PushEnded() in events)
    heard = sound_of(events)
    sent, heard = np.frombuffer(FRAME * 200, "<i2"), np.frombuffer(heard, "<i2")[1024:]
    assert np.corrcoef(sent, heard[: len(sent)])[0, 1] > 0.7  # AAC drops white noise's top
    assert probe.times_full > 0


@asynccontextmanager
async def relay(to_port, tls=None, flowing=None):
    async def copy(reader, writer):
        try:
            while data := await reader.read(2**16):
                writer.write(data)
                if flowing:
                    await flowing.wait()
        except OSError:
            pass
        finally:
            writer.close()

    async def serve(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", to_port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls) as server:
        yield server.sockets[0].getsockname()[1]


@pytest.mark.slow
async def test_an_ingest_that_stops_reading_holds_the_stream_back_until_it_reads_again(tmp_path):
    flowing = asyncio.Event()
    flowing.set()
    async with (
        intake() as (port, _),
        relay(port, flowing=flowing) as near,
        started(f"rtmp://127.0.0.1:{near}/live/{KEY}", tmp_path) as endpoint,
    ):
        probe = await connected(endpoint)
        flowing.clear()
        sending = asyncio.create_task(probe.send([FRAME] * 3000, 0))
        await asyncio.sleep(8)
        assert not sending.done()
        flowing.set()
        await sending
        await probe.close()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("named", "is_trusted"), [("localhost", True), ("localhost", False), ("other.test", True)]
)
@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
async def test_rtmps_goes_only_to_a_host_that_proves_its_name(tmp_path, host, named, is_trusted):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(named.replace("localhost", host)).configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    options = {"ca_file": str(tmp_path / "ca.pem")} if is_trusted else {}
    async with (
        intake() as (port, events),
        relay(port, tls) as near,
        started(f"rtmps://{host}:{near}/live/{KEY}", tmp_path, **options) as endpoint,
    ):
        if is_trusted and named == "localhost":
            probe = await connected(endpoint)
            await probe.send([FRAME] * 100, 0.02)
            assert any(isinstance(event, PushedSound) for event in events)
        else:
            with pytest.raises(EndpointError, match="certificate"):
                await connected(endpoint)


@pytest.mark.slow
async def test_a_servers_reason_for_refusing_is_given(tmp_path):
    with nginx_rtmp(tmp_path) as live:
        async with (
            started(f"{live}/{KEY}", tmp_path) as first,
            started(f"{live}/{KEY}", tmp_path) as second,
        ):
            await connected(first)
            with pytest.raises(EndpointError, match="Already publishing"):
                await connected(second)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["rtmp", "srt"])
async def test_an_ingest_that_goes_away_is_a_dropped_connection(tmp_path, way):
    program("srt-live-transmit")
    with mediamtx(tmp_path) as server:
        url = server.rtmp(f"live/{KEY}") if way == "rtmp" else server.srt(KEY, "publish")
        context = started(url, tmp_path)
        probe = await connected(await context.__aenter__())
        await probe.send([FRAME] * 50, 0.02)
        children = psutil.Process().children(recursive=True)
    await probe.send([FRAME] * 750, 0.02)
    await context.__aexit__(None, None, None)
    assert (probe.error.kind, KEY in str(probe.error)) == ("dropped", False)
    wait_until(lambda: not any(map(is_alive, children)), 10)


@pytest.mark.slow
async def test_a_wrong_srt_passphrase_is_named(tmp_path):
    program("srt-live-transmit")
    address = f"srt://127.0.0.1:{free_port(socket.SOCK_DGRAM)}?passphrase={KEY}"
    with ffmpeg("-i", f"{address}-2&mode=listener", "-f", "null", "-"):
        async with started(address, tmp_path) as endpoint:
            with pytest.raises(EndpointError, match="passphrase") as raised:
                await connected(endpoint)
    assert (raised.value.kind, KEY in str(raised.value)) == ("auth", False)
