"""Loopback stand-ins for vendors' servers.

What they receive is checked, and what they send is built, by the vendor's own SDK types. Each
"hears" a word once it has been sent the audio up to the word's end.
"""

import base64
import json
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from captionbench.harness.endpoint import EndpointSpec
from captionbench.streamers.registry import create_endpoint

WORDS_PER_FINAL = 4


def endpoint_of(name, target=None, *, language="en", vocabulary=(), batch=False, **options):
    return create_endpoint(EndpointSpec("it", name, target, options, language, vocabulary, batch))


@asynccontextmanager
async def listening(handler, **settings):
    """A WebSocket server on a free port. Gives its URL."""

    async def quietly(socket):
        with suppress(ConnectionClosed):
            await handler(socket)

    async with serve(quietly, "127.0.0.1", 0, close_timeout=0.1, **settings) as server:
        scheme = "wss" if "ssl" in settings else "ws"
        yield f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}"


@asynccontextmanager
async def standing_in(kind, words=()):
    """Gives the URL, and the list to which each connection's stand-in is added."""
    connections, faults = [], []

    async def handler(socket):
        connections.append(stand_in := kind(socket.request, words))
        try:
            await stand_in.serve(socket)
        except (AssertionError, ValueError, TypeError, KeyError) as fault:
            faults.append(fault)

    async with listening(handler) as url:
        yield url + kind.path, connections
    assert not faults


def checked(model, fields):
    """The fields, once the SDK's type has taken them all. It would pass over unknown ones."""
    model.model_validate(fields)
    assert set(fields) <= set(model.model_fields), fields
    return fields


class StandIn:
    path = ""
    sample_rate = 16_000

    def __init__(self, request, words):
        self.headers = request.headers
        self.url = urlsplit(request.path)
        self.query = dict(parse_qsl(self.url.query))
        self.controls = []
        self.frames = []
        self._unheard = list(words)
        self.open_words = []
        self.heard_s = 0
        self.turn = 0
        self.over = False

    async def serve(self, socket):
        async def send(replies):
            for reply in replies:
                await socket.send(json.dumps(reply))

        await send(self.greeting())
        async for message in socket:
            await send(self.audio(message) if isinstance(message, bytes) else self.text(message))
            if self.over:
                return

    def greeting(self):
        return ()

    def text(self, message):
        self.controls.append(fields := json.loads(message))
        return self.control(fields)

    def audio(self, frame):
        assert frame
        self.frames.append(frame)
        self.heard_s += len(frame) / 2 / self.sample_rate
        while self._unheard and self._unheard[0].end <= self.heard_s:
            self.open_words.append(self._unheard.pop(0))
            yield from self.result(self.open_words, final=False)
            if self.is_due_a_final():
                yield from self.finalise()

    def is_due_a_final(self):
        return len(self.open_words) == WORDS_PER_FINAL

    def finalise(self):
        words, self.open_words = self.open_words, []
        if words:
            yield from self.result(words, final=True)
            self.turn += 1


def _text(words):
    return " ".join(word.text for word in words)


def _ms(seconds):
    return round(seconds * 1000)


class Deepgram(StandIn):
    path = "/v1/listen"

    def control(self, fields):
        from deepgram.listen.v1.types import ListenV1CloseStream

        assert fields == ListenV1CloseStream(type="CloseStream").model_dump()
        self.over = True
        yield from self.finalise()

    def result(self, words, final):
        from deepgram.listen.v1.types import ListenV1Results, ListenV1SpeechStarted

        started = {"type": "SpeechStarted", "channel": [0, 1], "timestamp": words[0].start}
        yield checked(ListenV1SpeechStarted, started)
        timed = [{"word": w.text, "start": w.start, "end": w.end, "confidence": 1} for w in words]
        model = {"name": "m", "version": "1", "arch": "a"}
        fields = {
            "type": "Results",
            "channel_index": [0, 1],
            "start": words[0].start,
            "duration": words[-1].end - words[0].start,
            "is_final": final,
            "channel": {
                "alternatives": [{"transcript": _text(words), "confidence": 1, "words": timed}]
            },
            "metadata": {"request_id": "r", "model_uuid": "u", "model_info": model},
        }
        yield checked(ListenV1Results, fields)


class Flux(Deepgram):
    path = "/v2/listen"

    def greeting(self):
        from deepgram.listen.v2.types import ListenV2Connected

        yield checked(ListenV2Connected, {"type": "Connected", "request_id": "r", "sequence_id": 0})

    def control(self, fields):
        """CloseStream ends no turn."""
        from deepgram.listen.v2.types import ListenV2CloseStream, ListenV2ForceEndTurn

        if fields == ListenV2ForceEndTurn().model_dump():
            return self.finalise()
        assert fields == ListenV2CloseStream(type="CloseStream").model_dump()
        self.over = True
        return ()

    def result(self, words, final):
        from deepgram.listen.v2.types import ListenV2TurnInfo

        for event in ["EagerEndOfTurn", "TurnResumed", "EndOfTurn"] if final else ["Update"]:
            fields = {
                "type": "TurnInfo",
                "request_id": "r",
                "sequence_id": 1,
                "event": event,
                "turn_index": self.turn,
                "audio_window_start": 0,
                "audio_window_end": self.heard_s,
                "transcript": _text(words),
                "words": [
                    {"word": w.text, "confidence": 1, "start": w.start, "end": w.end} for w in words
                ],
                "end_of_turn_confidence": 0.5,
            }
            yield checked(ListenV2TurnInfo, fields)


class AssemblyAI(StandIn):
    path = "/v3/ws"

    def greeting(self):
        from assemblyai.streaming.v3 import models

        decoded = {k: json.loads(v) if v.startswith("[") else v for k, v in self.query.items()}
        checked(models.StreamingParameters, decoded)
        yield checked(models.BeginEvent, {"type": "Begin", "id": "s", "expires_at": 2_000_000_000})

    def audio(self, frame):
        assert 0.05 <= len(frame) / 2 / self.sample_rate <= 1
        return super().audio(frame)

    def control(self, fields):
        from assemblyai.streaming.v3 import models

        checked(models.TerminateSession, fields)
        yield from self.finalise()
        yield checked(models.TerminationEvent, {"type": "Termination"})

    def result(self, words, final):
        from assemblyai.streaming.v3 import models

        timed = [
            {"text": w.text, "start": _ms(w.start), "end": _ms(w.end), "confidence": 1}
            | {"word_is_final": final or w is not words[-1]}
            for w in words
        ]
        for formatted in [False, True] if final else [False]:
            fields = {
                "type": "Turn",
                "turn_order": self.turn,
                "turn_is_formatted": formatted,
                "end_of_turn": final,
                "transcript": _text(words if final else words[:-1]),
                "end_of_turn_confidence": 0.5,
                "words": timed,
            }
            yield checked(models.TurnEvent, fields)


class Speechmatics(StandIn):
    path = "/v2"

    def control(self, fields):
        from speechmatics import rt

        if rt.ClientMessageType(fields["message"]) is rt.ClientMessageType.START_RECOGNITION:
            config = fields["transcription_config"]
            assert rt.TranscriptionConfig(**config).to_dict() == config
            yield {"message": rt.ServerMessageType.RECOGNITION_STARTED, "id": "s"}
        else:
            assert fields == {"message": "EndOfStream", "last_seq_no": len(self.frames)}
            yield from self.finalise()
            yield {"message": rt.ServerMessageType.END_OF_TRANSCRIPT}

    def audio(self, frame):
        yield from super().audio(frame)
        yield {"message": "AudioAdded", "seq_no": len(self.frames)}

    def result(self, words, final):
        from speechmatics import rt

        fields = {
            "message": "AddTranscript" if final else "AddPartialTranscript",
            "metadata": {
                "transcript": _text(words) + " ",
                "start_time": 0,
                "end_time": words[-1].end,
            },
            "results": [
                {"type": "word", "start_time": w.start, "end_time": w.end}
                | {"alternatives": [{"content": w.text, "confidence": 1, "speaker": "S1"}]}
                for w in words
            ],
        }
        assert rt.TranscriptResult.from_message(fields).is_final == final
        yield fields


class Soniox(StandIn):
    path = "/transcribe-websocket"

    def text(self, message):
        from soniox.types import RealtimeEvent, RealtimeSTTConfig

        if message:
            self.controls.append(checked(RealtimeSTTConfig, json.loads(message)))
        else:
            yield from self.finalise()
            self.over = True
            yield checked(RealtimeEvent, {"tokens": [], "finished": True})

    def result(self, words, final):
        from soniox.types import RealtimeEvent, Token

        tokens = [
            checked(
                Token,
                {"text": piece, "is_final": final, "start_ms": _ms(w.start), "end_ms": _ms(w.end)},
            )
            for w in words
            for piece in filter(None, [f" {w.text[:2]}", w.text[2:]])
        ]
        yield checked(RealtimeEvent, {"tokens": tokens})


class Vosk(StandIn):
    """Vosk has no SDK for this protocol; this follows vosk-server's source."""

    def text(self, message):
        self.over = message == '{"eof" : 1}'
        if not self.over:
            self.controls.append(json.loads(message)["config"])
        return self.finalise()

    def result(self, words, final):
        timed = [{"word": w.text, "start": w.start, "end": w.end, "conf": 1} for w in words]
        yield {"text": _text(words), "result": timed} if final else {"partial": _text(words)}


class OpenAIRealtime(StandIn):
    path = "/v1/realtime"
    sample_rate = 24_000

    def __init__(self, request, words):
        super().__init__(request, words)
        self.commits_s = []

    def text(self, message):
        from openai.types import realtime

        fields = json.loads(message)
        match fields["type"]:
            case "input_audio_buffer.append":
                checked(realtime.InputAudioBufferAppendEvent, fields)
                yield from self.audio(base64.b64decode(fields["audio"]))
            case "session.update":
                self.controls.append(checked(realtime.SessionUpdateEvent, fields))
                session = checked(
                    realtime.RealtimeTranscriptionSessionCreateRequest, fields["session"]
                )
                checked(realtime.AudioTranscription, session["audio"]["input"]["transcription"])
                yield self._event("session.updated", session=session)
            case _:
                checked(realtime.InputAudioBufferCommitEvent, fields)
                yield from self._commit()

    def is_due_a_final(self):
        return False

    def _commit(self):
        if self.heard_s - max(self.commits_s, default=0) < 0.1:
            error = {"type": "invalid_request_error", "message": "too small"}
            yield self._event("error", error=error | {"code": "input_audio_buffer_commit_empty"})
            return
        self.commits_s.append(self.heard_s)
        item, usage = f"item_{self.turn}", {"type": "duration", "seconds": 1}
        yield self._event("input_audio_buffer.committed", item_id=item)
        yield self._event(
            "conversation.item.input_audio_transcription.completed",
            **{
                "item_id": item,
                "content_index": 0,
                "transcript": _text(self.open_words),
                "usage": usage,
            },
        )
        self.open_words, self.turn = [], self.turn + 1

    def result(self, words, final):
        kind = "conversation.item.input_audio_transcription.delta"
        yield self._event(kind, item_id=f"item_{self.turn}", delta=f" {words[-1].text}")

    def _event(self, kind, **fields):
        from openai.types import realtime

        model = {
            "updated": realtime.SessionUpdatedEvent,
            "error": realtime.RealtimeErrorEvent,
            "committed": realtime.InputAudioBufferCommittedEvent,
            "completed": realtime.ConversationItemInputAudioTranscriptionCompletedEvent,
            "delta": realtime.ConversationItemInputAudioTranscriptionDeltaEvent,
        }[kind.rpartition(".")[2]]
        return checked(model, {"type": kind, "event_id": "e", **fields})


STAND_INS = {
    "deepgram": Deepgram,
    "deepgram-flux": Flux,
    "assemblyai": AssemblyAI,
    "speechmatics": Speechmatics,
    "soniox": Soniox,
    "vosk": Vosk,
    "openai-realtime": OpenAIRealtime,
}
