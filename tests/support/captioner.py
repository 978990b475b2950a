"""`serve --broadcast`, as a user would start it."""

import subprocess
from contextlib import contextmanager

from tests.support.command import COMMAND


@contextmanager
def serve_captioner(endpoint, *arguments):
    """Gives the ingest's URL, and then the return's unless it is pushed."""
    command = [*COMMAND, "serve", endpoint, "--broadcast", "--port=0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            urls = [server.stdout.readline().strip() for _ in range(2 - ("--push" in arguments))]
            assert all(urls), "serve did not start"
            yield urls
        finally:
            server.terminate()
