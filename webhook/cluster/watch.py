"""Follows one object, through every outage."""

import random
import threading
import time
from collections.abc import Callable

from webhook.cluster.api import Api, ApiError, Json
from webhook.log import log, log_fault

Watches = dict[str, str]  # by resource: why its watch is lost, or "" while it is up

_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 4.0
_WATCH_SECONDS = 10  # rights are checked only when a watch opens, so this is how soon their loss shows


def advice(error: ApiError) -> str:
    """Why a watch is lost, and what to do about it."""
    if error.status == 401:
        return "its token is refused; once its ServiceAccount exists, restart the Deployment or wait 10 minutes"
    if error.status == 403:
        return "RBAC forbids it; restore startgate's roles and their bindings by installing it again"
    return "the API server does not answer it; its log has the cause"


def follow(api: Api, collection: str, name: str, on_change: Callable[[Json | None], None], watches: Watches) -> None:
    """From a thread, call back with the object, or None while there is none. A state may be told again."""
    selector = f"metadata.name={name}"  # which is also what lets RBAC grant this one name
    resource = collection.rpartition("/")[2]
    watches[resource] = "it is still starting"
    last_problem = ""

    def on_open() -> None:
        nonlocal last_problem
        if last_problem:
            log("watch-restored", collection=collection)
        watches[resource] = last_problem = ""

    def list_and_watch() -> None:
        listed = api.call("GET", collection, fieldSelector=selector)
        on_change(listed["items"][0] if listed["items"] else None)
        version = listed["metadata"]["resourceVersion"]
        for event in api.watch(
            collection, on_open, fieldSelector=selector, resourceVersion=version, timeoutSeconds=_WATCH_SECONDS
        ):
            on_change(None if event["type"] == "DELETED" else event["object"])

    def loop() -> None:
        nonlocal last_problem
        pause = _FIRST_PAUSE
        while True:
            started = time.monotonic()
            try:
                list_and_watch()
            except ApiError as error:
                watches[resource] = advice(error)
                if str(error) != last_problem:
                    last_problem = str(error)
                    log("watch-interrupted", "warning", collection=collection, problem=last_problem)
            except Exception as fault:  # noqa: BLE001 - a dead watch would be silent for ever
                watches[resource] = "it met a fault of its own; its log has the place"
                log_fault("watch-fault", fault)
            was_healthy = time.monotonic() - started > 2 * _LONGEST_PAUSE
            pause = _FIRST_PAUSE if was_healthy else min(2 * pause, _LONGEST_PAUSE)
            time.sleep(pause * random.uniform(0.5, 1))  # noqa: S311 - only spreads the replicas out

    threading.Thread(target=loop, daemon=True).start()
