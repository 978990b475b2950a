"""Checking that an endpoint, or a plugin, keeps the rules that the figures rely on."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from captionbench.api.running.endpoints import plan_endpoints
from captionbench.api.running.scenario import read_scenario
from captionbench.harness.clip import Clip
from captionbench.harness.errors import InputError
from captionbench.harness.progress import Progress, silent
from captionbench.harness.scoring.text.words import basic_words
from captionbench.scenarios.datasets import load_dataset
from captionbench.scenarios.suites import load_suite
from captionbench.streamers.conformance.suite import Finding, check_conformance

_FEWEST_WORDS = 6


def conform(
    endpoint: object,
    *,
    data: Path | None = None,
    option: Mapping[str, Any] | list[str] | None = None,
    language: str | None = None,
    progress: Progress = silent,
    on_finding: Callable[[Finding], None] = lambda _finding: None,
) -> list[Finding]:
    """`endpoint` and `option` are as for `run`. The shortest whole sentence of `data` is played."""
    clip = _sentence(data, language) if data else load_suite("demo").clips[-1]
    scenario, _ = read_scenario(None, {"endpoint": [endpoint], "option": option})
    [plan] = plan_endpoints(scenario, language or clip.reference.language)

    async def check() -> list[Finding]:
        findings = []
        cap = plan.connections_per_minute
        checks = check_conformance(plan.create(), clip, progress, connections_per_minute=cap)
        async for finding in checks:
            on_finding(finding)
            findings.append(finding)
        return findings

    return asyncio.run(check())


def _sentence(data: Path, language: str | None) -> Clip:
    clips = load_dataset(data, language=language).clips
    sentences = [clip for clip in clips if len(basic_words(clip.reference.text)) >= _FEWEST_WORDS]
    if not sentences:
        raise InputError(f"{data}: no clip has {_FEWEST_WORDS} words, which the checks need")
    return min(sentences, key=lambda clip: clip.reference.duration_s or 0)
