"""Posts, polls and EBU-TT Live, over real sockets on loopback."""

import asyncio
import json
import re
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, quote, urlsplit

import httpx
import pytest
from lcyt import YoutubeLiveCaptionSender
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import InvalidStatus

from captionbench.harness import limits
from captionbench.harness.errors import InputError
from captionbench.streamers.feeds.registry import FeedOptions, create_feed
from captionbench.streamers.feeds.text import arrivals, ebu_live, polled
from captionbench.streamers.feeds.text.ebu_sequence import DocumentSequence
from captionbench.streamers.feeds.text.running_text import RunningText


class Viewer:
    language = "en"

    def __init__(self):
        self.segments, self.screens, self.notes, self.said, self.times = {}, [], [], [], []

    def arrived(self, message=None):
        self.arrived_at = time.perf_counter()

    def show(self, captions):
        self.times.append(self.arrived_at)
        self.segments |= {caption.segment: caption.text for caption in captions}

    def show_rows(self, rows):
        self.screens.append(" / ".join(row.text for row in rows))

    def note(self, note):
        self.notes.append(note)

    @property
    def text(self):
        return " | ".join(text for _, text in sorted(self.segments.items()) if text)

    @property
    def warnings(self):
        return "; ".join(note.message for note in self.notes if note.kind == "warning")

    @property
    def url(self):
        return re.search(r"(http|ws)://\S+", self.said[0])[0]


@asynccontextmanager
async def watching(source, **options):
    feed, viewer = create_feed(FeedOptions(captions=source, **options), "vendor"), Viewer()
    try:
        viewer.traits = await feed.start(48_000, viewer.said.append)
        await feed.attach(viewer)
        yield viewer
    finally:
        await feed.stop()


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


def client():
    return httpx.AsyncClient(trust_env=False, verify=False)


async def posted(source, *posts):
    """Each post is its text, or its text and what it adds to the query."""
    async with watching(source) as viewer, client() as http:
        viewer.statuses = []
        for number, post in enumerate(posts, 1):
            text, query = post if isinstance(post, tuple) else (post, f"seq={number}")
            answer = await http.post(f"{viewer.url}&{query}", content=text)
            viewer.statuses.append(answer.status_code)
    return viewer


@pytest.mark.parametrize(
    ("source", "posts", "text"),
    [
        ("zoom", ["WE ARE ", "SEN", "DING.\\n", "NEXT\r", "LAST"], "WE ARE SENDING. | NEXT | LAST"),
        ("zoom", ["good evening", "and welcome"], "good evening and welcome"),
        ("zoom", list("to be"), "to be"),
        ("Teams", ["good evening", "añd welcome\r\n"], "good evening | añd welcome"),
        ("streamtext", ["fif", "teen\r\n", "\b\b\b", "\b\b\bty ships"], "fifty ships"),
    ],
)
async def test_posts_join_as_their_platform_joins_them(source, posts, text):
    viewer = await posted(source, *posts)
    assert (viewer.text, viewer.warnings) == (text, "")


async def test_a_retry_counts_once_even_if_it_has_grown():
    viewer = await posted(
        "streamtext", "no ", ("no ", "seq=1"), ("no ", "seq=2"), ("no more", "seq=2")
    )
    assert (viewer.text, viewer.statuses, viewer.warnings) == ("no no more", [200] * 4, "")


@pytest.mark.parametrize(
    ("source", "second", "text", "warning"),
    [
        ("zoom", ("two", "seq=1"), "one two", "seq did not rise"),
        ("zoom", ("two", "seq=3"), "one two", "seq skipped"),
        ("teams", "one ", "one | one", "came twice"),
        ("zoom", ("two", "lang=en"), "one", "it has no seq"),
        ("zoom", "é".encode("latin-1"), "one", "not UTF-8"),
        ("zoom", "x" * (limits.POST_BYTES + 1), "one", "limit of 64 KiB"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_post_that_may_bend_the_figures_is_flagged(source, second, text, warning):
    viewer = await posted(source, "one ", second)
    assert viewer.text == text
    assert warning in viewer.warnings


async def test_translations_are_left_out_but_a_careless_language_is_not():
    mixed = await posted("zoom", ("one ", "seq=1&lang=en-US"), ("eins ", "seq=2&lang=de-DE"))
    careless = await posted("zoom", ("one ", "seq=1&lang=de-DE"))
    assert (mixed.text, careless.text, careless.warnings) == ("one", "one", "")
    assert "several languages" in mixed.warnings


async def test_zoom_tells_its_last_number_and_refuses_as_zoom_does():
    async with watching("zoom") as viewer, client() as http:
        await http.post(f"{viewer.url}&seq=41", content="one")
        assert (await http.get(viewer.url.replace("?", "/seq?"))).text == "41"
        assert (await http.get(f"{viewer.url}&seq=42")).status_code == 405
        assert (await http.post(f"{viewer.url}é&seq=42", content="two")).status_code == 403
    assert viewer.text == "one"
    assert urlsplit(viewer.url).hostname == "127.0.0.1"
    assert viewer.url.endswith(f"signature={viewer.traits.secrets[0]}")


async def test_lcyt_is_understood_with_its_heartbeats_and_batches():
    def send(url):
        sender = YoutubeLiveCaptionSender(ingestion_url=url, use_region=True).start()
        beat = sender.heartbeat()
        sender.send("good evening<br>and welcome")
        sender.heartbeat()
        for text in ("one", "two"):  # the times that lcyt makes up for a batch may overflow
            sender.construct(text, datetime.now(UTC).isoformat())
        sender.send_batch()
        return beat

    async with watching("youtube") as viewer:
        beat = await asyncio.to_thread(send, viewer.url)
    assert viewer.text == "good evening | and welcome | one | two"
    ours = datetime.fromisoformat(beat.server_timestamp).replace(tzinfo=UTC)
    assert abs(datetime.now(UTC) - ours) < timedelta(seconds=30)
    assert "seq" not in viewer.warnings


async def test_youtube_stamps_are_shown_apart_and_wild_ones_are_refused():
    def line(age_s):
        return f"{datetime.now(UTC) - timedelta(seconds=age_s):%Y-%m-%dT%H:%M:%S.000}\nword\n"

    viewer = await posted("youtube", line(20), line(3600), "no time")
    assert (viewer.text, viewer.statuses) == ("word", [200, 400, 400])
    [age_ms] = [note.values["stamp_age_ms"] for note in viewer.notes if note.values]
    assert 20_000 <= age_ms < 40_000
    assert "delay is by arrival" in viewer.warnings


async def test_a_key_of_the_users_own_is_not_printed(monkeypatch):
    monkeypatch.setenv("CAPTION_KEY", key := "k" * 16)
    async with watching("teams", captions_key_env="CAPTION_KEY") as viewer, client() as http:
        await http.post(viewer.url.replace("$CAPTION_KEY", key), content="one")
    assert viewer.text == "one"
    assert key not in viewer.said[0]
    monkeypatch.setenv("CAPTION_KEY", "short")
    with pytest.raises(InputError, match="at least 16"):
        create_feed(FeedOptions(captions="teams", captions_key_env="CAPTION_KEY"), "vendor")


async def test_silence_is_told_with_what_did_come(monkeypatch):
    async with watching("teams") as viewer, client() as http:
        assert (await http.post(f"{viewer.url}x", content="one")).status_code == 401
    monkeypatch.setattr(arrivals, "PATIENCE_S", 0.01)
    async with watching("teams") as viewer:
        await until(lambda: viewer.warnings)
    assert "nothing was posted" in viewer.warnings


def test_endless_text_is_cut_between_words_into_short_captions():
    text, segments = RunningText(), {}
    for letter in "word " * 2000:
        segments |= {caption.segment: caption.text for caption in text.add(letter)}
    assert " ".join(segments.values()).split() == ["word"] * 2000
    assert max(map(len, segments.values())) < 210


def test_backspaces_take_a_word_back_once():
    text = RunningText()
    shown = [caption.text for keys in ("fifteen", *"\b\b\b", "y") for caption in text.add(keys)]
    assert shown == ["fifteen", "fifty"]


@asynccontextmanager
async def stream_text(answer):
    async def respond(reader, writer):
        query = dict(parse_qsl(urlsplit((await reader.readuntil(b"\r\n\r\n")).split()[1]).query))
        body = answer(int(query[b"last"]))
        status = "200 OK" if body else "404 Not Found"
        writer.write(f"HTTP/1.0 {status}\r\n\r\n{json.dumps(body)}".encode())
        writer.close()

    async with await asyncio.start_server(respond, "127.0.0.1", 0) as server:
        yield f"streamtext:http://127.0.0.1:{server.sockets[0].getsockname()[1]}/x?event=news"


@pytest.fixture
def quick_polls(monkeypatch):
    monkeypatch.setattr(polled, "POLL_S", 0.01)
    monkeypatch.setattr(polled, "_RETRY_S", 0)


@pytest.mark.parametrize(("before", "text"), [([], "fifty"), (["old "], "fifty")])
async def test_polling_takes_the_keystrokes_since_the_run_began(quick_polls, before, text):
    keys = list(before)

    def answer(last):
        new = [{"format": "basic", "d": quote(key)} for key in keys[max(last, 0) :]]
        return keys and {"lastPosition": len(keys), "i": new}

    async with stream_text(answer) as source, watching(source) as viewer:
        keys += ["fifteen", "\b\b\by"]
        await until(lambda: viewer.text)
    assert viewer.text == text
    assert "polled every" in viewer.warnings


async def test_polled_lines_count_once(quick_polls):
    lines, asked = [""], []

    def answer(last):
        asked.append(last)
        return {"content": lines[-1], "lastPosition": len(lines), "languageCode": "en"}

    async with stream_text(answer) as source, watching(source) as viewer:
        lines.append("good evening")
        await until(lambda: asked.count(2) > 2)
    assert viewer.text == "good evening"


def document(number, text, body="", paragraph=""):
    return (
        '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:p="urn:ebu:tt:parameters" xml:lang="en" '
        'xmlns:ttp="http://www.w3.org/ns/ttml#parameter" ttp:timeBase="clock" '
        f'p:sequenceIdentifier="news" p:sequenceNumber="{number}">'
        f"<head><layout/></head><body {body}><div><p {paragraph}>{text}</p></div></body></tt>"
    )


def screens_of(*timed_documents):
    sequence, screens = DocumentSequence(), []
    for now, text in [*timed_documents, (99, None)]:
        screens += sequence.due(now)
        if text:
            sequence.add(text, now)
    return [(round(s.at, 3), " / ".join(row.text for row in s.rows)) for s in screens]


def test_a_document_lasts_until_the_next_or_its_own_end():
    assert screens_of(
        (1, document(1, "one", 'dur="5s"')),
        (2, document(2, "one<br/>two", 'dur="00:00:02.5"')),
        (3, document(2, "a repeat")),
    ) == [(1, "one"), (2, "one / two"), (4.5, "")]


def test_times_of_day_on_spans_lose_no_words():
    spans = (
        '<span begin="09:20:05.10" end="09:20:03.02">one</span><br/>'
        '<span begin="09:20:03.02" end="09:20:07.01">two</span>'
    )
    assert screens_of((1, document(1, spans, 'dur="5s"'))) == [(1, "one / two"), (6, "")]


def test_a_document_sent_ahead_loses_no_words_of_the_last():
    first = document(
        1, 'one</p><p begin="09:00:02" end="09:00:04">two', "", 'begin="09:00:00" end="09:00:02"'
    )
    second = document(2, "three", "", 'begin="09:00:04" end="09:00:05"')
    assert screens_of((1, first), (2, second)) == [(1, "one"), (2, "two"), (2, "three"), (3, "")]


async def test_documents_may_be_published_to_us():
    async with watching("ebu-tt") as viewer:
        with pytest.raises(InvalidStatus):
            await connect(viewer.url.replace("/publish", "x/publish"), proxy=None)
        async with connect(viewer.url, proxy=None) as socket:
            await socket.send("<tt")
            await socket.send(document(1, "one", 'dur="10ms"').encode())
            await until(lambda: len(viewer.screens) == 2)
    assert viewer.screens == ["one", ""]
    assert "not well-formed" in viewer.warnings


async def test_a_subscription_comes_back_after_a_drop(monkeypatch):
    monkeypatch.setattr(ebu_live, "_RETRY_S", 0.01)
    texts = ["one", "two"]

    async def publish(socket):
        await (socket.send(document(1, texts.pop(0))) if texts else socket.wait_closed())

    async with serve(publish, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        async with watching(f"ebu-tt:ws://127.0.0.1:{port}/news/subscribe") as viewer:
            await until(lambda: len(viewer.screens) == 2)
    assert viewer.screens == ["one", "two"]
    assert "the caption feed closed" in viewer.warnings
