"""Freezing a dataset: recording each file's hash, so that a changed file is refused."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import file_sha256
from captionbench.harness.plain_text import some_of
from captionbench.scenarios.datasets.found import Found
from captionbench.scenarios.datasets.frozen import lock_key, read_lock, write_lock
from captionbench.scenarios.datasets.loading import (
    check_audio_exists,
    check_not_empty,
    files_of,
    find_dataset,
)


@dataclass(frozen=True)
class FrozenDataset:
    lock: Path
    files: int
    changed: list[str]  # since it was last frozen


def freeze(data: Path | str, *, update: bool = False) -> FrozenDataset:
    """A dataset that is frozen already and has changed is refused, unless `update`."""
    found = _complete(Path(data), "auto")
    files = files_of(found, found.entries)
    with suppress(InputError):  # a DeafBench folder may hold a second, synthetic set
        synthetic = _complete(Path(data), "synthetic")
        files += files_of(synthetic, synthetic.entries)
    before = read_lock(found.root) or {}
    # Another manifest in the same folder may have been frozen too.
    files += [found.root / name for name in before if (found.root / name).is_file()]
    hashes = {lock_key(found.root, path): file_sha256(path) for path in dict.fromkeys(files)}
    changed = sorted(n for n in {*before, *hashes} if before and before.get(n) != hashes.get(n))
    if changed and not update:
        raise InputError(
            f"{data}: is frozen, and has changed since ({some_of(changed)}); "
            "give --update to accept that"
        )
    return FrozenDataset(write_lock(found.root, hashes), len(hashes), changed)


def _complete(data: Path, audio_source: str) -> Found:
    found = find_dataset(data, "en", audio_source)  # any language: it decides no file
    check_not_empty(found, data)
    check_audio_exists(found.entries)
    return found
