"""Media servers and tools that others wrote, on loopback. A test skips if its peer is missing."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from tests.support.ports import free_port

_NGINX_RTMP = Path("/usr/lib/nginx/modules/ngx_rtmp_module.so")


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"no {name}")


@contextmanager
def running(name, *arguments, ports=(), **how):
    """The process, once it listens on those TCP ports."""
    command = [program(name), *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **how) as process:
        try:
            for port in ports:
                _wait_for(port, process)
            yield process
        finally:
            process.kill()


def _wait_for(port, process):
    for _ in range(600):
        assert process.poll() is None, f"{process.args[0]} ended"
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise TimeoutError(f"{process.args[0]} does not listen")


def ffmpeg(*arguments):
    return running("ffmpeg", "-v", "error", "-y", *arguments)


def shaka_packager(*arguments, cwd):
    return running("packager-linux-x64", "--quiet", *arguments, cwd=cwd)


@contextmanager
def nginx_rtmp(folder, application=""):
    """Gives rtmp://HOST:PORT/live. `application` holds more directives, such as "hls on;"."""
    if not _NGINX_RTMP.exists():
        pytest.skip("no libnginx-mod-rtmp")
    port = free_port()
    (settings := folder / "nginx.conf").write_text(
        f"load_module {_NGINX_RTMP}; daemon off; master_process off; pid {folder}/nginx.pid;\n"
        f"events {{}} rtmp {{ access_log off; server {{ listen 127.0.0.1:{port};\n"
        f"application live {{ live on; {application} }} }} }}\n"
    )
    with running("nginx", "-e", "stderr", "-c", settings, ports=[port]):
        yield f"rtmp://127.0.0.1:{port}/live"


@dataclass(frozen=True)
class Mediamtx:
    rtmp_port: int
    srt_port: int
    hls_port: int

    def rtmp(self, path):
        return f"rtmp://127.0.0.1:{self.rtmp_port}/{path}"

    def srt(self, path, action="read"):
        """`action` is "read" or "publish"."""
        return f"srt://127.0.0.1:{self.srt_port}?streamid={action}:{path}"

    def hls(self, path):
        return f"http://127.0.0.1:{self.hls_port}/{path}/index.m3u8"


@contextmanager
def mediamtx(folder, variant="fmp4", **more):
    """`variant` is its kind of HLS: "mpegts", "fmp4" or "lowLatency"."""
    server = Mediamtx(free_port(), free_port(socket.SOCK_DGRAM), free_port())
    settings = {
        "logLevel": "error",
        "rtsp": False,
        "webrtc": False,
        "rtmpAddress": f"127.0.0.1:{server.rtmp_port}",
        "srtAddress": f"127.0.0.1:{server.srt_port}",
        "hlsAddress": f"127.0.0.1:{server.hls_port}",
        "hlsVariant": variant,
        "hlsAlwaysRemux": True,
        "paths": {"all_others": {}},
    }
    (file := folder / "mediamtx.yml").write_text(json.dumps(settings | more))
    with running("mediamtx", file, ports=[server.rtmp_port, server.hls_port], cwd=folder):
        yield server


@contextmanager
def served_folder(folder):
    """Gives the URL of a plain web server, for HLS that a packager writes."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
