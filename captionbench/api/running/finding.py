"""The word finder's process. It follows the log on disk, and adds its findings as a series."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from captionbench.harness.engine.spool import Spool
from captionbench.harness.machine.child import Child, Parent, leave_first_core
from captionbench.harness.progress import Progress
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.log import FINDER, LogBuffer, LogReader, LogWriter

_POLL_S = 0.5


@asynccontextmanager
async def finding_words(
    folder: RunFolder, spools: Mapping[str, Spool], progress: Progress
) -> AsyncIterator[None]:
    """`spools` is by condition. On leaving, all that the log holds by then is examined."""
    child = await Child.start("the word finder", _follow, folder, spools)
    try:
        leave_first_core(child.pid)
        await child.receive()
        yield
        progress("Finding the last captions in the sound")
        child.send("finish")
        await child.receive()
    finally:
        await child.close()


def _follow(parent: Parent, folder: RunFolder, spools: Mapping[str, Spool]) -> None:
    # Only here, so that the pacing process does not hold the models' libraries.
    from captionbench.scenarios.finding.played import PlayedStreams

    streams = PlayedStreams(spools)
    reader, writer, lines = LogReader(folder.log), LogWriter(folder.log, FINDER), LogBuffer()
    parent.send("ready")
    finishing = False
    while not finishing:
        finishing = parent.receive(_POLL_S) is not None
        for record in reader.new_records():
            for finding in streams.see(record):
                lines.append(finding)
            writer.write(lines.take())
    for finding in streams.finish():
        lines.append(finding)
    writer.write(lines.take())
