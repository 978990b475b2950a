"""One file and one line, added to a copy of the package, reach every output."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import captionbench as package
from tests.support.command import captionbench
from tests.support.logs import spoken
from tests.support.stored_runs import after, stored_run

METRICS_OF_A_RUN = """
import sys
from pathlib import Path
from captionbench.harness.run.folder import RunFolder
from captionbench.harness.scoring.fold import Fold
from captionbench.sinks.prometheus.page import MetricsPage
run = RunFolder(Path(sys.argv[1]))
fold = Fold(run.read_info(), run.read_references())
for record in run.records():
    fold.feed(record)
MetricsPage(fold, run.read_info(), "127.0.0.1", None).write(run.metrics_file)
"""


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """How to run the changed package, in a folder with a polite run and a rude one."""
    root = tmp_path_factory.mktemp("changed")
    shutil.copytree(Path(package.__file__).parent, root / "captionbench")
    scorers = root / "captionbench/harness/scoring/scorers"
    shutil.copy(Path(__file__).with_name("toy_scorer.py"), scorers / "manners.py")
    registry, line = scorers / "registry.py", '    "custom": "custom",\n'
    registry.write_text(registry.read_text().replace(line, f'{line}    "manners": "manners",\n'))
    references = [spoken("yes please", f"c{number}") for number in range(12)]
    stored_run(root / "polite", references, {"e": after(1)})
    stored_run(root / "rude", references, {"e": after(1, wrong=["please"])})
    return {"cwd": root, "env": os.environ | {"PYTHONPATH": str(root), "COLUMNS": "120"}}


def squeezed(text):
    return " ".join(text.split())


def test_it_is_in_the_summary_and_the_terminal_and_can_be_required(changed):
    [row] = json.loads(captionbench("score", "polite", "--json", **changed).stdout)["results"]
    assert row["manners"] == {"kept": 1}
    done = captionbench("score", "rude", "--require", "manners.kept > 5%", **changed)
    assert done.returncode == 1
    assert "Manners 0.0% of the pleases were shown" in squeezed(done.stdout)


def test_its_unit_refuses_a_percentage_with_no_sign(changed):
    done = captionbench("score", "polite", "--require", "manners.kept < 5", **changed)
    assert done.returncode == 2 and "for a percentage write 5%" in done.stderr


def test_it_is_in_the_reports(changed):
    captionbench("report", "polite", **changed)
    page, markdown = (
        (changed["cwd"] / f"polite/report.{end}").read_text() for end in ("html", "md")
    )
    cells = 'of the pleases were shown</td><td class="number">100.0%</td>'
    assert cells in page.partition("<h3>Manners</h3>")[2]
    assert "| kept | of the pleases were shown | 100.0% |" in markdown.partition("## Manners")[2]


def test_compare_knows_which_way_is_better(changed):
    done = captionbench("compare", "polite", "rude", **changed)
    assert "Manners worse 100.0% 0.0% -100.0 pt" in squeezed(done.stdout)


def test_it_reaches_prometheus(changed):
    subprocess.run([sys.executable, "-c", METRICS_OF_A_RUN, "polite"], check=True, **changed)
    series = 'captionbench_pleases_total{condition="clean",endpoint="e",speech="human"} 12.0'
    assert series in (changed["cwd"] / "polite/metrics.prom").read_text().splitlines()
