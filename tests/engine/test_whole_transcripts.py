"""A transcript that is repeated in each message is logged in pieces, and scores as if whole."""

from random import Random

import pytest

from captionbench.harness.captions import Caption, CaptionWord
from captionbench.harness.engine import changes
from tests.support.logs import score_clip, spoken
from tests.support.whole_transcripts import guesses, new_link, speech


@pytest.fixture(autouse=True)
def cut_early(monkeypatch):
    monkeypatch.setattr(changes, "LONG_CHARACTERS", 300)


def logged(messages):
    log = []
    link, show = new_link(log.append)
    for at, captions in messages.items():
        show(at, captions)
    assert link.error is None
    return {record.at: list(record.captions) for record in log}


def screens(messages):
    screen = {}
    for captions in messages.values():
        screen |= {caption.segment: caption.text for caption in captions}
        yield "".join("".join(screen[number] for number in sorted(screen)).split())


def revised(words, settled, last, count):
    return [Caption(0, " ".join(words[:settled] + last), final=count % 25 == 0)]


def timed(words, settled, last, count):
    shown = words[:settled] + last
    times = tuple(CaptionWord(word, at + 0.1, at + 1.1) for at, word in enumerate(shown))
    return [Caption(0, " ".join(shown), words=times, end_of_turn=count % 40 == 0)]


def final_then_partial(words, settled, last, _count):
    return [Caption(0, " ".join(words[:settled]), True), Caption(1, " ".join(last))]


def listed(words, settled, last, _count):
    lines = [words[at : min(at + 10, settled)] for at in range(0, settled, 10)]
    finals = [Caption(at, " ".join(line), True) for at, line in enumerate(lines)]
    return [*finals, Caption(len(lines), " ".join(last))]


@pytest.mark.parametrize(
    ("shape", "marks"),
    [(revised, True), (revised, False), (timed, True), (final_then_partial, True), (listed, True)],
)
def test_every_figure_is_that_of_the_whole_text(shape, marks):
    words = speech(300, marks)
    whole = {
        count + 0.3: shape(words, *guess, count) for count, guess in enumerate(guesses(words), 1)
    }
    cut = logged(whole)
    assert max(sum(len(each.text) for each in message) for message in cut.values()) < 1_700
    assert sum(len(each.text) for each in list(cut.values())[-2]) < 900
    reference = spoken(" ".join(words))
    row = score_clip(reference, cut).row
    # A long list that is logged whole repeats segments that the scorer has let go of.
    assert row == score_clip(reference, whole).row | {"late_revisions": 0}
    assert row["accuracy"]["wer"] == 0 and row["stability"]["erasure"] > 0.5


def test_a_change_to_an_old_word_logs_its_piece_and_is_not_counted_twice():
    words = speech(400)
    whole = {}
    for count in range(1, 401):
        old = ["quite", "new"] if count > 350 else words[100:103]
        shown = words[:count] if count < 200 else [*words[:100], *old, *words[103:count]]
        whole[count + 0.3] = [Caption(0, " ".join(shown))]
    cut = logged(whole)
    assert len(cut[351.3]) == 2
    assert score_clip(" ".join(words), cut).row == score_clip(" ".join(words), whole).row


@pytest.mark.parametrize("space", [" ", ""])
def test_whatever_changes_the_pieces_add_up_to_the_text(space):
    random, shown, whole = Random(2), [], {}
    words = speech(200) if space else list("渡轮中午出发请带上暖和的外套。")
    for step in range(250):
        shown += random.choices(words, k=random.randrange(30))
        if step % 3 == 0:
            at = random.randrange(len(shown) + 1)
            shown[at : at + random.choice([0, 1, 5, 300])] = random.choices(words, k=step % 4)
        if step % 90 == 89:
            shown = random.choices(words, k=random.choice([0, 900]))
        whole[step] = [Caption(3, space.join(shown)), Caption(4, f"then {step}")]
    cut = logged(whole)
    assert any(caption.continues for caption in cut[85])
    assert list(screens(cut)) == list(screens(whole))


def test_a_transcript_may_grow_past_the_limit_of_one_caption_but_not_all_at_once():
    link, show = new_link([].append)
    for at in range(1, 6):
        show(at, [Caption(0, "a " * 10_000 * at)])
    assert link.error is None
    show(6, [Caption(0, "a " * 70_001)])
    assert link.error.kind == "limit"
