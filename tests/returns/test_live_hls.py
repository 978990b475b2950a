"""Live HLS from a made-up origin, on a virtual clock."""

import io
import math
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from itertools import dropwhile

import av
import httpx
import numpy as np
import pytest

from captionbench.harness import limits
from captionbench.harness.cues.blocks import Block
from captionbench.harness.cues.screens import displays_of
from captionbench.streamers.feeds.media import reader
from captionbench.streamers.feeds.media.events import (
    Began,
    Down,
    Reached,
    ReturnedScreen,
    ReturnedSound,
    Trouble,
)
from captionbench.streamers.feeds.media.hls.following import HlsReturn
from captionbench.streamers.feeds.media.hls.rendition import FetchedSegment
from captionbench.streamers.feeds.media.hls.segments import segment_packets
from captionbench.streamers.feeds.media.source import ReturnOptions, check_return
from captionbench.streamers.feeds.media.stamps import WRAP_S
from tests.support.returned import beeping, of_kind

URL = "http://127.0.0.1:9/live/master.m3u8?Signature=very-secret"
SEGMENT_S = 4
MASTER = """#EXTM3U
#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="English",LANGUAGE="en-GB",URI="text.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=1000,SUBTITLES="s"
media.m3u8
"""


@cache
def sound_at(stamp_s):
    """Packed sound, in few and long frames."""
    ticks = round(stamp_s * 90_000) % 2**33
    owner = b"com.apple.streaming.transportStreamTimestamp\0" + ticks.to_bytes(8)
    frame = b"PRIV" + len(owner).to_bytes(4) + bytes(2) + owner
    return b"ID3\4\0\0" + len(frame).to_bytes(4) + frame + _frames()


@cache
def _frames():
    with av.open(file := io.BytesIO(), "w", format="adts") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        tone = np.sin(np.arange(30 * 1024, dtype=np.float32))[None] / 2
        frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
        frame.sample_rate, frame.pts, frame.time_base = 8000, 0, Fraction(1, 8000)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def clock_time(seconds):
    return f"{int(seconds // 3600):02}:{int(seconds // 60 % 60):02}:{seconds % 60:06.3f}"


@dataclass
class Origin:
    """Segment n holds the programme from 4n s, and is listed once it is whole."""

    cues: list = field(default_factory=list)  # start, end and text, on the programme's clock
    now: float = 0.0
    first_stamp_s: float = 100.0
    splice: float = math.inf  # the segment from which stamps start again, at 7 s
    text_lag_s: float = 0.0
    text_stops_s: float = math.inf
    cuts_cues: bool = False
    counts_splices: bool = True
    window: int = 3
    outage: tuple = (0, 0)
    files: dict = field(default_factory=lambda: {"master.m3u8": MASTER})
    asked: list = field(default_factory=list)
    until_s: float = 0.0

    def is_set(self):
        return self.now >= self.until_s

    def wait(self, seconds):
        self.now += max(seconds, 0)

    def shift_s(self, number):
        return self.first_stamp_s if number < self.splice else 7 - self.splice * SEGMENT_S

    def answer(self, request):
        self.asked.append(request.url)
        name = request.url.path.rpartition("/")[2]
        if self.outage[0] <= self.now < self.outage[1]:
            return httpx.Response(503)
        body = self.files[name] if name in self.files else self.made(*name.split("."))
        body = body(self) if callable(body) else body
        return body if isinstance(body, httpx.Response) else httpx.Response(200, content=body)

    def made(self, stem, kind):
        if kind == "aac":
            return sound_at(int(stem) * SEGMENT_S + self.shift_s(int(stem)))
        if kind == "vtt":
            return self.webvtt(int(stem))
        if stem == "media":
            return self.playlist("aac", self.now, True)
        return self.playlist(
            "vtt", min(self.now - self.text_lag_s, self.text_stops_s), self.counts_splices
        )

    def playlist(self, kind, now, has_splice):
        end = max(int(now // SEGMENT_S), 0)
        first = max(end - self.window, 0)
        lines = ["#EXTM3U", f"#EXT-X-TARGETDURATION:{SEGMENT_S}", f"#EXT-X-MEDIA-SEQUENCE:{first}"]
        lines += ["#EXT-X-DISCONTINUITY-SEQUENCE:1"] * (has_splice and first > self.splice)
        for number in range(first, end):
            lines += ["#EXT-X-DISCONTINUITY"] * (has_splice and number == self.splice)
            lines += [f"#EXTINF:{SEGMENT_S},", f"{number}.{kind}"]
        return "\n".join(lines)

    def webvtt(self, number):
        start_s, end_s = number * SEGMENT_S, (number + 1) * SEGMENT_S
        ticks = round((self.shift_s(number) + start_s) * 90_000) % 2**33
        parts = [f"WEBVTT\nX-TIMESTAMP-MAP=LOCAL:{clock_time(start_s)},MPEGTS:{ticks}"]
        for from_s, to_s, text in self.cues:
            if from_s < end_s and to_s > start_s:
                if self.cuts_cues:
                    from_s, to_s = max(from_s, start_s), min(to_s, end_s)
                parts.append(f"{clock_time(from_s)} --> {clock_time(to_s)}\n{text}")
        return "\n\n".join(parts) + "\n"


@pytest.fixture
def watch(monkeypatch):
    def read(origin, until_s, **options):
        origin.until_s = until_s
        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lambda _, r: origin.answer(r))
        monkeypatch.setattr(reader, "perf_counter", lambda: origin.now)
        monkeypatch.setattr(reader, "HlsReturn", lambda *a: HlsReturn(*a, lambda: origin.now))
        source = check_return(URL, ReturnOptions(**options))
        events = list(reader._without_repeats(reader._events(source, origin), source))
        reached_s = -math.inf
        for event in events:
            if isinstance(event, Began | Reached):
                reached_s = getattr(event, "media_s", -math.inf)
            assert not isinstance(event, ReturnedScreen) or event.display.at >= reached_s
        assert "very-secret" not in str(of_kind(events, Trouble | Down))
        return events

    return read


def screens(events):
    """Those that only say that a cue goes on are left out."""
    displays = [each.display for each in of_kind(events, ReturnedScreen)]
    displays = [d for d in displays if not any(row.carried for row in d.rows)]
    return [(round(d.at, 3), " / ".join(row.text for row in d.rows)) for d in displays]


def said(events):
    return " | ".join(each.message for each in of_kind(events, Trouble))


CUES = [(1, 2, "Good evening."), (3, 9, "Here is the news, at length."), (13.5, 15, "Goodbye.")]
SHOWN = [
    (101, "Good evening."), (102, ""), (103, "Here is the news, at length."), (109, ""),
    (113.5, "Goodbye."), (115, ""),
]  # fmt: skip


@pytest.mark.parametrize("how", [{}, {"cuts_cues": True}, {"text_lag_s": 9}, {"text_lag_s": -8}])
def test_a_cue_is_shown_once_whether_repeated_cut_lagging_or_early(watch, how):
    events = watch(Origin(CUES, **how), 34)
    assert screens(events) == SHOWN
    assert not said(events)


def test_roll_up_cues_give_the_screens_that_they_give_as_a_file(watch):
    words = [f"w{number}" for number in range(90)]
    cues = [
        (n * 0.5 + 0.3, n * 0.5 + 0.8, " ".join(words[max(n // 5 - 1, 0) * 5 : n + 1]))
        for n in range(len(words))
    ]
    events = watch(Origin(cues, first_stamp_s=0), 60)
    stored = displays_of(Block(round(a, 3), round(b, 3), [text]) for a, b, text in cues)
    assert [each.display for each in of_kind(events, ReturnedScreen)] == list(stored)


def test_media_is_stamped_within_one_poll_of_being_listed_and_a_backlog_is_not(watch):
    events = watch(Origin(now=41, window=10), 53)
    sounds = of_kind(events, ReturnedSound)
    assert sounds[0].media_s == pytest.approx(128, abs=0.01)
    for sound in sounds:
        listed_at = (round(sound.media_s - 100, 1) // SEGMENT_S + 1) * SEGMENT_S
        assert sound.arrived is None if listed_at < 41 else 0 <= sound.arrived - listed_at < 0.21


def test_slow_subtitles_do_not_make_the_media_look_late(watch):
    origin = Origin()
    origin.files["text.m3u8"] = lambda o: o.wait(3 * (o.now > 10)) or o.playlist("vtt", o.now, True)
    timed = [each for each in of_kind(watch(origin, 30), ReturnedSound) if each.arrived]
    assert max(each.arrived - (each.media_s - 100) for each in timed) < SEGMENT_S + 1.21


def test_cues_follow_the_sound_across_the_33_bit_wrap(watch):
    events = watch(Origin(CUES, first_stamp_s=(start_s := WRAP_S - 6)), 26)
    assert [at - start_s for at, _ in screens(events)] == pytest.approx(
        [1, 2, 3, 9, 13.5, 15], abs=0.002
    )
    assert len(of_kind(events, Began)) == 1


def test_lagging_subtitles_are_paired_with_their_own_side_of_a_discontinuity(watch):
    events = watch(Origin(CUES, splice=3, text_lag_s=9), 38)
    second = [at for at, event in enumerate(events) if isinstance(event, Began)][1]
    assert screens(events[:second]) == SHOWN[:4]
    assert screens(events[second:]) == [(8.5, "Goodbye."), (10, "")]
    assert of_kind(events[second:], ReturnedSound)[0].arrived == pytest.approx(16, abs=0.21)


def test_subtitles_that_miss_a_discontinuity_are_withheld_and_named(watch):
    origin = Origin([(22, 23, "Late.")], now=20, splice=1, counts_splices=False)
    events = watch(origin, 60)
    assert not screens(events)
    assert "count their discontinuities differently" in said(events)


def test_time_goes_on_when_the_subtitles_stop(watch):
    events = watch(Origin(CUES, text_stops_s=12), 45)
    assert "the subtitles are not coming" in said(events)
    assert of_kind(events, Reached)[-1].media_s > 123
    assert not of_kind(events, Down)


def test_after_an_outage_no_segment_is_read_twice_or_lost(watch):
    events = watch(Origin(CUES, outage=(9, 14)), 26)
    starts_s = [each.media_s for each in of_kind(events, ReturnedSound)]
    assert 0 < min(np.diff(starts_s)) < max(np.diff(starts_s)) < 0.2
    assert "HTTP 503" in of_kind(events, Down)[0].reason
    assert screens(events)[-2:] == SHOWN[-2:]


def test_cues_that_ran_ahead_of_an_outage_are_shown_once_after_it(watch):
    events = watch(Origin(CUES, text_lag_s=-8, window=9, outage=(9, 14)), 26)
    assert [each for each in screens(events) if each[1]] == SHOWN[::2]


def test_one_failed_request_is_no_outage(watch):
    events = watch(Origin(CUES, outage=(7.9, 9)), 26)
    assert screens(events) == SHOWN
    assert not of_kind(events, Down)


def test_an_origin_that_starts_again_is_read_from_its_new_start(watch):
    origin = Origin(now=20)
    origin.files["master.m3u8"] = lambda o: o.playlist("aac", o.now % 28, True)
    events = watch(origin, 38)
    assert "started again" in of_kind(events, Down)[0].reason
    again = dropwhile(lambda event: not isinstance(event, Down), events)
    assert of_kind(again, ReturnedSound)[0].media_s == pytest.approx(100, abs=0.01)


def test_a_playlist_that_stops_growing_is_down(watch):
    origin = Origin()
    origin.files["media.m3u8"] = lambda o: o.playlist("aac", min(o.now, 8), True)
    assert "stopped growing" in of_kind(watch(origin, 22), Down)[0].reason


def test_a_playlist_that_has_ended_is_read_from_its_start(watch):
    origin = Origin(now=60, window=99)
    origin.files["master.m3u8"] = origin.playlist("aac", 60, True) + "\n#EXT-X-ENDLIST"
    assert of_kind(watch(origin, 61), ReturnedSound)[0].media_s == pytest.approx(100, abs=0.01)


def test_byte_ranges_are_read_to_the_end_of_the_list_once(watch):
    first, second = sound_at(5), sound_at(9)
    listed = f"""#EXTM3U\n#EXTINF:4,\n#EXT-X-BYTERANGE:{len(first)}@3\nall.aac
#EXTINF:4,\n#EXT-X-BYTERANGE:{len(second)}\nall.aac\n#EXT-X-ENDLIST"""

    def ranged(request):
        start, end = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        return httpx.Response(206, content=(b"..." + first + second)[start : end + 1])

    origin = Origin(files={"master.m3u8": listed})
    origin.answer = lambda r: ranged(r) if "Range" in r.headers else Origin.answer(origin, r)
    events = watch(origin, 9)
    sounds = of_kind(events, ReturnedSound)
    assert sum(len(each.samples) for each in sounds) / 16_000 == pytest.approx(7.94, abs=0.02)
    assert events[-1].ended


def test_subtitles_are_chosen_by_language_and_the_others_are_named(watch):
    german = '#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="D",LANGUAGE="de",URI="de.m3u8"\n'
    files = {"master.m3u8": MASTER.replace("\n", f"\n{german}", 1)}
    events = watch(Origin(files=files), 5, language="en")
    assert of_kind(events, Began)[0].found == "no picture, AAC and subtitles text1 en-GB"
    assert "text0 de, text1 en-GB" in said(events)
    assert 'no subtitles are tagged "fr"' in said(watch(Origin(files=files), 1, language="fr"))
    assert "its text tracks are text0 de" in said(watch(Origin(files=files), 1, track="text2"))


def master_with_subtitles_from(named_s):
    at_first = "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1000\nmedia.m3u8"
    return {"master.m3u8": lambda origin: MASTER if origin.now > named_s else at_first}


@pytest.mark.parametrize(("named_s", "first"), [(7, 0), (13, 4)])
def test_subtitles_that_the_master_names_only_later_are_read(watch, named_s, first):
    events = watch(Origin(CUES, files=master_with_subtitles_from(named_s)), 26)
    assert screens(events)[first - len(SHOWN) :] == SHOWN[first:]
    assert not of_kind(events, Down)
    assert of_kind(events, ReturnedSound)[0].arrived == pytest.approx(SEGMENT_S, abs=0.3)


@pytest.mark.parametrize("named_s", [7, 13])
def test_608_is_not_mixed_with_subtitles_that_are_named_later(watch, tmp_path, named_s):
    video = beeping(tmp_path / "a.ts", SEGMENT_S, start_s=100).read_bytes()
    events = watch(Origin(CUES, files=master_with_subtitles_from(named_s) | {"0.aac": video}), 26)
    if named_s < 10:
        assert screens(events) == SHOWN
    else:
        assert "Goodbye" not in str(screens(events))
        assert "subtitles text0 en-GB were listed only once CC1 was being read" in said(events)


def test_picture_and_sound_that_waited_in_renditions_of_their_own_stay_together(watch, tmp_path):
    master = MASTER.replace("SUBTITLES", "AUDIO").replace("media.", "video.")
    files = {"master.m3u8": master.replace("text.", "media.")}
    files["video.m3u8"] = lambda origin: origin.playlist("ts", origin.now, True)
    for n in range(6):
        path = beeping(tmp_path / f"{n}.ts", SEGMENT_S, start_s=100 + n * SEGMENT_S, sound=False)
        files[path.name] = path.read_bytes()
    events = watch(Origin(now=12, files=files), 25)
    assert [each.has_sound for each in of_kind(events, Began)] == [True]


def test_empty_subtitles_are_named_within_a_minute(watch):
    assert "no captions have come on subtitles text0 en-GB" in said(watch(Origin(), 60))


def test_cues_far_from_the_sound_are_withheld_and_named(watch):
    origin = Origin(first_stamp_s=5000)
    origin.files["0.vtt"] = "WEBVTT\n\n00:01.000 --> 00:02.000\nHello"
    events = watch(origin, 9)
    assert not screens(events)
    assert "check the subtitles' X-TIMESTAMP-MAP" in said(events)


def test_a_cue_that_comes_after_its_time_is_shown_late_and_named(watch):
    origin = Origin(CUES[:1])
    origin.files["3.vtt"] = origin.webvtt(0).replace("Good evening.", "Forgotten.")
    events = watch(origin, 30)
    assert [text for _, text in screens(events)] == ["Good evening.", "", "Forgotten.", ""]
    assert screens(events)[2][0] > 106
    assert "after their time had passed" in said(events)


ELSEWHERE = "http://127.0.0.2:9/live/media.m3u8?token=other-secret"


@pytest.mark.parametrize(
    "master",
    [
        MASTER.replace("media.m3u8", ELSEWHERE),
        lambda _: httpx.Response(302, headers={"Location": ELSEWHERE}),
    ],
)
def test_another_host_is_asked_only_if_the_user_allows_it(watch, master):
    events = watch(origin := Origin(files={"master.m3u8": master}), 9)
    assert {url.host for url in origin.asked} == {"127.0.0.1"}
    assert "--option allow_hosts=127.0.0.2:9" in said(events)
    assert "other-secret" not in str(events)
    for allowed in ("127.0.0.2:9", "example.invalid, 127.0.0.*"):
        assert of_kind(watch(Origin(files={"master.m3u8": master}), 9, allow_hosts=allowed), Began)


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("master.m3u8", "<html>Log in</html>", "starts with #EXTM3U"),
        ("master.m3u8", "#" * (limits.PLAYLIST_BYTES + 1), "over the limit of 4 MiB"),
        ("0.vtt", "#" * (limits.SUBTITLE_SEGMENT_BYTES + 1), "over the limit of 1 MiB"),
        ("master.m3u8", "#EXTM3U\n#EXTINF:4,\n0.vtt", "give the master playlist"),
        ("master.m3u8", "#EXTM3U\n#EXTINF:4,\nfile:///0.aac", "not a web address"),
        (
            "media.m3u8",
            '#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI="k"\n#EXTINF:4,\n0.aac',
            "encrypted",
        ),
        ("0.aac", "not sound", "is not MPEG-TS, MP4 or packed sound"),
        ("0.vtt", "WEBVTT\n\n00:02.000 --> 00:01.000\nHi", "the cue ends before it starts"),
        ("0.vtt", "<tt></tt>", "not WebVTT, or IMSC in MP4"),
    ],
    ids=lambda value: value[:24],
)
def test_what_cannot_be_read_is_named(watch, name, body, cause):
    assert cause in said(watch(Origin(files={"master.m3u8": MASTER, name: body}), 9))


def test_pictures_with_negative_offsets_keep_their_place(tmp_path):
    flags = {"movflags": "cmaf+frag_keyframe"}
    data = beeping(tmp_path / "a.mp4", 1, start_s=0, sound=False, options=flags).read_bytes()
    at = data.index(b"moof") - 4
    packets = segment_packets(FetchedSegment(None, data[:at], data[at:], None), None)
    assert sorted(each.shown_s for each in packets) == pytest.approx(np.arange(30) / 30)
