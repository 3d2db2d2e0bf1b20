"""What waiting costs. Namespaces are those watched, resources those that a node has, and the rest closed sets."""

from collections import Counter as Tally
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric

from webhook.diagnosis.pods import PodState
from webhook.server.metrics import DroppedLines
from webhook.watcher.asker import Asker
from webhook.watcher.limits import Refused
from webhook.watcher.watched import RESOURCES, Watched

_BUCKETS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600)
_MOST_RESOURCES = 16  # in a namespace


class Metrics:
    """The gauges are counted afresh for each scrape, so a series goes when its last waiter does."""

    def __init__(self, namespaces: dict[str, Watched], askers: set[Asker]) -> None:
        self._namespaces, self._askers = namespaces, askers
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(DroppedLines())
        registry.register(self)
        self._seconds = Histogram(
            "startgate_wait_seconds",
            "How long a waiter ran, by how it ended.",
            ["workload", "outcome"],
            buckets=_BUCKETS,
            registry=registry,
        )
        self.refusals = Counter(
            "startgate_watcher_refusals_total", "Requests that were told nothing.", ["reason"], registry=registry
        )
        for reason in Refused:
            self.refusals.labels(reason)

    def count_wait(self, pod: PodState) -> None:
        if pod.waiter and pod.waiter.started:
            outcome = pod.waiter.ending.replace(" ", "-") or "unknown"
            self._seconds.labels(pod.kind, outcome).observe(max(0, pod.waiter.ended - pod.waiter.started))

    def collect(self) -> Iterator[Metric]:
        pods = GaugeMetricFamily("startgate_waiting_pods", "Pods that wait now.", labels=["namespace", "cause"])
        devices = GaugeMetricFamily(
            "startgate_waiting_devices", "Devices that waiting pods hold.", labels=["namespace", "resource"]
        )
        for name, watched in self._namespaces.items():
            waiting = {asker.pod.uid: (asker.pod, asker.shown.cause) for asker in watched.askers if asker.pod}
            for cause, count in Tally(cause for _, cause in waiting.values()).items():
                pods.add_metric([name, cause], count)
            held: Tally[str] = Tally()
            for pod, _ in waiting.values():
                held.update(pod.devices)
            for resource, count in held.most_common(_MOST_RESOURCES):
                devices.add_metric([name, resource], count)
        up = GaugeMetricFamily("startgate_watch_up", "0 while any namespace's watch is lost.", labels=["resource"])
        for resource in RESOURCES:
            up.add_metric([resource], not any(resource in each.has_failed for each in self._namespaces.values()))
        yield from (pods, devices, up)
        yield GaugeMetricFamily("startgate_watched_namespaces", "Namespaces watched now.", len(self._namespaces))
        yield GaugeMetricFamily("startgate_watcher_connections", "Callers connected now.", len(self._askers))
