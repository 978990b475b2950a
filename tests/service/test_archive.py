import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

import captionbench
from captionbench.api.service.archive import begin_day, days_in, keep_within, size_of
from captionbench.api.service.closing import close
from captionbench.api.service.days import ServiceDays
from captionbench.harness.errors import InputError
from captionbench.harness.progress import silent
from captionbench.harness.run.folder import to_json
from captionbench.harness.run.info import EndpointInfo, RunInfo

STORED_RUN = Path(__file__).parents[1] / "compatibility/format_1/run"


def closed_days(out, count):
    """Each has 100 kB of log and 10 kB of summary."""
    folders = [begin_day(out, number * 86_400) for number in range(count)]
    for folder in folders:
        (folder.log / "0-000000.jsonl.gz").write_bytes(bytes(100_000))
        folder.summary_file.write_bytes(bytes(10_000))
        folder.info_file.write_bytes(to_json(RunInfo((EndpointInfo("e", "e"),))))
    for day in days_in(out):
        day.close()
    return folders


def test_the_oldest_logs_go_first_and_summaries_only_after_every_log(tmp_path):
    folders = closed_days(tmp_path, 4)
    keep_within(tmp_path, 250_000)
    assert [each.log.exists() for each in folders] == [False, False, True, True]
    assert all(each.summary_file.exists() for each in folders)
    keep_within(tmp_path, 25_000)
    assert not any(each.log.exists() for each in folders)
    assert [each.path.exists() for each in folders] == [False, False, True, True]


def test_a_log_that_is_still_open_costs_no_summary(tmp_path):
    folders = closed_days(tmp_path, 2)
    (begin_day(tmp_path, 10**6).log / "0-000000.jsonl").write_bytes(bytes(900_000))
    keep_within(tmp_path, 200_000)
    assert all(each.summary_file.exists() for each in folders)


def test_only_what_the_service_wrote_is_deleted(tmp_path):
    first, second, linked = closed_days(out := tmp_path / "out", 3)
    shutil.copytree(second.path, out / "kept")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (linked.path / "audio").symlink_to(elsewhere)
    theirs = [first.path / "notes.md", first.log / "notes.jsonl", elsewhere / "a.opus"]
    for file in theirs:
        file.touch()
    keep_within(out, 0)
    assert all(file.exists() for file in [*theirs, out / "kept/log/0-000000.jsonl.gz"])
    assert not second.path.exists()
    assert not first.summary_file.exists()


def test_every_report_is_counted_and_goes_with_the_log(tmp_path):
    folder = begin_day(tmp_path, 0)
    shutil.copytree(STORED_RUN, folder.path, dirs_exist_ok=True)
    info = folder.read_info()
    folder.info_file.write_bytes(to_json(replace(info, options=info.options | {"report": True})))
    folder.summary_file.unlink()
    [day] = days_in(tmp_path)
    list(close(day))
    assert any(folder.path.rglob("*.srt"))
    files = [path for path in folder.path.rglob("*") if path.is_file()]
    assert sum(day.sizes()) == pytest.approx(size_of(files), abs=200)  # the ledger has grown
    keep_within(tmp_path, 0)
    assert not folder.path.exists()


def test_a_folder_whose_log_was_dropped_says_so_when_scored(tmp_path):
    [folder] = closed_days(tmp_path, 1)
    keep_within(tmp_path, 50_000)
    with pytest.raises(InputError, match=r"its log was dropped .* are in summary\.json"):
        captionbench.score(folder.path)


def test_a_folder_that_never_played_goes_and_a_damaged_one_stays(tmp_path):
    unplayed, damaged = begin_day(tmp_path, 0), begin_day(tmp_path, 1)
    damaged.info_file.write_bytes(to_json(RunInfo((EndpointInfo("e", "e"),))))
    damaged.played_file.touch()
    (damaged.log / "0-000000.jsonl").write_bytes(b"nonsense\n")
    [said] = [line for day in days_in(tmp_path) for line in close(day)]
    assert "damaged record" in said
    assert not unplayed.path.exists()
    assert [day.ledger.closed for day in days_in(tmp_path)] == [True]


def test_two_services_cannot_share_a_folder(tmp_path):
    def service():
        return ServiceDays(tmp_path, 10**9, 60, silent)

    with service(), pytest.raises(InputError, match="another service is writing"), service():
        pass
    with service():
        pass
