"""The records of a stream whose media comes back, for readers that know only one clock."""

from msgspec.structs import replace

from captionbench.harness.run.records import HeardLate, Record, RowsShown


def on_its_timeline(record: Record) -> Record | None:
    """A screen is moved to its place. None for what says nothing about that timeline."""
    if isinstance(record, RowsShown):
        return None if record.place is None else replace(record, at=record.place)
    return None if isinstance(record, HeardLate) else record
