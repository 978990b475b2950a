"""Stand-ins that hear coded speech, so that a word lost between two sessions shows.

Each is one connection's, and does no I/O: `take` gives the replies to a message, and `None` is the
end of the client's messages. `tests/support/doors.py` puts them on sockets.
"""

import base64
import io
import json
import struct
from math import inf
from zlib import crc32

from tests.support.coded_speech import Ear


class Refusal(Exception):
    """A WebSocket's close code or a gRPC status, and the reason."""


def _text(words):
    return " ".join(word.text for word in words)


class Hearing:
    door, scheme, path = "websocket", "ws", ""

    def __init__(self, headers=None, target="", *, limit_s=inf, **ear):
        self.headers, self.target = headers, target
        self.controls, self.audio = [], bytearray()
        self.over = False
        self._limit_s = limit_s
        self._ear_settings = ear
        self.ear = Ear(**ear)

    def greeting(self):
        return ()

    def hear(self, frame):
        self.audio += frame
        for words, final in self.ear.hear(frame):
            yield from self.result(words, final)
        if self.ear.heard_s > self._limit_s:
            yield from self.expire()

    def finish(self):
        for words, final in self.ear.finish():
            yield from self.result(words, final)


class Scribe(Hearing):
    path = "/v1/speech-to-text/realtime"

    def greeting(self):
        yield json.dumps({"message_type": "session_started", "session_id": "s", "config": {}})

    def take(self, message):
        fields = json.loads(message)
        audio = base64.b64decode(fields.pop("audio_base_64"))
        self.controls.append({name: value for name, value in fields.items() if value is not None})
        yield from self.hear(audio)
        if fields["commit"]:
            yield from list(self.finish()) or self.result([], True)

    def result(self, words, final):
        kind = "committed_transcript" if final else "partial_transcript"
        yield json.dumps({"message_type": kind, "text": _text(words)})
        if final:
            timed = [
                piece
                for w in words
                for piece in (
                    {"text": w.text, "start": w.start, "end": w.end, "type": "word"},
                    {"text": " ", "start": w.end, "end": w.end, "type": "spacing"},
                )
            ]
            fields = {"text": _text(words), "words": timed}
            yield json.dumps({"message_type": f"{kind}_with_timestamps", **fields})

    def expire(self):
        self.over = True
        yield json.dumps({"message_type": "session_time_limit_exceeded", "error": "too long"})


class Azure(Hearing):
    """Its limit is a turn's. What comes for a turn that has ended is dropped."""

    path = "/stt/speech/universal/v2"
    request_id = None

    def take(self, message):
        if isinstance(message, str):
            head, _, body = message.partition("\r\n\r\n")
        else:
            end = 2 + int.from_bytes(message[:2])
            head, body = message[2:end].decode(), message[end:]
        headers = dict(line.split(":", 1) for line in head.splitlines())
        assert headers["X-Timestamp"].endswith("Z")
        if headers["Path"] == "speech.context":
            self.request_id, self.ear = headers["X-RequestId"], Ear(**self._ear_settings)
            self.controls.append(json.loads(body))
        elif headers["Path"] == "audio" and headers["X-RequestId"] == self.request_id:
            if headers.get("Content-Type") == "audio/x-wav":
                self.controls.append(body)
                yield self.say("turn.start", {"context": {"serviceTag": "tag"}})
            elif body:
                yield from self.hear(body)
            else:
                yield from self.finish()
                place = {"Offset": round(self.ear.heard_s * 1e7), "Duration": 0}
                yield self.say("speech.phrase", {"RecognitionStatus": "EndOfDictation", **place})
                yield from self.expire()

    def result(self, words, final):
        def place(first, last):
            start, end = round(first.start * 1e7), round(last.end * 1e7)
            return {"Offset": start, "Duration": end - start}

        text, whole = _text(words), place(words[0], words[-1])
        if final:
            timed = [{"Word": word.text, **place(word, word)} for word in words]
            forms = dict.fromkeys(("Lexical", "ITN", "MaskedITN", "Display"), text)
            best = {"Confidence": 0.9, **forms, "Words": timed}
            fields = {"RecognitionStatus": "Success", "DisplayText": text, "NBest": [best]}
            yield self.say("speech.phrase", fields | whole)
        else:
            yield self.say("speech.hypothesis", {"Text": text, **whole})

    def expire(self):
        ended, self.request_id = self.say("turn.end", {}), None
        yield ended

    def say(self, path, fields):
        head = f"X-RequestId:{self.request_id}\r\nContent-Type:application/json; charset=utf-8"
        return f"{head}\r\nPath:{path}\r\n\r\n{json.dumps(fields)}"


def aws_event(fields, **headers):
    head = b""
    for name, value in headers.items():
        name = ":" + name.replace("_", "-")
        head += struct.pack(f"!B{len(name)}sBH", len(name), name.encode(), 7, len(value))
        head += value.encode()
    body = json.dumps(fields).encode()
    message = struct.pack("!II", 16 + len(head) + len(body), len(head))
    message += struct.pack("!I", crc32(message)) + head + body
    return message + struct.pack("!I", crc32(message))


def aws_results(*results):
    fields = {"Transcript": {"Results": results}}
    return aws_event(fields, message_type="event", event_type="TranscriptEvent")


def aws_result(name, words, final):
    items = [
        {"Content": w.text, "StartTime": w.start, "EndTime": w.end, "Type": "pronunciation"}
        for w in words
    ]
    times = {"StartTime": words[0].start, "EndTime": words[-1].end}
    best = {"Transcript": _text(words), "Items": items}
    return {"ResultId": name, "IsPartial": not final, "Alternatives": [best], **times}


def aws_error(kind, message):
    return aws_event({"Message": message}, message_type="exception", exception_type=kind)


class Transcribe(Hearing):
    path = "/stream-transcription-websocket"
    finals = 0

    def take(self, message):
        whole, head = struct.unpack_from("!II", message)
        assert (whole, crc32(message[:-4])) == (len(message), int.from_bytes(message[-4:]))
        self.controls.append(message)
        if audio := message[12 + head : -4]:
            yield from self.hear(audio)
        else:
            self.over = True
            yield from self.finish()

    def result(self, words, final):
        yield aws_results(aws_result(f"id-{self.finals}", words, final))
        self.finals += final

    def expire(self):
        self.over = True
        yield aws_error("LimitExceededException", "Your stream exceeded the audio length limit.")


class Google(Hearing):
    door, scheme = "grpc", "grpc"
    method = "/google.cloud.speech.v2.Speech/StreamingRecognize"

    def take(self, message):
        from google.cloud.speech_v2.types import StreamingRecognizeRequest

        if message is None:
            yield from self.finish()
        elif (request := StreamingRecognizeRequest.pb().FromString(message)).audio:
            assert len(request.audio) <= 15_000 and len(self.controls) == 1
            yield from self.hear(request.audio)
        else:
            self.controls.append(request)

    def result(self, words, final):
        if final:
            yield google_response((words, True))
        elif len(words) == 1:
            yield google_response((words, False))
        else:
            yield google_response((words[:-1], False), (words[-1:], False))

    def expire(self):
        raise Refusal(10, "Max duration of 5 minutes reached for stream.")


def google_response(*pieces):
    from google.cloud.speech_v2.types import StreamingRecognizeResponse

    def duration(seconds):
        whole, micro = divmod(round(seconds * 1e6), 10**6)
        return {"seconds": whole, "nanos": micro * 1000}

    results = []
    for words, final in pieces:
        timed = [
            {"word": w.text, "start_offset": duration(w.start), "end_offset": duration(w.end)}
            for w in words
        ]
        best = {"transcript": " " + _text(words), "words": timed if final else []}
        stability = 0 if final else 0.01 if results else 0.9
        result = {"alternatives": [best], "is_final": final, "stability": stability}
        results.append(result | {"result_end_offset": duration(words[-1].end)})
    return StreamingRecognizeResponse.pb()(results=results).SerializeToString()


class Riva(Hearing):
    door, scheme = "grpc", "grpc"
    method = "/nvidia.riva.asr.RivaSpeechRecognition/StreamingRecognize"

    def take(self, message):
        from riva.client.proto.riva_asr_pb2 import StreamingRecognizeRequest

        if message is None:
            yield from self.finish()
        elif (request := StreamingRecognizeRequest.FromString(message)).audio_content:
            yield from self.hear(request.audio_content)
        else:
            self.controls.append(request)

    def result(self, words, final):
        from riva.client.proto.riva_asr_pb2 import StreamingRecognizeResponse

        timed = [
            {"word": w.text, "start_time": round(w.start * 1000), "end_time": round(w.end * 1000)}
            for w in words
        ]
        results = [
            {"alternatives": [{"transcript": _text(piece) + " ", "words": timed if final else []}]}
            | {"is_final": final, "stability": 0.1, "audio_processed": self.ear.heard_s}
            for piece in ([words] if final else [words[:-1], words[-1:]])
            if piece
        ]
        yield StreamingRecognizeResponse(results=results).SerializeToString()


def wyoming_bytes(message):
    from wyoming.event import write_event

    write_event(message.event(), written := io.BytesIO())
    return written.getvalue()


class Wyoming(Hearing):
    """A server that streams. Its messages are read and written by the `wyoming` package."""

    door, scheme = "tcp", "tcp"

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings | {"words_per_final": None})

    def take(self, event):
        from wyoming.audio import AudioChunk

        if AudioChunk.is_type(event.type):
            yield from self.hear(AudioChunk.from_event(event).audio)
        else:
            self.controls.append(event)
        if event.type == "audio-stop":
            self.over = True
            yield from list(self.finish()) or self.result([], True)

    def result(self, words, final):
        from wyoming.asr import Transcript, TranscriptChunk

        yield wyoming_bytes((Transcript if final else TranscriptChunk)(_text(words)))


HEARING = {
    "elevenlabs": Scribe,
    "azure-speech": Azure,
    "aws-transcribe": Transcribe,
    "google": Google,
    "riva": Riva,
    "wyoming": Wyoming,
}
