"""What kind of failure an endpoint's refusal is, and what it said."""

import re
from collections.abc import Mapping

from captionbench.harness.errors import FailureKind

_KIND_OF_STATUS: dict[int, FailureKind] = {
    401: "auth",
    402: "rate_limit",  # out of credit
    403: "auth",
    429: "rate_limit",
}
# Where servers give the cause of a refusal, or the id that their support asks for.
_TELLING_HEADERS = ("dg-error", "dg-request-id", "x-amzn-errortype", "apim-request-id")
_names_a_limit = re.compile(
    r"too many (concurrent|sessions|requests|connections|streams)|rate.?limit|(?<!disk )quota"
    r"|concurrency.limit|insufficient.(funds|credit|balance)|balance is negative|out of credit",
    re.IGNORECASE,
).search


def kind_of_status(status: int, otherwise: FailureKind) -> FailureKind:
    return _KIND_OF_STATUS.get(status, otherwise)


def kind_by_reason(reason: str, kind: FailureKind) -> FailureKind:
    """Vendors give an account's limit the code of a bad key or of any error, and name it."""
    is_open_to_doubt = kind in ("auth", "endpoint", "dropped")
    return "rate_limit" if is_open_to_doubt and _names_a_limit(reason) else kind


def answer_in_words(status: int, body: str, headers: Mapping[str, str]) -> str:
    answer = f"answered HTTP {status}"
    if told := [f"{name}: {headers[name]}" for name in _TELLING_HEADERS if name in headers]:
        answer += f" ({'; '.join(told)})"
    cause = "a redirect, which is not followed" if 300 <= status < 400 else body.strip()
    return f"{answer}: {cause}" if cause else answer
