"""Hearing stand-ins for the shipped descriptions, each written from its maker's source."""

import base64
import json
from contextlib import asynccontextmanager

import numpy as np

from tests.support.doors import hearing
from tests.support.hearing_stand_ins import Hearing
from tests.support.http_stand_in import Answer, answering

TICKET = "a-ticket-for-one-session"
WHEN = "2026-01-01T00:00:00Z"


def _text(words):
    return " ".join(word.text for word in words)


def _from_floats(message):
    return np.round(np.frombuffer(message, "<f4") * 32768).astype("<i2").tobytes()


class Gladia(Hearing):
    path = f"/v2/live?t={TICKET}"
    number = 0

    def say(self, kind, **fields):
        return json.dumps({"session_id": "s", "created_at": WHEN, "type": kind, **fields})

    def greeting(self):
        yield self.say("start_session")

    def take(self, message):
        if isinstance(message, bytes):
            yield from self.hear(message)
            return
        self.controls.append(json.loads(message))
        yield from self.finish()
        yield self.say("end_session")
        self.over = True

    def result(self, words, final):
        timed = [
            {"word": f" {w.text}", "start": w.start, "end": w.end, "confidence": 1} for w in words
        ]
        utterance = {"text": f" {_text(words)}", "words": timed, "language": "en", "channel": 0}
        utterance |= {"start": words[0].start, "end": words[-1].end, "confidence": 1}
        data = {"id": f"00-{self.number:08}", "is_final": final, "utterance": utterance}
        self.number += final
        yield self.say("transcript", data=data)


class RevAi(Hearing):
    def greeting(self):
        yield json.dumps({"type": "connected", "id": "s"})

    def take(self, message):
        if isinstance(message, bytes):
            yield from self.hear(message)
            return
        self.controls.append(message)
        yield from self.finish()
        self.over = True

    def result(self, words, final):
        elements = []
        for word in words:
            times = {"ts": word.start, "end_ts": word.end} if final else {}
            elements += [{"type": "punct", "value": " "}] if final and elements else []
            elements.append({"type": "text", "value": word.text, **times})
        yield json.dumps({"type": "final" if final else "partial", "elements": elements})


class _Deltas(Hearing):
    text, given = "", 0

    def result(self, words, final):
        if news := words[self.given :]:
            self.text += (delta := f" {_text(news)}")
            yield json.dumps(self.delta(delta))
        self.given = 0 if final else len(words)

    def take(self, message):
        fields = json.loads(message)
        if "audio" in fields:
            yield from self.hear(base64.b64decode(fields["audio"]))
            return
        self.controls.append(fields)
        if fields["type"] == "input_audio.end" or fields.get("final"):
            yield from self.finish()
            done = {"text": self.text, "model": "m", "usage": {}, "language": "en"}
            yield json.dumps({"type": "transcription.done", **done})


class Mistral(_Deltas):
    def greeting(self):
        audio_format = {"encoding": "pcm_s16le", "sample_rate": 16_000}
        session = {"request_id": "r", "model": "m", "audio_format": audio_format}
        yield json.dumps({"type": "session.created", "session": session})

    def delta(self, text):
        return {"type": "transcription.text.delta", "text": text}


class Vllm(_Deltas):
    def greeting(self):
        yield json.dumps({"type": "session.created", "id": "s", "created": 0})

    def delta(self, text):
        return {"type": "transcription.delta", "delta": text}


class SherpaOnnx(Hearing):
    def take(self, message):
        if isinstance(message, bytes):
            yield from self.hear(_from_floats(message))
        elif message == "Done":
            yield from self.finish()
            yield "Done!"  # and it stays open

    def result(self, words, final):
        yield json.dumps({"text": _text(words), "tokens": [], "is_final": final})


class WhisperLiveKit(Hearing):
    lines = ()

    def greeting(self):
        yield json.dumps({"type": "config", "useAudioWorklet": True, "mode": "full"})

    def take(self, message):
        yield from self.hear(message) if message else self.finish()
        if not message:
            yield json.dumps({"type": "ready_to_stop"})

    def result(self, words, final):
        if final:
            self.lines += ({"speaker": 1, "text": _text(words)}, {"speaker": -2, "text": None})
        pending = {"buffer_transcription": "" if final else _text(words), "buffer_diarization": ""}
        yield json.dumps({"status": "active_transcription", "lines": self.lines, **pending})


class WhisperLive(Hearing):
    completed = ()

    def take(self, message):
        if isinstance(message, bytes):
            yield from self.hear(_from_floats(message))
        else:
            self.controls.append(json.loads(message))
            yield json.dumps({"uid": "u", "message": "SERVER_READY", "backend": "faster_whisper"})

    def result(self, words, final):
        # A segment's start wanders until it is completed.
        start = f"{words[0].start + len(words) / 100:.3f}"
        segment = {"start": start, "text": f" {_text(words)}", "completed": final}
        yield json.dumps({"uid": "u", "segments": [*self.completed, segment]})
        if final:
            self.completed = (*self.completed[-1:], segment)


SHIPPED = {
    "gladia": Gladia,
    "rev-ai": RevAi,
    "mistral": Mistral,
    "vllm": Vllm,
    "sherpa-onnx": SherpaOnnx,
    "whisperlivekit": WhisperLiveKit,
    "whisper-live": WhisperLive,
}


@asynccontextmanager
async def shipped(name, **settings):
    """Gives the address, the WebSocket connections, and the HTTP requests."""
    async with hearing(SHIPPED[name], **settings) as (url, connections):
        if name != "gladia":
            yield url, connections, []
            return
        with answering(Answer({"id": "s", "created_at": WHEN, "url": url}, 201)) as (at, requests):
            yield at, connections, requests
