"""Caption files: which belongs to which clip, and which reader gives its screens."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from captionbench.harness.cues.blocks import read_blocks
from captionbench.harness.cues.delivered.cea608.files import read_mcc, read_scc
from captionbench.harness.cues.delivered.reading import ReadOptions, from_start, unreadable_kind
from captionbench.harness.cues.screens import displays_of
from captionbench.harness.display import Display
from captionbench.harness.errors import InputError
from captionbench.harness.reference import Reference
from captionbench.harness.run.folder import stand_in_stem
from captionbench.scenarios.datasets.found import composed, files_under

Reader = Callable[[Path, ReadOptions], Iterable[Display]]


def _read_subtitles(path: Path, reading: ReadOptions) -> Iterable[Display]:
    return from_start(path, displays_of(read_blocks(path)), reading)


# These readers are imported late, since their libraries take a tenth of a second to load.
def _read_ttml(path: Path, reading: ReadOptions) -> Iterable[Display]:
    from captionbench.harness.cues.delivered.ttml_files import read_ttml

    return read_ttml(path, reading)


def _read_video(path: Path, reading: ReadOptions) -> Iterable[Display]:
    from captionbench.harness.cues.delivered.video import read_video

    return read_video(path, reading)


def _read_hls(path: Path, reading: ReadOptions) -> Iterable[Display]:
    from captionbench.harness.cues.delivered.hls import read_hls

    return read_hls(path, reading)


def _read_folder(path: Path, reading: ReadOptions) -> Iterable[Display]:
    from captionbench.harness.cues.delivered.ttml_files import read_sequence

    documents = [file for file in files_under(path) if file.parent == path and _is_live(file)]
    return read_sequence(path, documents, reading)


def _refuse_times(path: Path, reading: ReadOptions) -> Iterable[Display]:
    raise unreadable_kind(path, "timed in a way of their own")


_VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".ts", ".m2ts", ".mts", ".flv", ".mpg")
READERS: dict[str, Reader] = {
    **dict.fromkeys((".srt", ".vtt", ".webvtt"), _read_subtitles),
    **dict.fromkeys((".ttml", ".dfxp", ".imsc", ".itt", ".xml"), _read_ttml),
    **dict.fromkeys(_VIDEOS, _read_video),
    ".scc": read_scc,
    ".mcc": read_mcc,
    ".m3u8": _read_hls,
}
_UNREADABLE = {
    ".stl": "EBU STL, for Teletext",
    ".sbv": "SBV",
    ".ass": "SubStation Alpha",
    ".ssa": "SubStation Alpha",
    ".sup": "pictures of text",
    ".idx": "pictures of text",
}
# These suffixes say little, so the file's first lines tell what it is.
_VAGUE = (".txt", ".xml")
_SIGNS: dict[Reader, re.Pattern[bytes]] = {
    _read_ttml: re.compile(rb"<(?:\w+:)?tt\s[^>]*xmlns"),
    read_scc: re.compile(rb"\A\W*Scenarist_SCC"),
    read_mcc: re.compile(rb"\A\W*File Format=MacCaption"),
    _read_subtitles: re.compile(rb"\A\W*WEBVTT|(?:\A\W{0,3}|[\r\n]) *\d+:[\d:.,]+ *--> *\d+:"),
    # As plain text, these times would be words: two on a line, or one above each of several lines.
    _refuse_times: re.compile(
        rb"(?m)^(?:\W{0,4}|Dialogue: \w+,|\d+[ \t]+)\d+:\d\d:\d\d[.,:;]\d+\W{1,5}\d+:\d\d:\d\d"
        rb"|(?:^\d+:\d\d(?::\d\d)? *\r?\n(?!\d+:)[^\r\n]++[\r\n]*+){3}"
    ),
}
_HEAD_BYTES = 8192
_WHOLE = ReadOptions()


def read_displays(path: Path, reading: ReadOptions = _WHOLE) -> list[Display]:
    """`path` is a file, or the folder of an EBU-TT Live sequence."""
    displays = list(each_display(path, reading))
    if not any(display.rows for display in displays):
        reading.note(f"{path}: holds no captions")
    return displays


def each_display(path: Path, reading: ReadOptions) -> Iterable[Display]:
    """A video is read only as far as its screens are taken."""
    by_suffix = READERS.get(path.suffix.lower(), _read_subtitles)
    reader = _read_folder if path.is_dir() else _reader_of(path) or by_suffix
    if reading.track and reader in (_read_subtitles, _read_ttml, _read_folder):
        raise InputError(f"{path}: has only one track, so leave out --track {reading.track}")
    return reader(path, reading)


def caption_files_for(
    path: Path, references: Sequence[Reference], transcripts: Collection[Path] = ()
) -> dict[str, Path]:
    """By clip id, which is the stem: talk.srt or talk.en.srt. Empty if `path` has no captions.

    A lone file belongs to a lone reference whatever its name. Other stems are kept, to be named.
    `transcripts` are the files that the references were read from.
    """
    if path.is_dir():
        files = _captions_in(path, {file.resolve() for file in transcripts})
    elif kind := _UNREADABLE.get(path.suffix.lower()):
        raise unreadable_kind(path, kind)
    else:
        files = [path] if path.suffix.lower() in READERS or _reader_of(path) else []
    if not files:
        return {}
    if len(files) == len(references) == 1:
        return {references[0].id: files[0]}
    ids = {stand_in_stem(reference.id): reference.id for reference in references}
    ids |= {reference.id: reference.id for reference in references}
    paired: dict[str, Path] = {}
    for file in files:
        name = _clip_of(file, path if path.is_dir() else path.parent, ids)
        if paired.setdefault(name, file) != file:
            raise InputError(f'{file}: "{name}" already has {paired[name].name}; keep one of them')
    return paired


def _clip_of(file: Path, folder: Path, ids: dict[str, str]) -> str:
    """`ids` is by the names that a clip's file may have."""
    within = composed(file.relative_to(folder).as_posix())
    stem = composed(file.resolve().name if file.is_dir() else file.stem)
    names = [within if file.is_dir() else within.rpartition(".")[0], stem, stem.rpartition(".")[0]]
    if file.suffix.lower() == ".m3u8":  # talk/index.m3u8
        names.append(stem := composed(file.resolve().parent.name))
    elif file.suffix.lower() == ".txt":  # talk.en.srt.txt
        names.append(names[-1].rpartition(".")[0])
    return next((ids[name] for name in names if name in ids), stem)


def _captions_in(folder: Path, transcripts: set[Path]) -> list[Path]:
    """Caption files, or else captions saved as text, or else videos if no predictions are there."""
    from captionbench.harness.cues.delivered.playlists import named_files

    files = files_under(folder)
    playlists = [file for file in files if file.suffix.lower() == ".m3u8"]
    if parts := {part for playlist in playlists for part in named_files(playlist)}:
        files = [file for file in files if file.resolve() not in parts]
    named = [f for f in files if f.suffix.lower() not in (".txt", *_VIDEOS) and _reader_of(f)]
    # Tools write several formats side by side. SRT or WebVTT then stands for them all.
    subtitled = {file.with_suffix("") for file in named if _reader_of(file) is _read_subtitles}
    named = [
        f for f in named if f.with_suffix("") not in subtitled or _reader_of(f) is _read_subtitles
    ]
    if named:
        return list(dict.fromkeys(file.parent if _is_live(file) else file for file in named))
    if (folder / "predictions.jsonl").is_file():
        return []
    others = [f for f in files if f.suffix.lower() in (".txt", ".ctm")]
    others = [f for f in others if not f.name.lower().endswith("_reference.txt")]
    others = [f for f in others if f.resolve() not in transcripts]
    if not others:
        return [file for file in files if file.suffix.lower() in _VIDEOS]
    saved_as_text = [file for file in others if _reader_of(file)]
    if saved_as_text and (plain := [f for f in others if not _reader_of(f) and _head(f).strip()]):
        raise InputError(
            f"{saved_as_text[0]}: holds timed captions, but {plain[0].name} is plain text; "
            "keep each kind in a folder of its own"
        )
    return saved_as_text


def _reader_of(path: Path) -> Reader | None:
    if path.suffix.lower() not in _VAGUE:
        return READERS.get(path.suffix.lower())
    head = _head(path)
    return next((reader for reader, sign in _SIGNS.items() if sign.search(head)), None)


def _is_live(path: Path) -> bool:
    return (
        _reader_of(path) is _read_ttml
        and re.search(rb":sequenceIdentifier\s*=", _head(path)) is not None
    )


def _head(path: Path) -> bytes:
    """Without the zeros of UTF-16, which is enough to find ASCII in."""
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES).replace(b"\0", b"")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
