"""Where one message ends and the next begins, on a stream of bytes."""

from captionbench.streamers.protocols.session import Message


class Framing:
    """One connection's unread bytes. A subclass says how messages are cut from them."""

    def __init__(self) -> None:
        self.unread = bytearray()
        self._searched = 0

    def pack(self, message: Message) -> bytes:
        return message.encode() if isinstance(message, str) else message

    def take(self) -> bytes | None:
        """The next message, once it is whole."""
        raise NotImplementedError

    def take_last(self) -> bytes | None:
        """The message that the end of the stream completes."""
        return None

    def _line_end(self) -> int:
        """The length of the first line with its line feed, or 0. No byte is searched twice."""
        found = self.unread.find(b"\n", self._searched)
        self._searched = len(self.unread) if found < 0 else found
        return found + 1

    def _cut(self, length: int) -> bytes:
        message = bytes(self.unread[:length])
        del self.unread[:length]
        self._searched = 0
        return message


class Lines(Framing):
    """Each line is a message, unless it is blank. Binary messages are sent as they are."""

    def pack(self, message: Message) -> bytes:
        return f"{message}\n".encode() if isinstance(message, str) else message

    def take(self) -> bytes | None:
        while length := self._line_end():
            if (line := self._cut(length)).strip():
                return line.rstrip(b"\r\n")
        return None

    def take_last(self) -> bytes | None:
        return self._cut(len(self.unread)).strip() or None
