"""A namespace that has waiters: keeps its index current, and answers again those whom a change concerns."""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from webhook.cluster.api import Api, Json, core
from webhook.diagnosis.namespace import Key, Namespace, read_job, read_service
from webhook.diagnosis.places import View
from webhook.diagnosis.pods import PodState, read_pod_state
from webhook.diagnosis.verdict import PATIENCE, Cause
from webhook.log import log_fault
from webhook.watcher.asker import Asker
from webhook.watcher.feed import Feed
from webhook.watcher.limits import STANDING_SECONDS

RESOURCES = ("pods", "services", "jobs")
_ANSWERS_AT_A_TIME = 100  # then new callers get their turn


class Watched:
    """Everything here runs on the event loop."""

    def __init__(self, name: str, domain: str, on_wait_ended: Callable[[PodState], None]) -> None:
        self.index = Namespace(name)
        self.askers: set[Asker] = set()
        self.idle_since = time.monotonic()
        self.lost = dict.fromkeys(RESOURCES, time.monotonic())  # since when each is not followed
        self.has_failed: set[str] = set()  # those of them that are not just starting
        self.settled = asyncio.Event()  # it has been listed, or that has taken too long
        self._view = View(self.index, domain=domain)
        self._on_wait_ended = on_wait_ended
        self._concerned: dict[Key, set[Asker]] = {}
        self._due: set[Asker] = set()
        self._answering: asyncio.Task[None] | None = None
        self._stopped = threading.Event()

    def start(self, api: Api) -> None:
        loop, name = asyncio.get_running_loop(), self.index.name

        def post(step: Callable[..., None], *arguments: object) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(step, *arguments)

        sources: dict[str, tuple[str, Callable[[Json], object]]] = {
            "pods": (core("pods", name), read_pod_state),
            "services": (core("services", name), read_service),
            "jobs": (f"/apis/batch/v1/namespaces/{name}/jobs", read_job),
        }
        for resource, (path, read) in sources.items():
            on_list, on_change, on_loss = (partial(post, step, resource) for step in (self.fill, self.put, self.lose))
            Feed(api, path, read, on_list, on_change, on_loss, self._stopped).start()

    def stop(self) -> None:
        self._stopped.set()
        self.settled.set()

    def add(self, asker: Asker) -> None:
        self.askers.add(asker)
        if not self.lost:
            self._answer(asker)
        elif self._is_blind():
            asker.cannot_tell()

    def remove(self, asker: Asker) -> None:
        self._subscribe(asker, set())
        self.askers.discard(asker)
        self._due.discard(asker)
        self.idle_since = time.monotonic()

    def fill(self, resource: str, records: dict[str, Any]) -> None:
        for name in records.keys() | getattr(self.index, resource).keys():
            self.put(resource, name, records.get(name))
        self.lost.pop(resource, None)
        self.has_failed.discard(resource)
        if not self.lost:
            self.settled.set()
            self._answer_soon(self.askers)

    def put(self, resource: str, name: str, record: Any) -> None:  # noqa: ANN401 - of that resource
        old = self.index.pods.get(name) if resource == "pods" else None
        if old and old.waiter and record and record.waiter and record.waiter.ended not in (0, old.waiter.ended):
            self._on_wait_ended(record)
        put = {"pods": self.index.put_pod, "services": self.index.put_service, "jobs": self.index.put_job}[resource]
        for key in put(name, record):  # type: ignore[operator]
            self._answer_soon(self._concerned.get(key, ()))

    def lose(self, resource: str, status: int) -> None:
        self.lost.setdefault(resource, time.monotonic())
        self.has_failed.add(resource)
        if status in (401, 403) and not self.settled.is_set():  # waiting would not help, and no answer stands
            self.lost[resource] = -math.inf
            self.tick()

    def tick(self) -> None:
        """What changes with time alone."""
        if self._is_blind():
            self.settled.set()
            for asker in self.askers:
                asker.cannot_tell()
        for asker in () if self.lost else self.askers:
            if not asker.pod or (asker.verdict.cause is Cause.BARRIER and asker.pod.gang and asker.pod.gang.size):
                self._answer_soon([asker])
            elif asker.verdict.shortages or asker.verdict.cause in PATIENCE:
                asker.speak()

    def _is_blind(self) -> bool:
        return time.monotonic() - min(self.lost.values(), default=math.inf) >= STANDING_SECONDS

    def _answer_soon(self, askers: Iterable[Asker]) -> None:
        self._due.update(askers)
        if self._due and not self._answering:
            self._answering = asyncio.create_task(self._answer_due())

    async def _answer_due(self) -> None:
        """Resting for as long as it worked lets a burst of changes be answered as one."""
        while self._due and not self.lost:
            started, batch, self._due = time.monotonic(), self._due, set()
            for count, asker in enumerate(batch, start=1):
                if asker in self.askers and not self.lost:
                    self._answer(asker)
                if count % _ANSWERS_AT_A_TIME == 0:
                    await asyncio.sleep(0)
            await asyncio.sleep(min(time.monotonic() - started, 0.25))
        self._answering = None

    def _answer(self, asker: Asker) -> None:
        question = asker.question
        self.index.keys_read = {("host", question.pod)}
        pod = self.index.pods.get(question.pod)
        is_yet_to_show = not asker.pod and not asker.is_shown_by(pod)
        try:
            if pod and asker.is_waiter_of(pod):
                asker.diagnose(pod, self._view)
            elif not is_yet_to_show or time.monotonic() - asker.arrived > STANDING_SECONDS:
                asker.cannot_tell()
                asker.end()
        except Exception as fault:  # noqa: BLE001 - it must not hold this pod, or stop the others' answers
            log_fault("diagnosis-fault", fault)
            asker.cannot_tell()
        self._subscribe(asker, self.index.keys_read)

    def _subscribe(self, asker: Asker, keys: set[Key]) -> None:
        for key in asker.keys - keys:
            self._concerned[key].remove(asker)
            if not self._concerned[key]:
                del self._concerned[key]
        for key in keys - asker.keys:
            self._concerned.setdefault(key, set()).add(asker)
        asker.keys = keys
