"""A diagnosis: how one awaited pod is, and what a pod that waits for it needs to do."""

from enum import StrEnum
from typing import NamedTuple


class Cause(StrEnum):
    """Why a pod waits. These are the values of a metric's label."""

    RUNNING = "running"  # so what is left to wait for is DNS or the port
    NOT_READY = "not-ready"
    NEEDS_WORKER = "needs-worker"
    UNSCHEDULED = "unscheduled"
    IMAGE = "image"
    STARTING = "starting"
    TERMINATING = "terminating"
    FINISHED = "finished"
    FAILED = "failed"
    NO_POD = "no-pod"
    NO_SERVICE = "no-service"
    DEADLOCK = "deadlock"
    UNKNOWN = "unknown"


# Seconds for which a cause must last before the wait is hopeless.
HOPELESS_AFTER = {Cause.FAILED: 120, Cause.IMAGE: 300, Cause.NO_POD: 300, Cause.NO_SERVICE: 300, Cause.DEADLOCK: 600}
# Controllers make a job's pods side by side. While the last was made less than this long ago, more may come.
APPEARING_SECONDS = 3
# A leader's first worker takes longer: one controller must make a StatefulSet, and another then makes its pods.
FIRST_WORKER_SECONDS = 10
# How long a pod is waited for while it runs something that may be waiting for the held pods, and does not show it.
UNSEEN_WAIT_SECONDS = 120


class Need(StrEnum):
    """What is left to do about an awaited pod."""

    HOLD = "hold"
    NAME_AND_PORT = "name-and-port"
    NAME_ONLY = "name-only"
    GO = "go"


class Diagnosis(NamedTuple):
    """In `text`, `{who}` stands for the awaited pod."""

    need: Need
    cause: Cause
    text: str = ""
    who: str = ""
    addresses: tuple[str, ...] = ()  # if there are any, the name must resolve only to these
    shortages: tuple[str, ...] = ()  # the devices for want of which the pod is unschedulable
    since: float = 0  # when the cause began, as far as the pods show
    ssh_port: int = 0  # the one that a running pod shows
    is_final: bool = False  # the pod will never come

    def sentence(self, noun: str = "") -> str:
        text = self.text.replace("{who}", noun or self.who, 1)
        return text if text.isprintable() else "".join(filter(str.isprintable, text))  # names are users' text


CANNOT_TELL = Diagnosis(Need.NAME_AND_PORT, Cause.UNKNOWN)


def most_blocking(diagnoses: list[Diagnosis]) -> Diagnosis:
    """The one that best says why a pod still waits: a hold, then one that may be hopeless, then any trouble."""

    def weight(each: Diagnosis) -> tuple[bool, ...]:
        is_trouble = each.cause not in (Cause.RUNNING, Cause.FINISHED)
        is_held, is_open = each.need is Need.HOLD, each.need is not Need.GO
        return is_held, each.is_final, each.cause in HOPELESS_AFTER, bool(each.text), is_trouble, is_open

    return max(diagnoses, key=weight, default=CANNOT_TELL)
