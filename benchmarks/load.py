"""CPU per frame, streams on time and memory per stream, against a plain `websockets` client.

python -m benchmarks.load                                 CPU per frame, at equal loads
python -m benchmarks.load short-frames long-frames tls    the most streams that are on time

Every client plays the demo suite, looped, on loopback. Ours runs as a user's would, with the log,
live scoring and the metrics page on, and its figures count all of its processes.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

import trustme

from benchmarks.load_trial import OURS, Server, trial
from benchmarks.replay_server import MOST_STREAMS, replaying
from benchmarks.stored_run import checkout
from captionbench.harness.engine.headroom import make_room_for_sockets

PEER = "websockets"
LADDER = [50, 100, 150, 200, 250, 300, 400, 500, 600, 750, 1000, 1250, 1500, 2000, 2500]
TRIES = 2  # one stall of the machine can spoil a trial
# Frame length in milliseconds, and about the most streams that the peer keeps on time.
EQUAL_LOADS = [(100, 750), (20, 200)]
EARLIER = "ac2acfb"
ROUNDS = 3  # CPU cost moves by 20% from one minute to the next
RECORDED_S = 100


def shown(client, server, streams, frame_ms, code=None):
    found = trial(client, server, streams, frame_ms, code)
    print(f"  {found}", *[f"at {EARLIER}"] * bool(code))
    return found


def cpu_per_frame():
    with tempfile.TemporaryDirectory() as scratch:
        earlier = checkout(EARLIER, Path(scratch))
        clients = {PEER: (PEER, None), OURS: (OURS, None), EARLIER: (OURS, earlier)}
        for frame_ms, streams in EQUAL_LOADS:
            print(f"{frame_ms} ms frames, both at {streams} streams")
            costs_us = {name: [] for name in clients}
            with replaying(frame_ms, RECORDED_S) as url:
                for name, (client, code) in [*clients.items()] * ROUNDS:
                    found = shown(client, Server(url), streams, frame_ms, code)
                    costs_us[name].append(found.us_per_frame)
                    if found.is_starved:
                        print("  It fell behind, which makes it look cheap. Is the machine busy?")
            for name, costs in costs_us.items():
                ratio = median(costs_us[PEER]) / median(costs)
                print(f"  {name}: {median(costs):.1f} µs a frame; peer ÷ this = {ratio:.2f}")


def most_on_time(client, server, frame_ms, guess):
    """The trial at the highest rung that is on time, going up or down from `guess`."""

    def tried(rung):
        trials = (shown(client, server, LADDER[rung], frame_ms) for _ in range(TRIES))
        return next((one for one in trials if one.on_time), None)

    first = LADDER.index(guess)
    if best := tried(first):
        for rung in range(first + 1, len(LADDER)):
            if not (higher := tried(rung)):
                break
            best = higher
        return best
    return next(filter(None, map(tried, reversed(range(first)))), None)


def compare(server, frame_ms, peer_guess, our_guess):
    print(f"{frame_ms} ms frames, {server.url.partition(':')[0]}")
    peer = most_on_time(PEER, server, frame_ms, peer_guess)
    ours = most_on_time(OURS, server, frame_ms, our_guess)
    if not peer or not ours:
        sys.exit("a client was on time at no rung; is the machine busy?")
    most = ours.streams, peer.streams
    print(f"  streams on time: {most[0]} against {most[1]}, {most[0] / most[1]:.1f} times as many")
    return ours, peer


def short_frames():
    with replaying(20, RECORDED_S) as url:
        server = Server(url)
        ours, peer = compare(server, 20, 200, 600)
        few = shown(OURS, server, peer.streams, 20)
        if further := ours.streams - few.streams:
            grown_kb = (ours.memory_mb - few.memory_mb) * 1000
            print(f"  memory per further stream: {grown_kb / further:.0f} KB")
        shown("socket", server, ours.streams, 20)


def long_frames():
    with replaying(100, RECORDED_S) as url:
        compare(Server(url), 100, 750, 1500)


def tls():
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    with (
        authority.cert_pem.tempfile() as ca_file,
        certificate.tempfile() as pem_file,
        replaying(20, RECORDED_S, pem_file) as url,
    ):
        compare(Server(url, Path(ca_file)), 20, 150, 400)


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    make_room_for_sockets(MOST_STREAMS)  # the peers inherit the allowance
    parts = {"short-frames": short_frames, "long-frames": long_frames, "tls": tls}
    for part in [parts[name] for name in sys.argv[1:]] or [cpu_per_frame]:
        part()
