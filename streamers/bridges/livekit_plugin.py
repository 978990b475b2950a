"""Which LiveKit plugin to load, as the parent process tells the child."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from captionbench.streamers.access import Access
from captionbench.streamers.hosted.pauses import PauseOptions


@dataclass(frozen=True)
class Plugin:
    """All that the child needs to make the plugin's recogniser."""

    module: str
    class_name: str
    arguments: Mapping[str, Any]
    key: str | None  # named with key_env
    elsewhere: bool  # not at its vendor's own host, so the vendor's key is withheld
    ca_file: str | None
    secrets: tuple[str, ...]
    pauses: PauseOptions  # where finals are asked for, or whole clips are cut
    access: Access | None  # if the user gave a proxy, a certificate, headers or a token
