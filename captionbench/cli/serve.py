from pathlib import Path
from typing import Annotated, Any

import typer

from captionbench.cli.console import progress
from captionbench.cli.run_flags import flags_named, with_flags


@with_flags(flags_named("track", "channel"))
def command(
    endpoint: Annotated[
        str, typer.Argument(metavar="NAME[:TARGET]", help="planted, whisper, pocketsphinx, ...")
    ],
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH|SUITE", help="What the planted endpoint will be played."),
    ] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A setting of the endpoint, such as delay=300ms."),
    ] = None,
    language: Annotated[str | None, typer.Option(metavar="CODE", help="Of the speech.")] = None,
    host: Annotated[
        str, typer.Option(help="Whoever can reach this address can use it: no key is checked.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 9000,
    certificate: Annotated[
        Path | None, typer.Option(metavar="PEM", help="Serve TLS with this certificate and key.")
    ] = None,
    record: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Log when the planted endpoint sent each caption."),
    ] = None,
    webrtc: Annotated[
        bool, typer.Option("--webrtc", help="Take calls over WebRTC, in place of WebSocket.")
    ] = False,
    broadcast: Annotated[
        bool,
        typer.Option("--broadcast", help="Take a programme over RTMP, and return it with CEA-608."),
    ] = False,
    hold: Annotated[
        str | None, typer.Option(metavar="TIME", help="Return the programme this much later.")
    ] = None,
    advance: Annotated[
        str | None, typer.Option(metavar="TIME", help="Put captions this much earlier in it.")
    ] = None,
    push: Annotated[
        str | None, typer.Option(metavar="URL", help="Send it there, and not to one who pulls.")
    ] = None,
    **sound: Any,
) -> None:
    """Offer a local model, or the planted endpoint, over the Deepgram protocol or RTMP."""
    from captionbench.api.running.scenario import read_assignment
    from captionbench.api.serve import AsCaptioner, serve
    from captionbench.harness.errors import InputError
    from captionbench.harness.options import read_seconds
    from captionbench.streamers.broadcast.ingest import Ingest

    if not broadcast and (hold or advance or push):
        raise InputError("--hold, --advance and --push go with --broadcast")
    captioner = AsCaptioner(
        read_seconds(hold or 0, "--hold"),
        read_seconds(advance or 0, "--advance"),
        Ingest.read(push, "--push") if push else None,
    )

    def ready(url: str) -> None:
        print(url, flush=True)
        name = "broadcast" if broadcast else "webrtc" if webrtc else "deepgram"
        flags = " --option captions=".join(url.splitlines())
        progress(f"Measure it with --endpoint {name}:{flags}; Ctrl-C stops it.")

    serve(
        endpoint,
        data=data or (),
        options=dict(map(read_assignment, option or ())),
        language=language,
        host=host,
        port=port,
        certificate=certificate,
        record=record,
        webrtc=webrtc,
        progress=progress,
        ready=ready,
        broadcast=captioner if broadcast else None,
        **sound,
    )
