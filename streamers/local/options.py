"""The options that local models share."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from captionbench.harness.endpoint import EndpointSpec
from captionbench.harness.machine.child import usable_cores
from captionbench.harness.progress import Progress
from captionbench.streamers.hosted.pauses import PauseOptions


def spare_cores() -> int:
    """All that this process may use but one, which is left for pacing and scoring."""
    return max(1, usable_cores() - 1)


class ModelOptions(PauseOptions, frozen=True, kw_only=True):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: Annotated[int, Meta(ge=1, le=256)] = field(
        default_factory=lambda: min(4, spare_cores())
    )
    revision: str | None = None  # on the Hub; the default is the registry's, or else the newest


def whisper_prompt(vocabulary: Sequence[str]) -> str | None:
    """Whisper reads a prompt as what was just said: given a bare list, it skips those words."""
    return f"Glossary: {', '.join(vocabulary)}." if vocabulary else None


def no_vocabulary(spec: EndpointSpec, progress: Progress) -> dict[str, Any]:
    """The settings of a model that takes no word list. Its user is told, if they gave one."""
    if spec.vocabulary:
        progress("this model takes no word list, so the vocabulary is not used")
    return {"vocabulary_terms": 0}
