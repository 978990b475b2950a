"""What a figure leaves out. It is said beside the figure, and only where it matters."""

from collections.abc import Iterator

from captionbench.harness.plain_text import counted
from captionbench.harness.scoring.declared import declaration
from captionbench.harness.scoring.row_paths import figures, has_transcript, written
from captionbench.harness.scoring.rows.health import LAST_WORDS_LOST
from captionbench.harness.scoring.rows.sound import IN_A_LOOP
from captionbench.harness.scoring.scorers.registry import OF_THE_SCREEN, SCORERS
from captionbench.harness.scoring.summary import Row

_MANY_MISSED = 0.05  # with more, the 95th percentile of all words would be one that never came
FEW_FOUND = 1 / 3
_MOSTLY_TIMED = 0.9
_MANY_EXTRA, _LEAST_EXTRA_WORDS = 0.15, 20

_OF_THE_SOUND = ("found.", "uncaptioned_speech.", "misfit.", "disagreement.")
_NEED_A_TRANSCRIPT = (
    *("on_time.", "stalls.", "words_never_captioned", "untimed_words", "word_times."),
    *("latency_ms.first_text.", "latency_ms.finalisation."),
    *("latency_ms.first.missed", "latency_ms.settled.missed"),
    *(f"{name}." for name in SCORERS if name not in OF_THE_SCREEN),
)
_NEED_WORD_TIMES = ("on_time.", "latency_ms.", "stalls.", "hallucination.", "words_never_captioned")
_BLIND_TO_EXTRA_WORDS = ("on_time.", "terms.recall", "terms.unseen_recall", "terms.lenient_recall")
_OF_THE_WHOLE_TEXT = tuple(
    f"accuracy.{name}" for name in ("wer", "cer", "by_dataset", "deletion", "insertions")
)
_CHARGED_FOR_LOST_WORDS = (*_OF_THE_WHOLE_TEXT, *_BLIND_TO_EXTRA_WORDS, "words_never_captioned")


def unwatched(path: str, row: Row) -> str:
    """Why a count stands at 0 whatever the endpoint did, if it does."""
    if not has_transcript(row) and path.startswith(_NEED_A_TRANSCRIPT):
        return "there was no transcript"
    if has_transcript(row) and path.startswith(_OF_THE_SOUND):
        return "only `watch` and --no-transcript hold captions against the sound"
    if path.startswith("disagreement.") and not row["disagreement"]["sampled_s"]:
        return "no second recogniser was given any sound"
    if row["route"] == "logged" and path.startswith(
        ("connect_ms.", "failures.", "outages.", "reconnects")
    ):
        return "the file says nothing of connections"
    if path.startswith(("stalls.", "words_never_captioned")):
        if row["route"] in ("batch", "offline"):
            return "nothing was played live"
        if not row["timed_words"]:
            return "no word was timed"
    if path.startswith("hallucination.") and path.endswith("_words"):
        found = row["hallucination"]
        if not (found["silence_s"] or found["final_words"] or found["partial_words"]):
            return "no audio is known to be without speech"
    return ""


def caveats(path: str, row: Row) -> list[str]:
    """Each is a clause that can follow the figure's value."""
    return [*_missed(path, row), *_blind_spots(path, row)]


def extra_words(row: Row) -> int:
    """How many words were shown and never said, or 0 unless they are many."""
    accuracy = row["accuracy"]
    extra, said = accuracy["insertions"], accuracy["reference_words"]
    # Numbers that are spelt out, and passages, are insertions too, but not in this rate.
    errors = accuracy["wer_spoken_without_passages"] or 0
    is_many = extra >= max(_LEAST_EXTRA_WORDS, _MANY_EXTRA * said) and errors >= _MANY_EXTRA
    return extra * is_many


def account_refusals(row: Row) -> int:
    """Failures that the user's plan, quota or credit caused."""
    return row["failures"]["by_kind"]["rate_limit"] if "failures" in row else 0


def words_lost_elsewhere(row: Row) -> Iterator[str]:
    """Clauses for accuracy and the on-time share, where not every error is the recogniser's."""
    if account_refusals(row):
        yield "counts words lost to a limit of the account"
    if _lost_words_to_a_key(row):
        yield "counts words lost to a refused key"
    if _has_note(row, LAST_WORDS_LOST):
        yield "counts last words that may only have been slow"


def _missed(path: str, row: Row) -> Iterator[str]:
    figure = declaration(path)
    if figure and figure.until and figure.unit == "ms":
        values, group = figures(row), path.rpartition(".")[0]
        count, missed = (values.get(f"{group}.{part}") or 0 for part in ("count", "missed"))
        if missed > _MANY_MISSED * (count + missed):
            yield f"leaves out {missed:,} missed, of {count + missed:,}"


def _blind_spots(path: str, row: Row) -> Iterator[str]:
    timed_share, accuracy = row["word_times"]["timed_share"], row["accuracy"]
    if path.startswith(_NEED_WORD_TIMES) and timed_share and timed_share < _MOSTLY_TIMED:
        yield f"only {written(timed_share, 'share')} of the words were timed"
    found = row["found"]["share"] if not has_transcript(row) else None
    if found is not None and path.startswith(("latency_ms.", "drift.")):
        only = "only " * (found < FEW_FOUND)
        yield f"of {only}the {written(found, 'share')} of shown words that were found in the sound"
    if path.startswith(("latency_ms.", "drift.")) and _has_note(row, IN_A_LOOP):
        yield "the programme repeats, so the delay may be out by whole laps"
    if found is not None and found < FEW_FOUND and path.startswith(("uncaptioned_", "misfit.")):
        yield f"only {written(found, 'share')} of the shown words were found in the sound"
    if path.startswith(("on_time.", "latency_ms.")):
        if (held := row["stream_delay_ms"]["p50"]) is not None:
            yield f"in a stream that came back {written(held, 'ms')} late"
        if unplaced := row["unplaced_words"]:
            yield f"leaves out {counted(unplaced, 'word')} whose sound was not found"
    if path.startswith(_BLIND_TO_EXTRA_WORDS) and (extra := extra_words(row)):
        yield f"{extra:,} extra words do not lower it"
    if path.startswith(_OF_THE_WHOLE_TEXT) and accuracy["wer"] != accuracy["wer_without_passages"]:
        passages = "passages that the transcript or recording lacks"
        yield f"{'leaves out' if path.endswith('_without_passages') else 'counts'} {passages}"
    if path.startswith(_CHARGED_FOR_LOST_WORDS):
        yield from words_lost_elsewhere(row)
    if path.startswith("stalls.") and row["stalls"]["count"] and _sends_only_finals(row):
        yield "the endpoint sends only finals, so a long utterance counts as a stall"
    if path == "sounds.false_alarms" and row["sounds"]["invented"] and not row["sounds"]["total"]:
        yield "the references label no sounds, so a real one counts as a false alarm"
    renewals = row.get("reconnects", 0) + row.get("rollovers", 0)
    if path.startswith("speakers.") and path.endswith("attribution") and renewals:
        yield f"speakers may have been renumbered at {counted(renewals, 'reconnection')}"
    if path == "usage.real_time_factor" and row["route"] != "batch":
        yield "it counts silence and waiting, so compare models with --batch"


def _has_note(row: Row, message: str) -> bool:
    return any(note["message"] == message for note in row.get("notes", ()))


def _lost_words_to_a_key(row: Row) -> bool:
    """A soak plays nothing while its key is refused. Any other run loses those clips."""
    was_refused = "failures" in row and row["failures"]["by_kind"]["auth"] > 0
    waited = row.get("key_refused")
    return was_refused and row["clips"]["failed"] > 0 and not (waited and waited["count"])


def _sends_only_finals(row: Row) -> bool:
    delays = row["latency_ms"]
    return delays["first"]["count"] > 0 and delays["first"] == delays["final"]
