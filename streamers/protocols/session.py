"""What a transport asks of a protocol."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, get_args

import msgspec

from captionbench.harness.captions import Caption, Note
from captionbench.harness.errors import EndpointError, FailureKind

Message = str | bytes  # sent as text, or as binary
Received = Sequence[Caption] | Note


class _Understood(tuple[Caption, ...]):
    pass


# For a message that is known, and passed over on purpose. Any other that gives no caption is
# searched for text, so that none is ignored in silence.
NO_CAPTION = _Understood()


class Session:
    """One connection's side of a protocol. It does no I/O and reads no clock.

    A failure is raised as an `EndpointError` whose message continues the host's name, such as
    "reported an error: ...". The transport completes it and removes secrets.
    """

    ready = True  # audio may flow; a protocol with a greeting starts with False
    finished = False  # the last captions have come, so our side closes
    close_kinds: ClassVar[Mapping[int, FailureKind]] = {}  # by WebSocket close code
    early_end: ClassVar[FailureKind] = "dropped"  # what `finished` means while audio still flows
    linger_s = 0.0  # once `finished`, wait for this long a silence before closing
    settled_s = 0.0  # the audio up to here has its finals; a `Relay` sends the rest again
    # `receive` may set these, and the transport takes them.
    replies: Sequence[Message] = ()
    warning: str | None = None

    def opening(self) -> Sequence[Message]:
        return ()

    def audio(self, frame: bytes) -> Message:
        return frame

    def flushing(self) -> Sequence[Message]:
        """Ask for the audio so far to be finalised, and stay open."""
        return ()

    def closing(self) -> Sequence[Message]:
        """Ask for the last captions."""
        raise NotImplementedError

    def receive(self, message: bytes) -> Received:
        raise NotImplementedError

    def readable(self, message: bytes) -> bytes:
        """The JSON or text in a message, where the protocol wraps it."""
        return message

    def close_kind(self, code: int, reason: str) -> FailureKind:
        """What a WebSocket's close code, or a gRPC status, means."""
        return self.close_kinds.get(code, "dropped")

    def closed(self) -> Sequence[Caption]:
        """The last change to the screen, after an orderly close."""
        return ()


def as_json(message: object) -> str:
    return msgspec.json.encode(message).decode()


def seconds(milliseconds: float | None) -> float | None:
    return None if milliseconds is None else milliseconds / 1000


def reported(description: object, kind: FailureKind = "endpoint") -> EndpointError:
    return EndpointError(f"reported an error: {description}", kind)


class TaggedMessages:
    """Decodes JSON objects, by their tag, to a union of structs. Other tags give None."""

    def __init__(self, known: Any) -> None:
        self._decoder = msgspec.json.Decoder(known)
        configs = [kind.__struct_config__ for kind in get_args(known)]
        self._tags = [config.tag for config in configs]
        self._tag_field = configs[0].tag_field

    def decode(self, message: bytes) -> object:
        try:
            return self._decoder.decode(message)
        except msgspec.ValidationError:
            fields = msgspec.json.decode(message, type=dict[str, Any])
            if fields.get(self._tag_field) in self._tags:
                raise
            return None
