"""run.json: what was run, with what, and how it is to be scored."""

from typing import Any, Literal

from msgspec import Struct

FORMAT = 1
CLEAN = "clean"
# Prepared subtitles show a whole cue as its first word begins, long before its last one.
CUE_EARLY_S = 10.0

# How captions were obtained. `segmented` is a whole-clip recogniser cut at pauses. `watched`
# is a channel that was sent nothing, and `logged` was timed by the user's own client.
Route = Literal["live", "segmented", "bridged", "batch", "offline", "watched", "logged"]


class ScoringSettings(Struct, frozen=True):
    normaliser: str = "basic"
    horizon_s: float = 30.0
    on_time_s: tuple[float, ...] = (1, 2, 3, 5)
    early_s: float = 1.0  # how long before it began a word may be shown
    stop_margin_s: float = 5.0  # words that ended this close to our own stop are left out
    stall_s: float = 5.0
    window_s: float | None = None  # figures per window, in a soak
    late_frame_s: float = 0.020
    late_frame_share: float = 0.01
    find_critical: bool = False
    group_by: tuple[str, ...] = ()
    keywords: dict[str, tuple[str, ...]] = {}  # label: the phrases that signal it
    intents: dict[str, tuple[str, ...]] = {}
    seed: int = 42
    literal: bool = False  # the references' markup counts as speech
    vocabulary: tuple[str, ...] = ()  # of all endpoints together, so that each is judged alike
    screen: str = "2x32"  # the rows and columns on which text is laid out
    reading_speed: float = 200.0  # words a minute


class EndpointInfo(Struct, frozen=True):
    label: str
    name: str
    route: Route = "live"
    sample_rate: int | None = None
    frame_ms: int | None = None
    settings: dict[str, Any] = {}
    returns_media: bool = False  # so its captions are timed on the returned stream's timeline


class DatasetInfo(Struct, frozen=True):
    name: str
    fingerprint: str
    clips: int


class RunInfo(Struct, frozen=True):
    endpoints: tuple[EndpointInfo, ...]
    conditions: tuple[str, ...] = (CLEAN,)
    datasets: tuple[DatasetInfo, ...] = ()
    scoring: ScoringSettings = ScoringSettings()
    format: int = FORMAT
    id: str = ""
    started: str = ""  # UTC, ISO 8601
    soak: bool = False  # failures are a figure, and streams reconnect
    planned_s: float | None = None  # about how long the run should take
    options: dict[str, Any] = {}  # the scenario, flags included
    notes: tuple[str, ...] = ()
    versions: dict[str, str] = {}
    machine: dict[str, Any] = {}
    references_sha256: str = ""
    stressors: tuple[str, ...] = ()  # the conditions that the dataset itself asked for
    no_transcript: bool = False  # the captions' own words were looked for in the sound
    language: str = "en"  # of the captions, where no reference says

    @property
    def tags(self) -> dict[str, str]:
        return {name: str(value) for name, value in self.options.get("tag", {}).items()}
