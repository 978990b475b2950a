"""`StreamingRecognize`, which Google and NVIDIA shape alike: settings, audio, lists of results."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import DecodeError

from captionbench.harness.captions import Caption, CaptionWord
from captionbench.harness.errors import EndpointError, FailureKind, InputError
from captionbench.streamers.protocols.segments import CountedSegments
from captionbench.streamers.protocols.session import NO_CAPTION, Message, Session

_KIND_OF_STATUS: dict[int, FailureKind] = {7: "auth", 8: "rate_limit", 14: "dropped", 16: "auth"}
_is_past_session_limit = re.compile(r"max\w* (allowed stream )?duration", re.IGNORECASE).search


@dataclass(frozen=True, slots=True)
class Recognised:
    text: str  # with the spaces that join it to its neighbours
    final: bool
    end_s: float
    words: tuple[CaptionWord, ...]
    confidence: float | None


class RecognitionSession(Session):
    """A response has a final, or the pieces of one partial from most stable to least, or both.

    All pieces are shown, as in the makers' own clients.
    """

    response: ClassVar[Any]  # the message's class

    def __init__(self, first_request: bytes) -> None:
        self._first_request = first_request
        self._segments = CountedSegments()
        self._pieces: Sequence[Recognised] = ()
        self._carries = False

    def recognised(self, result: Any) -> Recognised:
        raise NotImplementedError

    def opening(self) -> Sequence[Message]:
        return [self._first_request]

    def closing(self) -> Sequence[Message]:
        return ()

    def close_kind(self, code: int, reason: str) -> FailureKind:
        return (
            "expired" if _is_past_session_limit(reason) else _KIND_OF_STATUS.get(code, "endpoint")
        )

    def receive(self, message: bytes) -> Sequence[Caption]:
        try:
            response = self.response.FromString(message)
        except DecodeError as error:
            raise EndpointError(f"sent a malformed message ({error})", "malformed") from None
        results = [self.recognised(result) for result in response.results if result.alternatives]
        if not results:
            if any(result.is_final for result in response.results):
                return self._segments.final("")
            response.DiscardUnknownFields()
            return NO_CAPTION if response.ByteSize() == len(message) else ()
        captions = []
        pieces = [result for result in results if not result.final]
        self._carries = False
        for final in (result for result in results if result.final):
            self.settled_s = max(self.settled_s, final.end_s)
            words = final.words
            captions += self._segments.final(
                final.text.strip(), words, final.confidence, final.end_s or float("inf")
            )
        if not pieces:
            # Pieces that lie wholly after a final return in the next partial, so they stay.
            pairs = pairwise(self._pieces)
            pieces = [p for before, p in pairs if 0 < self.settled_s <= before.end_s < p.end_s]
            self._carries = bool(pieces)
        self._pieces = pieces
        if pieces:
            words = tuple(word for piece in pieces for word in piece.words)
            captions += self._segments.partial("".join(p.text for p in pieces).strip(), words)
        return list({caption.segment: caption for caption in captions}.values()) or NO_CAPTION

    def readable(self, message: bytes) -> bytes:
        """Fields that the published messages lack have no names, but their text can be seen."""
        return message.decode(errors="replace").encode()

    def closed(self) -> Sequence[Caption]:
        return self._segments.partial("") if self._carries else self._segments.withdraw_carried()


def serialised(fields: Mapping[str, Any], request: Any, place: str) -> bytes:
    """The maker's message checks the settings, before any is sent."""
    try:
        return bytes(ParseDict(dict(fields), request).SerializeToString())
    except (ParseError, TypeError) as error:
        raise InputError(f"{place}: {str(error).splitlines()[0]}") from error
