"""A real service under a real Prometheus with the shipped rules: does each fault page once?

python -m benchmarks.canary_hour --minutes 60
python -m benchmarks.canary_hour --minutes 4 --faults outage

The planted endpoint gets 3% of its words wrong all along, which is to page nobody. A page is a
critical alert that begins to fire. Exits with 1 unless the pages are as they should be.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from captionbench.api.dashboards import write_dashboards
from captionbench.dashboards.rules import Budget
from tests.support.command import COMMAND, wait_until
from tests.support.planted import serve_planted
from tests.support.ports import free_port
from tests.support.prometheus import prometheus
from tests.support.turnstile import turnstile

PAGING = ("critical", "page")
OLD_KEY, NEW_KEY = "canary-key-before", "canary-key-after"
CALM_S = 45  # at least, before and after each fault
LATEST_PAGE_S = 120  # after a fault is over; any later, a page is not for that fault


@dataclass
class Fault:
    what: str
    lasts_s: float
    pages_wanted: int
    begin: str  # these two are methods of Canary
    end: str
    began_s: float = 0.0
    pages: list = field(default_factory=list)


FAULTS = {
    "outage": Fault("an outage of 77 s", 77, 1, "shut", "reopen"),
    "key": Fault("the key refused for 2 min, then rotated", 120, 1, "revoke", "rotate"),
    "kill": Fault("kill -9, and a restart after 5 s", 5, 0, "kill", "start"),
    "absence": Fault("kill -9, and a restart after 4 min", 240, 1, "kill", "start"),
}


class Canary:
    def __init__(self, folder, front, port):
        self._folder, self._front, self._port = folder, front, port
        self.shut, self.reopen = front.shut, front.open
        self._process = None
        (folder / ".env").write_text(f"CANARY_KEY={OLD_KEY}\n", encoding="utf-8")

    def start(self):
        command = [*COMMAND, "run", "demo", "--service", "--out=runs", "--continuous"]
        command += [f"--endpoint=deepgram:{self._front.url}", "--option=key_env=CANARY_KEY"]
        command += [f"--metrics-port={self._port}", "--label=region=here"]
        environment = os.environ | {"PYTHONPATH": str(Path.cwd())}
        with (self._folder / "service.log").open("ab") as log:
            self._process = subprocess.Popen(
                command, cwd=self._folder, env=environment, stdout=log, stderr=log
            )

    def is_ready(self):
        assert self._process.poll() is None, (self._folder / "service.log").read_text("utf-8")
        try:
            return httpx.get(f"http://127.0.0.1:{self._port}/readyz", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def kill(self):
        self._process.kill()
        self._process.wait()

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def revoke(self):
        self._front.change_key(NEW_KEY)

    def rotate(self):
        (self._folder / ".env").write_text(f"CANARY_KEY={NEW_KEY}\n", encoding="utf-8")


class Pager:
    def __init__(self, query):
        self._query, self._began, self._firing = query, time.monotonic(), set()
        self.pages = []

    def say(self, text):
        print(f"{_clock(self.now)}  {text}", flush=True)

    @property
    def now(self):
        return time.monotonic() - self._began

    def listen_until(self, until_s):
        while self.now < until_s:
            found = self._query('ALERTS{alertstate="firing"}')
            firing = {frozenset(labels.items()) for labels, _ in found}
            for alert in map(dict, firing - self._firing):
                is_page = alert.get("severity") in PAGING
                self.say(f"{'PAGE' if is_page else alert.get('severity')}: {alert['alertname']}")
                self.pages += [(self.now, alert["alertname"])] * is_page
            self._firing = firing
            time.sleep(max(min(2, until_s - self.now), 0))


def play(folder, faults, calm_s):
    write_dashboards(folder / "stack", Budget())
    port = free_port()
    with ExitStack() as stack:
        url = stack.enter_context(serve_planted("demo", wrong="3%"))
        canary = Canary(folder, stack.enter_context(turnstile(url, OLD_KEY)), port)
        canary.start()
        stack.callback(canary.stop)
        wait_until(canary.is_ready, 300)
        config = folder / "stack" / "prometheus" / "prometheus.yml"
        pager = Pager(stack.enter_context(prometheus(config, port, every="5s")))
        for fault in faults:
            pager.listen_until(pager.now + calm_s)
            pager.say(f"planted: {fault.what}")
            fault.began_s = pager.now
            getattr(canary, fault.begin)()
            pager.listen_until(fault.began_s + fault.lasts_s)
            getattr(canary, fault.end)()
            pager.say("mended")
        pager.listen_until(pager.now + calm_s)
        print(f"ready at the end: {canary.is_ready()}")
        return pager.pages


def judge(faults, pages):
    others = []
    for at, name in pages:
        causes = [f for f in faults if 0 <= at - f.began_s <= f.lasts_s + LATEST_PAGE_S]
        (causes[-1].pages if causes else others).append(f"{name} at {_clock(at)}")
    for fault in faults:
        verdict = "right" if len(fault.pages) == fault.pages_wanted else "WRONG"
        paged = ", ".join(fault.pages) or "no page"
        wanted = f"wanted {fault.pages_wanted}: {verdict}"
        print(f"{_clock(fault.began_s)}  {fault.what}: {paged}; {wanted}")
    print(f"other pages: {', '.join(others) or 'none'}")
    return not others and all(len(fault.pages) == fault.pages_wanted for fault in faults)


def print_folders(out):
    for folder in sorted(path for path in out.iterdir() if path.is_dir()):
        summary = json.loads((folder / "summary.json").read_bytes())
        row = summary["results"][0]
        print(
            f"{folder.name}: {row['accuracy']['reference_words']:,} words, "
            f"WER {row['accuracy']['wer'] or 0:.1%}, outages {row['outages']['total_s']:.1f} s, "
            f"key refused {row['key_refused']['total_s']:.1f} s, valid: {summary['valid']}"
        )


def _clock(seconds):
    return f"{seconds // 60:02.0f}:{int(seconds % 60):02}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=list(FAULTS))
    parser.add_argument("--keep", type=Path, help="a new folder for the runs and Prometheus's data")
    given = parser.parse_args()
    faults = [FAULTS[name] for name in dict.fromkeys(given.faults)]
    faulty_s = sum(fault.lasts_s for fault in faults)
    calm_s = (given.minutes * 60 - faulty_s) / (len(faults) + 1)
    if calm_s < CALM_S:
        parser.error(
            f"these faults need {(faulty_s + CALM_S * (len(faults) + 1)) / 60:.1f} minutes"
        )
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.keep or Path(scratch)).absolute()
        pages = play(folder, faults, calm_s)
        print_folders(folder / "runs")
    is_right = judge(faults, pages)
    print(f"Each fault paged as it should, and nothing else did: {'yes' if is_right else 'NO'}")
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main())
