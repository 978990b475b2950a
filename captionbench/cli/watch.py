from typing import Annotated, Any

import typer

from captionbench.cli.console import progress
from captionbench.cli.outcome import end_with
from captionbench.cli.run_flags import AsJson, Flag, Texts, flags_named, with_flags

_OWN: tuple[Flag, ...] = (
    ("option", Texts, "KEY=VALUE", None, "Such as captions=FILE; LABEL.KEY=VALUE for one channel."),
    ("language", str | None, "CODE", None, "The language that is spoken. Default: en."),
    ("track", str | None, "TRACK", None, "Sound (0, deu), captions (CC3, text1) or both: deu,CC3."),
    ("programme-start", str | None, "TIME", None, "Where a caption file starts, as 10:00:00."),
    ("duration", str | None, "TIME", None, "Stop after 90s, 20m or 8h. Default: when stopped."),
    ("second-recogniser", str | None, "SPEC", None, "An endpoint that also hears a sample."),
)
_AS_IN_A_RUN = (
    "channel require screen reading-speed window out junit no-audio no-report metrics-port "
    "metrics-host label tag service disk-budget"
)
FLAGS = (*_OWN, *flags_named(*_AS_IN_A_RUN.split()))

Sources = Annotated[
    list[str],
    typer.Argument(metavar="[LABEL=]SOURCE...", help="A stream's URL, or a recording."),
]


@with_flags(FLAGS)
def command(sources: Sources, as_json: AsJson = False, **flags: Any) -> None:
    """Score the captions of live channels or recordings, with no transcript.

    It finds the captions' own words in the sound, and sends nothing.
    """
    from captionbench.api.watching.job import WatchJob
    from captionbench.api.watching.options import WatchPlan

    end_with(WatchJob(WatchPlan.read(sources, flags), progress).run(), as_json)
