from pathlib import Path
from typing import Annotated

import typer

from captionbench.cli.console import print_line, progress


def command(
    endpoint: Annotated[
        str, typer.Argument(metavar="NAME[:TARGET]", help="The endpoint, as for run --endpoint.")
    ],
    option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A setting of the endpoint.")
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Take the sentence from here, and not from the demo."),
    ] = None,
    language: Annotated[str | None, typer.Option(metavar="CODE", help="Of the speech.")] = None,
) -> None:
    """Check that an endpoint or plugin passes its captions on correctly."""
    from captionbench.api.conform import conform
    from captionbench.streamers.conformance.suite import Finding

    def show(finding: Finding) -> None:
        verdict = "pass" if finding.passed else "FAIL"
        line = f"{verdict}  {finding.check:<14}{finding.detail}"
        print_line(line, None if finding.passed else "red")

    findings = conform(
        endpoint, data=data, option=option, language=language, progress=progress, on_finding=show
    )
    if not all(finding.passed for finding in findings):
        raise typer.Exit(1)
