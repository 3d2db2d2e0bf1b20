"""The state of a pod's waiter."""

from typing import NamedTuple

from webhook.diagnosis.progress import (
    PULL_FAILURES,
    Json,
    current_init_container,
    exit_code,
    init_statuses,
    moment,
    waiting_reason,
)
from webhook.model.names import WAITER_NAME, WAITS_FOR
from webhook.waiter.endings import FINISHED, FOUND, GAVE_UP, LET_GO

ENDINGS = (FOUND, FINISHED, GAVE_UP, LET_GO)


class Waiter(NamedTuple):
    """One that failed and runs again counts as running, with no ending."""

    names: tuple[str, ...]  # from `startgate/waits-for`
    is_running: bool
    has_passed: bool  # it has let the pod go on
    started: float  # 0 until it has
    ended: float  # 0 until it has
    ending: str  # one of ENDINGS, or empty
    problem: str  # why it has neither run nor passed


def read_waiter(raw: Json, other_names: tuple[str, ...] = ()) -> Waiter | None:
    """A template's containers have `other_names`. If those are not known, the last init container is taken."""
    waits_for = (raw["metadata"].get("annotations") or {}).get(WAITS_FOR)
    present = [each["name"] for each in raw["spec"].get("initContainers") or []]
    if not waits_for or not present:
        return None
    name = next(name for name in (WAITER_NAME, *other_names, "init-pytorch", present[-1]) if name in present)
    status = init_statuses(raw).get(name, {})
    running = status.get("state", {}).get("running")
    states = () if running else (status.get("state", {}), status.get("lastState", {}))
    ended: Json = next((state["terminated"] for state in states if "terminated" in state), {})
    has_passed = exit_code(status) == 0
    return Waiter(
        names=tuple(waits_for.split(",")),
        is_running=bool(running),
        has_passed=has_passed,
        started=moment((running or ended).get("startedAt")),
        ended=moment(ended.get("finishedAt")),
        ending=next((word for word in ENDINGS if ended.get("message", "").startswith(word)), ""),
        problem="" if running or has_passed else _problem(raw, status, ended),
    )


def _problem(raw: Json, status: Json, ended: Json) -> str:
    reason = waiting_reason(status)
    if reason in PULL_FAILURES:
        return f"the waiter's image can't be pulled ({status.get('image')})"
    if ended or reason.endswith("Error"):
        return f"the waiter can't run: {ended.get('reason') or reason}"
    first = (current_init_container(raw) or {"name": WAITER_NAME})["name"]
    doing = waiting_reason(init_statuses(raw).get(first, {})) or "not finished"
    return f"the waiter has not started: init container {first} is {doing}"
