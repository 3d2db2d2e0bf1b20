"""When a pod goes. Both waiters obey this while they can hear the watcher, and `status` shows the same."""

from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

from webhook.diagnosis.barrier import Barrier
from webhook.diagnosis.deadlock import JobKey, deadlocked, job_key
from webhook.diagnosis.inferred import diagnose_first_pod
from webhook.diagnosis.masters import diagnose, diagnose_in_own_job
from webhook.diagnosis.pods import PodState
from webhook.diagnosis.result import CANNOT_TELL, HOPELESS_AFTER, Cause, Diagnosis, Need, most_blocking
from webhook.diagnosis.scope import Scope
from webhook.diagnosis.ssh import ssh_ports, workers_of
from webhook.diagnosis.waiter_state import WaiterState
from webhook.model.names import INJECT, WORKERS
from webhook.model.workload import GroupKey
from webhook.waiter.endings import FINISHED, FOUND, GAVE_UP, LET_GO, some_of
from webhook.waiter.obey import NAME_IS_ENOUGH_SECONDS


class Action(StrEnum):
    """The first word of an instruction."""

    HOLD = "hold"
    GO = "go"
    GIVE_UP = "give-up"  # the waiter then does what `onTimeout` says
    CHECK = "check"  # it goes once it has found every target


class Instruction(NamedTuple):
    """What a waiter is to do now. The `why` of a `go` is the waiter's last message."""

    action: Action
    why: str
    diagnosis: Diagnosis = CANNOT_TELL  # the one that counts most
    targets: tuple[str, ...] = ()  # each `NAME[:PORT[/PORT]][=ADDRESS,...]`
    is_at_barrier: bool = False

    @property
    def line(self) -> str:
        if self.action is Action.CHECK:
            return f"check {' '.join(self.targets)} # {self.why}"
        return f"{self.action} {self.why}"

    @property
    def cause(self) -> str:
        """For a metric's label."""
        return "barrier" if self.is_at_barrier else self.diagnosis.cause


class Question(NamedTuple):
    """May this pod go on? Each target is a `NAME[:PORT]` of its waiter's, with a hostfile's hosts written out."""

    pod: PodState
    waiter: WaiterState
    targets: tuple[str, ...]


def instruct(
    questions: Iterable[Question], scope: Scope, deadlocks: Mapping[JobKey, float] = MappingProxyType({})
) -> Iterator[Instruction]:
    """For pods of one namespace. `deadlocks` has the jobs that must give way, and since when."""
    barriers: dict[GroupKey, Barrier] = {}  # each is worked out once, however many wait at it
    for question in questions:
        pod, at_barrier = question.pod, None
        if pod.group and pod.has_barrier:
            if pod.group.key not in barriers:
                barriers[pod.group.key] = Barrier(pod, pod.group, scope)
            at_barrier = barriers[pod.group.key].diagnose(pod)
        yield _Wait(question, scope, deadlocks.get(job_key(pod))).instruction(at_barrier)


class _Wait:
    """One pod's wait, at one moment."""

    def __init__(self, question: Question, scope: Scope, deadlocked_since: float | None) -> None:
        self._pod, self._waiter, self._scope = question.pod, question.waiter, scope
        self._options, self._deadlocked_since = question.waiter.options, deadlocked_since
        self._ports = dict(target.partition(":")[::2] for target in question.targets)
        self._given = set(self._waiter.names)
        # The pod's status lags, and may not show yet that its waiter runs.
        self._started = self._waiter.started if self._waiter.is_running else scope.clock.now

    def instruction(self, at_barrier: Diagnosis | None) -> Instruction:
        if self._pod.is_opted_out:
            return Instruction(Action.GO, f"{LET_GO}: {INJECT} was set to turn startgate off for this pod")
        if at_barrier and at_barrier.need is Need.HOLD:
            return self._at_barrier(self._with_deadlock(at_barrier))
        if self._options.is_inferred:
            return self._for_first_pod()
        if WORKERS in self._waiter.names:
            if self._scope.may_more_pods_appear(self._pod):
                return _hold(Diagnosis(Need.HOLD, Cause.STARTING, "its workers may still be made"))
            self._ports |= dict.fromkeys(workers_of(self._pod, self._scope.own), "")
        # The barrier is open, if there is one. A diagnosis from it now names a member that it went on without.
        return self._for_names(passed_over=at_barrier)

    def _at_barrier(self, diagnosis: Diagnosis) -> Instruction:
        why, is_best_effort = diagnosis.sentence(), self._options.barrier == "auto"
        if not (self._is_hopeless(diagnosis) or (is_best_effort and self._is_too_long())):
            return Instruction(Action.HOLD, why, diagnosis, is_at_barrier=True)
        if not is_best_effort:
            return Instruction(Action.GIVE_UP, why, diagnosis, is_at_barrier=True)
        # The barrier comes from the setting, with no timeout set. So it fails no pod, and only the master is left.
        if self._ports and not self._options.is_inferred:
            return self._for_names(diagnosis._replace(text=f"{diagnosis.text}, and the barrier gave up on it"))
        why = f"{GAVE_UP} on the job's other pods after {self._waited} s; starting anyway. {why}"
        return Instruction(Action.GO, why, diagnosis, is_at_barrier=True)

    def _for_first_pod(self) -> Instruction:
        """An inferred wait looks nothing up, since the pod may never need that name."""
        name = next(iter(self._ports), "")
        diagnosis = diagnose_first_pod(name, self._pod, self._scope)
        if diagnosis.need is Need.HOLD:
            return _hold(diagnosis)
        is_running = diagnosis.cause is Cause.RUNNING
        why = f"{FOUND} {name} after {self._waited} s" if is_running else f"{LET_GO}: {diagnosis.sentence()}"
        return Instruction(Action.GO, why, diagnosis)

    def _for_names(self, passed_over: Diagnosis | None) -> Instruction:
        diagnoses = {name: self._diagnose(name) for name in self._ports}
        worst = self._with_deadlock(most_blocking(list(diagnoses.values())))
        awaited = {name: each for name, each in diagnoses.items() if not self._needs_no_lookup(each)}
        if not awaited:
            return Instruction(Action.GO, self._ending(worst, passed_over), worst)
        # A name with no Service may yet resolve some other way, so it ends the wait only if no other name is awaited.
        only_services_are_missing = all(each.cause is Cause.NO_SERVICE for each in awaited.values())
        may_give_up = worst.need is Need.HOLD or (only_services_are_missing and self._options.check != "tcp")
        if may_give_up and self._is_hopeless(worst):
            return Instruction(Action.GIVE_UP, worst.sentence(), worst)
        if self._options.check != "auto":  # whoever chose `dns` or `tcp` asked for just that
            targets = tuple(_target(name, self._ports[name]) for name in awaited)
            return Instruction(Action.CHECK, worst.sentence(), worst, targets)
        if self._is_too_long():
            why = f"{LET_GO}: after 20 minutes, the name alone has to do. {worst.sentence()}"
            return Instruction(Action.CHECK, why, worst, tuple(awaited))
        if worst.need is Need.HOLD:
            return _hold(worst)
        return self._check(awaited, worst, passed_over)

    def _check(self, awaited: dict[str, Diagnosis], worst: Diagnosis, passed_over: Diagnosis | None) -> Instruction:
        ports = {name: self._ports[name] for name, each in awaited.items() if each.need is Need.NAME_AND_PORT}
        why = worst.sentence()
        if self._options.ssh_port:
            ports, of_ssh = ssh_ports(awaited, self._options.ssh_port, self._started, self._scope.clock)
            why = of_ssh if of_ssh and worst.cause in (Cause.RUNNING, Cause.NOT_READY) else why
        if passed_over:
            why = f"{LET_GO}: {passed_over.sentence()}"
        targets = tuple(_target(name, ports.get(name, ""), each.addresses) for name, each in awaited.items())
        return Instruction(Action.CHECK, why, worst, targets)

    def _diagnose(self, name: str) -> Diagnosis:
        """The watcher shows a caller no other job's pod, unless admission gave it that name."""
        may_see_any = self._scope.elsewhere is not None or name in self._given
        return (diagnose if may_see_any else diagnose_in_own_job)(name, self._pod, self._scope)

    def _needs_no_lookup(self, diagnosis: Diagnosis) -> bool:
        """A pod whose `init-pytorch` was replaced may rely on the name to resolve, unless its master has finished."""
        return diagnosis.need is Need.GO and (diagnosis.cause is Cause.FINISHED or not self._options.keeps_name)

    def _ending(self, worst: Diagnosis, passed_over: Diagnosis | None) -> str:
        """The last message of a waiter that has nothing left to look for."""
        if worst.cause is Cause.FINISHED:
            return f"{FINISHED}: {some_of(list(self._ports))} has already succeeded"
        if self._ports or passed_over:
            return f"{LET_GO}: {(passed_over or worst).sentence()}"
        if WORKERS in self._waiter.names:
            return f"{LET_GO}: its workers do not exist, and may be made only once it is Ready"
        return f"{FOUND} the job's other pods after {self._waited} s"

    def _with_deadlock(self, diagnosis: Diagnosis) -> Diagnosis:
        return diagnosis if self._deadlocked_since is None else deadlocked(diagnosis, self._deadlocked_since)

    def _is_hopeless(self, diagnosis: Diagnosis) -> bool:
        if not self._options.ends_early or diagnosis.cause not in HOPELESS_AFTER:
            return False
        since = max(diagnosis.since, self._started)
        return diagnosis.is_final or self._scope.clock.has_passed(since + HOPELESS_AFTER[diagnosis.cause])

    def _is_too_long(self) -> bool:
        return self._options.ends_early and self._scope.clock.has_passed(self._started + NAME_IS_ENOUGH_SECONDS)

    @property
    def _waited(self) -> int:
        return max(0, int(self._scope.clock.now - self._started))


def _hold(diagnosis: Diagnosis) -> Instruction:
    return Instruction(Action.HOLD, diagnosis.sentence(), diagnosis)


def _target(name: str, ports: str, addresses: tuple[str, ...] = ()) -> str:
    return name + (f":{ports}" if ports else "") + (f"={','.join(addresses)}" if addresses else "")
