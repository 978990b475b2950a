"""An event loop whose clock jumps to the next timer, and the engine on top of it."""

import asyncio
import selectors

import msgspec

from captionbench.harness.engine.clock import Clock
from captionbench.harness.engine.plan import Playback, Round, TargetPlan
from captionbench.harness.engine.spool import spool_folder, write_spool
from captionbench.harness.engine.worker import Worker
from captionbench.harness.run.records import Record


class _JumpingSelector(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "nothing is left to wait for: this would hang"
        self.now += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._jumping = _JumpingSelector()
        super().__init__(self._jumping)

    def time(self):
        return self._jumping.now

    def stand_still(self, seconds):
        """Let time pass with nothing running, as on a starved or suspended process."""
        self._jumping.now += seconds


def run_virtual(coroutine):
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(coroutine)


def play_virtual(
    endpoints,
    clips,
    *,
    network=None,
    condition="clean",
    frame_ms=None,
    stop_at_s=None,
    on_record=None,
    resolution_s=0,
    connections_per_minute=None,
    worker="0",
    lanes=None,
    **playback,
):
    """Play `clips` to in-process endpoints, given by label. Returns the log's records.

    With `on_record`, they are passed to it and not kept. `playback` is `Playback`'s fields.
    """
    records = []
    decoder = msgspec.json.Decoder(Record)

    def output(lines):
        for record in decoder.decode_lines(lines):
            (on_record or records.append)(record)

    async def play(folder):
        loop = asyncio.get_running_loop()
        targets, spools = {}, {}
        for number, (label, endpoint) in enumerate(endpoints.items()):
            plan = TargetPlan(
                label, lambda: None, frame_ms, connections_per_minute=connections_per_minute
            )
            targets[label] = target = await plan.start(endpoint, lambda _step: None)
            spools[label] = write_spool(folder / f"{number}.pcm", clips, target.traits.sample_rate)
        settings = Playback(**playback)
        player = Worker(worker, settings, targets, output, Clock(loop.time, resolution_s))
        rounds = [Round(condition, spools, network)]
        task = asyncio.create_task(player.run(rounds, lanes or range(settings.lanes)))
        if stop_at_s is not None:
            loop.call_later(stop_at_s, task.cancel)
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()

    with spool_folder() as folder:
        run_virtual(play(folder))
    return records
