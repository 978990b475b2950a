from pathlib import Path
from typing import get_type_hints, is_typeddict

import msgspec
import pytest

import captionbench
from captionbench.harness.run.info import ScoringSettings
from captionbench.harness.scoring.declared import FIGURES, declaration, unit_of
from captionbench.harness.scoring.row_paths import figures
from captionbench.harness.scoring.run_counts import empty_row
from captionbench.harness.scoring.scorers.registry import SCORERS
from tests.figures.figure_table import figure_table

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/compatibility/format_1"
EMPTY = empty_row(ScoringSettings())


@pytest.fixture(scope="module")
def summaries():
    transcripts = captionbench.score(STORED / "dataset", STORED / "predictions.jsonl")
    return [captionbench.score(STORED / "run").summary, transcripts.summary]


def test_every_number_of_a_row_has_one_declaration(summaries):
    rows = [EMPTY, *(row for summary in summaries for row in summary["results"])]
    for path in {path for row in rows for path in figures(row)}:
        found = [figure for figure in FIGURES if declaration(path, [figure])]
        spelt_out = [figure for figure in found if figure.path == path]
        is_text = path.endswith((".clip", ".layout", ".text"))  # null where there is none
        assert len(spelt_out or found) == (not is_text), path


def test_every_declaration_is_of_a_number_that_a_row_has():
    spelt_out = {figure.path for figure in FIGURES if "*" not in figure.path}
    assert {path for path in spelt_out - figures(EMPTY).keys() if "usage." not in path} == set()


@pytest.mark.parametrize(
    ("path", "unit"),
    [
        ("on_time.2.5", "share"),
        ("accuracy.by_dataset.v1.2_ms.wer", "share"),
        ("terms.by_subset.in_ms.recall", "share"),
        ("terms.by_subset.wer.hits", "number"),
        ("critical.by_type.TIME.strict", "share"),
        ("sounds.delay_ms.missed", "number"),
        ("custom.mine.wait_ms", "ms"),
        ("custom.mine.recall", "share"),
        ("transport.jitter_ms.count", "number"),
    ],
)
def test_a_unit_is_declared_and_only_a_users_own_name_is_read_for_one(path, unit):
    assert unit_of(path) == unit


def untyped_keys(shape, value):
    hints = get_type_hints(shape)
    for key, inner in value.items():
        if key not in hints:
            yield key
        elif is_typeddict(hints[key]):
            yield from untyped_keys(hints[key], inner)


def test_the_summary_is_as_it_is_typed(summaries):
    for summary in summaries:
        msgspec.convert(summary, captionbench.Summary)
        assert list(untyped_keys(captionbench.Summary, summary)) == []
        for row in summary["results"]:
            # A new scorer's group need not be typed; one that is must be typed whole.
            assert set(untyped_keys(captionbench.Row, row)) <= SCORERS.keys()


def test_the_manuals_table_is_made_from_the_declarations():
    assert (ROOT / "docs/figure-table.md").read_text(encoding="utf-8") == figure_table() + "\n"
