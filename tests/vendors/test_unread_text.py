"""A message that holds text and gives no caption is never passed over in silence."""

import json
from pathlib import Path

import pytest

from captionbench.harness.audio import blocks_at, join
from captionbench.harness.captions import Caption
from captionbench.streamers.protocols.unread import UnreadText
from tests.support.connecting import connected
from tests.support.hosted import play, started
from tests.support.stand_ins import STAND_INS, endpoint_of, listening, standing_in

DESCRIPTION = 'url = "%s"\n[receive]\ntext = "text"\nfinal = true\n'
OF_JSON = [
    "deepgram",
    "deepgram-flux",
    "assemblyai",
    "speechmatics",
    "soniox",
    "vosk",
    "openai-realtime",
]
NEW_KIND = {
    "type": "Guess",
    "message": "Guess",
    "message_type": "Guess",
    "words_so_far": "to be or",
}


def examined(message, *shown):
    unread = UnreadText()
    unread.shown([Caption(number, text) for number, text in enumerate(shown)])
    return unread.examine(message if isinstance(message, bytes) else json.dumps(message).encode())


@pytest.mark.parametrize(
    ("message", "where"),
    [
        ({"type": "a.b", "intermediate": "gate"}, 'the field "intermediate" of "a.b"'),
        ({"results": [{"DisplayText": "Nine."}]}, 'the field "DisplayText"'),
        ({"event": "x", "y": "Well, it is open"}, 'the field "y" of "x"'),
        ({"y": [{"type": "text", "v": w} for w in ["gate", "nine", "opens"]]}, 'the field "v"'),
        ({"y": ["gate", " ", "nine", " ", "opens"]}, 'the field "y"'),
        ({"words": ["gate"]}, 'the field "words"'),
        ({"y": "搭乗口です"}, 'the field "y"'),
        ({"y": "выход номер девять"}, 'the field "y"'),
        (b"gate nine is open", "a message with no named fields"),
    ],
)
def test_the_warning_says_where_the_text_was(message, where):
    assert f"({where})" in examined(message, "Door four.").message


@pytest.mark.parametrize(
    "message",
    [
        {"type": "Metadata", "request_id": "5f0c-77", "created": "2026-01-01 10:00:00 UTC"},
        {"type": "item.done", "item": {"content": [{"transcript": "gate four, is open"}]}},
        {"type": "session.updated", "session": {"prompt": "Words that we sent ourselves"}},
        {"y": [{"v": word, "state": "kept"} for word in ["four", "is", "open"]]},
        {"languages": ["en", "fr", "de"], "models": ["small", "medium", "large"]},
        {"tokens": [{"text": "<end>"}], "partial": ""},
        b"\x00\xff\x10",
    ],
)
def test_ids_echoes_and_repeats_are_no_news(message):
    assert examined(message, "Gate four", "is open.") is None


@pytest.mark.parametrize(("later", "is_news"), [(31, False), (64, True)])
def test_what_was_shown_is_forgotten_after_a_while(later, is_news):
    unread = UnreadText()
    for number, text in enumerate(["hello"] * 31 + ["Gate four"] + ["and on"] * later):
        unread.shown([Caption(number, text)])
    assert bool(unread.examine(b'{"text": "gate four"}')) == is_news


def test_each_kind_is_told_once_and_only_a_few_kinds():
    unread = UnreadText()
    messages = [{"type": kind, "text": f"word{n}"} for kind in "abcde" for n in range(3)]
    notes = [unread.examine(json.dumps(message).encode()) for message in messages]
    assert len(list(filter(None, notes))) == 3


@pytest.mark.parametrize("name", OF_JSON)
async def test_every_protocol_warns_of_a_new_kind_and_of_none_of_its_own(name, clip):
    class WithANewKind(STAND_INS[name]):
        def audio(self, frame):
            yield from super().audio(frame)
            yield from [NEW_KIND] * (len(self.frames) == 2)

    async with standing_in(WithANewKind, clip.reference.words) as (url, _):
        options = {"commit": "server"} if name == "openai-realtime" else {}
        async with started(endpoint := endpoint_of(name, url, **options)) as traits:
            samples = join(blocks_at(clip.audio, traits.sample_rate))
            viewer = await play(endpoint, samples[: len(samples) // 1600 * 1600], 1600)
    [note] = viewer.notes
    assert note.kind == "warning" and '"words_so_far" of "Guess"' in note.message


async def test_so_does_a_described_one_whose_other_messages_match():
    async def handler(socket):
        await socket.send(json.dumps({"text": "hello"}))
        await socket.send(json.dumps(NEW_KIND))

    async with listening(handler) as url:
        Path("own.toml").write_text(DESCRIPTION % url, encoding="utf-8")
        async with connected("own.toml", "websocket") as (_, viewer):
            await viewer.end
    assert viewer.text == "hello" and "words_so_far" in viewer.notes[0].message
