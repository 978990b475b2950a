from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from captionbench.cli.console import print_line


def command(
    path: Annotated[Path, typer.Argument(metavar="EXPORT | RUN_DIR")],
    key: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The signer's public key. Without it, a folder is held to its unsigned hashes.",
        ),
    ] = None,
    run: Annotated[
        Path | None,
        typer.Option(metavar="RUN_DIR", help="Also check this folder against the signed hashes."),
    ] = None,
    attestation: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also check this document.")
    ] = None,
) -> None:
    """Check an export against a public key, or a run folder against its hashes."""
    from captionbench.api.stored.audit import verify

    verification = verify(path, key, run, attestation)
    print_findings(verification.findings)
    raise typer.Exit(int(not verification.passed))


def print_findings(findings: Iterable[tuple[bool, str]]) -> None:
    for held, finding in findings:
        print_line(f"{'PASS' if held else 'FAIL'} {finding}", None if held else "bold red")
