"""Prometheus metrics. Every label's values come from a closed set in the code."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from webhook.log import output
from webhook.server.health import Health

_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.01, 0.05, 0.25, 1)


class DroppedLines:
    """Collects the log's own count."""

    def collect(self) -> Iterator[Metric]:
        yield CounterMetricFamily(
            "startgate_dropped_log_lines_total", "Lines that standard output had no room for.", output.dropped
        )


@dataclass(eq=False)
class _HealthGauges:
    health: Health

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "startgate_config_valid",
            "1 if the settings as last edited are known to be in force, else 0.",
            self.health.is_config_in_force,
        )
        yield GaugeMetricFamily(
            "startgate_certificate_expiry_timestamp_seconds",
            "When the serving certificate ends.",
            self.health.certificate.expiry,
        )
        up = GaugeMetricFamily("startgate_watch_up", "1 while the resource is watched, else 0.", labels=["resource"])
        for resource, problem in self.health.watches.items():
            up.add_metric([resource], not problem)
        yield up


class Metrics:
    """One replica's registry."""

    def __init__(self, health: Health) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(DroppedLines())
        registry.register(_HealthGauges(health))
        self._decisions = Counter(
            "startgate_decisions_total",
            "Pods seen. The reason is `injected`, or why the pod was left alone.",
            ["workload", "reason"],
            registry=registry,
        )
        self._seconds = Histogram(
            "startgate_admission_duration_seconds",
            "From a review's turn to its answer.",
            buckets=_BUCKETS,
            registry=registry,
        )
        self.refusals = Counter(
            "startgate_refused_requests_total",
            "Requests that got an HTTP error.",
            ["code"],
            registry=registry,
        )

    def count_decision(self, workload: str, reason: str, seconds: float) -> None:
        self._decisions.labels(workload, reason).inc()
        self._seconds.observe(seconds)
