"""Captions inside media files, and in stored HLS presentations."""

import random
import shutil
import socket
import subprocess

import pytest

from captionbench.harness.errors import InputError
from captionbench.harness.machine.audio_files import AudioFile
from tests.support.cea608 import FRAME_S, Encoder, captioned_video
from tests.support.containers import mux, onsets_s, tones
from tests.support.displays import screens, shown

FRAMES = Encoder().pop_on(30, "Gate four").pop_on(60, "is open.").wait(28).frames()
CAPTIONS = [(1.001, "Gate four"), (2.002, "is open.")]
SRT = "1\n00:00:01,000 --> 00:00:02,000\n<i>Gate four</i>\nis open.\n"


def ffmpeg(*arguments):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)
    return arguments[-1]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return captioned_video(tmp_path_factory.mktemp("video") / "a.ts", FRAMES)


@pytest.mark.parametrize("codec", ["h264", "hevc", "mpeg2video"])
def test_captions_come_on_their_frames_although_pictures_are_reordered(tmp_path, codec):
    path = captioned_video(tmp_path / "a.ts", FRAMES, codec)
    assert (
        screens(path) == screens(ffmpeg("-i", path, "-c", "copy", tmp_path / "a.mp4")) == CAPTIONS
    )


@pytest.mark.parametrize("name", ["a.mkv", "a.flv"])
def test_other_containers_give_the_same(video, tmp_path, name):
    assert screens(ffmpeg("-i", video, "-c", "copy", tmp_path / name)) == CAPTIONS


@pytest.mark.parametrize(("name", "offset_s"), [("a.ts", 10), ("a.ts", 95_440.5), ("a.mkv", 5)])
def test_captions_are_on_the_clock_of_the_sound_even_across_a_wrap(video, tmp_path, name, offset_s):
    sound = mux(tmp_path / "sound.mka", [tones(4, 1.5)], codec="flac")
    late_picture = ("-copyts", "-itsoffset", -0.501, "-i", video, "-i", sound, "-c:v", "copy")
    path = ffmpeg(*late_picture, "-c:a", "mp2", "-output_ts_offset", offset_s, tmp_path / name)
    assert shown(path)[0][0] == pytest.approx(onsets_s(AudioFile(path))[0], abs=0.012)


def test_time_is_counted_straight_on_where_two_recordings_were_joined(video, tmp_path):
    (tmp_path / "a.ts").write_bytes(video.read_bytes() * 2)
    frames = [at / FRAME_S for at, _ in shown(tmp_path / "a.ts")]
    assert frames == pytest.approx([30, 60, 120, 150], abs=0.05)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "mov_text"), ("a.mkv", "srt"), ("a.mkv", "ass"), ("a.mkv", "webvtt")],
)
def test_a_text_track_comes_before_the_pictures_captions(video, tmp_path, name, codec):
    (srt := tmp_path / "a.srt").write_text(SRT)
    path = ffmpeg("-i", video, "-i", srt, "-c:v", "copy", "-c:s", codec, tmp_path / name)
    assert screens(path) == [(1, "Gate four / is open."), (2, "")]
    assert screens(path, track="CC1") == CAPTIONS


def test_quicktimes_own_caption_track_is_read(tmp_path):
    (scc := tmp_path / "a.scc").write_text(Encoder().pop_on(20, "Gate four").scc())
    path = ffmpeg("-i", scc, "-map", 0, "-c", "copy", tmp_path / "a.mov")
    assert [text for _, text in shown(path)] == ["Gate four"]


def test_one_of_several_text_tracks_is_chosen_by_number_or_by_the_sounds_language(tmp_path):
    (tmp_path / "en.srt").write_text(SRT)
    (tmp_path / "de.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nTor vier\n")
    inputs = ("-i", tmp_path / "en.srt", "-i", tmp_path / "de.srt", "-map", 0, "-map", 1)
    path, notes = ffmpeg(*inputs, "-metadata:s:1", "language=deu", tmp_path / "a.mkv"), []
    assert shown(path, notes=notes) == [(1, "Gate four / is open.")]
    assert notes[0].endswith("text0 is read; --track chooses from text0, text1 deu")
    assert shown(path, track="text1") == shown(path, language="deu") == [(1, "Tor vier")]
    with pytest.raises(InputError, match="its text tracks are text0, text1 deu"):
        shown(path, track="text2")


def test_a_video_with_only_708_or_no_captions_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match="its captions are CEA-708"):
        screens(captioned_video(tmp_path / "a.ts", [b"\xfc\x80\x80\xff\x02\x21\xfeA\0"] * 9))
    with pytest.raises(InputError, match="holds no captions"):
        screens(captioned_video(tmp_path / "b.ts", [b"\xfc\x80\x80\xfa\0\0"] * 9))


def with_private_track(video, path, descriptor, payload):
    """A transport stream whose table names a second track, by DVB's descriptor."""

    def packet(pid, body):
        stuffing = 183 - len(body)
        head = bytes([0x47, 0x40 | pid >> 8, pid & 0xFF, 0x30, stuffing, 0])
        return head + b"\xff" * (stuffing - 1) + body

    tracks = b"\x1b\xe1\x00\xf0\x00\x06\xe1\x01\xf0" + bytes([len(descriptor)]) + descriptor
    table = b"\x02\xb0" + bytes([13 + len(tracks)]) + b"\0\1\xc1\0\0\xe1\x00\xf0\x00" + tracks
    check = 0xFFFFFFFF
    for bit in (byte >> place & 1 for byte in table for place in range(7, -1, -1)):
        check = (check << 1 & 0xFFFFFFFF) ^ (0x04C11DB7 * (check >> 31 ^ bit))
    own = b"\0\0\1\xbd\0" + bytes([8 + len(payload)]) + b"\x84\x80\x05\x21\0\5\xbf\x21" + payload
    added = packet(0x1000, b"\0" + table + check.to_bytes(4)) + packet(0x101, own)
    data = video.read_bytes()
    packets = (data[at : at + 188] for at in range(0, len(data), 188))
    path.write_bytes(b"".join(added if each[1:3] == b"\x50\0" else each for each in packets))
    return path


@pytest.mark.parametrize(
    ("descriptor", "payload", "kind"),
    [
        (b"\x56\x05eng\x10\x88", b"\x10\x03\x2c" + bytes(44), "Teletext"),
        (b"\x59\x08eng\x10\0\1\0\1", b"\x20\0\x0f\x80\0\1\0\0\xff", "pictures of text"),
    ],
    ids=["teletext", "dvb"],
)
def test_teletext_and_pictures_of_text_are_refused_by_name(tmp_path, descriptor, payload, kind):
    plain = captioned_video(tmp_path / "plain.ts", [b""] * 9)
    with pytest.raises(InputError, match=f"its captions are {kind}"):
        screens(with_private_track(plain, tmp_path / "a.ts", descriptor, payload))


@pytest.mark.parametrize("name", ["a.ts", "a.mp4"])
def test_a_damaged_video_is_read_in_order_or_refused(video, tmp_path, name):
    whole, chance, read = (
        ffmpeg("-i", video, "-c", "copy", tmp_path / name).read_bytes(),
        random.Random(0),
        0,
    )
    for _ in range(30):
        damaged = bytearray(whole[: chance.choice([None, chance.randrange(1, len(whole))])])
        for _ in range(10):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        (tmp_path / name).write_bytes(damaged)
        try:
            times = [at for at, _ in screens(tmp_path / name)]
        except InputError:
            continue
        read += 1
        assert times == sorted(times)
    assert read


@pytest.mark.parametrize(
    "options", [(), ("-hls_segment_type", "fmp4"), ("-hls_flags", "single_file")], ids=str
)
def test_hls_with_captions_in_its_picture(tmp_path, options):
    source = captioned_video(tmp_path / "source.ts", FRAMES, options={"g": "20"})
    path = ffmpeg(
        "-i",
        source,
        "-c",
        "copy",
        "-hls_time",
        0.6,
        "-hls_list_size",
        0,
        *options,
        tmp_path / "v.m3u8",
    )
    assert path.read_text().count("#EXTINF") > 2
    assert screens(path) == CAPTIONS


def presentation(folder, video, *segments):
    shutil.copy(video, folder / "v.ts")
    (folder / "v.m3u8").write_text("#EXTM3U\n#EXTINF:3,\nv.ts?key=1\n")
    for number, text in enumerate(segments):
        (folder / f"{number}.vtt").write_text(f"WEBVTT\n{text}\n")
    names = "".join(f"#EXTINF:1,\n{number}.vtt\n" for number in range(len(segments)))
    (folder / "t.m3u8").write_text(f"#EXTM3U\n{names}")
    (folder / "index.m3u8").write_text(
        '#EXTM3U\n#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="t",URI="t.m3u8"\n'
        "#EXT-X-STREAM-INF:BANDWIDTH=1\nnot-stored.m3u8\n#EXT-X-STREAM-INF:BANDWIDTH=2\nv.m3u8\n"
    )
    return folder / "index.m3u8"


def test_each_webvtt_segment_is_placed_by_its_own_map_across_a_wrap(video, tmp_path):
    # The picture starts 1 s before the stamps wrap.
    start = ("-muxdelay", 0, "-copyts", "-output_ts_offset", 2**33 / 90_000 - 2.001)
    path = presentation(
        tmp_path,
        ffmpeg("-i", video, "-c", "copy", *start, tmp_path / "late.ts"),
        f"X-TIMESTAMP-MAP=MPEGTS:{2**33 - 90_000},LOCAL:00:00.000\n\n00:00.500 --> 00:02.000\none",
        "X-TIMESTAMP-MAP=LOCAL:00:01.000,MPEGTS:0\n\n00:00.500 --> 00:02.000\none",
        "\n00:01.000 --> 00:02.000\ntwo <00:01.500>three",
    )
    assert screens(path) == [(0.5, "one"), (2, "two"), (2.5, "two three"), (3, "")]
    assert screens(path, track="CC1") == CAPTIONS
    with pytest.raises(InputError, match="give the master playlist"):
        screens(tmp_path / "t.m3u8")


def test_cues_without_a_map_follow_the_videos_stamps_and_a_note_says_so(video, tmp_path):
    path, notes = presentation(tmp_path, video, "\n00:02.001 --> 00:03.000\none"), []
    assert shown(path, notes=notes) == [(1, "one")]
    assert "stamps start at 1.00 s" in notes[0]


def test_a_track_that_begins_late_in_a_broadcast_does_not_stop_its_sound(tmp_path):
    sound = mux(tmp_path / "a.ts", [tones(40, 1.5)], codec="mp2")
    other = ffmpeg("-i", sound, "-t", 0.2, "-c", "copy", "-streamid", "0:900", tmp_path / "b.ts")
    whole, middle = sound.read_bytes(), sound.stat().st_size // 376 * 188
    sound.write_bytes(whole[:middle] + other.read_bytes() + whole[middle:])
    assert onsets_s(AudioFile(sound)) == pytest.approx([1.5], abs=0.02)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.m3u8", "#EXTINF:1,\n{url}/a.ts?key=secret", "names a.ts by an address"),
        ("a.m3u8", "#EXT-X-STREAM-INF:BANDWIDTH=1\n{url}/v.m3u8", "by an address"),
        ("a.m3u8", '#EXT-X-MAP:URI="{url}/i.mp4"\n#EXTINF:1,\na.m3u8', "by an address"),
        ("a.m3u8", '#EXT-X-KEY:METHOD=AES-128,URI="{url}"\n#EXTINF:1,\na.ts', "encrypted"),
        ("a.m3u8", "#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.m3u8\n#EXTINF:1,\nb.ts", "not stored"),
        ("a.m3u8", "#EXTINF:soon,\na.ts", "not a valid HLS playlist"),
        ("a.ts", "#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}/a.ts", "cannot be read as video"),
    ],
)
def test_a_playlist_never_makes_us_open_an_address(tmp_path, name, text, cause):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        (tmp_path / name).write_text(f"#EXTM3U\n{text.format(url=url)}\n#EXT-X-ENDLIST\n")
        with pytest.raises(InputError, match=cause) as refusal:
            screens(tmp_path / name)
        assert "secret" not in str(refusal.value)
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()


@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8"])
def test_cmaf_pictures_with_negative_offsets_keep_their_place(video, tmp_path, name):
    sound = mux(tmp_path / "sound.mka", [tones(4, 1.5)], codec="flac")
    how = {
        "a.mp4": "-movflags cmaf+frag_keyframe",
        "a.m3u8": "-hls_segment_type fmp4 -hls_segment_options movflags=+cmaf",
    }[name].split()
    path = ffmpeg("-i", video, "-i", sound, "-c", "copy", "-strict", -2, *how, tmp_path / name)
    assert screens(path) == CAPTIONS
