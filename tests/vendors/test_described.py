import asyncio
import base64
import json
import re
import struct
from pathlib import Path
from random import Random

import av
import numpy as np
import pytest

from captionbench.harness.captions import CaptionWord
from captionbench.harness.errors import EndpointError, InputError
from tests.support.hosted import Viewer, play, started
from tests.support.http_stand_in import Answer, answering
from tests.support.screen import Screen
from tests.support.stand_ins import endpoint_of, listening

MANUAL = Path(__file__).parents[2] / "docs" / "private-protocols.md"
LEAST = 'url = "ws://127.0.0.1:1"\n[receive]\ntext = "text"\nfinal = "final"\n'


def described(text, **options):
    Path("own.toml").write_bytes(text.encode() if isinstance(text, str) else text)
    return endpoint_of("websocket", "own.toml", **options)


async def test_the_manuals_example_works(monkeypatch):
    monkeypatch.setenv("ACME_KEY", 'se"cret-key')
    heard = []

    async def handler(socket):
        heard.extend([socket.request, json.loads(await socket.recv())])
        await socket.send('{"event": "started"}')
        heard.extend([await socket.recv(), json.loads(await socket.recv())])
        words = [{"word": "gate", "start": 100, "end": 400}]
        await socket.send(
            json.dumps({"event": "final", "result": {"text": "gate", "words": words}})
        )
        await socket.send('{"event": "stopped"}')
        await socket.wait_closed()

    example = re.findall(r"(?s)```toml\n(.*?)```", MANUAL.read_text(encoding="utf-8"))[0]
    async with listening(handler) as url:
        text = example.replace("wss://asr.example.com", url)
        endpoint = described(text, language="de", vocabulary=("Tor",), silence_ms="250")
        async with started(endpoint) as traits:
            viewer = await play(endpoint, np.zeros(320))
    request, opening, audio, closing = heard
    assert request.path == "/live?lang=de"
    assert request.headers["Authorization"] == 'Bearer se"cret-key'
    assert opening == {"event": "start", "rate": 16_000, "hints": ["Tor"], "silence_ms": 250}
    assert (audio, closing, viewer.error) == (bytes(640), {"event": "stop"}, None)
    assert viewer.captions[0].words == (CaptionWord("gate", 0.1, 0.4),)
    assert traits.settings["options"] == {"silence_ms": 250}
    assert "cret" not in json.dumps(traits.settings)


@pytest.mark.parametrize(
    "secret",
    [
        'url = "ws://127.0.0.1:1?k=${env.MINE}"',
        'url = "ws://127.0.0.1:1"\nsend.open = { token = "hunter2" }',
        'url = "ws://127.0.0.1:1"\nsend.open = \'{"api_key": "hunter2"}\'',
        'url = "ws://127.0.0.1:1"\nheaders.Authorization = "Bearer hunter2"',
    ],
)
async def test_a_key_anywhere_in_the_description_stays_out_of_the_settings(secret, monkeypatch):
    monkeypatch.setenv("MINE", "hunter2")
    async with started(described(LEAST.replace('url = "ws://127.0.0.1:1"', secret))) as traits:
        assert "hunter2" in traits.secrets
        assert "hunter2" not in json.dumps(traits.settings)


def test_audio_can_go_as_base64_floats_inside_json():
    send = '[send]\naudio = { pcm = "${audio}" }\nencoding = "pcm_f32le"\n'
    send += "close_with_empty_frame = true"
    session = described(LEAST + send).new_session()
    sent = json.loads(session.audio(struct.pack("<h", 16_384)))
    assert struct.unpack("<f", base64.b64decode(sent["pcm"])) == (0.5,)
    assert session.closing() == [b""]


def test_named_segments_may_append_and_finish_out_of_order():
    screen = Screen(described(LEAST + 'segment = "id"\nappend = "!final"').new_session())
    screen.after({"id": "a", "text": "ga"}, {"id": "a", "text": "te"})
    assert screen.after({"id": "b", "text": "four", "final": True}) == "(gate) four"
    assert screen.after({"id": "a", "text": "Gate", "final": 1}) == "Gate four"


def test_plain_text_messages_can_each_be_a_final():
    text = 'url = "ws://127.0.0.1:1"\nreceive = { format = "text", text = "@", final = true }'
    [caption] = described(text).new_session().receive(b"gate four\n")
    assert (caption.text, caption.final) == ("gate four", True)


async def test_when_no_message_matches_one_is_shown():
    async def handler(socket):
        await socket.recv()
        await socket.send("{}")
        await socket.send('{"transcript": "gate four"}')

    async with listening(handler) as url:
        endpoint = described(LEAST.replace("ws://127.0.0.1:1", url) + '[send]\nclose = "bye"')
        async with started(endpoint):
            error = (await play(endpoint, [])).error
    assert str(error).endswith('"text" matched none; one was: {"transcript": "gate four"}')


def test_an_endless_stream_of_unmatched_messages_warns_once():
    session = described(LEAST).new_session()
    [warning] = filter(None, [session.receive(b'{"transcript": "x"}') for _ in range(300)])
    assert '{"transcript": "x"}' in warning.message


def test_an_expression_of_the_wrong_type_is_named():
    with pytest.raises(EndpointError, match=r"receive\.final does not fit"):
        Screen(described(LEAST).new_session()).after({"text": "gate", "final": "partial"})


def test_a_bom_and_crlf_change_nothing():
    session = described(b"\xef\xbb\xbf" + LEAST.replace("\n", "\r\n").encode()).new_session()
    assert Screen(session).after({"text": "gate"}) == "(gate)"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LEAST + "words = ", "not valid TOML"),
        ((LEAST + "# é").encode("cp1252"), "save the file as UTF-8"),
        (LEAST + "#" * 2**20, "over the limit"),
        (LEAST + "x = " + "[" * 5000, "not valid TOML"),
        (LEAST + 'speakr = "who"', 'did you mean "speaker"'),
        (LEAST.replace('final = "final"', ""), "missing required field `final`"),
        (LEAST + 'words = "a[["', "receive.words is not JMESPath"),
        (LEAST + '[send]\naudio = "pcm"', "send.audio must hold"),
        (LEAST + '[send]\nopen = "${langauge}"', 'did you mean "language"'),
        (LEAST + '[headers]\nKey = "${env.UNSET_KEY}"', "set UNSET_KEY"),
        (LEAST + '[headers]\nKey = "a\\r\\nb: c"', "one line of ASCII"),
    ],
    ids=range(11),
)
def test_a_bad_description_names_the_file_and_the_cause(text, cause):
    with pytest.raises(InputError, match=f"own.toml.*{cause}"):
        described(text)


LISTED = LEAST.replace('final = "final"', 'final = "final"\nsegments = "items"')


def items(*texts, partial=None):
    listed = [{"text": text, "final": True, "id": text} for text in texts]
    return {"items": listed + ([{"text": partial, "id": partial}] if partial else [])}


@pytest.mark.parametrize("named", ["", 'segment = "id"'])
def test_a_list_may_slide_and_a_partial_that_leaves_it_is_taken_down(named):
    screen = Screen(described(LISTED + named).new_session())
    assert screen.after(items("a", partial="bee")) == "a (bee)"
    assert screen.after(items("a", "b", "c", partial="dee")) == "a b c (dee)"
    assert screen.after(items("c", "d")) == "a b c d"
    assert screen.after(items("d", partial="eh"), items("d")) == "a b c d"


def test_lists_that_need_names_are_warned_of():
    session = described(LISTED).new_session()
    Screen(session).after(*(items(text) for text in "abcd"))
    assert "receive.segment" in session.warning


@pytest.mark.parametrize("indent", [None, 1])
def test_a_long_list_reads_the_same_though_its_old_items_are_not_parsed(indent):
    random, texts, screen = Random(1), [], {}
    session = described(LISTED + 'pending = "rest"').new_session()
    for step in range(300):
        texts.append(f'line {step % 7}, "quoted" ], ' * 3)
        if step % 20 == 0:
            texts[random.randrange(len(texts))] = f"revised {step}"
        if step % 50 == 49:
            del texts[-random.randrange(1, 15) :]
        message = {"at": step * 1000, **items(*texts), "rest": f"next {step}"}
        captions = session.receive(json.dumps(message, indent=indent).encode())
        screen |= {caption.segment: caption.text for caption in captions}
        shown = [screen[number] for number in sorted(screen) if screen[number]]
        assert shown == [*(text.strip() for text in texts), f"next {step}"]
        assert len(captions) <= 3 or step % 50 == 49


def test_a_long_list_may_be_cleared_and_come_back():
    screen = Screen(described(LISTED).new_session())
    texts = [f"line {number}" for number in range(200)]
    assert screen.after(items(*texts), items(*texts), items()) == ""
    assert screen.after(items(*texts)) == " ".join(texts)


def test_pending_text_is_shown_after_a_list_that_has_no_text_yet():
    screen = Screen(described(LISTED + 'pending = "rest"').new_session())
    assert screen.after({"items": [{"text": None}], "rest": "gate"}) == "(gate)"


def test_mulaw_is_what_ffmpeg_decodes():
    session = described(LEAST + '[send]\nencoding = "pcm_mulaw"').new_session()
    samples = np.arange(-32_768, 32_768, dtype=np.int16)
    decoder = av.CodecContext.create("pcm_mulaw", "r")
    decoder.sample_rate, decoder.layout = 8000, "mono"
    [frame] = decoder.decode(av.Packet(session.audio(samples.tobytes())))
    error = np.abs(frame.to_ndarray()[0].astype(int) - samples)
    assert np.all(error <= 8 + np.abs(samples.astype(int)) / 32)


async def test_lines_over_tcp_are_read_until_the_server_closes():
    async def handler(reader, writer):
        heard = await reader.read()
        writer.write(b"0 900 %d bytes\r\n900 1800 in all\n" % len(heard))
        writer.close()

    async with await asyncio.start_server(handler, "127.0.0.1", 0) as server:
        example = re.findall(r"(?s)```toml\n(url = \"tcp.*?)```", MANUAL.read_text("utf-8"))[0]
        endpoint = described(example.replace("43007", str(server.sockets[0].getsockname()[1])))
        async with started(endpoint):
            viewer = await play(endpoint, np.zeros(640))
    assert (viewer.text, viewer.error) == ("1280 bytes in all", None)


def requesting(url):
    first = f'url = "{url}/start"\nrequest = {{ address = "to", body = {{ rate = 1 }} }}'
    return LEAST.replace('url = "ws://127.0.0.1:1"', first)


async def test_a_returned_address_gets_no_key_and_its_ticket_is_hidden(monkeypatch):
    monkeypatch.setenv("MINE", "hunter2")
    seen = []

    async def handler(socket):
        seen.append(socket.request)
        await socket.close(1011, f"{socket.request.path} has expired")

    async with listening(handler) as url:
        with answering(Answer({"to": f"{url}/?t=a-ticket"})) as (first, requests):
            text = 'headers.X-Own = "mine"\n' + requesting(first)
            async with started(endpoint := described(text, key_env="MINE")):
                connection = await endpoint.connect(viewer := Viewer())
                error = await viewer.end
                connection.abort()
    assert requests[0].headers["Authorization"] == "Bearer hunter2"
    assert json.loads(requests[0].body) == {"rate": 1}
    assert not {"authorization", "x-own"} & set(seen[0].headers)
    assert "/?t=*** has expired" in str(error)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"to": "ws://localhost:PORT/?t=hunter2"}, "sent us on to localhost"),
        ({"to": "http://127.0.0.1:PORT/?t=hunter2"}, "finds no ws:// address"),
        ({"url": "ws://127.0.0.1:PORT/?t=hunter2"}, "finds no ws:// address"),
        ("hunter2", "finds no ws:// address"),
    ],
)
async def test_an_address_on_a_host_that_was_not_named_is_not_followed(answer, cause):
    reached = []
    async with await asyncio.start_server(lambda *_: reached.append(1), "127.0.0.1", 0) as other:
        body = json.dumps(answer).replace("PORT", str(other.sockets[0].getsockname()[1]))
        with answering(Answer(body.encode())) as (first, _):
            async with started(endpoint := described(requesting(first))):
                with pytest.raises(EndpointError, match=cause) as raised:
                    await endpoint.connect(Viewer())
    assert not reached and "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("scheme", "close", "flushes"),
    [("ws", "", False), ("ws", "bye", True), ("tcp", "", True), ("tls", "", False)],
)
def test_with_no_way_to_ask_for_the_last_words_they_are_waited_for(scheme, close, flushes):
    text = f'send.close = "{close}"\n' * bool(close) + LEAST.replace("ws://", f"{scheme}://")
    assert described(text).traits.flushes == flushes
