"""Which excerpts and which audio a report has room for: the worst moments first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from captionbench.harness.plain_text import clock, one_line, shortened
from captionbench.harness.reference import Reference, Word
from captionbench.harness.run.kept_sound import KeptSound
from captionbench.harness.scoring.verdicts import ClipVerdict
from captionbench.sinks.html.excerpts import (
    EXCERPT_S,
    ReplayExcerpt,
    excerpts,
    number_at,
    script_json,
)
from captionbench.sinks.html.incidents import IncidentPlaces
from captionbench.sinks.html.page_audio import PageAudio
from captionbench.sinks.sink import ReportSource
from captionbench.sinks.wording.incidents import Listed
from captionbench.sinks.wording.remarks import NOT_JUDGED
from captionbench.sinks.wording.table import Table

# With its audio, Plotly (2 MB) and the tables, a report stays under 20 MB.
CAPTION_BYTES = 3 * 2**20
MOST_EXCERPTS = 500
_WORST_MOMENTS = 20
_UNTIMED_CHARACTERS = 2_000

Key = tuple[str, str, int]  # condition, clip and the excerpt's number in it
Jump = tuple[int, float, str]  # the excerpt's position, the time in its clip, and the endpoint


@dataclass
class Replay:
    names: list[str] = field(default_factory=list)
    first: int = 0  # the excerpt that is open at the start
    data: str = "[]"
    audio: list[str] = field(default_factory=list)  # as data URLs
    note: str = ""
    moments: Table | None = None
    jumps: list[Jump] = field(default_factory=list)  # one for each moment
    incident_jumps: list[Jump | None] = field(default_factory=list)


class ReplayCollector:
    """Of an excerpt that an endpoint was played more than once, it keeps the worst playing.

    It also keeps each playing in which an incident began, under a name of its own.
    """

    def __init__(self, source: ReportSource) -> None:
        self._source = source
        self._playings: defaultdict[Key, dict[str, ReplayExcerpt]] = defaultdict(dict)
        self._references: dict[tuple[str, str], Reference] = {}
        self._repeats = False
        self._watched = {each.label for each in source.info.endpoints if each.route == "watched"}
        self._sounds = source.folder.read_kept_sound() if source.folder and self._watched else []
        self._forgotten = 0
        self._incidents = IncidentPlaces[Key]()
        info = source.info
        self._is_repeated = not self._watched and (info.soak or info.options.get("streams", 1) > 1)

    def add(self, clip: ClipVerdict) -> None:
        reference, showing = clip.captioned.reference, clip.captioned.showing
        if showing is None:
            return
        name = reference.id
        if clip.sought and clip.endpoint not in self._watched:  # each has found words of its own
            name = f"{name}, {clip.endpoint}"
        known = self._references.setdefault((clip.condition, name), reference)
        if len(reference.text) > len(known.text) and not clip.sought:  # that one was cut short
            self._references[clip.condition, name] = reference
        for excerpt in excerpts(clip, showing, self._source.info.scoring.horizon_s):
            key = clip.condition, name, excerpt.number
            marks = [m for m in clip.incidents if number_at(reference, m.clip_s) == excerpt.number]
            if marks and self._is_repeated:
                own_name = f"{name}, at {clock(showing.start)} on stream {clip.stream}"
                key = clip.condition, own_name, excerpt.number
                self._references[key[:2]] = reference
            for mark in marks:
                self._incidents.add(clip, mark, key)
            playings = self._playings[key]
            self._repeats |= clip.endpoint in playings
            if excerpt.weight > playings.setdefault(clip.endpoint, excerpt).weight:
                playings[clip.endpoint] = excerpt
                if clip.sought:
                    self._references[clip.condition, name] = reference
        for key in self._incidents.forget_the_shortest():
            if self._is_repeated:
                del self._playings[key]
                self._forgotten += 1
        if self._watched and len(self._playings) > 2 * MOST_EXCERPTS:
            self._forget_the_best()

    def _forget_the_best(self) -> None:
        """A channel never repeats, and may be watched for months."""
        worst = set(self._worst_that_fit())
        self._forgotten += len(self._playings) - len(worst)
        kept = {key: each for key, each in self._playings.items() if key in worst}
        self._playings = defaultdict(dict, kept)
        self._references = {key[:2]: self._references[key[:2]] for key in kept}

    def replay(self, valid: bool, incidents: Sequence[Listed] = ()) -> Replay:
        worst_first = self._worst_that_fit()
        if not worst_first:
            return Replay()
        conditions = {name: at for at, name in enumerate(self._source.info.conditions)}
        played = {key: at for at, key in enumerate(self._playings)}
        keys = sorted(worst_first, key=lambda key: (conditions.get(key[0], 0), played[key]))
        audio, by_key = self._audio(worst_first)
        words: defaultdict[Key, list[Word]] = defaultdict(list)
        for clip in dict.fromkeys(key[:2] for key in keys):
            for word in self._references[clip].words or ():
                words[*clip, number_at(self._references[clip], word.start)].append(word)
        described = [self._described(key, words[key], by_key.get(key)) for key in keys]
        data = script_json(described).decode()
        note = "" if valid else f"Delays and late marks are {NOT_JUDGED}. "
        note += "Of a clip played more than once, this is the worst playing. " * self._repeats
        if self._is_repeated and self._incidents.excerpts():
            note += "A playing in which an incident began is listed apart, with its time. "
        if any(endpoint.returns_media for endpoint in self._source.info.endpoints):
            note += "Captions that came back in a stream are timed as its viewer had them. "
        if len(keys) < (count := len(self._playings) + self._forgotten):
            note += f"These are the worst {len(keys):,} of {count:,} excerpts."
        names = list(map(self._name, keys))
        first, moments = keys.index(worst_first[0]), self._moments(keys, valid)
        jumps = [self._jump_to(incident, keys) for incident in incidents]
        return Replay(names, first, data, audio, note, *moments, jumps)

    def _jump_to(self, incident: Listed, keys: list[Key]) -> Jump | None:
        place = self._incidents.find(incident)
        if place is None or place[0] not in keys:
            return None
        return keys.index(place[0]), round(place[1].clip_s, 3), one_line(incident[0]["endpoint"])

    def _worst_that_fit(self) -> list[Key]:
        of_incidents = self._incidents.excerpts()

        def badness(key: Key) -> tuple[bool, bool, float, float]:
            playings = self._playings[key].values()
            worst = max((moment.weight for each in playings for moment in each.moments), default=0)
            weight = sum(each.weight for each in playings)
            return bool(self._kept_sound(key)), key in of_incidents, worst, weight

        chosen: list[Key] = []
        room = CAPTION_BYTES
        for key in sorted(self._playings, key=badness, reverse=True):
            size = sum(len(excerpt.playing) for excerpt in self._playings[key].values())
            if size <= room and len(chosen) < MOST_EXCERPTS:
                chosen.append(key)
                room -= size
        return chosen

    def _audio(self, keys: list[Key]) -> tuple[list[str], dict[Key, int | None]]:
        folder = self._source.folder
        if folder is None:
            return [], {}
        played = {(c.condition, c.reference.id): folder.audio_file(c) for c in folder.read_played()}
        audio, numbers = PageAudio(), {}
        for key in keys:
            kept, clip = self._kept_sound(key), self._references[key[:2]].id
            numbers[key] = audio.add(
                folder.path / kept.file if kept else played.get((key[0], clip))
            )
        return audio.urls, numbers

    def _kept_sound(self, key: Key) -> KeptSound | None:
        """Of a channel: the one with the excerpt's worst moment, or else with most of it."""
        if not self._sounds:
            return None
        [(channel, excerpt)] = self._playings[key].items()
        start = excerpt.clip_start
        worst = start + (excerpt.moments[0].at_s if excerpt.moments else 0)

        def fit(sound: KeptSound) -> tuple[bool, float]:
            shared_s = min(sound.end, start + EXCERPT_S) - max(sound.start, start)
            return sound.start <= worst < sound.end, shared_s

        own = [each for each in self._sounds if each.endpoint == channel and fit(each)[1] > 0]
        return max(own, key=fit, default=None)

    def _described(self, key: Key, words: list[Word], audio: int | None) -> dict[str, object]:
        reference, playings = self._references[key[:2]], self._playings[key]
        labels = (endpoint.label for endpoint in self._source.info.endpoints)
        audio_from, audio_until = 0.0, reference.duration_s
        if kept := self._kept_sound(key):
            clip_start = playings[kept.endpoint].clip_start
            audio_from, audio_until = kept.start - clip_start, kept.end - clip_start
        return {
            "start": key[2] * EXCERPT_S,
            "end": max(excerpt.end_s for excerpt in playings.values()),
            "audio_from": audio_from,
            "audio": audio,
            "audio_s": audio_until,
            "words": [(word.text, round(word.start, 2), round(word.end, 2)) for word in words],
            "untimed_text": ""
            if reference.words
            else shortened(reference.text, _UNTIMED_CHARACTERS),
            "playings": [playings[label].playing for label in labels if label in playings],
        }

    def _name(self, key: Key) -> str:
        condition, clip, number = key
        under = f" ({condition})" * (len(self._source.info.conditions) > 1)
        return one_line(
            shortened(clip) + f" from {clock(number * EXCERPT_S)}" * bool(number) + under
        )

    def _moments(self, keys: list[Key], valid: bool) -> tuple[Table, list[Jump]]:
        found = [
            (moment, position, endpoint, excerpt.clip_start)
            for position, key in enumerate(keys)
            for endpoint, excerpt in self._playings[key].items()
            for moment in excerpt.moments
            if valid or not moment.rests_on_timing
        ]
        worst = sorted(found, key=lambda entry: -entry[0].weight)[:_WORST_MOMENTS]
        rows = (
            {
                "What happened": moment.what,
                "Said": moment.said,
                "Shown": moment.shown,
                "Endpoint": endpoint * (len(self._source.info.endpoints) > 1),
                "Clip": self._name(keys[position]),
                "Run time": clock(clip_start + moment.at_s),
            }
            for moment, position, endpoint, clip_start in worst
        )
        table = Table.of_words("The worst first", rows)
        note = f"These are the worst {len(worst)}; the replay marks the rest." * (
            len(found) > len(worst)
        )
        jumps = [(position, round(each.at_s, 3), endpoint) for each, position, endpoint, _ in worst]
        return replace(table, note=note), jumps
