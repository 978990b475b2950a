"""Ways from a programme to its captions, through programs that others wrote.

Each takes a `Route`, and gives the ingest, what `captions=` is to be, and any other options.
"""

import itertools
import math
import os
import socket
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.support.captioner import serve_captioner
from tests.support.media_peers import (
    ffmpeg,
    mediamtx,
    nginx_rtmp,
    program,
    served_folder,
    shaka_packager,
)
from tests.support.ports import free_port

DELAY_S = 2.5
COPY = ("-c", "copy", "-flush_packets", "1")


@dataclass
class Route:
    stack: ExitStack
    folder: Path
    data: Path
    words: list
    hold_s: float

    def start(self, peer):
        return self.stack.enter_context(peer)

    def captioner(self, push=None, delay_s=DELAY_S):
        planted = "--data", self.data, f"--option=delay={delay_s}", f"--hold={self.hold_s}"
        return self.start(serve_captioner("planted", *planted, *(("--push", push) if push else ())))

    def through_ffmpeg(self, *output):
        """The captioner pushes to FFmpeg, which writes that output. Gives the ingest."""
        between = rtmp_address()
        self.start(ffmpeg("-analyzeduration", 1e6, "-listen", 1, "-i", between, *output))
        return self.captioner(between)[0]


def rtmp_address():
    return f"rtmp://127.0.0.1:{free_port()}/live/out"


def datagram_address(scheme):
    return f"{scheme}://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"


def rtmp_pulled_from_nginx(route):
    """nginx-rtmp takes the programme too, and passes it on."""
    (front := route.folder / "front").mkdir()
    back = route.start(nginx_rtmp(route.folder)) + "/out"
    [ingest] = route.captioner(back)
    return route.start(nginx_rtmp(front, f"push {ingest};")) + "/in", back


def rtmp_pushed_by_nginx(route):
    ours = rtmp_address()
    relay = route.start(nginx_rtmp(route.folder, f"push {ours};"))
    return route.captioner(f"{relay}/out")[0], f"{ours}?listen"


def srt_pulled_from_mediamtx(route):
    """The programme goes out over SRT as well, to FFmpeg."""
    program("srt-live-transmit")
    server, front = route.start(mediamtx(route.folder)), datagram_address("srt")
    [ingest] = route.captioner(server.srt("out", "publish"))
    listening = "-analyzeduration", 1e6, "-i", f"{front}?mode=listener"
    route.start(ffmpeg(*listening, *COPY, "-f", "flv", ingest))
    return front, server.srt("out")


def srt_pushed_by_ffmpeg(route):
    program("srt-live-transmit")
    ours = datagram_address("srt") + "?passphrase=0123456789"
    return route.through_ffmpeg(*COPY, "-f", "mpegts", ours), f"{ours}&mode=listener"


def udp_across_a_wrap(route):
    """The programme goes out over UDP as well. The 33-bit timestamps wrap after 8 s."""
    front, ours = datagram_address("udp"), datagram_address("udp")
    wrapping = "-output_ts_offset", 95_434, "-f", "mpegts", f"{ours}?pkt_size=1316"
    ingest = route.through_ffmpeg(*COPY, *wrapping)
    route.start(ffmpeg("-analyzeduration", 1e6, "-i", front, *COPY, "-f", "flv", ingest))
    return front, ours


def rtmp_encoded_anew_with_b_frames(route):
    ours = rtmp_address()
    video = "-s", "160x90", "-c:v", "libx264", "-preset", "superfast", "-bf", 2, "-threads", 1
    return route.through_ffmpeg(*video, "-c:a", "copy", "-f", "flv", ours), f"{ours}?listen"


def hls_from_mediamtx(route, variant):
    server = route.start(mediamtx(route.folder, variant))
    return route.captioner(server.rtmp("live/out"))[0], server.hls("live/out")


def hls_from_nginx(route):
    writing = f"hls on; hls_path {route.folder}; hls_fragment 2s;"
    [ingest] = route.captioner(route.start(nginx_rtmp(route.folder, writing)) + "/out")
    return ingest, route.start(served_folder(route.folder)) + "/out.m3u8"


def hls_fmp4_from_ffmpeg(route):
    hls = "-hls_time", 2, "-hls_segment_type", "fmp4", route.folder / "out.m3u8"
    ingest = route.through_ffmpeg("-c", "copy", *hls)
    return ingest, route.start(served_folder(route.folder)) + "/out.m3u8"


def subtitles_from_shaka_packager(route, media, text):
    """The cues are planted here. The 608 beside them has another delay, and must not be read."""
    folder, between = route.folder, rtmp_address()
    for name in ("in.ts", "in.vtt"):
        os.mkfifo(folder / name)

    def stream(source, name, kind):
        header = f",init_segment={name}.mp4" * (kind == "m4s")
        return f"in={source},stream={name},segment_template={name}$Number$.{kind}{header}"

    subtitles = stream("in.vtt", "text", "vtt" if text == "vtt" else "m4s")
    packager = shaka_packager(
        *(stream("in.ts", name, media) for name in ("video", "audio")),
        f"{subtitles},input_format=webvtt,format={text},language=en",
        *("--transport_stream_timestamp_offset_ms", 7000 if media == "ts" else 0),
        *("--segment_duration", 2, "--io_block_size", 188, "--hls_playlist_type", "LIVE"),
        *("--hls_master_playlist_output", "master.m3u8"),
        cwd=folder,
    )
    route.start(packager)
    as_stamped = "-copyts", "-mpegts_copyts", 1, "-muxdelay", 0, "-f", "mpegts", folder / "in.ts"
    route.start(ffmpeg("-analyzeduration", 1e6, "-listen", 1, "-i", between, *COPY, *as_stamped))
    over = threading.Event()
    route.stack.callback(over.set)
    threading.Thread(target=_write_cues, args=(route, media, over), daemon=True).start()
    [ingest] = route.captioner(between, delay_s=1)
    return ingest, route.start(served_folder(folder)) + "/master.m3u8"


def _write_cues(route, media, over):
    """The last four words, restated each second, and never far ahead of the video."""
    shown_s = [1 + word.end + DELAY_S for word in route.words]  # our programme is stamped from 1 s
    edges = sorted({*shown_s, *range(math.ceil(shown_s[0]), 600)})
    with suppress(BrokenPipeError), (route.folder / "in.vtt").open("w", buffering=1) as cues:
        cues.write("WEBVTT\n\n")
        for start, end in itertools.pairwise(edges):
            while start > 2 * len(list(route.folder.glob(f"video*.{media}"))) + 5:
                if over.wait(0.2):
                    return
            words = [
                word.text for word, at in zip(route.words, shown_s, strict=True) if at <= start
            ]
            cues.write(f"{_stamp(start)} --> {_stamp(end)}\n{' '.join(words[-4:])}\n\n")


def _stamp(seconds):
    return f"{int(seconds // 60):02}:{seconds % 60:06.3f}"


# Each group is played side by side.
GROUPS = {
    "rtmp": {
        "pulled": rtmp_pulled_from_nginx,
        "pushed": rtmp_pushed_by_nginx,
        "b-frames": rtmp_encoded_anew_with_b_frames,
    },
    "datagrams": {
        "srt pulled": srt_pulled_from_mediamtx,
        "srt pushed": srt_pushed_by_ffmpeg,
        "udp": udp_across_a_wrap,
    },
    "hls": {
        "ts mediamtx": partial(hls_from_mediamtx, variant="mpegts"),
        "fmp4 mediamtx": partial(hls_from_mediamtx, variant="fmp4"),
        "ts nginx": hls_from_nginx,
        "fmp4 ffmpeg": hls_fmp4_from_ffmpeg,
    },
    "subtitles": {
        "webvtt": partial(subtitles_from_shaka_packager, media="ts", text="vtt"),
        "imsc": partial(subtitles_from_shaka_packager, media="m4s", text="ttml+mp4"),
    },
}
