"""Ways in which a client library's habits end or alter a test."""

import asyncio
from fractions import Fraction
from itertools import pairwise

import pytest

from captionbench.api.calibration.audio import calibration_clips
from captionbench.harness.engine.plan import TargetPlan
from captionbench.harness.errors import InputError
from captionbench.harness.limits import MESSAGE_BYTES
from captionbench.harness.run.records import Failure
from tests.support.hosted import Viewer, started
from tests.support.planted import planted_endpoint
from tests.support.stand_ins import endpoint_of, listening
from tests.support.virtual_time import play_virtual

CLIPS = calibration_clips(1, 3.01)


class Watched:
    """A planted endpoint that takes `connect_s` to connect, and notes each frame."""

    def __init__(self, connect_s=0):
        self._endpoint, self._connect_s = planted_endpoint(CLIPS), connect_s
        self.start, self.stop = self._endpoint.start, self._endpoint.stop
        self.frames = []  # the time and size of each

    async def connect(self, listener):
        await asyncio.sleep(self._connect_s)
        connection = await self._endpoint.connect(listener)
        self.request_close, self.abort = connection.request_close, connection.abort
        self._write = connection.write
        return self

    def write(self, frame):
        self.frames.append((asyncio.get_running_loop().time(), len(frame)))
        return self._write(frame)


def test_a_connection_is_never_idle_while_another_connects_or_after_the_speech():
    quick = Watched()
    log = play_virtual({"quick": quick, "slow": Watched(connect_s=9)}, CLIPS)
    times = [0, *(at for at, _ in quick.frames)]
    assert max(after - before for before, after in pairwise(times)) == pytest.approx(0.02)
    assert times[-1] > 7 and not any(isinstance(record, Failure) for record in log)


async def test_frames_are_of_a_size_that_the_vendor_takes():
    def start(frame_ms):
        endpoint = endpoint_of("assemblyai", "ws://127.0.0.1:1")
        return TargetPlan("it", lambda: None, frame_ms).start(endpoint, print)

    assert 50 <= (await start(None)).frame_ms <= 1000
    with pytest.raises(InputError, match="it takes 50 to 1000"):
        await start(20)


def test_the_last_frame_is_as_long_as_the_others():
    endpoint = Watched()
    play_virtual({"it": endpoint}, CLIPS, frame_ms=130)
    assert {size for _, size in endpoint.frames} == {130 * 32}


async def test_what_would_alter_the_test_is_off_and_recorded():
    async with started(endpoint_of("deepgram", "ws://127.0.0.1:1")) as traits:
        transport = traits.settings["transport"]
    assert [transport[name] for name in ("compression", "proxy", "ping_timeout_s")] == [None] * 3
    assert transport["max_message_bytes"] == MESSAGE_BYTES > 2**20


async def test_a_reader_that_has_died_cannot_hold_up_the_close():
    done = asyncio.Event()

    async def never_reads(socket):
        socket.transport.pause_reading()
        await done.wait()

    async with (
        listening(never_reads) as url,
        started(endpoint := endpoint_of("deepgram", url)),
    ):
        connection = await endpoint.connect(Viewer())
        assert not all(connection.write(bytes(2**16)) for _ in range(2000))
        connection.request_close()
        connection.abort()
        await asyncio.sleep(0)
        assert connection._transport.get_extra_info("socket").fileno() == -1
        done.set()


async def test_a_close_by_the_endpoint_is_told_from_ours():
    async def times_out(socket):
        await socket.close(1011, "keepalive ping timeout")

    async with listening(times_out) as url, started(endpoint := endpoint_of("deepgram", url)):
        connection = await endpoint.connect(viewer := Viewer())
        error = await viewer.end
        connection.abort()
    assert "closed the connection (code 1011: keepalive ping timeout)" in str(error)


async def test_a_webrtc_packet_holds_20_ms_and_is_stamped_in_samples():
    pytest.importorskip("aiortc")
    from captionbench.streamers.webrtc.peer import SAMPLE_RATE
    from captionbench.streamers.webrtc.track import PacedTrack

    track, packets = PacedTrack(32, lambda: None), []
    for _ in range(5):
        track.write(bytes(SAMPLE_RATE // 50 * 2))
        packets.append(await asyncio.wait_for(track.recv(), 30))
    times = [packet.pts * packet.time_base for packet in packets]
    assert {after - before for before, after in pairwise(times)} == {Fraction(1, 50)}
