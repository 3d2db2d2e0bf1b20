"""One waiter's question, and the answer that it was last given."""

import asyncio
import time
from typing import Annotated

from pydantic import BaseModel, Field
from pydantic_core import to_json

from webhook.diagnosis.barrier import at_barrier
from webhook.diagnosis.deadlock import deadlocked
from webhook.diagnosis.masters import diagnose, diagnose_in_own_job
from webhook.diagnosis.namespace import Key
from webhook.diagnosis.places import View
from webhook.diagnosis.pods import PodState
from webhook.diagnosis.verdict import CANNOT_TELL, Advice, Cause, Patience, Verdict, foremost
from webhook.model.names import HOSTFILE
from webhook.watcher.limits import MAX_NAMES

_PAST_THE_BARRIER = Verdict(Advice.GO, Cause.RUNNING, "the barrier is open")


class Question(BaseModel, strict=True):
    """The body of `POST /wait`. The first two become part of a path on the API server."""

    namespace: str = Field(pattern=r"^[a-z0-9][a-z0-9-]{0,62}$")
    pod: str = Field(pattern=r"^[a-z0-9][a-z0-9.-]{0,252}$")
    uid: str = Field(min_length=1, max_length=64)
    names: list[Annotated[str, Field(max_length=254)]] = Field(default=[], max_length=MAX_NAMES, fail_fast=True)
    barrier: bool = False


class Asker:
    """Only the latest answer waits to be sent, so a slow reader costs no memory."""

    def __init__(self, question: Question, source: str, *, any_address: bool) -> None:
        self.question, self.source, self._any_address = question, source, any_address
        self.arrived = self.changed = time.monotonic()
        self.pod: PodState | None = None  # once the watch of its namespace has shown it
        self.keys: set[Key] = set()  # what its answer depends on
        self.verdict = CANNOT_TELL
        self.gives_way = False
        self.reported = ""  # the cause in its last Event
        self.answer = b""
        self.is_over = False
        self.wake = asyncio.Event()
        self._names: dict[str, dict[str, object]] = {}
        self._patience = Patience()

    def is_shown_by(self, pod: PodState | None) -> bool:
        """A waiter runs on a node, so a watch that lacks its pod, or has it unscheduled, is behind."""
        return bool(pod and pod.uid == self.question.uid and (pod.is_scheduled or self._any_address))

    def is_waiter_of(self, pod: PodState | None) -> bool:
        """Whether the caller is that pod's waiter, still waits, and asks only what it was told to."""
        if not (pod and self.is_shown_by(pod) and pod.waiter) or pod.has_ended or pod.waiter.has_passed:
            return False
        if HOSTFILE not in pod.waiter.names and not set(self.question.names) <= set(pod.waiter.names):
            return False
        # A fresh pod's status has no address yet, and a node calls from any of its own.
        return self._any_address or not pod.addresses or pod.is_on_host_network or self.source in pod.addresses

    def diagnose(self, pod: PodState, view: View) -> None:
        self.pod = pod
        held = self.question.barrier and at_barrier(pod, view.own, time.monotonic() - self.arrived)
        given = set(pod.waiter.names if pod.waiter else ())
        verdicts = {
            name: (diagnose if name in given else diagnose_in_own_job)(name, pod, view)
            for name in (() if held else self.question.names)
        }
        passed = [_PAST_THE_BARRIER] if self.question.barrier and pod.gang else []
        self.verdict = held or foremost([*verdicts.values(), *passed])
        is_held = self.verdict.advice is Advice.HOLD
        self._names = {name: way for name, verdict in verdicts.items() if not is_held and (way := _way(verdict))}
        self.speak()

    @property
    def shown(self) -> Verdict:
        return deadlocked(self.verdict) if self.gives_way else self.verdict

    def speak(self) -> None:
        verdict = self.shown
        answer = {
            "hold": verdict.advice is Advice.HOLD,
            "cause": verdict.sentence(),
            "hopeless": self._patience.has_run_out(verdict.cause, time.monotonic()),
            "names": self._names,
            **({"barrier": True} if verdict.cause is Cause.BARRIER else {}),
        }
        if (line := to_json(answer) + b"\n") != self.answer:
            self.answer, self.changed = line, time.monotonic()
            self.wake.set()

    def cannot_tell(self) -> None:
        self.verdict, self._names = CANNOT_TELL, {}
        self.speak()

    def end(self) -> None:
        self.is_over = True
        self.wake.set()


def _way(verdict: Verdict) -> dict[str, object]:
    if verdict.advice is Advice.GO:
        return {"finished": True}
    way = {"nameOnly": verdict.advice is Advice.NAME_ONLY, "addresses": verdict.addresses}
    return {key: value for key, value in way.items() if value}
