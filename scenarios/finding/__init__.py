"""Holding captions against their own sound, where no transcript is known."""

from captionbench.harness.machine.speech_detector import SAMPLE_RATE
from captionbench.scenarios.finding.finder import WordFinder

__all__ = ["SAMPLE_RATE", "WordFinder"]
