"""Charts and tables under a headline, as HTML and as Markdown."""

from collections.abc import Sequence
from pathlib import Path

from captionbench.harness.plain_text import one_line
from captionbench.sinks.files.markdown import blocks, escaped, list_section, table_section
from captionbench.sinks.html.chart import Chart
from captionbench.sinks.html.page import Heading, render_page
from captionbench.sinks.wording.glossary import Glossary
from captionbench.sinks.wording.remarks import DISCLAIMER
from captionbench.sinks.wording.table import Table


def write_findings(
    stem: Path,
    *,
    title: str,
    heading: Heading,
    glossary: Glossary,
    charts: Sequence[Chart],
    tables: Sequence[Table],
    notes: Sequence[str],
    tables_above: int = 0,  # so many stand above the charts
    template: str = "findings.html",  # or one that extends it, and is given `content`
    tables_below: Sequence[Table] = (),  # what Markdown has in the place of that
    **content: object,
) -> list[Path]:
    page = render_page(
        template,
        heading,
        glossary,
        title=one_line(title),
        charts=charts,
        tables=list(filter(None, tables)),
        tables_above=sum(map(bool, tables[:tables_above])),
        notes=list(map(one_line, notes)),
        **content,
    )
    markdown = blocks(
        f"# {escaped(title)}",
        *map(escaped, (heading.headline, heading.lead, heading.about)),
        *map(table_section, tables),
        list_section("Keep in mind", notes),
        *map(table_section, tables_below),
        DISCLAIMER,
    )
    texts = {stem.with_suffix(".html"): page, stem.with_suffix(".md"): markdown + "\n"}
    for path, text in texts.items():
        path.write_text(text, encoding="utf-8")
    return list(texts)
