"""All the waiters and the namespaces watched for them. Nothing is watched for a caller who is not proven."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Iterator

from webhook.cluster.api import Api, ApiError, core
from webhook.cluster.watch import advice
from webhook.diagnosis.deadlock import giving_way, job_key
from webhook.diagnosis.pods import PodState, read_pod_state
from webhook.log import log, log_fault
from webhook.watcher import limits
from webhook.watcher.asker import Asker
from webhook.watcher.events import Events
from webhook.watcher.limits import Refused
from webhook.watcher.metrics import Metrics
from webhook.watcher.watched import Watched


class Hub:
    """Everything here runs on the event loop."""

    def __init__(self, api: Api, domain: str) -> None:
        self.namespaces: dict[str, Watched] = {}
        self.askers: set[Asker] = set()  # proven or not
        self.metrics = Metrics(self.namespaces, self.askers)
        self.problem = "the API server has not answered yet"
        self._api, self._domain, self._events = api, domain, Events(api)
        self._names = 0
        self._strangers: Counter[str] = Counter()
        self._fetching = asyncio.Semaphore(4)

    def objection(self, asker: Asker) -> Refused | None:
        """The limit that this request is past."""
        if len(self.askers) >= limits.MAX_CONNECTIONS:
            return Refused.CONNECTIONS
        if self._names + len(asker.question.names) > limits.MAX_NAMES_IN_ALL:
            return Refused.NAMES
        if self._is_suspect(asker) and not asker.is_waiter_of(self._known(asker)):
            return Refused.RATE
        return None

    def enter(self, asker: Asker) -> None:
        self.askers.add(asker)
        self._names += len(asker.question.names)

    def leave(self, asker: Asker) -> None:
        self.askers.remove(asker)
        self._names -= len(asker.question.names)
        if (watched := self.namespaces.get(asker.question.namespace)) and asker in watched.askers:
            watched.remove(asker)

    async def take_on(self, asker: Asker) -> None:
        """Have it answered from now on, or tell it nothing."""
        try:
            is_proven = asker.is_waiter_of(await self._find(asker))
        except ApiError as error:
            log("caller-not-checked", "warning", problem=advice(error), status=error.status)
        else:
            if watched := is_proven and self._watch(asker.question.namespace):
                watched.add(asker)
                return
            self._strangers[asker.source] += not is_proven
            self.metrics.refusals.labels(Refused.NAMESPACES if is_proven else Refused.CALLER).inc()
        asker.cannot_tell()
        asker.end()

    async def run(self) -> None:
        self._events.start()
        await self._reach_api_server()
        for second in itertools.count(1):
            await asyncio.sleep(1)
            try:
                self.tick(second)
            except Exception as fault:  # noqa: BLE001 - the next turn may go better
                log_fault("tick-fault", fault)

    def tick(self, second: int) -> None:
        if second % limits.KEEP_ALIVE_SECONDS == 0:
            for asker in self.askers:
                asker.wake.set()
        if second % limits.STRANGER_SECONDS == 0:
            self._strangers.clear()
        younger = giving_way((pod, asker.verdict) for asker, pod in self._answered())
        for asker, pod in self._answered():
            asker.gives_way = bool(younger) and job_key(pod) in younger
        for name, watched in list(self.namespaces.items()):
            watched.tick()
            if not watched.askers and time.monotonic() - watched.idle_since >= limits.IDLE_SECONDS:
                self._unwatch(name)
        self._events.report(self._answered())

    def _answered(self) -> Iterator[tuple[Asker, PodState]]:
        return ((asker, asker.pod) for asker in self.askers if asker.pod)

    async def _reach_api_server(self) -> None:
        """A watcher that can read nothing must get no callers. Once it has, it rides outages out."""
        while self.problem:
            try:
                await asyncio.to_thread(self._api.find, f"{core('pods', self._api.namespace)}/startgate-watcher")
                self.problem = ""
            except ApiError as error:
                if self.problem != (problem := f"pods cannot be read: {advice(error)}"):
                    self.problem = problem
                    log("not-ready", "warning", problem=str(error))
                await asyncio.sleep(1)

    def _known(self, asker: Asker) -> PodState | None:
        watched = self.namespaces.get(asker.question.namespace)
        pod = watched.index.pods.get(asker.question.pod) if watched else None
        return pod if asker.is_shown_by(pod) else None

    def _is_suspect(self, asker: Asker) -> bool:
        return self._strangers[asker.source] >= limits.MAX_STRANGERS

    async def _find(self, asker: Asker) -> PodState | None:
        """Of a thousand callers from a new namespace, the first few cost a request and the rest use its list."""
        namespace = asker.question.namespace
        while True:
            if watched := self.namespaces.get(namespace):
                await watched.settled.wait()
            if pod := self._known(asker):
                return pod
            try:
                async with self._fetching:
                    if not watched and namespace in self.namespaces:
                        continue
                    if self._is_suspect(asker):
                        return None
                    raw = await asyncio.to_thread(self._api.find, f"{core('pods', namespace)}/{asker.question.pod}")
            except ApiError as error:
                if error.status in (401, 403) or time.monotonic() - asker.arrived > limits.STANDING_SECONDS:
                    raise
                await asyncio.sleep(1)
            else:
                return read_pod_state(raw) if raw else None

    def _watch(self, name: str) -> Watched | None:
        if name not in self.namespaces:
            if len(self.namespaces) >= limits.MAX_NAMESPACES:
                idle = [(each.idle_since, other) for other, each in self.namespaces.items() if not each.askers]
                if not idle:
                    return None
                self._unwatch(min(idle)[1])
            self.namespaces[name] = Watched(name, self._domain, self.metrics.count_wait)
            self.namespaces[name].start(self._api)
            log("watching", namespace=name)
        return self.namespaces[name]

    def _unwatch(self, name: str) -> None:
        self.namespaces.pop(name).stop()
        log("no-longer-watching", namespace=name)
