"""The margins behind a ranking, and the words for them."""

import pytest

import captionbench
from captionbench.scenarios.stress import describe_kinds
from captionbench.scenarios.stress.explanation import explain_conditions, varied_number
from captionbench.scenarios.stress.kinds import KINDS
from captionbench.scenarios.stress.settings import Number, settings_of
from captionbench.sinks.wording.glossary import Glossary
from captionbench.sinks.wording.outcome import Rival, contest
from captionbench.sinks.wording.table import Table
from tests.support.stored_runs import after, clips, stored_run


def rivals(folder, count, endpoints):
    summary = captionbench.score(stored_run(folder / "run", clips(count), endpoints)).summary
    pairs = zip(summary["results"], summary["ranking"], strict=True)
    found = [Rival(row, place["rank"], place["against"]) for row, place in pairs]
    return sorted(found, key=lambda rival: rival.rank)


def test_the_margin_is_in_the_figure_that_decided_and_a_winner_may_fail_the_gate(tmp_path):
    fast, slow = rivals(tmp_path, 10, {"slow": after(1.5), "fast": after(1)})
    margin = slow.against["fast"]
    assert margin.pop("figure") == "latency_ms.settled.p50"
    assert margin == pytest.approx(
        {"this": 1500, "other": 1000, "difference": 500, "low": 500, "high": 500}
    )
    headline, _ = contest([fast, slow], failing=["fast"])
    assert headline == "fast beats slow by 500 ms in delay, but does not meet the requirements"


def test_with_few_clips_the_difference_is_told_and_nobody_wins(tmp_path):
    headline, evidence = contest(rivals(tmp_path, 3, {"a": after(1), "b": after(3)}), failing=[])
    assert headline == "No clear winner: a and b share first place"
    assert evidence.endswith("is +100.0 pt; it takes 10 clips to tell a lead from chance.")


def test_every_kind_of_stress_has_words_for_itself_and_its_numbers():
    assert explain_conditions(describe_kinds()).keys() == describe_kinds().keys()
    kinds = [setting.kind for kind in KINDS.values() for setting in settings_of(kind).values()]
    assert all(kind.name for kind in kinds if isinstance(kind, Number))


def test_a_chain_is_explained_step_by_step_with_its_defaults_and_without_its_files():
    chain = "noise:gone.wav+stall:for=0.5s"
    assert explain_conditions(["clean", chain]) == {
        chain: "Noise under the speech, and on between and after clips (gone.wav, signal-to-noise "
        "ratio 10 dB). Frames of audio are held, then sent in a burst (start 2 s, length of the "
        "hold 0.5 s)"
    }
    assert varied_number(chain, "stall.for").unit == "s"


def test_a_word_is_explained_once_and_not_for_being_said():
    glossary = Glossary({"delay:ms=40": "slow", "delay:ms=400": "slower"})
    table = Table.of_words("Errors", [{"Condition": "delay:ms=400", "Said": "a market stall"}])
    assert [glossary.of_table(table) for _ in range(2)] == [{"delay:ms=400": "slower"}, {}]
