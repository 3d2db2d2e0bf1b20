"""A namespace's pods, Services and Jobs, indexed so that no question has to look at all of them."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from webhook.diagnosis.pods import PodState
from webhook.diagnosis.progress import Json, condition

Key = tuple[str, ...]
Record = TypeVar("Record")


class Service(NamedTuple):
    """All that is kept of a Service."""

    name: str
    selector: dict[str, str]  # empty where its addresses come from elsewhere
    is_headless: bool
    publishes_early: bool

    def selects(self, pod: PodState) -> bool:
        return bool(self.selector) and self.selector.items() <= pod.labels.items()


class Job(NamedTuple):
    """All that is kept of a Job."""

    name: str
    uid: str
    pods_at_once: int  # how many can exist now
    completed: tuple[range, ...]  # indexes
    pod_labels: dict[str, str]


def read_service(raw: Json) -> Service:
    spec = raw["spec"]
    selector = {} if spec.get("type") == "ExternalName" else spec.get("selector") or {}
    return Service(
        raw["metadata"]["name"], selector, spec.get("clusterIP") == "None", spec.get("publishNotReadyAddresses", False)
    )


def read_job(raw: Json) -> Job:
    metadata, spec, status = raw["metadata"], raw["spec"], raw["status"]

    def ranges(key: str) -> tuple[range, ...]:
        bounds = (part.split("-") for part in status.get(key, "").split(",") if part)
        return tuple(range(int(each[0]), int(each[-1]) + 1) for each in bounds)

    parallelism = spec.get("parallelism", 1)
    done = status.get("succeeded", 0) + sum(map(len, ranges("failedIndexes")))
    has_ended = any(condition(raw, kind).get("status") == "True" for kind in ("Complete", "Failed"))
    at_once = 0 if has_ended else max(0, min(parallelism, spec.get("completions", parallelism) - done))
    labels = spec.get("template", {}).get("metadata", {}).get("labels") or {}
    return Job(metadata["name"], metadata["uid"], at_once, ranges("completedIndexes"), labels)


class Namespace:
    """Each look-up adds its key to `keys_read`, and each change returns the keys that it touches.

    So whoever keeps a diagnosis up to date knows which changes concern it.
    """

    def __init__(
        self, name: str, pods: Iterable[PodState] = (), services: Iterable[Service] = (), jobs: Iterable[Job] = ()
    ) -> None:
        self.name = name
        self.pods: dict[str, PodState] = {}
        self.services = {each.name: each for each in services}
        self.jobs = {each.name: each for each in jobs}
        self.keys_read: set[Key] = set()
        self.memo: dict[object, object] = {}  # what many pods ask alike; emptied by every change
        self._names: dict[Key, set[str]] = {}
        for pod in pods:
            self.put_pod(pod.name, pod)

    def put_pod(self, name: str, pod: PodState | None) -> set[Key]:
        old = self.pods.get(name)
        if old == pod:
            return set()
        before, after = _keys(old), _keys(pod)
        for key in before - after:
            self._names[key].remove(name)
            if not self._names[key]:
                del self._names[key]
        for key in after - before:
            self._names.setdefault(key, set()).add(name)
        self._put(self.pods, name, pod)
        return before | after

    def put_service(self, name: str, service: Service | None) -> set[Key]:
        return {("service", name), ("service",)} if self._put(self.services, name, service) else set()

    def put_job(self, name: str, job: Job | None) -> set[Key]:
        return {("job", name), ("job",)} if self._put(self.jobs, name, job) else set()

    def service(self, name: str) -> Service | None:
        self.keys_read.add(("service", name))
        return self.services.get(name)

    def services_among(self, names: Iterable[str]) -> list[Service]:
        self.keys_read.add(("service",))
        return [self.services[name] for name in names if name in self.services]

    def job(self, name: str) -> Job | None:
        self.keys_read.add(("job", name))
        return self.jobs.get(name)

    def jobs_making(self, labels: dict[str, str]) -> list[Job]:
        self.keys_read.add(("job",))
        return [job for job in self.jobs.values() if labels.items() <= job.pod_labels.items()]

    def called(self, host: str) -> list[PodState]:
        """The pods with that name or hostname."""
        return self._find(("host", host))

    def labelled(self, labels: dict[str, str]) -> list[PodState]:
        if not labels:
            return []
        rarest = min((("label", *pair) for pair in labels.items()), key=lambda key: len(self._names.get(key, ())))
        return [pod for pod in self._find(rarest) if labels.items() <= pod.labels.items()]

    def _find(self, key: Key) -> list[PodState]:
        self.keys_read.add(key)
        return [self.pods[name] for name in self._names.get(key, ())]

    def _put(self, records: dict[str, Record], name: str, record: Record | None) -> bool:
        if records.get(name) == record:
            return False
        if record:
            records[name] = record
        else:
            del records[name]
        self.memo.clear()
        return True


def _keys(pod: PodState | None) -> set[Key]:
    if not pod:
        return set()
    return {("host", pod.hostname), ("host", pod.name), *(("label", *pair) for pair in pod.labels.items())}
