from pathlib import Path
from typing import Annotated

import typer

from captionbench.cli.console import progress


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    within: Annotated[
        str, typer.Option(metavar="TIME", help="The delay budget: 1s, 2s, 3s or 5s.")
    ] = "2s",
    target: Annotated[
        str, typer.Option(metavar="SHARE", help="Of all words, to be right within that time.")
    ] = "90%",
    mean_delay: Annotated[
        str, typer.Option(metavar="TIME", help="The limit on a watched channel's mean delay.")
    ] = "5s",
    force: Annotated[bool, typer.Option("--force", help="Replace files that differ.")] = False,
) -> None:
    """Write Grafana dashboards, Prometheus rules and a compose file that starts a soak."""
    from captionbench.api.dashboards import write_dashboards
    from captionbench.dashboards.rules import Budget
    from captionbench.harness.options import read_seconds, read_share
    from captionbench.harness.plain_text import printable

    budget = Budget(
        read_seconds(within, "--within"),
        read_share(target, "--target"),
        read_seconds(mean_delay, "--mean-delay"),
    )
    for path in write_dashboards(folder, budget, force):
        print(printable(str(path)))
    progress(
        f"Name your endpoint in {folder / 'soak.toml'}, run `docker compose up` in that folder, "
        "and open http://127.0.0.1:3000"
    )
