"""The samples of a text track in MP4 or Matroska, as screens. No I/O."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from captionbench.harness.cues.blocks import Block
from captionbench.harness.cues.delivered.ttml import TextSpell, parse_ttml, swept, ttml_spells
from captionbench.harness.cues.delivered.ttml_cues import block_displays, ttml_blocks
from captionbench.harness.cues.delivered.ttml_series import ActiveDocument, in_turn
from captionbench.harness.display import Display
from captionbench.harness.errors import InputError
from captionbench.harness.machine.mp4_boxes import boxes

TEXT_CODECS = ("mov_text", "subrip", "srt", "text", "webvtt", "ass", "ssa", "wvtt", "stpp")
_ASS_FIELDS = 8  # before the text
_ASS_COMMENT = re.compile(r"\{[^{}]*\}")


@dataclass(frozen=True, slots=True)
class TextSample:
    """Its times are on the player's clock. Times inside it need `shift_s` added."""

    start_s: float
    end_s: float
    data: bytes
    shift_s: float


def codec_of(sample: bytes) -> str | None:
    """For the tracks that FFmpeg has no decoder for, and so does not name."""
    if sample[4:8] in (b"vttc", b"vtte", b"vtta"):
        return "wvtt"
    if re.search(rb"<(?:\w+:)?tt\s", sample[:4096]):
        return "stpp"
    return "dvb_teletext" if re.match(rb"[\x10-\x1f][\x02\x03\xff]\x2c", sample) else None


@dataclass(frozen=True, slots=True)
class SampleCues:
    blocks: list[Block] | None  # None if only its screens can say what it shows
    document: ActiveDocument | None = None  # of TTML


def sample_displays(codec: str, samples: Iterable[TextSample], place: str) -> Iterator[Display]:
    return cue_displays([sample_cues(codec, each, n, place) for n, each in enumerate(samples)])


def sample_cues(codec: str, sample: TextSample, number: int, place: str) -> SampleCues:
    if codec == "stpp":
        spells = list(_spells(sample, at := f"{place} at {sample.start_s:.1f} s"))
        # A paragraph that grows may go on in the next sample, which only its screens show.
        own = ttml_blocks(spells, may_grow=False)
        return SampleCues(
            own and [replace(block, part=number) for block in own],
            ActiveDocument(list(swept(spells, at)), sample.start_s, sample.end_s),
        )
    blocks = [
        Block(
            sample.start_s,
            sample.end_s,
            [line.strip() for line in text.splitlines() if line.strip()],
            shift_s=sample.shift_s,
            part=number if codec == "wvtt" else 0,
        )
        for text in _texts(codec, sample, place)
    ]
    return SampleCues(blocks)


def cue_displays(samples: Sequence[SampleCues]) -> Iterator[Display]:
    if any(sample.blocks is None for sample in samples):
        return in_turn(sample.document for sample in samples if sample.document)
    return block_displays(block for sample in samples for block in sample.blocks or ())


def _spells(sample: TextSample, place: str) -> Iterator[TextSpell]:
    """On the player's clock, and within the sample."""
    # Pictures may follow the document.
    document = re.split(rb"(?<=tt>)\s*\x89PNG", sample.data)[0]
    for run, begin_s, end_s in ttml_spells(parse_ttml(_decoded(document, place), place), place):
        begin_s = round(max(begin_s + sample.shift_s, sample.start_s), 6)
        end_s = round(min(end_s + sample.shift_s, sample.end_s), 6)
        if begin_s < end_s:
            yield TextSpell(run, begin_s, end_s)


def _texts(codec: str, sample: TextSample, place: str) -> list[str]:
    data, place = sample.data, f"{place} at {sample.start_s:.1f} s"
    if codec == "wvtt":
        return [
            _decoded(text, place) for cue in boxes(data, b"vttc") for text in boxes(cue, b"payl")
        ]
    if codec == "mov_text":  # a length, the text, and then its styles
        return [_decoded(data[2 : 2 + int.from_bytes(data[:2])], place)]
    if codec in ("ass", "ssa"):
        text = _ASS_COMMENT.sub("", _decoded(data, place).split(",", _ASS_FIELDS)[-1])
        return [text.replace("\\N", "\n").replace("\\n", " ").replace("\\h", " ")]
    return [_decoded(data, place)]


def _decoded(data: bytes, place: str) -> str:
    try:
        return data.decode("utf-8-sig").rstrip("\0")
    except UnicodeDecodeError as error:
        raise InputError(f"{place}: a caption is not UTF-8 text; export the track again") from error
