"""The shape of summary.json, for editors and type checkers. At run time these are plain dicts.

docs/figure-table.md says what each number means. None is what could not be measured.
"""

from typing import Any, Literal, NotRequired, TypedDict

from captionbench.harness.reference import Speech
from captionbench.harness.run.info import Route

Entries = list[dict[str, Any]]


class DelayFigures(TypedDict):
    count: int
    missed: int
    mean: float | None
    p50: float | None
    p90: float | None
    p95: float | None
    p99: float | None
    max: float | None


class Latencies(TypedDict):
    first: DelayFigures
    settled: DelayFigures
    final: DelayFigures
    first_text: DelayFigures
    finalisation: DelayFigures


class DriftFigures(TypedDict):
    latency_ms_per_min: float | None
    latency_low_ms_per_min: float | None
    latency_high_ms_per_min: float | None
    latency_streams: int
    timestamp_ms_per_min: float | None
    timestamp_low_ms_per_min: float | None
    timestamp_high_ms_per_min: float | None
    timestamp_streams: int
    soak_ms_per_min: NotRequired[float | None]
    soak_low_ms_per_min: NotRequired[float | None]
    soak_high_ms_per_min: NotRequired[float | None]
    soak_span_s: NotRequired[float | None]


class Stability(TypedDict):
    erasure: float | None
    erased_words: int
    shown_words: int


class DoubtfulStretch(TypedDict):
    clip: str
    kind: str  # untranscribed, unspoken, unplaced or ignored
    start_s: float  # into the clip
    end_s: float
    words: int
    text: str


class WordTimeFigures(TypedDict):
    timed_share: float | None
    bounded_words: int
    unspoken_words: int
    untranscribed_s: float
    stretches: list[DoubtfulStretch]
    clips_by_source: dict[str, int]
    clips_with_notes: int
    notes: Entries


class AccuracyFigures(TypedDict):
    wer: float | None
    wer_spoken: float | None
    unspaced_share: float | None
    wer_without_passages: float | None
    wer_spoken_without_passages: float | None
    wer_macro: float | None
    cer: float | None
    substitutions: int
    deletions: int
    insertions: int
    substitution_rate: float | None
    deletion_rate: float | None
    insertion_rate: float | None
    reference_words: int
    by_dataset: dict[str, dict[str, float | None]]
    deletion_share: float | None
    longest_dropped: dict[str, Any]
    longest_extra: dict[str, Any]
    case_accuracy: float | None
    punctuation_accuracy: float | None
    common_errors: Entries


class CriticalRecall(TypedDict):
    total: int
    strict: int
    canonical: int
    strict_recall: float | None
    canonical_recall: float | None


class CriticalFigures(CriticalRecall):
    found_by_rule: int
    clips: int
    clips_all_right: float | None
    by_type: dict[str, CriticalRecall]
    until_correct_ms: DelayFigures
    wrong_shown_ms: DelayFigures
    failures: Entries
    rewritten: Entries


class TurnFigures(TypedDict):
    delay_ms: DelayFigures
    missed_share: float | None
    signals: int
    mid_speech: int | None
    mid_speech_share: float | None


class TermRecall(TypedDict):
    total: int
    hits: int
    recall: float | None
    unseen_total: int
    unseen_recall: float | None
    lenient_recall: float | None
    wer: float | None


class TermFigures(TermRecall):
    control_wer: float | None
    by_subset: dict[str, TermRecall]
    missed: Entries


class VocabularyFigures(TypedDict):
    total: int
    hits: int
    recall: float | None
    false_alarms: int | None
    missed: Entries


class LabelFigures(TypedDict):
    total: int
    correct: int
    accuracy: float | None
    unlabelled: int
    detection_ms: DelayFigures
    confusions: Entries


class SoundFigures(TypedDict):
    total: int
    hits: int
    recall: float | None
    false_alarms: int
    delay_ms: DelayFigures
    missed: Entries
    invented: Entries


class SpeakerFigures(TypedDict):
    clips: int
    clip_attribution: float | None
    exact_clip_attribution: float | None
    words: int
    word_attribution: float | None


class HallucinationFigures(TypedDict):
    silence_s: float
    final_words: int
    partial_words: int
    final_words_per_min: float | None
    partial_words_per_min: float | None
    phrases: Entries


class ReadingFigures(TypedDict):
    words_per_min: float | None
    largest_burst: dict[str, Any]


class ScreenFigures(TypedDict):
    layout: str | None  # such as "2x32", or "delivered"
    words: int
    unread_words: int
    unread_share: float | None
    shown_ms: dict[str, float | None]
    words_per_min: float | None
    burst_share: float | None
    reflow: float | None


class ReportedFigures(TypedDict):
    latency_ms: DelayFigures
    cost_usd: dict[str, float | None]


class ClipTotals(TypedDict):
    count: int
    failed: int


class StreamTotals(ClipTotals):
    failed_as_planted: NotRequired[int]
    lost_by_harness: NotRequired[int]


class FailureFigures(TypedDict):
    count: int
    planted: int
    by_kind: dict[str, int]
    causes: Entries


class RetryFigures(TypedDict):
    count: int
    rate_limits: int
    lost_s: float


class RefusalFigures(TypedDict):
    count: int
    total_s: float


class OutageFigures(TypedDict):
    count: int
    total_s: float
    recovery_ms: DelayFigures


class StallFigures(TypedDict):
    count: int
    total_s: float
    longest_s: float | None


class IncidentEntry(TypedDict):
    kind: str  # outage, stall, gap, misfit or harness_frozen
    start_s: float  # into the run
    length_s: float
    stream: str | None  # None if it struck all the streams of a worker
    words_lost: int | None  # None with no transcript
    cause: str
    unrecovered: bool  # an outage that no caption followed, so its length is only until the end


class FoundFigures(TypedDict):
    share: float | None
    words: int | None


class UncaptionedFigures(TypedDict):
    share: float | None
    total_s: float | None
    speech_s: float | None
    count: int | None
    longest_s: float | None
    gaps: Entries  # each with its `clip`, `start_s` and `end_s`


class MisfitFigures(TypedDict):
    share: float | None
    total_s: float | None
    examined_s: float | None
    count: int | None
    longest_s: float | None
    stretches: Entries  # as gaps, with their `kind` and some of their `text`
    by_kind: dict[str, float | None]


class DisagreementFigures(TypedDict):
    rate: float | None
    words: int
    sampled_s: float
    recognisers: list[str]


class Row(TypedDict):
    """One endpoint, under one condition, on one kind of speech."""

    endpoint: str
    condition: str
    speech: Speech
    subset: str | None  # None in the row of all clips
    group: NotRequired[dict[str, str]]
    route: Route
    basis: NotRequired[Literal["transcript", "no transcript"]]  # a stored summary may lack it
    covers: dict[str, list[str]]
    streams: StreamTotals
    clips: ClipTotals
    timed_words: int
    flushed_words: int
    untimed_words: int
    unscored_words: int
    words_never_captioned: int
    on_time: dict[str, float | None]  # by seconds: "1", "2", "3" and "5"
    on_time_curve: list[list[float]]
    latency_ms: Latencies
    timeline: Literal["arrival", "returned"]  # that the delays above are on
    stream_delay_ms: DelayFigures
    late_cues: int | None
    unplaced_words: int
    drift: DriftFigures
    stability: Stability
    found: NotRequired[FoundFigures]
    word_times: WordTimeFigures
    real_time_factor: float | None
    accuracy: AccuracyFigures
    critical: CriticalFigures
    end_of_turn: TurnFigures
    terms: TermFigures
    vocabulary: VocabularyFigures
    keyword: LabelFigures
    intent: LabelFigures
    sounds: SoundFigures
    speakers: SpeakerFigures
    hallucination: HallucinationFigures
    reading_speed: ReadingFigures
    screen: ScreenFigures
    reported: ReportedFigures
    custom: dict[str, dict[str, Any]]
    # These are known by stream, and not by clip, so only the row of all clips has them.
    late_revisions: NotRequired[int]
    connect_ms: NotRequired[DelayFigures]
    reconnects: NotRequired[int]
    rollovers: NotRequired[int]
    failures: NotRequired[FailureFigures]
    retries: NotRequired[RetryFigures]
    key_refused: NotRequired[RefusalFigures]
    outages: NotRequired[OutageFigures]
    stalls: NotRequired[StallFigures]
    incident_count: NotRequired[int]
    incidents: NotRequired[list[IncidentEntry]]
    uncaptioned_speech: NotRequired[UncaptionedFigures]
    misfit: NotRequired[MisfitFigures]
    disagreement: NotRequired[DisagreementFigures]
    transport: NotRequired[dict[str, dict[str, float]]]
    cost: NotRequired[dict[str, dict[str, float]]]
    usage: NotRequired[dict[str, float]]
    notes: NotRequired[Entries]
    windows: NotRequired[Entries]


class HarnessFigures(TypedDict):
    send_lateness_ms: dict[str, float | None]
    late_share: float | None
    peak_cpu_share: float | None
    lost_workers: int
    run_s: NotRequired[float]  # a stored summary may lack these three
    freezes: NotRequired[int]
    frozen_s: NotRequired[float]
    window_s: float | None
    windows: Entries


class Margin(TypedDict):
    """The first figure in which two endpoints clearly differ, or else in which they differ."""

    figure: str
    this: float
    other: float
    difference: float
    low: float | None
    high: float | None


class Ranked(TypedDict):
    endpoint: str
    condition: str
    speech: Speech
    rank: int
    against: dict[str, Margin]  # by the other endpoint


class SourceRemarks(TypedDict, total=False):
    """What `score` adds about the files that it was given."""

    merged_runs: int
    corrected_references: str
    missing_predictions: list[str]
    extra_predictions: list[str]


class Summary(SourceRemarks):
    format: int
    scorer: int
    normaliser: str
    valid: bool
    invalid_reasons: list[str]
    complete: bool
    incomplete_reasons: list[str]
    soak: bool
    notes: list[str]
    settings: dict[str, Any]
    harness: HarnessFigures
    results: list[Row]
    differences: Entries
    pooled_differences: Entries
    ranking: list[Ranked]  # empty with one endpoint, and in an invalid run
