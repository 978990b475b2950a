"""Reading the markup in references from any source, without changing which dataset they are."""

from msgspec.structs import replace

from captionbench.harness.reference import Reference
from captionbench.scenarios.datasets.found import Entry
from captionbench.scenarios.datasets.supplied_times import OTHER_WORDS, with_supplied_words
from captionbench.scenarios.transcripts.reading import with_markup


def marked_up(entry: Entry) -> Entry:
    reference = with_markup(entry.reference)
    if reference is entry.reference:
        return entry
    if reference.timing_note == OTHER_WORDS:
        reference = _checked_again(replace(reference, timing_note=None))
    return replace(entry, reference=reference)


def unparsed(reference: Reference) -> Reference:
    """What a fingerprint covers, so that it does not depend on how markup is read."""
    if reference.markup is None:
        return reference
    return _checked_again(replace(reference, text=reference.markup.written, markup=None))


def _checked_again(reference: Reference) -> Reference:
    if not reference.words or not reference.word_times:
        return reference
    return with_supplied_words(reference, reference.words, reference.word_times, reference.id)
