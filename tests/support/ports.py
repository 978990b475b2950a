"""Ports on loopback for programs that have to be told their port."""

import os
import socket
import subprocess
import sys
import time
from collections import deque

_held = deque()
_MOST_HELD = 100


def free_port(kind=socket.SOCK_STREAM):
    """Nothing listens there. On Linux a TCP port is also kept from the tests that run beside ours.

    The system gives out no port that is bound, but lets a server listen there all the same.
    """
    holder = socket.socket(type=kind)
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    if sys.platform == "linux" and kind == socket.SOCK_STREAM:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        _held.append(holder)
        if len(_held) > _MOST_HELD:
            _held.popleft().close()
    else:
        holder.close()
    return port


def serving(command, port):
    """For a fixture: runs somebody else's server, and yields its address once it listens."""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=environment) as server:
        try:
            while not _is_listening(port):
                assert server.poll() is None
                time.sleep(0.2)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
