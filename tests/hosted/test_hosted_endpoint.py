import asyncio
import ctypes
import os
import sys
import time

import cloudpickle
import numpy as np
import psutil
import pytest

from captionbench.harness import limits
from captionbench.harness.audio import to_pcm
from captionbench.harness.captions import Caption, Note
from captionbench.harness.endpoint import EndpointSpec, Traits
from captionbench.harness.errors import EndpointError
from captionbench.streamers.hosted import usage
from captionbench.streamers.hosted.endpoint import WAITING_AUDIO_S, HostedEndpoint
from tests.support.hosted import Viewer, play, silence, started

cloudpickle.register_pickle_by_value(sys.modules[__name__])

# What `Obedient` does is told by the first sample of its audio.
COUNT, RAISE, EXIT, DIE, HANG, FREEZE, RETURN, TEXT, NUMBER, HUGE, REFUSE, NUMPY, WORK = range(13)


class Obedient:
    sample_rate = 16_000

    def captions(self, audio):
        first = next(audio)
        order = round(first[0] * 32768)
        if order == RAISE:
            raise ValueError("bad\nweights")
        if order == EXIT:
            sys.exit(4)
        if order == DIE:
            os._exit(9)
        if order == HANG:
            time.sleep(600)
        if order == FREEZE:
            ctypes.PyDLL(None).sleep(600)  # keeps the interpreter's lock
        if order == RETURN:
            return
        if order == REFUSE:
            raise EndpointError("no key", "auth")
        if order == WORK:
            np.ones(200_000_000, np.uint8)
            time.sleep(0.5)
        yield {
            TEXT: "plain text",
            NUMBER: Caption(0, 5),
            HUGE: Caption(0, "a" * limits.MESSAGE_BYTES),
            NUMPY: Caption(np.int64(1), "a", confidence=np.float32(0.5)),
        }.get(order, Note("warning", str(os.getpid())))
        print("a library that prints must not break the pipe")
        yield [Caption(0, str(len(first) + sum(map(len, audio))), final=True)]


class Asynchronous:
    sample_rate = 16_000

    async def captions(self, audio):
        yield Caption(0, str(sum([len(block) async for block in audio])), final=True)


def hosting(streamer, **traits):
    spec = EndpointSpec("model", "test")
    return HostedEndpoint(spec, lambda _report: streamer, Traits(**{"local": True} | traits))


def order(code, seconds=0.1):
    return silence(seconds) + np.float32(code / 32768)


async def begin(endpoint, code):
    viewer = Viewer()
    connection = await endpoint.connect(viewer)
    connection.write(to_pcm(order(code)))
    return viewer, connection


def pid_of(viewer):
    return int(viewer.notes[0].message)


@pytest.fixture
async def endpoint():
    endpoint = hosting(Obedient())
    async with started(endpoint):
        yield endpoint


@pytest.mark.parametrize("streamer", [Obedient(), Asynchronous()])
async def test_streams_at_once_each_get_all_of_their_own_audio(streamer):
    endpoint = hosting(streamer)
    async with started(endpoint):
        viewers = await asyncio.gather(*(play(endpoint, silence(n / 4)) for n in range(1, 9)))
    assert [viewer.text for viewer in viewers] == [str(4000 * n) for n in range(1, 9)]
    assert [viewer.error for viewer in viewers] == [None] * 8


async def test_a_streamers_fault_ends_its_own_stream_with_one_line_and_no_other(endpoint):
    bystander, connection = await begin(endpoint, COUNT)
    for code, kind, message in [
        (RAISE, "endpoint", "bad weights"),
        (EXIT, "endpoint", "SystemExit at"),
        (RETURN, "dropped", "returned before the audio ended"),
        (REFUSE, "auth", "no key"),
        (TEXT, "malformed", "yielded 'plain text'; yield a Caption"),
        (NUMBER, "malformed", "Expected `str`, got `int`"),
        (HUGE, "limit", "over 4 MiB"),
    ]:
        viewer, _ = await begin(endpoint, code)
        error = await viewer.end
        assert (error.kind, message in str(error)) == (kind, True), str(error)
    connection.request_close()
    assert (await bystander.end, bystander.text) == (None, "1600")


async def test_numpy_numbers_in_a_caption_become_plain_ones(endpoint):
    caption = (await play(endpoint, order(NUMPY))).captions[0]
    assert (type(caption.segment), type(caption.confidence)) == (int, float)


async def test_a_dead_process_fails_its_streams_and_is_replaced_once(endpoint):
    bystander, _ = await begin(endpoint, COUNT)
    viewer = await play(endpoint, order(DIE))
    assert str(viewer.error) == "the process of model died (exit status 9)"
    assert (await bystander.end).kind == "dropped"
    later = await asyncio.gather(*(play(endpoint, order(COUNT)) for _ in range(3)))
    assert [viewer.text for viewer in later] == ["1600"] * 3
    assert len(set(map(pid_of, later))) == 1


@pytest.mark.parametrize("code", [HANG] if sys.platform == "win32" else [HANG, FREEZE])
async def test_a_stuck_streamer_fills_its_connection_and_its_process_is_replaced(endpoint, code):
    first_pid = pid_of(await play(endpoint, order(COUNT)))
    viewer = Viewer()
    connection = await endpoint.connect(viewer)
    connection.write(to_pcm(order(code, seconds=1)))
    await asyncio.wait_for(_until_taken(connection), 60)
    room = [connection.write(to_pcm(silence(1))) for _ in range(WAITING_AUDIO_S + 1)]
    assert room == [True] * WAITING_AUDIO_S + [False]
    connection.abort()
    assert (await play(endpoint, order(COUNT))).text == "1600"
    assert not psutil.pid_exists(first_pid)


async def _until_taken(connection):
    while not connection._taken:
        await asyncio.sleep(0.01)


async def test_a_full_connection_says_when_it_has_room_again(endpoint):
    viewer = Viewer()
    connection = await endpoint.connect(viewer)
    assert not connection.write(to_pcm(silence(WAITING_AUDIO_S + 1)))
    await viewer.has_room.wait()
    assert connection.write(to_pcm(silence(1)))


async def test_under_batch_a_streamer_gets_the_whole_clip_at_once_and_only_then():
    class Blocks:
        sample_rate = 16_000

        def captions(self, audio):
            yield Caption(0, str([len(block) for block in audio]))

    endpoint = HostedEndpoint(EndpointSpec("model", "test", batch=True), lambda _report: Blocks())
    async with started(endpoint) as traits:
        viewer = await play(endpoint, silence(40))
    assert (traits.route, viewer.text) == ("batch", "[640000]")


async def test_an_aborted_stream_shows_nothing_more_and_costs_no_restart(endpoint, monkeypatch):
    monkeypatch.setattr("captionbench.streamers.hosted.endpoint._UNWIND_S", 60)
    first_pid = pid_of(await play(endpoint, order(COUNT)))
    viewer, connection = await begin(endpoint, COUNT)
    connection.abort()
    assert pid_of(await play(endpoint, order(COUNT))) == first_pid
    assert (viewer.updates, viewer.end.done()) == ([], False)


async def test_stopping_gives_time_and_peak_memory_and_leaves_no_process():
    endpoint = hosting(Obedient())
    await endpoint.start(lambda _line: None)
    viewer = await play(endpoint, order(WORK, seconds=2))
    figures = await endpoint.stop()
    assert figures["real_time_factor"] >= 0.5 / 2
    assert 200 < figures["peak_memory_mb"] < 400
    assert not psutil.pid_exists(pid_of(viewer))


async def test_a_remote_service_behind_a_streamer_has_no_figures_of_this_machine():
    endpoint = hosting(Asynchronous(), local=False)
    await endpoint.start(lambda _line: None)
    await play(endpoint, silence(1))
    assert await endpoint.stop() == {}


async def test_a_process_that_dies_while_loading_is_the_endpoints_failure():
    def load(report):
        report("downloading")
        os._exit(3)

    lines = []
    with pytest.raises(EndpointError, match=r"model could not be loaded: .*exit status 3"):
        await HostedEndpoint(EndpointSpec("model", "test"), load).start(lines.append)
    assert lines == ["model: downloading"]


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
async def test_gpu_memory_is_that_of_our_process_on_every_card(tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\nprintf '41, 300\\n412, 9000\\n41, 200\\n7, [N/A]\\n'", "utf-8")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert await usage.gpu_bytes_held(41) == 500 * 2**20
