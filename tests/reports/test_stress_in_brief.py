"""The change under stress on the console: keywords, intents, and a dataset's own stressors."""

import io
from dataclasses import replace

from msgspec import structs
from rich.console import Console

import captionbench
from captionbench.api.calibration.audio import calibration_clips
from captionbench.scenarios.stress import conditions, parse_stress
from captionbench.sinks.terminal.summary import print_summary
from tests.support.logs import final
from tests.support.stored_runs import after, clips, stored_run


def printed(summary):
    print_summary(Console(file=(out := io.StringIO()), width=80), summary)
    return " ".join(out.getvalue().split())


def test_keywords_and_intents_are_shown_where_there_are_any(tmp_path):
    def endpoint(reference, condition):
        keyword = "stop" if condition == "noise" and reference.id == "c0" else "go"
        return {5: final(reference.text, keyword=keyword, intent=condition)}

    labelled = [structs.replace(each, keyword="go", intent="clean") for each in clips(4)]
    for name, references in {"labelled": labelled, "plain": clips(4)}.items():
        stored_run(tmp_path / name, references, {"e": endpoint}, ("clean", "noise"))
    assert "noise -25.0 pt -100.0 pt (seems worse) (seems worse)" in printed(
        captionbench.score(tmp_path / "labelled").summary
    )
    assert "Keywords" not in printed(captionbench.score(tmp_path / "plain").summary)


def test_a_datasets_own_stressors_are_pooled_and_the_runs_own_stress_is_not(tmp_path):
    def endpoint(reference, condition):
        count = {"clean": 0, "rate": 1, "reverb": 2, "noise": 4}[condition]
        return after(1, wrong=reference.text.split()[:count])(reference, condition)

    played = ("clean", "noise", "rate", "reverb")
    stored_run(tmp_path / "run", clips(10), {"e": endpoint}, played, stressors=played[2:])
    summary = captionbench.score(tmp_path / "run").summary
    [pooled] = summary["pooled_differences"]
    assert (pooled["conditions"], pooled["clips"]) == (["rate", "reverb"], 10)
    wer = {"clean": 0, "stressed": 0.375, "difference": -0.375, "low": -0.375, "high": -0.375}
    assert pooled["figures"]["accuracy.wer"] == wer
    assert "all stressors -37.5 pt worse" in printed(summary)


def test_a_stressor_is_one_that_only_the_dataset_asked_for(tmp_path):
    own = {"kind": "clipping", "db": 12}, {"kind": "rate", "factor": 1.5}
    clip = replace(calibration_clips(1, 3.0)[0], stressors=own)
    found = conditions([clip], [parse_stress("rate:factor=1.5", tmp_path)], 42)
    assert [each.is_stressor for each in found] == [False, False, True]
