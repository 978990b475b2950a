"""One self-contained file: styles, scripts and data inside, and no way to reach a host."""

import base64
import gzip
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from captionbench.harness.plain_text import one_line
from captionbench.sinks.wording.glossary import Glossary
from captionbench.sinks.wording.outcome import Badge
from captionbench.sinks.wording.remarks import DISCLAIMER

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["one_line"] = one_line
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}


@dataclass(frozen=True)
class Heading:
    headline: str
    lead: str = ""  # the evidence for it
    about: str = ""  # small print
    badges: Sequence[Badge] = ()


def render_page(template: str, heading: Heading, glossary: Glossary, **content: object) -> str:
    scripts = {name: _asset(f"{name}.js") for name in ("page", "replay", "charts", "listen")}
    # Only these very scripts may run, and the blob that they unpack, whatever a caption holds.
    allowed = " ".join([*map(_csp_hash, scripts.values()), "blob:"])
    policy = f"default-src 'none'; style-src 'unsafe-inline'; media-src data:; script-src {allowed}"
    return _templates.get_template(template).render(
        content,
        heading=heading,
        glossary=glossary,
        disclaimer=DISCLAIMER,
        policy=policy,
        styles=_asset("page.css"),
        scripts=scripts,
        plotly=_plotly(),
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _csp_hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


@cache
def _plotly() -> str:
    source = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    return base64.b64encode(gzip.compress(source, 5, mtime=0)).decode()
