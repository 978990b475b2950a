"""The command line. It parses and prints; the work is in `captionbench.api`."""

import _thread
import io
import os
import signal
import sys
import threading
from importlib import import_module
from typing import Annotated

import typer

from captionbench.cli.console import messages
from captionbench.cli.help_pages import CommandHelp, Overview
from captionbench.harness.errors import CaptionbenchError, HarnessError, InputError
from captionbench.harness.machine.outputs import outlast_readers
from captionbench.harness.plain_text import printable, shortened

# Each is the function `command` of the module of that name.
_COMMANDS = {
    "Start here": ("run", "watch", "score", "report", "compare", "list"),
    "Find the limit": ("capacity", "sweep"),
    "Check the instrument": ("calibrate", "serve", "conform"),
    "Make and check datasets": ("record", "scene", "render", "freeze", "contamination"),
    "Monitor and audit": ("dashboards", "ner", "export", "verify", "keygen", "rehearse"),
}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"captionbench {version('captionbench')}")
        raise typer.Exit


def _about(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Measure what a viewer of live captions saw, and when.

    New here? `captionbench run` plays a one-minute demo to Whisper and prints the figures.
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        cls=Overview,
        rich_markup_mode=None,
        callback=_about,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for group, names in _COMMANDS.items():
        for name in names:
            module = import_module(f"captionbench.cli.{name}")
            app.command(name, cls=CommandHelp, rich_help_panel=group)(module.command)
    return app


def main() -> None:
    _stop_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack a letter
    outlast_readers()
    try:
        build_app()(prog_name="captionbench")
    except Exception as error:
        if os.environ.get("CAPTIONBENCH_DEBUG"):
            raise
        explained = _explained(error)
        messages.print(f"error: {printable(str(explained))}", style="red")
        # Never 1, which a gate reads as a failed requirement.
        sys.exit(2 if isinstance(explained, InputError) else 3)


def _stop_on_signals() -> None:
    """SIGTERM, and a terminal that closes, clean up as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))

    def interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
        # Raised in a callback from C, such as FFmpeg's for reading, it would be dropped.
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(0.01, _thread.interrupt_main, [signal.SIGTERM]).start()
        else:
            sys.__unraisablehook__(lost)

    sys.unraisablehook = interrupt_again


def _explained(error: Exception) -> Exception:
    if isinstance(error, CaptionbenchError | OSError):
        return error
    if isinstance(error, UnicodeEncodeError) and error.reason == "surrogates not allowed":
        around = error.object[max(error.start - 60, 0) : error.end + 20]
        return InputError(f'"{around}": this name or argument is not UTF-8; rename it')
    return HarnessError(
        f"unforeseen {type(error).__name__}: {shortened(str(error), 300)}; "
        "CAPTIONBENCH_DEBUG=1 shows where"
    )
