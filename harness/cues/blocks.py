"""Cutting SRT or WebVTT into cues. Text is kept, or its line is named: none is dropped."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from captionbench.harness.errors import InputError
from captionbench.harness.machine.text_files import read_lines

TIME = r"(?:(\d{1,6}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d{1,9}))?"
# Settings such as "align:start" may follow the times, but words may not.
_TIME_LINE = re.compile(rf"{TIME}\s*-->\s*{TIME}(?P<settings>\s[^:]*+:.*)?", re.ASCII)
_TWO_TIMES = re.compile(r"\d+:[\d:]+[.,]\d{3}\W{1,9}\d+:\d")
# Joined segments of a stream repeat the header.
_NOT_A_CUE = re.compile(r"(?:NOTE|(?i:WEBVTT))(?:\s.*)?|STYLE|REGION|(?:::cue|[.#]\w).*\{")
_LINE = re.compile(r"\bline:(-?\d{1,3}(?:\.\d{1,9})?)(%?)")
_ROW_PERCENT = 5.33


@dataclass
class Block:
    start_s: float
    end_s: float
    lines: list[str] = field(default_factory=list)
    settings: str = ""
    part: int = 0  # which segment of a stream it stands in
    shift_s: float = 0.0  # to add to its time tags

    @cached_property
    def height(self) -> float:
        """How far down the screen it stands, in percent."""
        if not (line := _LINE.search(self.settings)):
            return 100.0
        number = float(line[1])
        return number if line[2] else number * _ROW_PERCENT + 100 * (number < 0)


def seconds(hours: str | None, minutes: str, whole: str, fraction: str | None) -> float:
    milliseconds = round(float(f"0.{fraction or 0}") * 1000)
    return (((int(hours or 0) * 60 + int(minutes)) * 60 + int(whole)) * 1000 + milliseconds) / 1000


def read_blocks(path: Path) -> list[Block]:
    return blocks_in(read_lines(path), str(path))


def blocks_in(written: Iterable[str], name: str) -> list[Block]:
    lines = [line.strip() for line in written]
    is_vtt = next(filter(None, lines), "").upper().startswith("WEBVTT")
    blocks: list[Block] = []
    in_comment, part = False, 0
    for index, line in enumerate(lines):
        place = f"{name}:{index + 1}"
        starts_paragraph = not index or not lines[index - 1]
        if times := _TIME_LINE.fullmatch(line):
            blocks.append(_block(times, place, part))
            in_comment = False
        elif _is_meant_as_times(line, in_comment):
            example = "00:01:02,500 --> 00:01:04,000".replace(",", "." if is_vtt else ",")
            raise InputError(
                f"{place}: the cue's times cannot be read, so its words would be lost; "
                f"write them on a line of their own, as {example}"
            )
        elif not line:
            in_comment = False
        elif in_comment or (is_vtt and starts_paragraph and _NOT_A_CUE.fullmatch(line)):
            part += not in_comment and line.upper().startswith("WEBVTT")
            in_comment = True
        elif _names_a_cue(lines, index, is_vtt):
            continue
        elif not blocks:
            raise InputError(
                f"{place}: text before the first cue has no time; remove it, or check that this "
                "is SRT or WebVTT"
            )
        elif starts_paragraph and line.isdigit() and blocks[-1].lines and not is_vtt:
            raise InputError(f"{place}: cue {line[:20]} has no times; add them, or remove the cue")
        else:
            blocks[-1].lines.append(line)
    return blocks


def _is_meant_as_times(line: str, in_comment: bool) -> bool:
    if "-->" in line:
        return re.search(r"\d:", line) is not None
    return not in_comment and _TWO_TIMES.match(line) is not None


def _block(times: re.Match[str], place: str, part: int) -> Block:
    start_s, end_s = seconds(*times.groups()[:4]), seconds(*times.groups()[4:8])
    if end_s < start_s:
        raise InputError(f"{place}: the cue ends before it starts; correct its times")
    return Block(start_s, end_s, settings=(times["settings"] or "").strip(), part=part)


def _names_a_cue(lines: list[str], index: int, is_vtt: bool) -> bool:
    """Whether a line is the number or id of the cue that follows, and not the last one's text."""
    following = [line for line in lines[index + 1 : index + 3] if line][:1]
    if not following or not _is_meant_as_times(following[0], in_comment=False):
        return False
    is_adjacent, starts_paragraph = bool(lines[index + 1]), not index or not lines[index - 1]
    if is_vtt:
        return is_adjacent and starts_paragraph
    # SRT is also written with no empty lines, or with one after every line.
    before = next((line for line in reversed(lines[max(index - 2, 0) : index]) if line), "")
    return lines[index].isdigit() and (is_adjacent or (starts_paragraph and "-->" not in before))
