"""How far a pod has come, read from its JSON."""

import re
from datetime import datetime
from typing import Any, NamedTuple

from webhook.diagnosis.verdict import Cause

Json = dict[str, Any]

PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")


class Progress(NamedTuple):
    """`text` follows the pod's name, so it starts with a space or with `'s`."""

    cause: Cause
    text: str
    shortages: tuple[str, ...] = ()


def progress(raw: Json) -> Progress:
    phase = raw["status"].get("phase")
    if raw["metadata"].get("deletionTimestamp"):  # first, since a pod that exits 0 on SIGTERM has "succeeded"
        return Progress(Cause.TERMINATING, " is terminating")
    if phase == "Succeeded":
        return Progress(Cause.FINISHED, " has finished")
    if phase == "Failed":
        return Progress(Cause.FAILED, " has finished: it failed")
    if not raw["spec"].get("nodeName"):
        return _unscheduled(raw)
    containers = raw["status"].get("containerStatuses") or []
    if any("running" in each.get("state", {}) for each in containers):
        return Progress(Cause.RUNNING, " runs")
    if not (init := current_init_container(raw)):
        return _trouble(containers) or Progress(Cause.STARTING, " is starting: pulling its image")
    status = init_statuses(raw).get(init["name"], {})
    if "running" in status.get("state", {}):
        return Progress(Cause.STARTING, f" is in its init container {init['name']}")
    return _trouble([status]) or Progress(Cause.STARTING, " is starting: pulling its image or running init containers")


def init_statuses(raw: Json) -> dict[str, Json]:
    return {each["name"]: each for each in raw["status"].get("initContainerStatuses") or []}


def current_init_container(raw: Json) -> Json | None:
    """The first that holds the others up. A sidecar does so only until it has started."""
    if condition(raw, "Initialized").get("status") == "True":
        return None
    statuses = init_statuses(raw)
    for container in raw["spec"].get("initContainers") or []:
        status = statuses.get(container["name"], {})
        if not (status.get("started") if container.get("restartPolicy") == "Always" else exit_code(status) == 0):
            return dict(container)
    return None


def exit_code(status: Json) -> int | None:
    code: int | None = status.get("state", {}).get("terminated", {}).get("exitCode")
    return code


def waiting_reason(status: Json) -> str:
    return str(status.get("state", {}).get("waiting", {}).get("reason", ""))


def condition(raw: Json, kind: str) -> Json:
    return next((each for each in raw["status"].get("conditions") or [] if each["type"] == kind), {})


def moment(text: str | None) -> float:
    """Seconds since the epoch, or 0 for no time."""
    return datetime.fromisoformat(text).timestamp() if text else 0.0


def _unscheduled(raw: Json) -> Progress:
    scheduled = condition(raw, "PodScheduled")
    if scheduled.get("reason") != "Unschedulable":
        is_gated = raw["spec"].get("schedulingGates")
        return Progress(Cause.UNSCHEDULED, " is held by a scheduling gate" if is_gated else " is not scheduled yet")
    message = scheduled.get("message", "")[:2000].partition(" preemption: ")[0]
    shortages = tuple(dict.fromkeys(re.findall(r"Insufficient ([\w./-]*\w)", message)))
    why = f"insufficient {', '.join(shortages)}" if shortages else message.partition(". ")[0].rpartition("able: ")[2]
    return Progress(Cause.UNSCHEDULED, f" is unschedulable: {_printable(why.rstrip('.'))}", shortages)


def _trouble(statuses: list[Json]) -> Progress | None:
    reasons = [waiting_reason(each) for each in statuses]
    if any(reason in PULL_FAILURES for reason in reasons):
        return Progress(Cause.IMAGE, "'s image can't be pulled")
    if "CrashLoopBackOff" in reasons or any(map(exit_code, statuses)):
        return Progress(Cause.FAILED, " keeps crashing")
    errors = (reason for reason in reasons if reason.endswith("Error"))
    return next((Progress(Cause.STARTING, f" can't start: {_printable(reason)}") for reason in errors), None)


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text[:200]))
