"""The playlists of a stored HLS presentation, and the files that they name. No URL is opened."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import m3u8

from captionbench.harness.errors import InputError
from captionbench.harness.machine.text_files import read_text

_BLOCK_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class FileRange:
    path: Path
    start: int = 0
    length: int | None = None


@dataclass(frozen=True, slots=True)
class StoredSegment:
    content: FileRange
    header: FileRange | None


def read_playlist(path: Path) -> Any:
    return playlist_in(read_text(path), str(path))


def playlist_in(text: str, place: str) -> Any:
    if not (text := text.strip()).startswith("#EXTM3U"):
        raise InputError(f"{place}:1: an HLS playlist starts with #EXTM3U")
    try:
        return m3u8.loads(text)  # not `load`, which fetches
    except (m3u8.ParseError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{place}: not a valid HLS playlist ({error})") from error


def local_path(playlist: Path, uri: str) -> Path | None:
    """None for a URL, and for a path from a server's root."""
    name = unquote(uri.partition("?")[0])
    is_remote = "://" in name or name.startswith(("/", "\\")) or "\0" in name
    return None if is_remote else playlist.parent / name


def stored_file(playlist: Path, uri: str | None) -> Path:
    path = local_path(playlist, uri or "")
    name = (uri or "").partition("?")[0]  # a query may hold a key
    if path is None:
        raise InputError(
            f"{playlist}: names {name.rpartition('/')[2]} by an address, and nothing is fetched; "
            "store the presentation, with paths that are relative to the playlist"
        )
    if not path.is_file():
        raise InputError(f'{playlist}: names "{name}", which is not stored; add the file')
    return path


def named_files(playlist: Path) -> set[Path]:
    read = read_playlist(playlist)
    headers = [segment.init_section for segment in read.segments if segment.init_section]
    named = [*read.playlists, *read.iframe_playlists, *read.media, *read.segments, *headers]
    return {path.resolve() for each in named if (path := local_path(playlist, each.uri or ""))}


def periods(playlist: Path) -> dict[int, list[StoredSegment]]:
    """The segments between one discontinuity and the next, by the discontinuity's number."""
    read = read_playlist(playlist)
    number, next_byte = read.discontinuity_sequence or 0, 0
    found: dict[int, list[StoredSegment]] = {}
    for segment in read.segments:
        number += bool(segment.discontinuity)
        if segment.key and segment.key.method != "NONE":
            raise InputError(f"{playlist}: its segments are encrypted; store them without a key")
        if segment.gap_tag or not segment.uri:
            continue
        content = _range(playlist, segment, next_byte)
        next_byte = content.start + (content.length or 0)
        header = _range(playlist, segment.init_section, 0) if segment.init_section else None
        found.setdefault(number, []).append(StoredSegment(content, header))
    if not found:
        raise InputError(f"{playlist}: lists no segments")
    return found


def _range(playlist: Path, named: Any, next_byte: int) -> FileRange:
    path = stored_file(playlist, named.uri)
    if not named.byterange:
        return FileRange(path)
    return FileRange(path, *byte_range(named.byterange, next_byte, str(playlist)))


def byte_range(written: str, next_byte: int, place: str) -> tuple[int, int]:
    """Its start and its length."""
    length, _, start = written.partition("@")
    if not all(part.isdecimal() and len(part) < 19 for part in (length, start or "0")):
        raise InputError(f'{place}: the byte range "{written[:40]}" is not LENGTH@START')
    return int(start or next_byte), int(length)


class JoinedSegments(io.RawIOBase):
    """Segments as one stream, behind the first one's header."""

    def __init__(self, segments: Sequence[StoredSegment]) -> None:
        ranges = [segments[0].header, *(segment.content for segment in segments)]
        self._blocks = (block for each in ranges if each for block in blocks_of(each))
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        if not (data := self._block.read(size)):
            self._block = io.BytesIO(next(self._blocks, b""))
            data = self._block.read(size)
        return data


def blocks_of(part: FileRange) -> Iterator[bytes]:
    with part.path.open("rb") as file:
        file.seek(part.start)
        left = part.path.stat().st_size if part.length is None else part.length
        while block := file.read(min(left, _BLOCK_BYTES)):
            left -= len(block)
            yield block
