"""Logs of runs with no transcript, written out as a perfect finder would."""

import random
from itertools import count

from captionbench.harness.captions import Caption
from captionbench.harness.display import DisplayRow
from captionbench.harness.findings import FoundWord, Misfit, Span
from captionbench.harness.run import records
from captionbench.harness.run.info import EndpointInfo, RunInfo, ScoringSettings
from captionbench.harness.scoring.fold import Fold
from tests.support.logs import Scored

WORD_S = 0.5
PIECE_S = 10
_WORDS = ["the", "the", "the", "a", "of", "and", "news", "rain", "bridge", "storm", "today"]


def watch_info(*labels, window_s=60):
    endpoints = tuple(EndpointInfo(label, "watch", "watched") for label in labels or ["news"])
    scoring = ScoringSettings(window_s=window_s)
    return RunInfo(endpoints, scoring=scoring, soak=True, no_transcript=True)


def never(_at):
    return False


def between(start, end):
    return lambda at: start < at <= end


def channel_log(
    seconds,
    delay=lambda at: 4.0,
    *,
    name="news",
    rows=False,
    findings_late_s=70,
    music=never,
    lost=never,
    unfound=never,
    misfit=lambda at: None,
    down=never,
):
    """Two words a second, each shown `delay` after its end. The rest are told a word's end."""
    chance, due, line, above = random.Random(1), [], [], ""
    pieces = {}
    yield from (records.WorkerStarted(0, name), records.StreamOpened(0, name, name, name, "clean"))
    yield records.Connected(0, name, 0.1, 0)
    said, segments = count(1), count()
    end = next(said) * WORD_S
    for now in range(1, seconds + 1):
        while end <= min(now + 10, seconds):
            text, span = chance.choice(_WORDS), Span(end - WORD_S, end)
            piece = pieces.setdefault(int(span.start // PIECE_S), ([], [], [], []))
            if not (music(end) or down(end)):
                piece[1].append(span)
                at = end + delay(end)
                if lost(end):
                    piece[2].append(span)
                elif 0 < at <= seconds and not down(at):
                    due.append((at, text))
                    if kind := misfit(end):
                        piece[3].append(Misfit(kind, span.start, span.end, text))
                    elif not unfound(end):
                        piece[0].append(FoundWord(text, span.start, end, at))
            end = next(said) * WORD_S
        due.sort(key=lambda word: word[0])
        while due and due[0][0] <= now:
            at, text = due.pop(0)
            if not rows:
                yield records.CaptionsShown(at, name, (Caption(next(segments), text, True),))
                continue
            if len(line) == 5:
                above, line = " ".join(line), []
            line.append(text)
            yield records.RowsShown(at, name, (DisplayRow(above, 0), DisplayRow(" ".join(line), 1)))
        if down(now) and not down(now - 1):
            yield records.Failure(now, name, "dropped", "the stream ended")
            yield records.Disconnected(now, name, now)
        elif down(now - 1) and not down(now):
            yield records.Connected(now, name, 0.1, now)
        if not (music(now) or down(now)):
            yield records.SpeechHeard(now, name, now - 1, now)
        for number in sorted(pieces):
            until = min((number + 1) * PIECE_S, seconds)
            if now >= min(until + findings_late_s, seconds):
                found = map(tuple, pieces.pop(number))
                yield records.Examined(now, name, number * PIECE_S, until, *found)
        yield records.Tick(now, name)
    yield records.StreamEnded(seconds, name, "finished")
    yield records.WorkerEnded(seconds, name, "finished")


def score_channel(log, info=None, references=()):
    clips = []
    fold = Fold(info or watch_info(), {("clean", r.id): r for r in references}, clips.append)
    for record in log:
        fold.feed(record)
    fold.finish()
    return Scored(fold.summary(), clips)
