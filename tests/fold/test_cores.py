"""`score` on several cores gives what one fold gives."""

import pytest
from msgspec.structs import replace

from captionbench import score
from captionbench.api.stored import cores
from captionbench.api.stored.open import open_source
from captionbench.harness.errors import InputError
from captionbench.harness.run.log import LogWriter
from tests.support.logs import lines_of, write_run
from tests.support.troubled_workers import INFO, REFERENCES, ended


@pytest.fixture(autouse=True)
def counted_pieces(monkeypatch):
    pieces, count = [], cores._count
    monkeypatch.setattr(cores, "_LEAST_BYTES", 1)
    monkeypatch.setattr(cores, "usable_cores", lambda: 2)
    monkeypatch.setattr(cores, "_count", lambda *given: pieces.extend(given[1]) or count(*given))
    return pieces


def stored(path, minute, **logs):
    info = replace(INFO, started=f"2026-01-01T00:{minute:02}:00+00:00")
    write_run(path, REFERENCES.values(), [], info)
    for worker, log in logs.items():
        writer = LogWriter(path / "log", worker, part_bytes=20_000)
        for record in log:
            writer.write(lines_of([record]))
    return path


def test_one_workers_lanes_are_dealt_among_the_cores(tmp_path, counted_pieces):
    run = stored(tmp_path / "run", 0, a=ended(1, "lost", 0.8))
    assert score(run, screen="1x20").summary["results"] != open_source(run).fold()["results"]
    assert [tuple(piece.hand) for piece in counted_pieces] == [(0, 2), (1, 2)]
    assert score(run).summary == open_source(run).fold()


def test_several_runs_of_several_workers_merge(tmp_path, counted_pieces):
    first = stored(tmp_path / "first", 0, a=ended(2, "whole", 1), b=ended(3, "cut", 0.5))
    again = stored(tmp_path / "again", 2, a=ended(2, "whole", 1))
    assert score(first, again).summary == open_source(first, again).fold()
    assert len(counted_pieces) == 3


def test_a_missing_part_is_refused_as_it_is_on_one_core(tmp_path):
    run = stored(tmp_path / "run", 0, a=ended(2, "whole", 1), b=ended(3, "whole", 1))
    (run / "log/b-000000.jsonl").unlink()
    with pytest.raises(InputError, match=r"b-000000\.jsonl: this part of the log is missing"):
        score(run)
