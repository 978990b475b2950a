"""--batch: whole clips with no pacing, for accuracy and request latency."""

import asyncio
from collections.abc import Sequence

from captionbench.harness.captions import Caption, Note
from captionbench.harness.engine.link import Link
from captionbench.harness.engine.spool import SpooledClip
from captionbench.harness.engine.stream import Seat
from captionbench.harness.engine.waiting import either
from captionbench.harness.errors import EndpointError
from captionbench.harness.reference import Prediction
from captionbench.harness.run.records import CaptionsShown, Noted, Record, Transcribed

_PATIENCE_S = 600  # retries and rate limits happen within it
_SLOWEST_REAL_TIME_FACTOR = 10
_FROZEN = Note("warning", "captionbench stood still during a request, so its time is left out")


async def transcribe_lane(seat: Seat, clips: Sequence[SpooledClip]) -> None:
    for clip in clips:
        seat.stage.log(await _transcribe(seat, clip))


async def _transcribe(seat: Seat, clip: SpooledClip) -> Transcribed:
    clock, target = seat.stage.clock, seat.target
    records: list[Record] = []
    await seat.turns.wait()
    link = Link(target, "", clock, records.append, language=clip.language)
    link.attach(clock.now())
    times_frozen = _times_frozen(seat)
    try:
        request_s = await _request(seat, clip, link)
    finally:
        link.abort()

    notes = tuple(record.note for record in records if isinstance(record, Noted))
    if _times_frozen(seat) > times_frozen:
        request_s, notes = None, (*notes, _FROZEN)
    screen = {
        caption.segment: caption
        for record in records
        if isinstance(record, CaptionsShown)
        for caption in record.captions
    }
    captions = [screen[segment] for segment in sorted(screen)]
    prediction = _prediction(clip.id, captions, notes, None if link.error else request_s)
    failure = str(link.error) if link.error else None
    kind = link.error.kind if link.error else None
    return Transcribed(
        clock.now(), target.label, seat.round.condition, prediction, failure, notes, kind
    )


def _times_frozen(seat: Seat) -> int:
    guard = seat.stage.freezes
    assert guard
    guard.beat(seat.stage.clock.now())  # an answer may be the first thing to run after a freeze
    return guard.times_frozen


async def _request(seat: Seat, clip: SpooledClip, link: Link) -> float | None:
    """Seconds from the clip's last sample to the end of its answer."""
    await link.renew_keys()
    connection = await link.connect()
    if connection is None:
        return None
    room = asyncio.Event()
    link.on_writable = room.set
    rate = seat.target.traits.sample_rate
    timeout_s = _PATIENCE_S + _SLOWEST_REAL_TIME_FACTOR * clip.audio.samples / rate
    try:
        async with asyncio.timeout(timeout_s):
            for block in seat.reader.blocks(clip.audio):
                room.clear()
                if not link.end.is_set() and not connection.write(block):
                    await either(room, link.end)
    except TimeoutError:
        link.ended(EndpointError("the endpoint stopped reading", "blocked"))
    asked_at = seat.stage.clock.now()
    if not link.end.is_set():
        await link.close(timeout_s)
    return seat.stage.clock.now() - asked_at


def _prediction(
    clip_id: str, captions: Sequence[Caption], notes: Sequence[Note], request_s: float | None
) -> Prediction:
    lost_s = sum(note.values.get("lost_s", 0) for note in notes)
    costs = [note.values["cost_usd"] for note in notes if "cost_usd" in note.values]
    return Prediction(
        clip_id,
        " ".join(filter(None, (caption.text.strip() for caption in captions))),
        sounds=tuple(sound for caption in captions for sound in caption.sounds),
        speaker=next(filter(None, (caption.speaker for caption in captions)), None),
        keyword=next(filter(None, (caption.keyword for caption in reversed(captions))), None),
        intent=next(filter(None, (caption.intent for caption in reversed(captions))), None),
        latency_ms=None if request_s is None else round((request_s - lost_s) * 1000, 1),
        cost_usd=sum(costs) if costs else None,
    )
