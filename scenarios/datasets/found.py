"""What a layout's reader finds, before any audio is opened."""

import os
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from captionbench.harness.reference import Reference
from captionbench.scenarios.datasets.row_parts import Bounds


class Entry(Struct, frozen=True, gc=False):
    place: str  # the file, and the line if there is one
    reference: Reference
    audio: Path | None = None  # may not exist
    span_s: tuple[float, float] | None = None  # where the clip lies in a longer file
    stressors: tuple[dict[str, object], ...] = ()
    bounds: Bounds | None = None  # a span that may instead say where the file came from
    track: str | None = None  # a number or a language's tag
    channel: int | None = None


class Found(Struct, frozen=True):
    layout: str
    root: Path
    entries: Sequence[Entry]
    sources: Sequence[Path]  # the files that the references were read from
    unpaired: Sequence[str] = ()  # files left out, each with the reason
    notes: Sequence[str] = ()
    # The phrases that signal each label, where the layout itself says.
    keywords: Mapping[str, tuple[str, ...]] = {}
    intents: Mapping[str, tuple[str, ...]] = {}


def composed(name: str) -> str:
    """macOS stores "é" as two characters, where manifests have one."""
    return unicodedata.normalize("NFC", name)


def files_under(folder: Path) -> list[Path]:
    """In order of name, less hidden files and the folders that runs wrote."""
    files: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited or "run.json" in names:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        files += (Path(parent, name) for name in names if not name.startswith((".", "~$")))
    return sorted(files)
