"""The processes and threads that a job starts."""

import asyncio
import signal
import threading

import psutil
import pytest

import captionbench
from captionbench.api.running import workers
from captionbench.harness.engine.waiting import cancel_at_interrupt, on_a_free_thread
from captionbench.harness.machine.child import Child


def test_a_child_ignores_modules_in_the_current_folder_and_gives_way_once(tmp_path, monkeypatch):
    async def niceness():
        child = await Child.start("it", lambda parent: parent.send("ready") or parent.receive())
        try:
            assert await child.receive() == "ready"
            before = psutil.Process(child.pid).nice()
            child.give_way()
            return before, psutil.Process(child.pid).nice()
        finally:
            await child.close()

    (tmp_path / "signal.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    before, after = asyncio.run(niceness())
    assert before == after


def test_a_run_that_is_stopped_as_its_scorers_start_ends_as_at_any_earlier_ctrl_c(
    tmp_path, monkeypatch
):
    async def stopped(*_given):
        raise asyncio.CancelledError

    monkeypatch.setattr(workers, "relay_workers", stopped)
    with pytest.raises(KeyboardInterrupt):
        captionbench.run(
            "demo", endpoint="deepgram:ws://127.0.0.1:9", out=tmp_path / "run", audio=False
        )
    assert not (tmp_path / "run").exists()


def interrupted_in_a_notebook(job):
    """As Jupyter does it: a loop is running, and Ctrl-C raises in the cell."""

    async def cell():
        return on_a_free_thread(lambda: asyncio.run(job(interrupt)))

    async def interrupt():
        await asyncio.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    loop, handler = (
        asyncio.new_event_loop(),
        signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        return loop.run_until_complete(cell())
    finally:
        signal.signal(signal.SIGINT, handler)
        loop.close()


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs signals")
class TestInANotebook:
    def test_an_interrupt_stops_a_run_which_still_gives_its_result(self):
        async def soak(interrupt):
            with workers.until_signalled() as stopped:
                await interrupt()
                await asyncio.wait([stopped], timeout=20)
                return stopped.done()

        assert interrupted_in_a_notebook(soak) is True

    def test_an_interrupt_ends_a_job_that_has_no_result_yet(self):
        async def scoring(interrupt):
            cancel_at_interrupt(asyncio.current_task())
            await interrupt()
            await asyncio.sleep(20)

        with pytest.raises(KeyboardInterrupt):
            interrupted_in_a_notebook(scoring)
