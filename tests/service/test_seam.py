"""A watched channel's log, whole and dealt out over two folders, must add up alike."""

import json
import time
from itertools import product

import msgspec
import numpy as np
import pytest

import captionbench
from captionbench.api.service import days as service_days
from captionbench.api.watching.seam import Seam
from captionbench.harness.findings import FoundWord, Span
from captionbench.harness.reference import Word
from captionbench.harness.run import records
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.info import CLEAN, EndpointInfo, RunInfo
from captionbench.harness.scoring.fold import Fold
from captionbench.scenarios.suites import load_suite
from captionbench.streamers.feeds.media import events
from tests.support.on_air import RATE, OnAir

LENGTH_S, LOST = 240, (96, 104)
INFO = RunInfo((EndpointInfo("tv", "watch", "watched"),), soak=True, no_transcript=True)


def channel_log(delay_s):
    names = map("".join, product("bdfgklmnprstvz", "aeiou", "bdgk", "o"))
    numbers = ["2:30", "25", "mg", "Dr.", "$60"]  # which are read by the language's own rules
    names = (each for at, name in enumerate(names) for each in [name, *numbers * (at % 25 == 1)])
    words = [Word(name, 12 + n * 0.7, 12.5 + n * 0.7) for n, name in enumerate([*names][:280])]
    log = [records.WorkerStarted(0, "0"), records.StreamOpened(0, "tv", "0", "tv", CLEAN)]
    log.append(records.Connected(0, "tv", 0.1, 0))
    log += [
        records.RowsShown(s.at, "tv", s.rows) for s in OnAir(None, words).screens(delay_s, LOST)
    ]
    log += [records.Tick(float(second), "0") for second in range(1, LENGTH_S + 1)]
    for start in range(0, LENGTH_S, 30):
        piece = Span(start, start + 30)
        found = tuple(
            FoundWord(w.text, w.start, w.end, w.end + delay_s)
            for w in words
            if start < w.end <= piece.end and not LOST[0] <= w.end < LOST[1]
        )
        gaps = (Span(*LOST),) * (start == 90)
        at = min(piece.end + 25, LENGTH_S)
        log.append(records.Examined(at, "tv", start, piece.end, found, (piece,), gaps))
    log += [records.Disconnected(LENGTH_S, "tv", LENGTH_S)]
    log += [records.StreamEnded(LENGTH_S, "tv", "finished")]
    log += [records.WorkerEnded(LENGTH_S, "0", "finished")]
    return sorted(log, key=lambda record: record.at)


def counts(log):
    fold = Fold(INFO, {})
    for record in log:
        fold.feed(record)
    fold.finish()
    summary = fold.summary()
    assert summary["complete"]
    [row], [tally], [health] = (
        summary["results"],
        fold.counts.results.rows.values(),
        fold.counts.results.health.values(),
    )
    first = row["latency_ms"]["first"]
    sound = (health.sound.ms[name] for name in ("examined", "speech", "uncaptioned"))
    words = (tally.counts[name] for name in ("shown_words", "sought_words", "found_words"))
    return [first["count"], first["count"] * first["mean"], *words, *sound]


@pytest.mark.parametrize(("delay_s", "seam_s"), [(3, 100), (20, 60), (-4, 130), (3, 170)])
def test_no_word_is_lost_or_counted_twice_at_midnight(delay_s, seam_s):
    whole, days = channel_log(delay_s), [bytearray(), bytearray()]
    seam = Seam(days[0].extend)
    for record in whole:
        if record == records.Tick(seam_s, "0"):
            seam.move_on(days[1].extend)
        seam.write(msgspec.json.encode(record) + b"\n")
    assert seam.is_settled.is_set()
    parts = [counts(msgspec.json.Decoder(records.Record).decode_lines(day)) for day in days]
    assert all(part[0] for part in parts)
    found = sum(len(each.words) for each in whole if isinstance(each, records.Examined))
    assert sum(part[0] for part in parts) == found
    assert list(map(sum, zip(*parts, strict=True))) == pytest.approx(counts(whole))


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_watch_as_a_service_finds_the_same_words_as_one_without_midnights(tmp_path, monkeypatch):
    programme = OnAir.of([*load_suite("demo").clips] * 8, tail_s=10)
    screens = list(programme.screens(3.0))

    def read_return(*_arguments, **_options):
        yield events.Began("planted", has_sound=True)
        for second in range(int(programme.length_s)):
            samples = np.array(programme.samples[second * RATE : (second + 1) * RATE])
            yield events.ReturnedSound(second, samples, None)
            yield from (events.ReturnedScreen(s, None) for s in screens if s.at // 1 == second)
            yield events.Reached(second + 1, None)
            time.sleep(0.05)
        yield events.Down("it is over", ended=True)

    def words(name, **options):
        out = tmp_path / name
        captionbench.watch("tv=http://127.0.0.1:1/unused.m3u8", out=out, **options)
        rows = [json.loads(path.read_bytes())["results"][0] for path in out.rglob("summary.json")]
        logged = (r for log in out.rglob("log") for r in RunFolder(log.parent).records())
        found = sum(len(each.words) for each in logged if isinstance(each, records.Examined))
        timed = sum(row["latency_ms"]["first"]["count"] for row in rows)
        return len(rows), found, sum(row["stability"]["shown_words"] for row in rows), timed

    monkeypatch.setattr("captionbench.api.watching.live.read_return", read_return)
    monkeypatch.setattr(service_days, "DAY_S", 4)
    _, *whole = words("whole", report=False)
    folders, *divided = words("divided", service=True)
    assert folders > 2
    assert divided == whole
    found, _, timed = whole
    assert timed == found > 500
