from pathlib import Path
from typing import Annotated

import typer

from captionbench.cli.console import print_line


def command(
    file: Annotated[
        Path, typer.Argument(help="For the private key. The public one is FILE.pub.")
    ] = Path("captionbench.key"),
) -> None:
    """Make an Ed25519 key pair for signing exports."""
    from captionbench.sinks.audit.signing import key_fingerprint, public_key_file, write_key_pair

    fingerprint = key_fingerprint(write_key_pair(file))
    for line in (
        f"Private key, to keep: {file}",
        f"Public key, to hand over: {public_key_file(file)} (fingerprint {fingerprint[:16]})",
    ):
        print_line(line)
