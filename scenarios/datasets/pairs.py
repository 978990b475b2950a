"""Audio files with their transcripts beside them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import AUDIO_SUFFIXES
from captionbench.harness.machine.text_files import read_text
from captionbench.harness.plain_text import some_of
from captionbench.harness.reference import Reference, Word, bare_language
from captionbench.scenarios.datasets.ctm import read_ctm
from captionbench.scenarios.datasets.found import Entry, Found, composed
from captionbench.scenarios.datasets.frozen import read_lock
from captionbench.scenarios.datasets.manifests import language_code
from captionbench.scenarios.datasets.supplied_times import with_supplied_words
from captionbench.scenarios.datasets.textgrid import read_textgrid
from captionbench.scenarios.transcripts.reading import with_markup
from captionbench.scenarios.transcripts.stm import read_stm
from captionbench.scenarios.transcripts.subtitles import read_subtitles

SUBTITLES = (".srt", ".vtt")
# Best first. x.txt beside x_reference.txt is usually some recogniser's output, as x.srt beside
# any of the others is.
TRANSCRIPT_ENDINGS = (
    "_reference.txt", ".txt", ".lab", ".textgrid", ".stm", ".ctm", *SUBTITLES,
)  # fmt: skip
_OF_TURNS = (".stm", *SUBTITLES)
_NOT_TRANSCRIPTS = {"readme", "license", "licence", "notice", "requirements", "notes"}
_WITH_LANGUAGE = re.compile(r"(.+)\.([a-z]{2}(?:[-_][A-Za-z]{2,4})?)")


class _Transcript(NamedTuple):
    path: Path
    reference: Reference
    words: Sequence[Word] = ()
    channel: int | None = None


def read_pairs(
    root: Path, files: Sequence[Path], language: str | None, *, with_audio: bool
) -> Found:
    """Unpaired files are left out, though without any audio every transcript is a reference."""
    audio = _audio_by_stem(files)
    keep_all = not with_audio and not audio
    transcripts: dict[Path, _Transcript] = {}
    for ending in _endings_in(root):
        paired = _pair(list(transcripts), audio)
        if ending not in TRANSCRIPT_ENDINGS[:3] and audio and len(paired) == len(audio):
            break  # every clip has its text, so these files can only add word times
        paths = [path for path in files if _ending(path) == ending]
        if ending in SUBTITLES:
            if keep_all and any(_is_a_transcript(s, t.path) for s, t in transcripts.items()):
                break
            taken = {*transcripts, *(path.with_suffix("") for path in paired.values())}
            found = _subtitles(paths, audio, taken, language)
        else:
            found = (t for path in paths for t in _transcripts(path, ending, language or "en"))
        for each in found:
            transcripts.setdefault(each.path.parent / composed(each.reference.id), each)
    audio_of = _pair(list(transcripts), audio)
    kept = [
        stem
        for stem in sorted(transcripts)
        if stem in audio_of or (keep_all and stem.name.lower() not in _NOT_TRANSCRIPTS)
    ]
    repeats = Counter(stem.name for stem in kept)
    entries = []
    for stem in kept:
        path, reference, words, channel = transcripts[stem]
        name = stem.name if repeats[stem.name] == 1 else stem.relative_to(root).as_posix()
        reference = with_supplied_words(replace(reference, id=name), words, "dataset", str(path))
        entries.append(Entry(str(path), reference, audio_of.get(stem), channel=channel))
    lone_audio = sorted({*audio.values()} - {*audio_of.values()})
    lone_text = sorted(transcripts.keys() - set(kept))
    unpaired = [f"{path.relative_to(root)} (no transcript)" for path in lone_audio] + [
        f"{transcripts[stem].path.relative_to(root)} (no audio named {stem.name})"
        for stem in lone_text
        if stem.name.lower() not in _NOT_TRANSCRIPTS
    ]
    sources = sorted({transcripts[stem].path for stem in kept})
    subtitles = [path.name for path in sources if _ending(path) in SUBTITLES]
    notes = [f"subtitles are taken as the reference: {some_of(subtitles)}"] if subtitles else []
    return Found("audio and transcripts", root, entries, sources, unpaired, notes)


def read_recordings(root: Path, files: Sequence[Path], language: str) -> Found:
    """Every audio file, whatever lies beside it."""
    audio, entries = _audio_by_stem(files), []
    repeats = Counter(stem.name for stem in audio)
    for stem, path in sorted(audio.items()):
        name = stem.name if repeats[stem.name] == 1 else stem.relative_to(root).as_posix()
        entries.append(Entry(str(path), Reference(name, "", language=language), path))
    return Found("recordings", root, entries, ())


def _endings_in(root: Path) -> Sequence[str]:
    """A dataset that was frozen without subtitles or STM files gains none."""
    frozen = read_lock(root)
    if frozen is None or any(name.lower().endswith(_OF_TURNS) for name in frozen):
        return TRANSCRIPT_ENDINGS
    return [ending for ending in TRANSCRIPT_ENDINGS if ending not in _OF_TURNS]


def _is_a_transcript(stem: Path, path: Path) -> bool:
    return stem.name.lower() not in _NOT_TRANSCRIPTS and _ending(path) not in SUBTITLES


def _subtitles(
    paths: Sequence[Path], audio: dict[Path, Path], taken: set[Path], language: str | None
) -> Iterator[_Transcript]:
    """One for each recording that still lacks a text. Others are not even opened."""
    offers: defaultdict[Path, dict[Path, str | None]] = defaultdict(dict)
    for path in paths:
        name, code = without_language(path)
        if path.parent / stem_of(path) in audio:
            name, code = stem_of(path), None
        offers[path.parent / name][path] = code
    lone = {stem: file for stem, file in audio.items() if stem not in taken}
    wanted = [stem for stem in offers if stem not in taken]
    for stem in _pair(wanted, lone) if audio else wanted:
        codes = offers[stem]
        spoken = bare_language(language or "en")
        fitting = [path for path, code in codes.items() if code is None] or [
            path for path, code in codes.items() if code and bare_language(code) == spoken
        ]
        if len(codes) > 1 and len(fitting) != 1:
            raise InputError(
                f"{stem}: has several subtitle files ({some_of([p.name for p in codes])}); "
                "give --language, or name the one that is the reference"
            )
        path = (fitting or list(codes))[0]
        own = language or language_code(codes[path] or "en") or "en"
        yield _Transcript(path, read_subtitles(path, stem.name, own))


def without_language(path: Path) -> tuple[str, str | None]:
    """Subtitles are often named as talk.de.srt."""
    parts = _ending(path) in SUBTITLES and _WITH_LANGUAGE.fullmatch(stem_of(path))
    return (parts[1], parts[2]) if parts else (stem_of(path), None)


def stem_of(path: Path) -> str:
    """The name that a transcript shares with its audio."""
    ending = _ending(path)
    name = path.name[: -len(ending)] if ending else path.stem
    # Windows hides extensions, and Whisper's tools keep the audio's: talk.wav.txt.
    has_two = ending and Path(name).suffix.lower() in AUDIO_SUFFIXES | {".txt"}
    return composed(Path(name).stem if has_two else name)


def _ending(path: Path) -> str | None:
    name = path.name.lower()
    return next((end for end in TRANSCRIPT_ENDINGS if name.endswith(end) and name != end), None)


def _transcripts(path: Path, ending: str, language: str) -> Iterator[_Transcript]:
    if ending == ".ctm":
        for recording, words in read_ctm(path).items():
            text = " ".join(word.text for word in words)
            yield _Transcript(
                path, Reference(_file_name(recording), text, language=language), words
            )
    elif ending == ".stm":
        for reference, channel in read_stm(path, language):
            yield _Transcript(path, replace(reference, id=_file_name(reference.id)), (), channel)
    elif ending == ".textgrid":
        grid = read_textgrid(path)
        yield _Transcript(path, Reference(stem_of(path), grid.text, language=language), grid.words)
    else:
        lines = read_text(path)
        reference = Reference(stem_of(path), " ".join(lines.split()), language=language)
        yield _Transcript(path, with_markup(reference, lines))


def _file_name(recording: str) -> str:
    return recording.replace("\\", "/").rpartition("/")[2]


def _audio_by_stem(files: Sequence[Path]) -> dict[Path, Path]:
    audio: dict[Path, Path] = {}
    for path in files:
        if path.suffix.lower() in AUDIO_SUFFIXES:
            other = audio.setdefault(path.parent / composed(path.stem), path)
            if other != path:
                raise InputError(
                    f'{path}: id "{path.stem}" is already used by {other.name}; '
                    "rename or move one of them"
                )
    return audio


def _pair(transcripts: Sequence[Path], audio: dict[Path, Path]) -> dict[Path, Path]:
    """Side by side; else by a name that only one of each has, in any case and any folder."""
    paired = {stem: audio[stem] for stem in transcripts if stem in audio}
    lone_text = [stem for stem in transcripts if stem not in paired]
    lone_audio = [stem for stem in audio if stem not in paired]
    uses = Counter(stem.name.casefold() for stem in [*lone_text, *lone_audio])
    by_name = {stem.name.casefold(): audio[stem] for stem in lone_audio}
    for stem in lone_text:
        name = stem.name.casefold()
        if uses[name] == 2 and name in by_name:
            paired[stem] = by_name[name]
    return paired
