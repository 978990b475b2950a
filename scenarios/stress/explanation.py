"""A condition's name in words, for whoever reads a report and did not type it."""

from collections.abc import Iterable

from captionbench.scenarios.stress.kinds import KINDS
from captionbench.scenarios.stress.settings import Number, settings_of


def explain_conditions(names: Iterable[str]) -> dict[str, str]:
    """Of those that name a stress. A name has lost its paths, so it cannot be parsed as a spec."""
    steps = {name: [step.partition(":")[::2] for step in name.split("+")] for name in names}
    return {
        name: ". ".join(_step(*step) for step in chain)
        for name, chain in steps.items()
        if all(kind in KINDS for kind, _ in chain)
    }


def varied_number(condition: str, key: str) -> Number | None:
    """What a sweep's `snr` or `noise.snr` stands for."""
    kinds = (step.partition(":")[0] for step in condition.split("+"))
    numbers = (
        setting.kind
        for kind in kinds
        if kind in KINDS
        for own_key, setting in settings_of(KINDS[kind]).items()
        if key.lower() in (own_key, f"{kind}.{own_key}") and isinstance(setting.kind, Number)
    )
    return next(numbers, None)


def _step(kind: str, written: str) -> str:
    parts = [part.rpartition("=")[::2] for part in written.split(",") if part]
    given = dict(parts)
    details = [value for key, value in parts if not key]
    for key, setting in settings_of(KINDS[kind]).items():
        value = given.get(key, setting.default)
        if isinstance(number := setting.kind, Number) and value is not None:
            details.append(f"{number.name} {number.with_unit(str(value).removesuffix('s'))}")
    what = str(KINDS[kind].__doc__).splitlines()[0].removesuffix(".")
    return what + f" ({', '.join(details)})" * bool(details)
