"""Checking what a streamer gives us, in its own process, so that the pacing loop need not."""

import os
import traceback
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from captionbench.harness import limits
from captionbench.harness.captions import Caption, Note
from captionbench.harness.errors import CaptionbenchError, EndpointError

_MESSAGE_CHARACTERS = 500


def checked(update: object) -> tuple[Caption, ...] | Note:
    """The update in plain types. Structs do not check their fields when they are made."""
    items = update if isinstance(update, list | tuple) else [update]
    if not isinstance(update, Note) and not all(isinstance(item, Caption) for item in items):
        raise EndpointError(
            f"the streamer yielded {update!r:.60}; yield a Caption, a list of them or a Note",
            "malformed",
        )
    try:
        encoded = msgspec.json.encode(items, enc_hook=_from_numpy)
        if len(encoded) > limits.MESSAGE_BYTES:
            raise EndpointError(
                f"the streamer yielded over {limits.MESSAGE_BYTES // 2**20} MiB at once", "limit"
            )
        if isinstance(update, Note):
            return msgspec.json.decode(encoded, type=tuple[Note])[0]
        return msgspec.json.decode(encoded, type=tuple[Caption, ...])
    except (TypeError, ValueError, msgspec.MsgspecError) as error:
        raise EndpointError(f"the streamer yielded a bad caption: {error}", "malformed") from error


def plain_settings(settings: object) -> dict[str, Any]:
    """Fit for run.json, and readable by a process that has not imported the streamer."""
    encoded = msgspec.json.encode(settings, enc_hook=str)
    return msgspec.json.decode(encoded, type=dict[str, Any])


def _from_numpy(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a caption cannot hold a {type(value).__name__}")


def error_in_words(error: BaseException) -> str:
    """An error of someone else's code, with the place where it was raised."""
    if os.environ.get("CAPTIONBENCH_DEBUG"):
        traceback.print_exception(error)
    text = " ".join(str(error).split())[:_MESSAGE_CHARACTERS]
    if isinstance(error, CaptionbenchError):
        return text
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}:{frame.lineno}"
    return f"{type(error).__name__} at {place}" + (f": {text}" if text else "")
