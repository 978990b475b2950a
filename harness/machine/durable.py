"""Getting files onto the disk, so that a loss of power does not leave them empty."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def write_durably(path: Path, content: bytes) -> None:
    """After a crash the file is whole, or as it was."""
    unfinished = path.with_name(f"{path.name}.tmp")
    try:
        unfinished.write_bytes(content)
        make_durable(unfinished)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    make_durable(path.parent)


def make_durable(path: Path) -> None:
    """A file's contents, or a folder's names."""
    if not path.is_dir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    elif sys.platform != "win32":
        folder = os.open(path, os.O_RDONLY)
        with suppress(OSError):  # some network file systems refuse
            os.fsync(folder)
        os.close(folder)
