"""The flags that `run`, `capacity` and `sweep` share. Each is a field of `Scenario`."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

Command = Callable[..., None]
Texts = list[str] | None

_AUDIO, _ENDPOINTS, _LOAD, _SCORING, _OUTPUT = (
    "What to play",
    "Where to play it",
    "Load and soak",
    "Scoring",
    "Output",
)

# Flag, type, what its value is called, group, help.
Flag = tuple[str, Any, str | None, str | None, str]

FLAGS: tuple[Flag, ...] = (
    ("data", Texts, "PATH", _AUDIO, "A dataset: a folder, a manifest or a built-in suite."),
    ("audio-source", str | None, "SOURCE", _AUDIO, "For DeafBench: auto, human or synthetic."),
    ("no-transcript", bool | None, None, _AUDIO, "Time the captions' own words; gives no WER."),
    ("clip", Texts, "NAME", _AUDIO, "Only this clip, by id, file name or path."),
    ("subset", Texts, "NAME", _AUDIO, "Only this subset."),
    ("language", str | None, "CODE", _AUDIO, "The speech's language, if the dataset does not say."),
    ("track", str | None, "N|TAG", _AUDIO, "Of several audio tracks: 0, 1, ... or a tag like deu."),
    ("channel", str | None, "N|SIDE", _AUDIO, "Only left, right, 0, 1, ... Default: mix."),
    ("stress", Texts, "SPEC", _AUDIO, "Also play under stress, such as noise:street,snr=5."),
    ("seed", int | None, "N", _AUDIO, "For stress and intervals. Default: 42."),
    ("continuous/--per-clip", bool | None, None, _AUDIO, "One stream for all clips, or one each."),
    ("endpoint", Texts, "SPEC", _ENDPOINTS, "NAME, NAME:TARGET or LABEL=NAME:TARGET; see `list`."),
    ("option", Texts, "KEY=VALUE", _ENDPOINTS, "For every endpoint, or LABEL.KEY=VALUE for one."),
    ("vocabulary", Texts, "TERM", _ENDPOINTS, "A term of a custom vocabulary, or a file of them."),
    ("batch", bool | None, None, _ENDPOINTS, "Send whole clips with no pacing."),
    ("jobs", int | None, "N", _LOAD, "Share the clips over N streams, to finish sooner."),
    ("streams", int | None, "N", _LOAD, "Play everything N times at once."),
    ("ramp", str | None, "TIME", _LOAD, "Spread the streams' starts. Default: 10 ms apart."),
    ("duration", str | None, "TIME", _LOAD, "Loop and reconnect for 90s, 8h or forever."),
    ("service", bool | None, None, _LOAD, "Run unattended, with a folder a day in --out."),
    ("disk-budget", str | None, "SIZE", _LOAD, "For all of a service's days. Default: 10GB."),
    ("probe", str | None, "TIME/TIME", _LOAD, "Play for a while and then rest, as 1m/10m."),
    ("max-audio-hours", float | None, "HOURS", _LOAD, "Send no more audio than this."),
    ("processes", int | None, "N", _LOAD, "Pace on N processes. Default: as many as needed."),
    ("cluster", str | None, "ADDRESS", _LOAD, "Pace on the workers of this Dask scheduler."),
    ("require", Texts, "EXPR", _SCORING, 'Exit 1 unless it holds: "on_time.2 >= 90%".'),
    ("normaliser", str | None, "NAME", _SCORING, "For WER; see `list`. Default: basic."),
    ("find-critical", bool | None, None, _SCORING, "Find numbers, times and doses by rule."),
    ("literal", bool | None, None, _SCORING, "Count the references' names and notes as speech."),
    ("group-by", Texts, "FIELD", _SCORING, "Also give figures per value of this column."),
    ("screen", str | None, "RxC", _SCORING, "Rows and columns for plain text. Default: 2x32."),
    ("reading-speed", float | None, "WPM", _SCORING, "Words read in a minute. Default: 200."),
    ("window", str | None, "TIME", _SCORING, "Also give figures per window of this length."),
    ("stall", str | None, "TIME", _SCORING, "Speech with no caption: a stall. Default: 5s."),
    ("horizon", str | None, "TIME", _SCORING, "A word shown later is missed. Default: 30s."),
    ("out", Path | None, "DIR", _OUTPUT, "A new folder for the results. Default: under runs/."),
    ("junit", Path | None, "FILE", _OUTPUT, "Write the requirements' outcomes as JUnit XML."),
    ("no-audio", bool | None, None, _OUTPUT, "Keep no audio in the run folder."),
    ("no-report", bool | None, None, _OUTPUT, "Write no reports."),
    ("keep-messages", bool | None, None, _OUTPUT, "Log the endpoint's raw messages too."),
    ("monitor", bool | None, None, _OUTPUT, "Hear one stream through the speakers."),
    ("metrics-port", int | None, "PORT", _OUTPUT, "Serve Prometheus metrics during the run."),
    ("metrics-host", str | None, "HOST", _OUTPUT, "Where to serve them. Default: 127.0.0.1."),
    ("label", Texts, "NAME=VALUE", _OUTPUT, "A label for every metric, such as region=eu."),
    ("tag", Texts, "NAME=VALUE", _OUTPUT, "Names the run in reports, such as build=1042."),
)  # fmt: skip

UNATTENDED = ("service", "disk-budget", "probe")

AsJson = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
JunitFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write the requirements' outcomes as JUnit XML.")
]
ScenarioArgument = Annotated[
    str | None,
    typer.Argument(metavar="SCENARIO", help="A TOML file of these options, or a built-in suite."),
]


def with_run_flags(*left_out: str) -> Callable[[Command], Command]:
    return with_flags([flag for flag in FLAGS if flag[0] not in left_out])


def flags_named(*names: str) -> list[Flag]:
    """For a command that takes a few of them, and has no groups."""
    return [
        (flag, kind, value, None, text) for flag, kind, value, _, text in FLAGS if flag in names
    ]


def with_flags(flags: Sequence[Flag]) -> Callable[[Command], Command]:
    """Adds the flags to a command, which receives them as `**flags`; None where not given."""

    def add_flags(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
        shared = [_parameter(*flag) for flag in flags]
        command.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
        return command

    return add_flags


def _parameter(
    flag: str, kind: Any, value: str | None, group: str | None, text: str
) -> inspect.Parameter:
    option = typer.Option(
        f"--{flag}", metavar=value, help=text, rich_help_panel=group, show_default=False
    )
    name = flag.partition("/")[0].replace("-", "_")
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )
