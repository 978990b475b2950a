"""A real Dask scheduler and its workers, all on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from tests.support.command import PATIENCE_S, wait_until


@contextmanager
def dask_cluster(folder, size):
    """Gives its address, and the workers' processes."""
    from distributed import Client

    file = folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    with ExitStack() as cleanup:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *common]
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=folder)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            return process

        dask("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [dask("worker", address, "--no-nanny", "--nthreads", "1") for _ in range(size)]
        with Client(address) as client:
            client.wait_for_workers(size, timeout=PATIENCE_S)
        yield address, workers
