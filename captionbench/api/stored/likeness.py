"""Whether runs are alike enough to be ranked, and where a reader must take care."""

from collections.abc import Callable, Iterator

from captionbench.api.stored.source import Source
from captionbench.harness.errors import InputError
from captionbench.sinks.wording.found import NO_TRANSCRIPT
from captionbench.sinks.wording.run_facts import mode_of

Aspects = dict[str, Callable[[Source], str]]


def _distinct(values: Iterator[object]) -> str:
    return " and ".join(sorted({str(value) for value in values}))


# Runs that differ in one of these are not ranked.
_MUST_MATCH: Aspects = {
    "speech source": lambda s: _distinct(clip.speech for clip in s.references.values()),
    "dataset fingerprint": lambda s: _distinct(each.fingerprint for each in s.info.datasets),
    "number of clips": lambda s: str(len({clip for _, clip in s.references})),
    "normaliser": lambda s: s.info.scoring.normaliser,
    "reading of markup": lambda s: "--literal" if s.info.scoring.literal else "the default",
    "mode": lambda s: mode_of(s.info),
}
# A difference in one of these moves the figures, and is named.
_SHOULD_MATCH: Aspects = {
    "frame length": lambda s: _distinct(f"{e.frame_ms} ms" for e in s.info.endpoints if e.frame_ms),
    "number of streams at once": lambda s: "{streams} x {jobs}".format_map(
        {"streams": 1, "jobs": 1} | s.info.options
    ),
    "source of word times": lambda s: _distinct(c.word_times for c in s.references.values()),
    "set of conditions": lambda s: "; ".join(sorted(s.info.conditions)),
    "seed": lambda s: str(s.info.scoring.seed),
    "search for critical values": lambda s: "on" if s.info.scoring.find_critical else "off",
}


def shared_aspects(sources: dict[str, Source]) -> dict[str, str]:
    """Refuses runs that cannot be ranked."""
    untold = [name for name, source in sources.items() if source.info.no_transcript]
    if 0 < len(untold) < len(sources):
        raise InputError(
            f"these runs cannot be ranked, since {untold[0]} had no transcript and others had one"
        )
    if unlike := "; ".join(_differences(sources, _MUST_MATCH)):
        raise InputError(f"these runs cannot be ranked, since {unlike}")
    first = next(iter(sources.values()))
    return {aspect: read(first) for aspect, read in _MUST_MATCH.items()}


def notes_on_differences(sources: dict[str, Source]) -> Iterator[str]:
    yield from (f"Take care: {each}." for each in _differences(sources, _SHOULD_MATCH))
    for name, source in sources.items():
        if len({endpoint.frame_ms for endpoint in source.info.endpoints}) > 1:
            frames = ", ".join(f"{e.label}: {e.frame_ms} ms" for e in source.info.endpoints)
            yield f"Take care: the frame length differs within {name} ({frames})."
        for endpoint in source.info.endpoints if source.info.options.get("vocabulary") else ():
            if endpoint.settings.get("vocabulary_terms") == 0:
                yield f"Take care: {endpoint.label} in {name} takes no vocabulary, so it had none."
    if any(source.info.no_transcript for source in sources.values()):
        yield f"{NO_TRANSCRIPT} Each side has words of its own, so none is ranked."


def _differences(sources: dict[str, Source], aspects: Aspects) -> Iterator[str]:
    for aspect, read in aspects.items():
        values = {name: read(source) for name, source in sources.items()}
        if len(set(values.values())) > 1:
            listed = ", ".join(f"{name}: {value[:40] or 'none'}" for name, value in values.items())
            yield f"the {aspect} differs ({listed})"
