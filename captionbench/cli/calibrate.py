from typing import TYPE_CHECKING, Annotated

import typer

from captionbench.cli.console import print_json, progress, results

if TYPE_CHECKING:
    from captionbench.api.calibration.broadcast import BroadcastCalibration
    from captionbench.api.calibration.calibrate import Calibration
    from captionbench.api.calibration.outcome import CalibrationOutcome
    from captionbench.api.calibration.webrtc import TransportCost

_FORMATS = {
    "ms": "{:.2f} ms",
    "ms/min": "{:.1f} ms/min",
    "share": "{:.2%}",
    "ratio": "{:.4f}",
    "words": "{:,.0f}",
}
_PARTS = {
    "planted": "  planted",
    "frame_wait": "+ waiting for the frame to fill",
    "audio_way_in": "+ harness error: the audio's way in",
    "caption_way_back": "+ harness error: the caption's way back",
    "measured": "= measured",
}


def command(
    duration: Annotated[str, typer.Option(metavar="TIME", help="Of the audio.")] = "30s",
    streams: Annotated[
        int, typer.Option(min=1, metavar="N", help="At once, to calibrate under load.")
    ] = 2,
    webrtc: Annotated[
        bool, typer.Option("--webrtc", help="Measure what WebRTC adds, beside WebSocket.")
    ] = False,
    broadcast: Annotated[
        bool, typer.Option("--broadcast", help="Check the path of a programme, out and back.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Check on this machine that captionbench measures what was planted. Takes under a minute."""
    from captionbench.api.calibration.calibrate import calibrate
    from captionbench.harness.errors import InputError
    from captionbench.harness.options import read_seconds

    if broadcast and (webrtc or streams > 2):
        raise InputError("--broadcast plays one programme, so drop --webrtc and --streams")
    if broadcast:
        from captionbench.api.calibration.broadcast import calibrate_broadcast

        path = calibrate_broadcast(read_seconds(duration, "--duration"), progress)
        (print_json if as_json else print_broadcast_calibration)(path)
        raise typer.Exit(path.exit_status)
    if webrtc:
        from captionbench.api.calibration.webrtc import webrtc_cost

        (print_json if as_json else print_transport_cost)(webrtc_cost(progress))
        return
    calibration = calibrate(read_seconds(duration, "--duration"), streams, progress)
    (print_json if as_json else print_calibration)(calibration)
    raise typer.Exit(calibration.exit_status)


def print_calibration(calibration: "Calibration") -> None:
    from rich.table import Column, Table

    parts = Table("Mean delay of a word", Column(justify="right"), box=None, pad_edge=False)
    for name, ms in calibration.delay_ms.items():
        parts.add_row(_PARTS[name], _FORMATS["ms"].format(ms))
    results.print(parts, "")
    scale = f"{calibration.streams} streams for {calibration.duration_s:g} s"
    _print_checks(calibration, scale, "Close other programs, or use fewer streams.")


def print_broadcast_calibration(calibration: "BroadcastCalibration") -> None:

    if (median := calibration.sending_floor_ms["p50"]) is not None:
        results.print(
            f"Sending floor: {median:.0f} ms (p95 {calibration.sending_floor_ms['p95']:.0f} ms), "
            "from sound being due until the ingest has it.",
            "Stream delay and the delay of text feeds include it. It is not subtracted.\n",
            sep="\n",
        )
    scale = f"one programme for {calibration.duration_s:g} s"
    _print_checks(calibration, scale, "Close other programs.")


def _print_checks(calibration: "CalibrationOutcome", scale: str, advice: str) -> None:
    from rich.table import Column, Table

    from captionbench.harness.plain_text import printable

    figures = [Column(title, justify="right") for title in ("planted", "measured", "allowed")]
    table = Table("", *figures, "", box=None, pad_edge=False, padding=(0, 1, 0, 0))
    for check in calibration.checks:
        written = _FORMATS[check.unit].format
        table.add_row(
            check.title,
            written(check.planted),
            "none" if check.measured is None else written(check.measured),
            f"±{written(check.tolerance)}" if check.tolerance else "exact",
            "ok" if check.passed else "FAIL",
            style=None if check.passed else "red",
        )
    results.print(table, "")
    for reason in calibration.invalid_reasons:
        results.print(f"The run is invalid: {printable(reason)}", style="red")
    if calibration.passed:
        results.print(f"Calibration passed: {scale}.", style="green")
    else:
        results.print(f"Calibration failed: {scale}. {advice}", style="red")


def print_transport_cost(cost: "TransportCost") -> None:
    from rich.table import Column, Table

    columns = [Column(title, justify="right") for title in ("WebSocket", "WebRTC")]
    parts = Table("Mean delay of a word", *columns, box=None, pad_edge=False)
    for name, title in _PARTS.items():
        cells = (_FORMATS["ms"].format(ms[name]) for ms in (cost.websocket_ms, cost.webrtc_ms))
        parts.add_row(title.replace("harness error: ", ""), *cells)
    results.print(parts, "")
    results.print(
        f"WebRTC adds {cost.added_ms:.1f} ms. The two ways under WebSocket are the harness's error."
    )
    results.print(", ".join(f"{name} {value:.3g}" for name, value in cost.statistics.items()))
