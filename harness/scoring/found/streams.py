"""The streams of a run with no transcript, between the log and the judge."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from captionbench.harness.captions import Note
from captionbench.harness.errors import InputError
from captionbench.harness.findings import Span
from captionbench.harness.plain_text import clock
from captionbench.harness.reference import Reference
from captionbench.harness.run import records
from captionbench.harness.run.info import RunInfo, ScoringSettings
from captionbench.harness.run.records import Record
from captionbench.harness.scoring.found.right_now import RightNow
from captionbench.harness.scoring.found.spells import StreamSpells
from captionbench.harness.scoring.found.waiting import EARLY_S, HORIZON_S, Waiting
from captionbench.harness.scoring.found.watch import FoundWatch
from captionbench.harness.scoring.rows.live_state import LiveState
from captionbench.harness.scoring.rows.sound import IN_A_LOOP
from captionbench.harness.scoring.rows.table import Results
from captionbench.harness.scoring.timing.tokens import Reader

_JUST_S = 0.001

References = Mapping[tuple[str, str], Reference]


def for_no_transcript(info: RunInfo, references: References) -> tuple[RunInfo, References]:
    """With room for any delay, and with a clip that stands for a channel's sound."""
    for endpoint in info.endpoints:
        if endpoint.returns_media and endpoint.route != "watched":
            raise InputError(
                f"{endpoint.label}: its captions come back in a stream, which --no-transcript "
                "cannot time; give that stream to `captionbench watch`"
            )
    if info.scoring.horizon_s not in (ScoringSettings().horizon_s, HORIZON_S):
        raise InputError("--horizon needs a transcript; with none, delays up to 60 s are measured")
    scoring = replace(info.scoring, early_s=EARLY_S, horizon_s=HORIZON_S)
    channel = Reference("", "", language=info.language, has_text=False)
    channels = {(condition, ""): channel for condition in info.conditions}
    return replace(info, scoring=scoring), references or channels


@dataclass
class _Stream:
    waiting: Waiting = field(default_factory=Waiting)
    right_now: RightNow = field(default_factory=lambda: RightNow(0.0))
    opinions: list[records.SecondOpinion] = field(default_factory=list)
    spells: StreamSpells | None = None
    watch: FoundWatch | None = None
    joined_at: list[float] = field(default_factory=list)  # until a word after it has been found
    sought_until: float = -math.inf  # captions after this have not been held against the sound
    is_in_a_loop: bool = False  # or has been


class FoundStreams:
    """Takes every record, and gives it to `feed` once the judge can use it."""

    def __init__(
        self,
        info: RunInfo,
        results: Results,
        feed: Callable[[Record], None],
        reference_of: Callable[[str, str], Reference],
        reader_of: Callable[[str], Reader],
    ) -> None:
        self._info = info
        self._results = results
        self._feed = feed
        self._reference_of = reference_of
        self._reader_of = reader_of
        self._watched = {each.label for each in info.endpoints if each.route == "watched"}
        self._streams: defaultdict[str, _Stream] = defaultdict(_Stream)
        self._endings: dict[str, records.WorkerEnded] = {}  # of workers whose streams still wait

    def opened(self, watch: FoundWatch) -> None:
        opened = watch.opened
        stream = self._streams[opened.stream]
        watch.begin(is_watched=opened.endpoint in self._watched)
        # Captions are read long before their clip's words have been found.
        watch.screen.reader = self._reader_of(self._info.language)
        stream.watch, stream.right_now = watch, RightNow(opened.at)
        stream.spells = StreamSpells(self._results, opened, watch.lane)
        stream.waiting.open(opened, watch.is_watched)

    def take(self, record: Record) -> None:
        name: str | None = getattr(record, "stream", None)
        if isinstance(record, records.WorkerEnded):
            self._endings[record.worker] = record
            self._end_workers()
        elif name is None or isinstance(record, records.StreamOpened):
            self._feed(record)
        else:
            self._take(self._streams[name], record)

    def advance(self, names: list[str], now: float) -> None:
        for stream in [self._streams[name] for name in names]:
            waiting = stream.waiting
            if not waiting.has_ended:
                waiting.now = max(waiting.now, now)
                self._release(stream)
                assert stream.watch
                stream.watch.advance(min(now, waiting.limit))

    def finish(self) -> None:
        for stream in list(self._streams.values()):
            if stream.watch and not stream.waiting.has_ended:
                stream.watch.unheard.append(Span(stream.sought_until + _JUST_S, math.inf))
            stream.waiting.expect_nothing_more()
            self._release(stream)
        self._streams.clear()
        self._end_workers()

    def live(self, states: dict[tuple[str, str], LiveState]) -> None:
        """What is awaited is not known, so other gauges take the place of those."""
        for state in states.values():
            state.caption_lag_s = state.caption_age_s = state.overdue_words = None
            state.active_streams = 0
        for opened, stream in self._open_streams():
            if stream.waiting.has_ended:
                continue
            state, now = states[opened.endpoint, opened.condition], stream.right_now
            state.active_streams += 1
            state.down_streams += now.has_failed
            state.uncaptioned_s = max(state.uncaptioned_s, now.uncaptioned_s(stream.waiting.now))
            if now.delay_s is not None and not now.is_down:
                state.found_delay_s = max(now.delay_s, state.found_delay_s or now.delay_s)

    def _open_streams(self) -> Iterator[tuple[records.StreamOpened, _Stream]]:
        return ((s.waiting.opened, s) for s in self._streams.values() if s.waiting.opened)

    def _take(self, stream: _Stream, record: Record) -> None:
        waiting = stream.waiting
        if isinstance(record, records.Examined):
            waiting.pieces.append(record)
        elif isinstance(record, records.SecondOpinion):
            stream.opinions.append(record)
        elif isinstance(record, records.SpeechHeard):
            stream.right_now.see(record)
        elif waiting.opened is None:
            self._feed(record)  # the fold knows what to say of a stream that is not open
        elif isinstance(record, records.ClipScheduled):
            reference = self._reference_of(waiting.opened.condition, record.clip)
            waiting.schedule(record, reference.duration_s or 0.0)
            assert stream.watch
            stream.watch.screen.reader = self._reader_of(reference.language)
        else:
            stream.right_now.see(record)
            waiting.hold(record)
            if waiting.is_watched and isinstance(record, records.Connected):
                stream.joined_at.append(record.at)
        self._release(stream)

    def _release(self, stream: _Stream) -> None:
        waiting, spells, watch = stream.waiting, stream.spells, stream.watch
        if not (spells and watch):
            return
        opened = watch.opened
        for piece in waiting.new_pieces():
            stream.right_now.see(piece)
            _note_unheard(stream, watch, piece)
            spells.add(piece, waiting.clip_at)
            if piece.in_a_loop and not stream.is_in_a_loop:
                stream.is_in_a_loop = True
                watch.health.add_note(Note("warning", IN_A_LOOP))
        while stream.opinions:
            watch.health.sound.add_opinion(stream.opinions.pop(), self._info.language)
        for clip, end, words in waiting.ready_clips():
            about = self._reference_of(opened.condition, clip.clip)
            if waiting.is_watched:
                name = f"{opened.endpoint} at {clock(clip.start + self._results.windows.offset_s)}"
                about = replace(about, id=name, duration_s=end - clip.start)
            watch.schedule_found(clip, about, words, spells.take_until(end))
        limit = waiting.limit
        while waiting.held and waiting.held[0].at <= limit:
            record = waiting.held.popleft()
            self._feed(record)
            if isinstance(record, records.StreamEnded):
                del self._streams[opened.stream]
                self._end_workers()
                return

    def _end_workers(self) -> None:
        if self._endings:
            busy = {opened.worker for opened, _ in self._open_streams()}
            for worker in [worker for worker in self._endings if worker not in busy]:
                self._feed(self._endings.pop(worker))


def _note_unheard(stream: _Stream, watch: FoundWatch, piece: records.Examined) -> None:
    """For as long as its delay, a channel's first captions are of what came before we joined."""
    shown = (word.shown_at for word in piece.words)
    stream.sought_until = max(stream.sought_until, piece.end, *shown)
    for at in [at for at in stream.joined_at if at < piece.end]:
        first = next((word for word in piece.words if word.end > at), None)
        if first:
            watch.unheard.append(Span(at, at + first.shown_at - first.end))
        if first or piece.end > at + HORIZON_S:
            stream.joined_at.remove(at)
