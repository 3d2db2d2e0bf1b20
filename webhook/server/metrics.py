"""Prometheus metrics. Every label's values come from a closed set in the code."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from webhook.config.live import LiveConfig
from webhook.server.tls import ServingCertificate

_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.01, 0.05, 0.25, 1)


class Metrics:
    """One replica's registry."""

    def __init__(self, config: LiveConfig, certificate: ServingCertificate) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._decisions = Counter(
            "startgate_decisions_total",
            "Pods seen. The reason is `injected`, or why the pod was left alone.",
            ["workload", "reason"],
            registry=registry,
        )
        self._seconds = Histogram(
            "startgate_admission_duration_seconds",
            "From a read body to its answer.",
            buckets=_BUCKETS,
            registry=registry,
        )
        self.refusals = Counter(
            "startgate_refused_requests_total",
            "Requests that got an HTTP error.",
            ["code"],
            registry=registry,
        )
        Gauge(
            "startgate_config_valid",
            "1 if the settings as last edited are in force, else 0.",
            registry=registry,
        ).set_function(lambda: config.current is not None and not config.problem)
        Gauge(
            "startgate_certificate_expiry_timestamp_seconds",
            "When the serving certificate ends.",
            registry=registry,
        ).set_function(lambda: certificate.expiry)

    def count_decision(self, workload: str, reason: str, seconds: float) -> None:
        self._decisions.labels(workload, reason).inc()
        self._seconds.observe(seconds)
