"""Follows one object, through every outage."""

import random
import threading
import time
from collections.abc import Callable

from webhook.cluster.api import Api, ApiError, Json
from webhook.log import log, log_fault

_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 4.0


def follow(api: Api, collection: str, name: str, on_change: Callable[[Json | None], None]) -> None:
    """From a thread, call back with the object, or None while there is none. A state may be told again."""
    selector = f"metadata.name={name}"  # which is also what lets RBAC grant this one name

    def list_and_watch() -> None:
        listed = api.call("GET", collection, fieldSelector=selector)
        on_change(listed["items"][0] if listed["items"] else None)
        for event in api.watch(
            collection, fieldSelector=selector, resourceVersion=listed["metadata"]["resourceVersion"]
        ):
            on_change(None if event["type"] == "DELETED" else event["object"])

    def loop() -> None:
        pause = _FIRST_PAUSE
        while True:
            started = time.monotonic()
            try:
                list_and_watch()
            except ApiError as error:
                log("watch-interrupted", "warning", collection=collection, problem=str(error))
            except Exception as fault:  # noqa: BLE001 - a dead watch would be silent for ever
                log_fault("watch-fault", fault)
            was_healthy = time.monotonic() - started > 2 * _LONGEST_PAUSE
            pause = _FIRST_PAUSE if was_healthy else min(2 * pause, _LONGEST_PAUSE)
            time.sleep(pause * random.uniform(0.5, 1))  # noqa: S311 - only spreads the replicas out

    threading.Thread(target=loop, daemon=True).start()
