"""Closing a run folder that a service has left, whether at midnight or by a crash."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from captionbench.api.service.archive import Day
from captionbench.api.stored.open import open_source
from captionbench.api.stored.result import Result
from captionbench.harness.errors import CaptionbenchError
from captionbench.harness.machine.child import Child, Parent, leave_first_core
from captionbench.harness.machine.durable import write_durably
from captionbench.harness.run.folder import RunFolder, to_json
from captionbench.harness.run.log import compress_log
from captionbench.harness.scoring.summary import Summary
from captionbench.sinks.audit.checksums import write_checksums


async def close_apart(day: Day) -> list[str]:
    """In a process of its own, since it may have a whole day to score."""
    child = await Child.start("the closing of a run folder", _close_there, day)
    try:
        leave_first_core(child.pid)
        said: list[str] = await child.receive()
        return said
    finally:
        await child.close()


def _close_there(_parent: Parent, day: Day) -> list[str]:
    return list(close(day))


def close(day: Day) -> Iterator[str]:
    """Gives it a summary, checksums and reports, and says what is worth saying."""
    folder = day.folder
    if not any(folder.log.glob("*.jsonl*")) and not folder.summary_file.exists():
        day.drop()  # it ended before anything was played
        return
    reports: list[Path] = []
    try:
        (folder.log / "reserve").unlink(missing_ok=True)
        if (summary := _stored_summary(folder)) is None:
            summary = open_source(folder.path).fold()
            write_durably(folder.summary_file, to_json(summary))
            yield f"Scored {folder.path}, which was cut short"
        compress_log(folder.log)
        write_checksums(folder.path)
        if folder.read_info().options.get("report", True):
            from captionbench.api.stored.report import write_reports

            reports = write_reports(folder.path, Result(summary))
    except CaptionbenchError as error:
        yield f"{folder.path} is left as it is: {error}"
    day.close(reports)


def _stored_summary(folder: RunFolder) -> Summary | None:
    with suppress(OSError, msgspec.DecodeError):
        summary: Summary = msgspec.json.decode(folder.summary_file.read_bytes())
        return summary
    return None
