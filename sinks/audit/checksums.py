"""A run folder's own hashes, written as the run ends, in the format of `sha256sum`."""

import re
from pathlib import Path

from captionbench.harness.errors import HarnessError, InputError
from captionbench.harness.machine.audio_files import file_sha256

CHECKSUMS_FILE = "SHA256SUMS"
# By role, since an export names no file. Reports are left out: `report` may rebuild them.
_EVIDENCE = {
    "provenance": "run.json",
    "references": "played.jsonl",
    "log": "log/*.jsonl*",
    "summary": "summary.json",
    "predictions": "predictions/**/*.jsonl",
    "audio": "audio/*.opus",
}
_LINE = re.compile(r"(?P<sha256>[0-9a-f]{64}) [ *](?P<name>.+)")

Checksums = dict[str, str]  # SHA-256, by path in the folder


def evidence(run: Path) -> dict[str, Checksums]:
    """The files as they are now, by role."""
    return {
        role: {
            file.relative_to(run).as_posix(): file_sha256(file)
            for file in sorted(run.glob(pattern))
            if not file.name.startswith("._")  # macOS adds these to archives and foreign disks
        }
        for role, pattern in _EVIDENCE.items()
    }


def write_checksums(run: Path) -> None:
    lines = (f"{sha}  {name}\n" for files in evidence(run).values() for name, sha in files.items())
    path = run / CHECKSUMS_FILE
    try:
        path.write_bytes("".join(lines).encode())
    except OSError as error:
        path.unlink(missing_ok=True)  # half a list would make the other files look added
        raise HarnessError(f"{path}: cannot be written ({error.strerror})") from error


def changes(run: Path) -> dict[str, list[str]] | None:
    """By role, how the files differ from their checksums. None if the run left none."""
    if not (run / CHECKSUMS_FILE).is_file():
        return None
    recorded, found = _read(run / CHECKSUMS_FILE), {}
    for role, now in evidence(run).items():
        top = _EVIDENCE[role].partition("/")[0]
        then = {name: sha for name, sha in recorded.items() if name.partition("/")[0] == top}
        found[role] = [
            f"{name} {_change(then.get(name), now.get(name))}"
            for name in then | now
            if then.get(name) != now.get(name)
        ]
    return found


def _change(then: str | None, now: str | None) -> str:
    return "was added" if then is None else "is missing" if now is None else "has changed"


def _read(path: Path) -> Checksums:
    try:
        lines = path.read_text(encoding="utf-8").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read ({error})") from error
    recorded = {}
    for number, line in enumerate(lines, 1):
        if parts := _LINE.fullmatch(line):
            recorded[parts["name"]] = parts["sha256"]
        elif line.strip():
            raise InputError(f"{path}:{number}: not a SHA-256 and a file's name")
    return recorded
