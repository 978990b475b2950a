"""The metrics page: served during a run, and written to a file after it."""

import math
import time
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import add
from pathlib import Path
from typing import Protocol

from prometheus_client import CollectorRegistry, generate_latest, make_wsgi_app, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.utils import floatToGoString

from captionbench.harness.errors import InputError
from captionbench.harness.run.info import RunInfo
from captionbench.harness.scoring.distribution import Distribution
from captionbench.harness.scoring.metric import Metric
from captionbench.harness.scoring.standing import Standing
from captionbench.sinks.prometheus import metrics
from captionbench.sinks.prometheus.routes import with_checks

_FAMILIES = {
    "counter": CounterMetricFamily,
    "gauge": GaugeMetricFamily,
    "histogram": HistogramMetricFamily,
}
_WORD_DELAY = metrics.named("word_delay_seconds")
_CLOCK_ERROR = 0.001  # another machine's clock may run slow by this much
_STALE_S = 30

_Series = tuple[Metric, tuple[str, ...]]
Totals = dict[_Series, list[float]]  # a counter's value, or a histogram's buckets and then its sum


class Scoring(Protocol):
    """A fold, or several that are merged."""

    def standing(self) -> Standing: ...


class _Staleness:
    """How far the fold is behind the run: its scorer is starved, or the log has stopped growing."""

    def __init__(self) -> None:
        self._clock_s = self._behind_s = 0.0
        self._reached_s: float | None = None

    def behind_s(self, reached_s: float | None) -> float:
        """`reached_s` is None while nothing plays, as while workers are got ready."""
        clock_s, before_s = time.monotonic(), self._reached_s
        # Run time goes back when a worker has ended, since the next has a clock of its own.
        if reached_s is None or before_s is None or reached_s < before_s:
            self._behind_s = 0
        else:
            lost_s = (clock_s - self._clock_s) * (1 - _CLOCK_ERROR) - (reached_s - before_s)
            self._behind_s = max(self._behind_s + lost_s, 0)
        self._clock_s, self._reached_s = clock_s, reached_s
        return self._behind_s


class MetricsPage:
    """Scrapes come on other threads, and are served the last snapshot, never the fold itself.

    A service has a fold a day. Counters add up `counted`, the `earlier` folds and the current one.
    """

    def __init__(
        self,
        fold: Scoring,
        info: RunInfo,
        host: str,
        port: int | None,
        counted: Totals | None = None,
        earlier: Sequence[Scoring] = (),
    ) -> None:
        self._fold = fold
        self._earlier = list(earlier)
        self._counted = counted or {}
        self._settings = info.scoring
        self._labels = {name: str(value) for name, value in info.options.get("label", {}).items()}
        self._staleness = _Staleness()
        self._snapshot: Sequence[Family] = ()
        self._last_contact: dict[_Series, float] = {}
        self._scored_until = 0.0  # by the monotonic clock
        self._registry = CollectorRegistry()
        self._registry.register(self)
        self._server = None
        self.refresh()
        if port is not None:
            try:
                self._server, _ = start_http_server(port, host, self._registry)
            except (OSError, UnicodeError) as error:
                raise InputError(
                    f"cannot serve metrics on {host} port {port} ({error}); "
                    "choose another --metrics-port or --metrics-host"
                ) from error
            checks = {"/healthz": self._unhealthy, "/readyz": self._unready}
            self._server.set_app(with_checks(make_wsgi_app(self._registry), checks))

    def follow(self, fold: Scoring) -> None:
        self.refresh()
        self._earlier.append(self._fold)
        self._fold = fold

    def retire(self) -> Totals:
        """The oldest fold has finished, so only its totals are kept."""
        self._counted = _added(self._counted, self._totals(self._read(self._earlier.pop(0))))
        return self._counted

    def refresh(self) -> None:
        """Take a snapshot. Call it from the thread that feeds the fold."""
        standing = self._fold.standing()
        readings = list(metrics.read_standing(standing))
        behind_s = self._staleness.behind_s(standing.now)
        readings.append((metrics.SCORED_AT, (), time.time() - behind_s))
        earlier = (self._totals(self._read(fold)) for fold in self._earlier)
        totals = _added(self._totals(readings), self._counted, *earlier)
        families = {
            metric: _FAMILIES[metric.kind](
                metric.name, metric.help, labels=(*self._labels, *metric.labels)
            )
            for metric in metrics.ALL
        }
        for (metric, labels), values in (totals | self._gauges(readings)).items():
            family, labels = families[metric], (*self._labels.values(), *labels)
            if metric.kind == "histogram":
                names = map(floatToGoString, [*self._edges_s(metric), math.inf])
                family.add_metric(labels, list(zip(names, values, strict=False)), values[-1])
            else:
                family.add_metric(labels, values[0])
        self._snapshot = [family for family in families.values() if family.samples]
        self._scored_until = time.monotonic() - behind_s

    def collect(self) -> Iterable[Family]:
        return self._snapshot

    def write(self, path: Path) -> None:
        self.refresh()
        path.write_bytes(generate_latest(self._registry))

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()

    def _read(self, fold: Scoring) -> list[metrics.Labelled]:
        return list(metrics.read_standing(fold.standing()))

    def _totals(self, readings: Iterable[metrics.Labelled]) -> Totals:
        return {
            (metric, labels): _buckets(value, self._edges_s(metric))
            if isinstance(value, Distribution)
            else [math.nan if value is None else value]
            for metric, labels, value in readings
            if metric.kind != "gauge"
        }

    def _gauges(self, readings: Iterable[metrics.Labelled]) -> Totals:
        """Until a new day's first attempt, an endpoint stands as it stood: an alert goes on."""
        gauges, contact = {}, dict(self._last_contact)
        for metric, labels, value in readings:
            if metric.kind == "gauge" and not isinstance(value, Distribution):
                series = metric, labels
                if value is not None and metric in (metrics.CONNECTED, metrics.KEY_REFUSED):
                    contact[series] = value
                gauges[series] = [contact.get(series, math.nan) if value is None else value]
        self._last_contact = contact
        return gauges

    def _unhealthy(self) -> list[str]:
        """Only what a restart of ours could mend. An endpoint that is down is being measured."""
        behind_s = time.monotonic() - self._scored_until
        return [f"nothing has been scored for {behind_s:.0f} s"] if behind_s > _STALE_S else []

    def _unready(self) -> list[str]:
        contact = self._last_contact
        refused = (
            f"{labels[0]}: the key is refused"
            for (metric, labels), value in contact.items()
            if metric is metrics.KEY_REFUSED and value
        )
        return [*self._unhealthy(), *refused, *["no endpoint has been tried yet"] * (not contact)]

    def _edges_s(self, metric: Metric) -> list[float]:
        thresholds = self._settings.on_time_s if metric is _WORD_DELAY else ()
        return sorted({*metric.edges_s, *thresholds})


def _added(*all_totals: Totals) -> Totals:
    added: Totals = {}
    for totals in all_totals:
        for series, values in totals.items():
            added[series] = [*map(add, added[series], values)] if series in added else values
    return added


def _buckets(distribution: Distribution, edges_s: Sequence[float]) -> list[float]:
    """Cumulative counts, and the sum. A negative value adds 0 to it, since a sum may not fall."""
    edge_steps = [round(edge_s * 1000 / distribution.step_ms, 6) for edge_s in edges_s]
    counts, sum_steps = [0] * (len(edges_s) + 1), 0
    for step, count in distribution.counts.items():
        counts[bisect_left(edge_steps, step)] += count
        sum_steps += max(step, 0) * count
    return [*accumulate(counts), sum_steps * distribution.step_ms / 1000]
