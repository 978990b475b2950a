from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from captionbench.cli.console import print_line, results
from captionbench.harness.plain_text import printable

if TYPE_CHECKING:
    from captionbench.api.data.record import Take
    from captionbench.harness.machine.sound_device import SoundDevice


def command(
    sentences: Annotated[
        str, typer.Argument(metavar="SENTENCES", help="A reference file, or a built-in suite.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The dataset to make, or to go on with.")
    ],
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="The microphone. Default: the system's.")
    ] = None,
    speaker: Annotated[str | None, typer.Option(metavar="NAME", help="Who is reading.")] = None,
) -> None:
    """Record a person reading each sentence, as a dataset of human speech."""
    from captionbench.api.data.record import RecordingFolder, prompt_of, sounds_to_make
    from captionbench.harness.machine.sound_device import find_device

    microphone = find_device(device, "input")
    recordings = RecordingFolder(sentences, out, speaker)
    total = len(recordings.sentences)
    try:
        for number, sentence in enumerate(recordings.sentences, start=1):
            if sentence.id in recordings.recorded:
                continue
            results.print(f"\n{number} of {total}: {printable(sentence.id)}", style="dim")
            results.print(printable(prompt_of(sentence)) or "(Say nothing.)", style="bold")
            for label in sounds_to_make(sentence):
                results.print(f"Then make this sound yourself: {printable(label)}")
            if take := _good_take(microphone):
                recordings.keep(sentence, take)
    except (EOFError, KeyboardInterrupt):
        pass
    done = sum(sentence.id in recordings.recorded for sentence in recordings.sentences)
    rest = "; the same command goes on from here" if done < total else ""
    results.print(
        f"\n{done} of {total} sentences are in {printable(str(out))}{rest}.", soft_wrap=True
    )


def _good_take(microphone: "SoundDevice") -> "Take | None":
    from captionbench.api.data.record import recording

    if _ask("Enter to record, s to skip, q to quit") == "s":
        return None
    while True:
        with recording(microphone) as take:
            _ask("Recording. Enter to stop")
        if warnings := take.warnings:
            print_line(f"Warning: {'; '.join(warnings)}.", "yellow")
            answer = _ask("Enter to retake, k to keep it anyway, s to skip") or "r"
        else:
            answer = _ask("Enter to keep, r to retake, s to skip") or "k"
        if answer == "s":
            return None
        if answer == "k" and take.samples:
            return take


def _ask(question: str) -> str:
    answer = input(f"{question}: ").strip().lower()[:1]
    if answer == "q":
        raise EOFError
    return answer
