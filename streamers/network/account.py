"""Telling a limit of the user's account from a fault of the endpoint."""

import re

from captionbench.harness.errors import FailureKind

_names_a_limit = re.compile(
    r"too many (concurrent|sessions|requests|connections|streams)|rate.?limit|(?<!disk )quota"
    r"|concurrency.limit|insufficient.(funds|credit|balance)|balance is negative|out of credit",
    re.IGNORECASE,
).search


def kind_by_reason(reason: str, kind: FailureKind) -> FailureKind:
    """Vendors give such a limit the code of a bad key or of any error, and say it in words."""
    is_open_to_doubt = kind in ("auth", "endpoint", "dropped")
    return "rate_limit" if is_open_to_doubt and _names_a_limit(reason) else kind
