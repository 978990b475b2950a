"""The health and readiness routes, beside the metrics."""

from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

Check = Callable[[], list[str]]  # gives what is amiss


def with_checks(metrics: WSGIApplication, checks: dict[str, Check]) -> WSGIApplication:
    def answer(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        check = checks.get(request["PATH_INFO"].rstrip("/"))
        if check is None:
            return metrics(request, respond)
        amiss = check()
        status = "503 Service Unavailable" if amiss else "200 OK"
        respond(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{line}\n".encode() for line in amiss or ["ok"]]

    return answer
