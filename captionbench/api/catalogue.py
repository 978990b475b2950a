"""What `captionbench list` shows: everything that can be named on the command line."""

from dataclasses import dataclass

from captionbench.harness.errors import install_command
from captionbench.harness.scoring.text.normalisers import NORMALISERS
from captionbench.scenarios.stress import describe_kinds
from captionbench.scenarios.suites import SUITES
from captionbench.streamers.local.models import MODELS
from captionbench.streamers.plugins.audiobench_adapters import RECOGNISERS, adapters
from captionbench.streamers.registry import Kind, endpoint_kinds


@dataclass(frozen=True)
class Section:
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]


def catalogue() -> list[Section]:
    return [
        Section(
            "Endpoints (--endpoint)",
            ("Name", "What it is"),
            [(name, _with_missing_extra(kind)) for name, kind in endpoint_kinds().items()],
        ),
        *_audiobench_adapters(),
        Section(
            "Known models (--endpoint NAME:MODEL)",
            ("Endpoint", "Model", "Licence", "Revision", "MB"),
            [
                (m.endpoint, m.name, m.licence, (m.revision or "newest")[:7], f"{m.size_mb:,}")
                for m in MODELS
            ],
        ),
        Section("Built-in suites (run SUITE)", ("Name", "What it holds"), list(SUITES.items())),
        Section(
            "Stress (--stress)", ("With defaults", "What it does"), [*describe_kinds().items()]
        ),
        Section("Normalisers (--normaliser)", ("Names",), [(", ".join(NORMALISERS),)]),
    ]


def _audiobench_adapters() -> list[Section]:
    rows: list[tuple[str, ...]] = [
        (name, "speech" if adapter.group == RECOGNISERS else "sounds", adapter.package)
        for name, adapter in adapters().items()
    ]
    title = "audiobench adapters (--endpoint audiobench:NAME)"
    return [Section(title, ("Name", "Recognises", "Package"), rows)] if rows else []


def _with_missing_extra(kind: Kind) -> str:
    extra = kind.missing_extra
    return f"{kind.summary}. Missing its extra: {install_command(extra)}" if extra else kind.summary
