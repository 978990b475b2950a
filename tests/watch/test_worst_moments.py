import numpy as np
import pytest

from captionbench.api.watching.worst_moments import SoundShelf, WorstMoments
from captionbench.harness import limits
from captionbench.harness.audio import blocks_at, join
from captionbench.harness.errors import InputError
from captionbench.harness.findings import FoundWord, Span
from captionbench.harness.machine.audio_files import AudioFile
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.run.records import Examined

RATE = 16_000
PIECE_S = 20


@pytest.fixture
def kept_of(tmp_path, monkeypatch):
    """Piece n is a tone of 200 + 50 n Hz. Its findings come a piece later."""
    monkeypatch.setattr(limits, "KEPT_MOMENT_S", 5)
    folder = RunFolder(tmp_path)

    def watched(findings):
        moments, times = WorstMoments("news", SoundShelf(folder)), np.arange(PIECE_S * RATE) / RATE
        for number, finding in enumerate([*findings, {}]):
            start = number * PIECE_S
            tone = 0.3 * np.sin(2 * np.pi * (200 + 50 * number) * times)
            moments.hear(start, tone.astype(np.float32))
            moments.see(Examined(start, "news", start, start + PIECE_S, **finding))
        return folder.read_kept_sound()

    return watched


def late(delay_s):
    return {"words": (FoundWord("word", 0, 1, 1 + delay_s),) * 3}


def test_only_the_latest_moments_keep_their_sound(kept_of, tmp_path):
    kept = kept_of([late(delay_s) for delay_s in (2, 1, 3, 1, 9, 1, 1, 1, 1, 8, 7, 6)])
    assert [each.start for each in kept] == [77, 177, 197, 217]
    assert len(list(tmp_path.glob("audio/*.opus"))) == 4
    last_second = join(blocks_at(AudioFile(tmp_path / kept[1].file), RATE))[-RATE:]
    assert np.abs(np.fft.rfft(last_second)).argmax() == 200 + 50 * 9


def test_a_gap_that_goes_on_is_one_moment_and_outlasts_shorter_ones(kept_of):
    long = [{"gaps": (Span(start, start + 20),)} for start in (0, 20, 40)]
    short = [{"gaps": (Span(20 * n + 10, 20 * n + 10 + n),)} for n in range(3, 9)]
    kept = kept_of(long + short)
    assert [(each.why, each.start) for each in kept] == [
        ("uncaptioned", start) for start in (0, 127, 147, 167)
    ]


def test_the_list_of_kept_sound_cannot_name_a_file_outside_it(tmp_path):
    folder = RunFolder(tmp_path)
    folder.moments_file.parent.mkdir()
    entry = '[{"endpoint": "a", "start": 0, "end": 1, "why": "late", "file": "audio/../x.opus"}]'
    folder.moments_file.write_text(entry)
    with pytest.raises(InputError, match=r"moments\.json"):
        folder.read_kept_sound()
