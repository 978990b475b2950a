"""Whether another machine would score a log just as this one does."""

import hashlib
import unicodedata
from importlib.metadata import version
from pathlib import Path

from captionbench import harness
from captionbench.harness.scoring.scorers.custom import installed
from captionbench.sinks import terminal

# Our code that scores, or whose objects are in a worker's report.
_PACKAGES = [Path(file).parent for file in (harness.__file__, terminal.__file__, __file__)]
# They decide how a text is read, or which of two equally good alignments is taken.
_LIBRARIES = (
    "kaldialign",
    "num2words",
    "rapidfuzz",
    "regex",
    "text2num",
    "unicode-rbnf",
    "whisper-normalizer",
)


def scoring_setup() -> dict[str, str]:
    """What scoring depends on, by the name that a user knows it by."""
    code = hashlib.sha256()
    for package in _PACKAGES:
        for path in sorted(package.rglob("*.py")):
            code.update(path.read_bytes())
    return {
        "captionbench": code.hexdigest(),  # a version does not tell two commits apart
        "Python": unicodedata.unidata_version,
        **{name: version(name) for name in _LIBRARIES},
        **{
            f"the scorer {each.name}": each.dist.version if each.dist else ""
            for each in installed().values()
        },
    }


def differences_from(setup: dict[str, str]) -> list[str]:
    return sorted({name for name, _ in setup.items() ^ scoring_setup().items()})
