"""Follows one collection of one namespace from a thread, through every outage."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from webhook.cluster.api import Api, ApiError, Json
from webhook.log import log, log_fault

_PAGE = 100  # pods as JSON take a hundred times the memory of what is kept of them
_PAGES_AT_ONCE = threading.Semaphore(3)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 2.0


@dataclass
class Feed:
    """The callbacks get records as `read` makes them, by name. None stands for one that is gone."""

    api: Api
    path: str
    read: Callable[[Json], Any]
    on_list: Callable[[dict[str, Any]], object]
    on_change: Callable[[str, Any], object]
    on_loss: Callable[[int], object]  # with the HTTP status, or 0
    stopped: threading.Event

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        pause, last_problem = _FIRST_PAUSE, ""
        while not self.stopped.is_set():
            started = time.monotonic()
            try:
                self._watch(self._list())
            except ApiError as error:
                self.on_loss(error.status)
                if str(error) != last_problem and not self.stopped.is_set():
                    last_problem = str(error)
                    log("watch-interrupted", "warning", collection=self.path, problem=last_problem)
            except Exception as fault:  # noqa: BLE001 - a dead watch would hold its waiters for ever
                self.on_loss(0)
                log_fault("watch-fault", fault)
            if time.monotonic() - started > 60:
                pause, last_problem = _FIRST_PAUSE, ""
            self.stopped.wait(pause * random.uniform(0.5, 1))  # noqa: S311 - only spreads the feeds out
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _list(self) -> str:
        records, query = {}, {"continue": ""}
        while True:
            with _PAGES_AT_ONCE:
                page = self.api.call("GET", self.path, None, "", limit=_PAGE, **query)
                records.update({raw["metadata"]["name"]: self.read(raw) for raw in page.pop("items")})
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                self.on_list(records)
                return str(page["metadata"]["resourceVersion"])

    def _watch(self, version: str) -> None:
        """The API server ends each watch after a while. The next goes on from there, with no new list."""
        while not self.stopped.is_set():
            started = time.monotonic()
            for event in self.api.watch(self.path, resourceVersion=version, allowWatchBookmarks="true"):
                if self.stopped.is_set():
                    return
                raw = event["object"]
                version = raw["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self.on_change(raw["metadata"]["name"], None if event["type"] == "DELETED" else self.read(raw))
            self.stopped.wait(started + 1 - time.monotonic())  # a server that is stopping ends each one at once
