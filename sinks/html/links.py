"""Links between pages, which are files that may be moved together."""

import os
from pathlib import Path
from urllib.parse import quote, urlencode

REPORT_FILE = "report.html"
NO_REPORT = (
    "A row with no link has no report of its own. Make one with captionbench report, and then "
    "this page again."
)


def link_to(report: Path | None, page: Path, page_name: str, section: str = "") -> str:
    """From `page` to a report, which then offers the way back. Empty if there is no report."""
    if report is None or not report.is_file():
        return ""
    try:
        there, back = _address(report, page), _address(page, report)
    except ValueError:  # on another drive
        return report.resolve().as_uri()
    return f"{there}?{urlencode({'back': back, 'to': page_name})}" + f"#{section}" * bool(section)


def _address(target: Path, page: Path) -> str:
    path = Path(os.path.relpath(target.resolve(), page.resolve().parent)).as_posix()
    return f"./{quote(os.fsencode(path))}"
