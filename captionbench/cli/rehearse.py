from typing import Annotated

import typer

from captionbench.cli.console import print_line, progress, results
from captionbench.cli.run_flags import Texts
from captionbench.cli.verify import print_findings


def command(
    suite: Annotated[str, typer.Argument(help="A built-in suite; see `list`.")] = "demo",
    endpoint: Annotated[
        Texts, typer.Option(metavar="SPEC", help="As in `run`. Default: Whisper on this machine.")
    ] = None,
    option: Annotated[Texts, typer.Option(metavar="KEY=VALUE", help="As in `run`.")] = None,
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="For the run, a throwaway key and the export.")
    ] = None,
) -> None:
    """Try an audit on a built-in suite: run, make a key, export and verify."""
    from captionbench.api.rehearse import rehearse
    from captionbench.sinks.terminal.summary import print_summary

    done = rehearse(suite, endpoint or (), option or (), out, progress)
    print_summary(results, done.result.summary)
    results.print()
    print_findings(done.verification.findings)
    print_line(f"All that would leave is {done.export_file}")
    raise typer.Exit(done.result.exit_status or int(not done.verification.passed))
