import pytest

from captionbench.harness.errors import InputError
from captionbench.harness.run.folder import RunFolder, file_name
from captionbench.harness.run.log import LogBuffer, LogReader, LogWriter
from captionbench.harness.run.records import Tick

TICKS = [Tick(float(second), "0", {1: 50}) for second in range(20)]


def lines(*records):
    buffer = LogBuffer()
    for record in records:
        buffer.append(record)
    return buffer.take()


@pytest.fixture
def folder(tmp_path):
    return RunFolder.create(tmp_path / "run")


def test_a_follower_gets_each_record_once_while_parts_rotate_and_are_compressed(folder):
    writer, reader, followed = LogWriter(folder.log, "0", 200), LogReader(folder.log), []
    for tick in TICKS:
        writer.write(lines(tick))
        followed += reader.new_records()
        reader.compress_closed_parts()
    assert followed == list(folder.records()) == TICKS
    assert [part.suffix for part in sorted(folder.log.iterdir())] == [".gz"] * 4 + [".jsonl"]


def test_a_torn_last_line_is_ignored_wherever_it_tore(folder):
    whole = lines(*TICKS[:2])
    for cut in range(len(whole)):
        (folder.log / "0-000000.jsonl").write_bytes(whole[:cut])
        assert list(folder.records()) == TICKS[: whole[:cut].count(b"\n")]


def test_a_damaged_line_is_named(folder):
    (folder.log / "0-000000.jsonl").write_bytes(lines(TICKS[0]) + b"{oops}\n" + lines(TICKS[1]))
    with pytest.raises(InputError, match=r"0-000000\.jsonl:2: damaged"):
        list(folder.records())


@pytest.mark.parametrize("part", ["0-000000.jsonl", "0-000002.jsonl"])
def test_a_missing_part_is_refused_and_not_skipped(folder, part):
    writer = LogWriter(folder.log, "0", 200)
    for tick in TICKS:
        writer.write(lines(tick))
    (folder.log / part).unlink()
    with pytest.raises(InputError, match=f"{part}: .*missing"):
        list(folder.records())


def test_a_newer_format_is_refused_by_name(folder):
    folder.info_file.write_text('{"format": 2, "endpoints": "another shape"}')
    with pytest.raises(InputError, match="format 2 is newer"):
        folder.read_info()


def test_file_names_are_portable_and_never_collide():
    texts = ["clean", "Clean", "noise:street,snr=5", "noise:street,snr=-5", "../x", "街", "路"]
    names = [file_name(text) for text in texts]
    assert names[0] == "clean" and len({name.lower() for name in names}) == len(texts)
    assert not any(character in name for name in names for character in ":/.")


@pytest.mark.parametrize(
    ("name", "content", "state"),
    [
        ("0-000001.jsonl.gz", b"", "is empty"),
        ("0-000001.jsonl", b"", "is empty"),
        ("0-000001.jsonl", lines(*TICKS[1:3])[:-5], "ends in the middle"),
        ("0-000001.jsonl", lines(TICKS[1]) + bytes(99), "ends in the middle"),
    ],
    ids=["empty gzip", "empty", "torn", "zeros"],
)
def test_a_damaged_part_that_is_not_the_last_is_refused(folder, name, content, state):
    (folder.log / "0-000000.jsonl").write_bytes(lines(TICKS[0]))
    (folder.log / name).write_bytes(content)
    (folder.log / "0-000002.jsonl").write_bytes(lines(TICKS[3]))
    with pytest.raises(InputError, match=f"{name}: this part of the log {state}"):
        list(folder.records())


def test_a_part_that_is_cut_at_a_lines_end_is_refused(folder):
    writer, part = LogWriter(folder.log, "0", 200), folder.log / "0-000001.jsonl"
    for tick in TICKS:
        writer.write(lines(tick))
    whole = part.read_bytes().splitlines(keepends=True)
    for kept in range(1, len(whole)):
        part.write_bytes(b"".join(whole[:kept]))
        with pytest.raises(InputError, match=f"{part.name}: .* {kept} of its {len(whole)} lines"):
            list(folder.records())


def test_the_twins_that_macos_adds_are_not_part_of_the_log(folder):
    (folder.log / "0-000000.jsonl").write_bytes(lines(*TICKS))
    (folder.log / "._0-000000.jsonl.gz").write_bytes(b"\x00\x05\x16\x07")
    assert list(folder.records()) == TICKS


def test_a_part_is_on_the_disk_before_its_source_is_deleted(folder, monkeypatch):
    source, synced = folder.log / "0-000000.jsonl", []
    monkeypatch.setattr("os.fsync", lambda _file: synced.append(source.exists()))
    writer, reader = LogWriter(folder.log, "0", 1), LogReader(folder.log)
    for tick in TICKS[:2]:
        writer.write(lines(tick))
    list(reader.new_records())
    reader.compress_closed_parts()
    assert synced and all(synced) and not source.exists()
