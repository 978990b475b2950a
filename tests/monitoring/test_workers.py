"""A run's scorer merges what is scored beside each worker."""

import math
from itertools import pairwise

import pytest
from prometheus_client import generate_latest

from captionbench.api.running.followed_log import LiveSinks
from captionbench.api.running.following import Following, WorkerNews
from captionbench.api.running.worker_scoring import WorkerFold
from captionbench.api.stored.open import open_source
from captionbench.harness.run import records
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.log import LogReader, LogWriter
from tests.support.logs import final, lines_of, spoken, stream_log, worker_log, write_run
from tests.support.prometheus import Samples, assert_equal_to_row
from tests.support.troubled_workers import INFO, REFERENCES, ended


class Cluster:
    """Worker 3 is lost after 20 s, and its log is scored again from the run folder."""

    def __init__(self, path, show=False):
        self.folder = RunFolder(write_run(path, REFERENCES.values(), [], INFO))
        self.following = Following([self.folder], {}, LiveSinks(show))
        whole = {str(worker): ended(worker, "whole", 1) for worker in (1, 2, 3)}
        self.logs = whole | {"3": [record for record in whole["3"] if record.at <= 20]}
        self.writers = {name: LogWriter(self.folder.log, name, 20_000) for name in self.logs}
        self.folds = {name: WorkerFold(self.folder, name, show) for name in self.logs}

    def play(self, start_s, end_s):
        for name, log in self.logs.items():
            while log and log[0].at < end_s:
                self.writers[name].write(lines_of([log.pop(0)]))
            if fold := self.folds.get(name):
                fold.read()
                self.tell(name, fold.report(fold.has_ended))
                if fold.has_ended:
                    del self.folds[name]
        if start_s <= 25 < end_s:
            del self.folds["3"]
            self.writers["3"].write(lines_of([records.WorkerEnded(20, "3", "lost")]))
            self.tell("3", None)
        if start_s <= 35 < end_s:
            self.folds["3"] = WorkerFold(self.folder, "3", False)
        self.following.read()
        self.following.metrics.refresh()
        return Samples(generate_latest(self.following.metrics).decode())

    def tell(self, name, report):
        self.following.take(WorkerNews(self.folder, name, report))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster") / "run")
    steps = pairwise([0, 10, 20, 30, 35, 45, math.inf])
    pages = {end_s: cluster.play(start_s, end_s) for start_s, end_s in steps}
    scored, _ = cluster.following.finish()
    return cluster.folder, pages, scored.summary


def test_the_summary_and_the_metrics_are_those_of_the_stored_log(played):
    folder, _, summary = played
    assert summary == open_source(folder.path).fold()
    assert summary["harness"]["lost_workers"] == 1
    written = Samples(folder.metrics_file.read_text())
    for row in (row for row in summary["results"] if row["subset"] is None):
        assert_equal_to_row(written, row["endpoint"], row)
    assert len(folder.predictions_file("b", "clean").read_text().splitlines()) == 3


def test_no_counter_falls_when_a_worker_is_lost_but_its_streams_are_gone_at_once(played):
    _, pages, _ = played
    for name in ("timed_words_total", "failures_total", "send_lateness_seconds_count"):
        counts = [page(name) for page in pages.values()]
        assert counts == sorted(counts) and counts[0] < counts[-1]
    assert [pages[at]("active_streams", endpoint="b") for at in (10, 35)] == [6, 2]


def test_the_closed_parts_of_every_worker_are_compressed(played):
    folder, *_ = played
    plain = sorted(part.name[0] for part in folder.log.glob("*.jsonl"))
    assert plain == ["1", "2", "3"] and len(list(folder.log.glob("*.gz"))) > 3


def test_the_terminal_tells_a_trouble_that_every_worker_has_once(tmp_path, capsys):
    Cluster(tmp_path / "run", show=True).play(0, math.inf)
    warnings = [line for line in capsys.readouterr().err.splitlines() if " a: no 0." in line]
    assert 1 <= len(warnings) <= 2  # the endpoint dropped connections, or refused the key


def test_a_report_that_comes_between_two_snapshots_reaches_the_page_with_no_other(tmp_path):
    def streams_on_the_page():
        following.read()
        return Samples(generate_latest(following.metrics).decode())("streams_total")

    cluster = Cluster(tmp_path / "run")
    following = cluster.following
    following._sinks = LiveSinks(metrics_port=1)  # as if it were served
    following._snapshots._due_at = math.inf
    cluster.writers["1"].write(lines_of(cluster.logs["1"]))
    cluster.folds["1"].read()
    cluster.tell("1", cluster.folds["1"].report(is_last=True))
    assert streams_on_the_page() == 0
    following._snapshots._due_at = 0
    assert streams_on_the_page() > 0


def test_a_workers_report_does_not_grow_with_its_captions(tmp_path):
    def report_bytes(streams):
        clip, shown = spoken("one two three"), {n + 0.5: final(f"w{n}", n) for n in range(1, 9)}
        logs = (stream_log({0.0: "a"}, shown, stream=str(n), lane=n, end=9) for n in range(streams))
        folder = RunFolder(write_run(tmp_path / str(streams), [clip], worker_log(*logs)))
        fold = WorkerFold(folder, "w", is_shown=True)
        fold.read()
        return len(fold.report().content)

    assert report_bytes(200) < 1.05 * report_bytes(2)


def test_a_copy_of_a_log_loses_only_the_parts_that_were_read(tmp_path):
    writer, reader = LogWriter(tmp_path, "1", part_bytes=1), LogReader(tmp_path, ["1"])
    ticks = [records.Tick(at, "1") for at in range(5)]
    read = []
    for tick in ticks:
        writer.write(lines_of([tick]))
        reader.discard_read_parts()
        read += reader.new_records()
    assert read == ticks and len(list(tmp_path.iterdir())) == 2
