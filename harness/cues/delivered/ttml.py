"""A TTML document (IMSC, EBU-TT, SMPTE-TT, DFXP) as the screens that it describes. No I/O.

ttconv reads the times and styles. Its own screens cost a pass over the document each, so the text
is swept here instead.
"""

import logging
import math
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby, pairwise
from logging.handlers import BufferingHandler
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ElementTree, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring
from ttconv import model
from ttconv.imsc.reader import to_model
from ttconv.style_properties import DisplayType, StyleProperties, VisibilityType

from captionbench.harness import limits
from captionbench.harness.cues.delivered.reading import unreadable_kind
from captionbench.harness.cues.delivered.timecode import Counting
from captionbench.harness.display import Display, DisplayRow
from captionbench.harness.errors import InputError

TT = "{http://www.w3.org/ns/ttml}"
_PARAMETER = "{http://www.w3.org/ns/ttml#parameter}"
_STYLE = "{http://www.w3.org/ns/ttml#styling}"
_ID = "{http://www.w3.org/XML/1998/namespace}id"
_LOOK = re.compile(r"\{.*[#:]styl(?:e|ing)\}(?!(?:display|visibility|ruby)$)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?", re.ASCII)
_DRAFT_NAMESPACE = re.compile(r"http://www\.w3\.org/2006/\d\d/ttaf1")
_HARMFUL = re.compile(
    r"Bad (?:begin|end|dur|ttp:time)|ttp:(?:frame|tick)Rate|(?i:children|one body)"
)
NEVER_S = 10**12
_ONE_LISTENER = threading.RLock()  # live channels share a process, and so ttconv's logger


@dataclass(frozen=True, slots=True)
class _Timed:
    """An element of ttconv's model, with its times counted from the document's start."""

    element: Any
    begin_s: float
    end_s: float


@dataclass(frozen=True, slots=True, order=True)
class _TextRun:
    """Text with one style. Runs sort as they are read."""

    height: float
    number: int
    paragraph: int
    text: str


class TextSpell(NamedTuple):
    run: _TextRun
    begin_s: float
    end_s: float


def parse_ttml(text: str, place: str) -> Element:
    try:
        root: Element = fromstring(_DRAFT_NAMESPACE.sub(TT[1:-1], text.lstrip()))
    except ParseError as error:
        line = error.position[0] + text.count("\n", 0, len(text) - len(text.lstrip()))
        cause = str(error).partition(":")[0]
        raise InputError(f"{place}:{line}: not well-formed XML ({cause})") from error
    except DefusedXmlException as error:
        raise InputError(f"{place}: declares XML entities; save it without a DOCTYPE") from error
    if root.tag != f"{TT}tt":
        raise InputError(f"{place}: is XML, but not TTML, whose root is <tt> in {TT[1:-1]}")
    return root


def counting_of(root: Element) -> Counting | None:
    """How its timecodes count. Outside the SMPTE time base, a second is always a second."""
    rate = root.get(f"{_PARAMETER}frameRate", "")
    if not (rate.isdecimal() and len(rate) < 4 and int(rate)):
        return None
    is_smpte = root.get(f"{_PARAMETER}timeBase") == "smpte"
    is_slow = root.get(f"{_PARAMETER}frameRateMultiplier", "").split() == ["1000", "1001"]
    drops = root.get(f"{_PARAMETER}dropMode") == "dropNTSC"
    return Counting(int(rate), is_smpte and is_slow, is_smpte and drops)


def ttml_displays(root: Element, place: str) -> list[Display]:
    return list(swept(ttml_spells(root, place), place))


def ttml_spells(root: Element, place: str) -> list[TextSpell]:
    """When each piece of text can be seen, in the document's order."""
    if root.get(f"{_PARAMETER}timeBase") == "clock":  # ttconv refuses it, but it reads alike
        root.set(f"{_PARAMETER}timeBase", "media")
    heights, has_pictures = _heights(root), any(map(_is_picture, root.iter()))
    _drop_looks(root)
    _leave_open(root)
    with _ttconv_errors(place):
        body = to_model(ElementTree(root)).get_body()
        chains = enumerate(_chains(body, ()) if body else ())
        spells = [spell for number, chain in chains for spell in _spells(number, chain, heights)]
    if has_pictures and not any(spell.run.text.strip() for spell in spells):
        raise unreadable_kind(place, "pictures of text")
    return spells


def _leave_open(root: Element) -> None:
    """ttconv ends an element with its last child, but forgets to add its own `begin`."""
    if not any(element.get("timeContainer") == "seq" for element in root.iter()):
        for element in root.iter():
            if element.attrib.keys() & {"begin", "end", "dur"} == {"begin"}:
                element.set("end", f"{NEVER_S}s")


def _is_picture(element: Element) -> bool:
    return element.tag.endswith("}image") or any("backgroundImage" in a for a in element.attrib)


@contextmanager
def _ttconv_errors(place: str) -> Iterator[None]:
    """It logs a time or an element that it cannot read, and goes on without."""
    logger, heard = logging.getLogger("ttconv"), BufferingHandler(capacity=2**62)
    with _ONE_LISTENER:
        logger.addHandler(heard)
        propagates, logger.propagate = logger.propagate, False
        try:
            yield
        except RecursionError as error:
            raise InputError(f"{place}: its elements are nested too deeply") from error
        except (ValueError, TypeError, AttributeError, ArithmeticError, RuntimeError) as error:
            raise InputError(f"{place}: not valid TTML ({error})") from error
        finally:
            logger.removeHandler(heard)
            logger.propagate = propagates
    for record in heard.buffer:
        if _HARMFUL.search(message := record.getMessage()):
            raise InputError(f"{place}: words or times would be lost ({message[:80]}); correct it")


def _timed(element: Any, begin: Any, end: Any, parent: _Timed | None) -> _Timed:
    origin_s, last_s = (parent.begin_s, parent.end_s) if parent else (0.0, math.inf)
    end_s = last_s if end is None else min(round(origin_s + end, 6), last_s)
    return _Timed(element, round(origin_s + (begin or 0), 6), end_s)


def _chains(element: Any, above: tuple[_Timed, ...]) -> Iterator[tuple[_Timed, ...]]:
    """For each text and line break, the elements from the body down to it."""
    parent = above[-1] if above else None
    chain = (*above, _timed(element, element.get_begin(), element.get_end(), parent))
    if isinstance(element, model.Text | model.Br):
        yield chain
    elif not isinstance(element, model.Rt | model.Rtc | model.Rp):  # ruby is not speech
        for child in element:
            yield from _chains(child, chain)


def _spells(
    number: int, chain: tuple[_Timed, ...], heights: dict[str | None, float]
) -> Iterator[TextSpell]:
    """The stretches of time in which the last of a chain can be seen."""
    leaf, parent = chain[-1], chain[-2].element
    text = "\n" if isinstance(leaf.element, model.Br) else leaf.element.get_text()
    if isinstance(leaf.element, model.Text) and parent.get_space().value != "preserve":
        text = text.replace("\n", " ")
    paragraph = next((each.element for each in chain if isinstance(each.element, model.P)), None)
    regions = (each.element.get_region() for each in reversed(chain))
    region = next((each for each in regions if each is not None), None)
    run = _TextRun(
        0.0 if region is None else heights.get(region.get_id(), 0.0), number, id(paragraph), text
    )
    if region is not None:
        chain = (_timed(region, region.get_begin(), region.get_end(), None), *chain)
    begin_s, end_s = max(leaf.begin_s, chain[0].begin_s), min(leaf.end_s, chain[0].end_s)
    steps = [step for each in chain for step in _steps(each)]
    times = {begin_s, end_s, *(at for step in steps for at in (step.begin_s, step.end_s))}
    for first_s, last_s in pairwise(sorted(at for at in times if begin_s <= at <= end_s)):
        if _is_visible(chain, first_s):
            yield TextSpell(run, first_s, last_s)


def _steps(timed: _Timed) -> list[_Timed]:
    return [
        _timed(step, step.begin, step.end, timed)
        for step in timed.element.iter_animation_steps()
        if step.style_property in (StyleProperties.Display, StyleProperties.Visibility)
    ]


def _is_visible(chain: tuple[_Timed, ...], at: float) -> bool:
    visibility = None
    for each in chain[:-1]:
        styles = {name: each.element.get_style(name) for name in each.element.iter_styles()}
        for step in _steps(each):
            if step.begin_s <= at < step.end_s:
                styles[step.element.style_property] = step.element.value
        if styles.get(StyleProperties.Display) is DisplayType.none:
            return False
        visibility = styles.get(StyleProperties.Visibility, visibility)
    return visibility is not VisibilityType.hidden


def _heights(root: Element) -> dict[str | None, float]:
    """Where each region starts, as a share of the screen from its top."""

    def second(pair: str | None, default: float) -> float:
        numbers = _NUMBER.findall(pair or "")
        return float(numbers[1]) if len(numbers) == 2 else default

    cells = second(root.get(f"{_PARAMETER}cellResolution"), 15)
    whole = {"c": cells, "x": second(root.get(f"{_STYLE}extent"), 1080)}
    origins = {r.get(_ID): r.get(f"{_STYLE}origin", "").strip() for r in root.iter(f"{TT}region")}
    return {name: second(at, 0) / (whole.get(at[-1:]) or 100) for name, at in origins.items()}


def _drop_looks(root: Element) -> None:
    """Only what hides text matters here, and ttconv refuses styles that EBU-TT allows."""
    for element in root.iter():
        for name in list(filter(_LOOK.match, element.attrib)):
            del element.attrib[name]


def swept(spells: list[TextSpell], place: str) -> Iterator[Display]:
    changes: defaultdict[float, list[tuple[_TextRun, bool]]] = defaultdict(list)
    for run, begin_s, end_s in spells:
        changes[begin_s].append((run, True))
        changes[end_s].append((run, False))
    shown: set[_TextRun] = set()
    before: tuple[DisplayRow, ...] = ()
    for at in sorted(at for at in changes if at < NEVER_S):
        shown -= {run for run, begins in changes[at] if not begins}
        shown |= {run for run, begins in changes[at] if begins}
        if len(shown) > limits.TTML_RUNS_AT_ONCE:
            raise InputError(
                f"{place}: at {at:.1f} s, over {limits.TTML_RUNS_AT_ONCE:,} pieces of text are on "
                "the screen at once; give each paragraph a begin and an end"
            )
        paragraphs = groupby(sorted(shown), lambda run: run.paragraph)
        text = "\n".join("".join(run.text for run in runs) for _, runs in paragraphs)
        rows = tuple(DisplayRow(" ".join(row.split())) for row in text.split("\n") if row.strip())
        if rows != before:
            yield Display(at, rows)
        before = rows
