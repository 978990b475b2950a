"""Real broadcast files give the same screens as live streams that they give as files."""

import pytest

from captionbench.scenarios.caption_files import read_displays
from captionbench.streamers.feeds.media.events import Began, Down, ReturnedScreen, Trouble
from tests.support.media_peers import served_folder
from tests.support.returned import of_kind, reading


def read_to_the_end(folder, name, **options):
    with served_folder(folder) as web, reading(f"{web}/{name}", **options) as events:
        events.wait_for(lambda so_far: any(each.ended for each in of_kind(so_far, Down)))
    return events, [each.display for each in of_kind(events, ReturnedScreen)]


@pytest.mark.parametrize("name", ["bunny-608-708.ts", "roll-up-cc1-cc3.ts"])
def test_cea_608(test_data, tmp_path, name):
    (tmp_path / name).symlink_to(file := test_data / "broadcast" / "video" / name)
    (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXTINF:30,\n{name}\n#EXT-X-ENDLIST\n")
    _, live = read_to_the_end(tmp_path, "a.m3u8")
    stored = read_displays(file)
    assert [each.rows for each in live[: len(stored)]] == [each.rows for each in stored]
    apart_s = [one.at - other.at for one, other in zip(live, stored, strict=False)]
    assert max(apart_s) - min(apart_s) < 0.001


def test_webvtt_whose_playlists_break_at_different_segments(test_data):
    events, live = read_to_the_end(test_data / "broadcast" / "hls-discontinuity", "index.m3u8")
    assert [(each.at, each.rows[0].text) for each in live if each.rows] == [
        (140, "You're a jerk Tom!"),
        (142, "You're jealous of my robot hand!"),
        (3.5, "cues after discontinuity"),
    ]
    assert len(of_kind(events, Began)) == 2
    assert not of_kind(events, Trouble)
