from pathlib import Path
from typing import Annotated, Any

import typer

from captionbench.cli.console import print_line, progress
from captionbench.cli.run_flags import Texts
from captionbench.cli.score_flags import with_reading_flags
from captionbench.harness.errors import InputError
from captionbench.harness.plain_text import counted


def _option(name: str, value: str, text: str, **more: Any) -> Any:
    return typer.Option(name, metavar=value, help=text, **more)


@with_reading_flags
def command(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUN_DIR... | REFERENCES PREDICTIONS | WORKSHEET",
            help="What `score` takes, to write a worksheet; or a graded one, to add it up.",
        ),
    ],
    out: Annotated[Path | None, _option("--out", "FILE", "Default: ner-worksheet.csv.")] = None,
    since: Annotated[
        str | None, _option("--from", "TIME", "Start at 5m or 5:00 of the clips, end to end.")
    ] = None,
    until: Annotated[str | None, _option("--to", "TIME", "Stop at 15m or 15:00.")] = None,
    clips: Annotated[Texts, _option("--clip", "ID", "Only this clip; may be repeated.")] = None,
    endpoint: Annotated[str | None, _option("--endpoint", "LABEL", "Of several.")] = None,
    condition: Annotated[str | None, _option("--condition", "NAME", "Of several.")] = None,
    playing: Annotated[
        int | None, _option("--playing", "N", "Of clips played many times. Default: 1.", min=1)
    ] = None,
    weights: Annotated[
        str | None,
        _option("--weights", "SET", 'romero-fresco (the default), or "correct=0, slip=0.25".'),
    ] = None,
    **flags: Any,
) -> None:
    """Write a worksheet for a person to grade by the NER model, or add a graded one up."""
    from captionbench.api.stored.ner_sheet import SheetOptions, write_worksheet
    from captionbench.api.stored.open import Rescoring

    own = _given(out=out, since=since, until=until, clips=clips, weights=weights)
    own |= _given(endpoint=endpoint, condition=condition, playing=playing)
    if len(paths) > 1 or not paths[0].is_file():
        options, rescoring = SheetOptions(**own), Rescoring(**_given(**flags))
        lines = write_worksheet(*paths, options=options, rescoring=rescoring, progress=progress)
    elif own or _given(**flags):
        raise InputError("a worksheet is added up with no options; edit N and the weights in it")
    else:
        lines = _total(paths[0])
    for line in lines:
        print_line(line)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _total(path: Path) -> list[str]:
    from captionbench.api.stored.ner_grades import add_up

    total = add_up(path)
    words, deducted = total.words, f"{total.deducted.normalize():f}"
    return [
        f"NER {total.score} as graded: 100 x ({words} - {deducted}) / {words}",
        *(
            f"  {name}: {counted(total.rows[name], 'row')} at {weight.normalize():f}"
            for name, weight in sorted(total.weights.items(), key=lambda each: each[::-1])
        ),
        *total.about,
    ]
