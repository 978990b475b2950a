"""PromQL from the sink's metrics, so that a renamed metric cannot leave a query behind."""

import re
from dataclasses import dataclass

from captionbench.harness.scoring.metric import ROW, Metric
from captionbench.sinks.prometheus.metrics import named

CHOSEN = ('endpoint=~"$endpoint"', 'condition=~"$condition"')
STREAM_NAME = "{{endpoint}} · {{condition}}"
ROW_NAME = STREAM_NAME + " · {{speech}}"


@dataclass(frozen=True)
class Scope:
    """Which series a query reads, over how long, and which of them it keeps apart.

    Endpoints, conditions and kinds of speech are never pooled. With `every_label`, nor are
    processes, and the labels that their users gave them stay.
    """

    window: str
    matchers: tuple[str, ...] = ()
    every_label: bool = False

    def series(self, metric: Metric, *matchers: str) -> str:
        chosen = [*(self.matchers if "endpoint" in metric.labels else ()), *matchers]
        return metric.series + (f"{{{', '.join(chosen)}}}" if chosen else "")

    def worst(self, metric: Metric, *matchers: str, by: str = "") -> str:
        return f"max{self._by(metric, by)}({self.series(metric, *matchers)})"

    def peak(self, metric: Metric, *matchers: str, by: str = "") -> str:
        return f"max{self._by(metric, by)}({self._over('max_over_time', metric, matchers)})"

    def last(self, metric: Metric, *matchers: str, by: str = "") -> str:
        return f"max{self._by(metric, by)}({self._over('last_over_time', metric, matchers)})"

    def per_second(self, metric: Metric, by: str = "") -> str:
        return f"sum{self._by(metric, by)}({self._over('rate', metric, ())})"

    def increase(self, metric: Metric, *matchers: str, by: str = "") -> str:
        return f"sum{self._by(metric, by)}({self._over('increase', metric, matchers)})"

    def quantile(self, share: float, metric: Metric, *matchers: str, by: str = "") -> str:
        buckets = self.increase(metric, *matchers, by=f"{by}, le" if by else "le")
        return f"histogram_quantile({share}, {buckets})"

    def on_time(self, within_s: float) -> str:
        on_time = self.increase(named("on_time_words"), f'within="{within_s:g}"')
        return f"{on_time} / {self.increase(named('timed_words'))}"

    def ratio(self, part: Metric, whole: Metric, by: str = "") -> str:
        return f"{self.increase(part, by=by)} / {self.increase(whole, by=by)}"

    def share(self, metric: Metric, matcher: str, by: str = "") -> str:
        """Of a counter's whole, the part that `matcher` picks."""
        return f"{self.increase(metric, matcher, by=by)} / {self.increase(metric, by=by)}"

    def drift_ms_per_minute(self, kind: str) -> str:
        return self.peak(named("drift_ratio"), f'kind="{kind}"') + " * 60000"

    def _over(self, function: str, metric: Metric, matchers: tuple[str, ...]) -> str:
        return f"{function}({self.series(metric, *matchers)}[{self.window}])"

    def _by(self, metric: Metric, extra: str) -> str:
        kept = [label for label in metric.labels if label in ROW] + re.findall(r"\w+", extra)
        if self.every_label:
            own = [*metric.labels, *(["le"] if metric.kind == "histogram" else [])]
            return f" without ({', '.join(label for label in own if label not in kept)}) "
        return f" by ({', '.join(kept)}) " if kept else ""


# Grafana makes this window longer than a chart's step, so no time goes unseen in a long range.
EACH_STEP = Scope("$__rate_interval", CHOSEN)
