"""The flags that `score`, `report` and `compare` share. Each is a field of `Rescoring`."""

from pathlib import Path

from captionbench.cli.run_flags import Flag, flags_named, with_flags

_AS_IN_A_RUN = (
    "find-critical",
    "literal",
    "group-by",
    "screen",
    "reading-speed",
    "horizon",
    "language",
    "channel",
)
_OWN: tuple[Flag, ...] = (
    ("references", Path | None, "FILE", None, "Score a run against these corrected references."),
    ("normaliser", str | None, "NAME", None, "For WER; see `list`. Default: the run's, or basic."),
    ("track", str | None, "TRACK", None, "Sound (0, deu), captions (CC3, text1) or both: deu,CC3."),
    ("programme-start", str | None, "TIME", None, "Where captions start, as 10:00:00."),
)
_ALL = [*_OWN, *flags_named(*_AS_IN_A_RUN)]
_OF_FIGURES_ALONE = (
    "normaliser",
    "find-critical",
    "group-by",
    "screen",
    "reading-speed",
    "horizon",
)
_OF_COMPARE = ("find-critical", "language", "track", "programme-start")

with_comparing_flags = with_flags([flag for flag in _ALL if flag[0] in _OF_COMPARE])
with_rescoring_flags = with_flags(_ALL)
with_reading_flags = with_flags([flag for flag in _ALL if flag[0] not in _OF_FIGURES_ALONE])
