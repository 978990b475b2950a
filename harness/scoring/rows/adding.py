"""The plain part of merging two tallies."""


def add_numbers(tally: object, other: object) -> None:
    """Every attribute that is a whole number, so that a new count cannot be forgotten."""
    for name, count in vars(other).items():
        if type(count) is int:
            setattr(tally, name, getattr(tally, name) + count)
