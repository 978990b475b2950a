"""The metrics of a run with no transcript. Their names are their own, so no query pools them."""

from collections.abc import Callable, Mapping

from captionbench.harness.scoring.metric import (
    DELAY_EDGES_S,
    STREAMS_OF,
    Metric,
    MetricValues,
    counter,
    gauge,
    histogram,
)
from captionbench.harness.scoring.rows.health import Health
from captionbench.harness.scoring.rows.live_state import LiveState
from captionbench.harness.scoring.rows.sound import MISFIT_KINDS, UNCAPTIONED
from captionbench.harness.scoring.rows.tally import RowTally

_EDGES_S = sorted({*DELAY_EDGES_S, 7, 9, 12, 25, 40, 50, 60})
_DELAY_HELP = "From the end of a word found in the sound until it was shown, settled, final."

WORDS: Mapping[Metric, Callable[[RowTally], MetricValues]] = {
    histogram("found_word_delay", _DELAY_HELP, "stage", edges_s=tuple(_EDGES_S)):
        lambda row: {"first": row.first, "settled": row.settled, "final": row.final},
    counter("sought_words", "Shown words that were looked for in the sound."):
        lambda row: row.counts["sought_words"],
    counter("found_words", "Shown words that were found in the sound."):
        lambda row: row.counts["found_words"],
}  # fmt: skip

SOUND: Mapping[Metric, Callable[[Health], MetricValues]] = {
    counter("examined_seconds", "Sound that captions were held against.", of=STREAMS_OF):
        lambda health: health.sound.ms["examined"] / 1000,
    counter("speech_seconds", "Speech in that sound.", of=STREAMS_OF):
        lambda health: health.sound.ms["speech"] / 1000,
    counter("uncaptioned_speech_seconds", "Speech for which no captions came.", of=STREAMS_OF):
        lambda health: health.sound.ms[UNCAPTIONED] / 1000,
    counter("caption_gaps", "Stretches of speech with no captions.", of=STREAMS_OF):
        lambda health: health.sound.gaps.count,
    counter("misfit_seconds", "Time with captions that did not fit.", "kind", of=STREAMS_OF):
        lambda health: {kind: health.sound.ms[kind] / 1000 for kind in MISFIT_KINDS},
    counter("second_opinion_words", "Words that a second recogniser heard.", of=STREAMS_OF):
        lambda health: health.sound.heard_words,
    counter("disagreeing_words", "Words in which it and the captions differ.", of=STREAMS_OF):
        lambda health: health.sound.differing_words,
}  # fmt: skip

LIVE: Mapping[Metric, Callable[[LiveState], MetricValues]] = {
    gauge("down_streams", "Streams that have lost their connection.", of=STREAMS_OF):
        lambda state: state.down_streams,
    gauge("overdue_speech_seconds", "Speech whose captions have not come.", of=STREAMS_OF):
        lambda state: state.uncaptioned_s,
    gauge("recent_delay_seconds", "Mean delay of a minute's found words.", of=STREAMS_OF):
        lambda state: state.found_delay_s,
}  # fmt: skip
