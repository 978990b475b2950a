"""Run logs written out by hand, and their scores."""

from dataclasses import dataclass

import msgspec

from captionbench.harness.captions import Caption
from captionbench.harness.reference import Reference, Word
from captionbench.harness.run import records
from captionbench.harness.run.folder import PlayedClip, RunFolder, to_json
from captionbench.harness.run.info import EndpointInfo, RunInfo, ScoringSettings
from captionbench.harness.run.log import LogBuffer, LogWriter
from captionbench.harness.scoring.fold import Fold


def spoken(text, id="a", word_s=1.0, **fields):
    """A clip whose nth word ends n * word_s into it."""
    words = tuple(Word(word, n * word_s, (n + 1) * word_s) for n, word in enumerate(text.split()))
    return Reference(id, text, **{"words": words, "duration_s": len(words) * word_s} | fields)


def final(text, segment=0, **fields):
    return Caption(segment, text, True, **fields)


def partial(text, segment=0, **fields):
    return Caption(segment, text, **fields)


def messages(shown, stream="s"):
    """From {time: text, caption or list of captions}. A text is a partial of segment 0."""
    for at, given in shown.items():
        captions = given if isinstance(given, list) else [given]
        captions = [partial(each) if isinstance(each, str) else each for each in captions]
        yield records.CaptionsShown(at, stream, tuple(captions))


def stream_log(
    starts, shown, *also, stream="s", worker="w", t0=0.0, end=None, outcome="finished", lane=0
):
    """One stream with one connection. `starts` is {start: clip id}; `also` are further records."""
    middle = sorted([*messages(shown, stream), *also], key=lambda record: record.at)
    end = end or max([t0, *starts, *(record.at for record in middle)]) + 60
    return [
        records.StreamOpened(t0, stream, worker, "e", "clean", lane),
        records.Connected(t0, stream, 0.1, t0),
        *(records.ClipScheduled(t0, stream, clip, start) for start, clip in starts.items()),
        *middle,
        records.Disconnected(end, stream, end),
        records.StreamEnded(end, stream, outcome),
    ]


def worker_log(*streams, worker="w", outcome="finished"):
    """The streams' records in order of time, with a tick each second."""
    log = [record for stream in streams for record in stream]
    end = max(record.at for record in log)
    log += (records.Tick(float(at), worker, {1: 50}) for at in range(1, int(end) + 1))
    log.sort(key=lambda record: record.at)
    ending = [records.WorkerEnded(end, worker, outcome)] if outcome else []
    return [records.WorkerStarted(0.0, worker), *log, *ending]


def run_info(soak=False, **settings):
    return RunInfo((EndpointInfo("e", "test"),), scoring=ScoringSettings(**settings), soak=soak)


def new_fold(references, on_clip=None, **settings):
    by_id = {("clean", reference.id): reference for reference in references}
    return Fold(run_info(**settings), by_id, on_clip)


@dataclass
class Scored:
    summary: dict
    clips: list

    @property
    def row(self):
        return self.summary["results"][0]

    @property
    def words(self):
        return [word for clip in self.clips for word in clip.words]

    @property
    def settled(self):
        return [word.settled_s for word in self.words]

    @property
    def texts(self):
        return [clip.captioned.prediction.text for clip in self.clips]


def score_log(references, log, **settings):
    clips = []
    fold = new_fold(references, clips.append, **settings)
    for record in log:
        fold.feed(record)
    fold.finish()
    return Scored(fold.summary(), clips)


def score_clip(text, shown, *also, end=None, outcome="finished", **settings):
    """One clip from time 0, on one stream. A text is `spoken` at a word a second."""
    reference = spoken(text) if isinstance(text, str) else text
    stream = stream_log({0.0: reference.id}, shown, *also, end=end, outcome=outcome)
    return score_log([reference], worker_log(stream), **settings)


def write_run(path, references, log, info=None):
    """A run folder with no summary, as a crash would leave it."""
    folder = RunFolder.create(path)
    folder.info_file.write_bytes(to_json(info or run_info()))
    played = [PlayedClip("clean", reference) for reference in references]
    folder.played_file.write_bytes(msgspec.json.Encoder().encode_lines(played))
    LogWriter(folder.log, "w").write(lines_of(log))
    return path


def lines_of(log):
    lines = LogBuffer()
    for record in log:
        lines.append(record)
    return lines.take()
