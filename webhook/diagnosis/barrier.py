"""Whether the pods of one attempt at a job have all reached their waiter. The rule knows no operator.

A held pod keeps its devices and is never Ready, so it can keep back the very pod that it waits for. How much of that
risk is worth taking depends on whether the job needs that pod:

- The wait is *sure* among the pods of one rendezvous: those that name the same master, and that master. It is also
  sure for a pod whose annotation asks for the barrier. A sure wait holds for a pod that is in trouble or not yet made.
- Any other wait is a *guess*, since independent shards look much like one job. A guess holds only for a pod that is on
  its way.
"""

from collections import Counter, defaultdict
from functools import cached_property
from itertools import count, islice

from webhook.diagnosis.masters import behind
from webhook.diagnosis.namespace import JobState
from webhook.diagnosis.pods import PodState
from webhook.diagnosis.result import HOPELESS_AFTER, UNSEEN_WAIT_SECONDS, Cause, Diagnosis, Need
from webhook.diagnosis.scope import Scope, locate
from webhook.model.dns import DnsName
from webhook.model.workload import Group

_EVERYONE = "@everyone"  # in place of a master: the rendezvous of a pod whose annotation asks for the barrier
_NO_RENDEZVOUS = ""  # and that of a pod for which every wait is a guess
_LARGEST_JOB = 20_000  # a size is a user's number, and no more missing pods than this are counted
_MOST_ROLES = 16  # pods with random names would each count as a role


class Barrier:
    """One group of pods, at one moment. Its *members* are those of them that are live and have a barrier."""

    def __init__(self, any_pod: PodState, group: Group, scope: Scope) -> None:
        self._any_pod, self._group, self._scope, self._namespace = any_pod, group, scope, scope.own
        self._pods = self._namespace.members(group.key)
        self._jobs = self._namespace.jobs_of(group.key)
        self._members = [pod for pod in self._pods if pod.is_live and pod.has_barrier and not self._takes_turns(pod)]
        self._hosts_behind: dict[str, str] = {}
        self._masters = {self._named_master(pod) for pod in self._members} - {""}
        self._rendezvous: dict[str, list[PodState]] = defaultdict(list)
        for pod in self._members:
            self._rendezvous[self._master_of(pod)].append(pod)
        self._diagnoses: dict[str, Diagnosis | None] = {}

    def diagnose(self, asker: PodState) -> Diagnosis | None:
        """A hold, or a `GO` that names a member who is passed over, or None if all are there."""
        if self._takes_turns(asker):
            return None
        master = _EVERYONE if asker.asks_for_barrier else self._master_of(asker)
        if master not in self._diagnoses:
            self._diagnoses[master] = self._diagnose(master)
        return self._diagnoses[master]

    def _diagnose(self, master: str) -> Diagnosis | None:
        """For the pods of one rendezvous. `master` is its master's hostname, or _EVERYONE, or _NO_RENDEZVOUS."""
        peers = self._members if master in (_EVERYONE, _NO_RENDEZVOUS) else self._rendezvous[master]
        if any(pod.waiter and pod.waiter.has_passed for pod in peers):
            return self._left_behind(master, peers)  # the job has started, so a hold would protect nobody
        late, missing = None, []
        if master != _NO_RENDEZVOUS:
            late = self._first_late(peers, is_sure=True, is_asked_for=master == _EVERYONE)
            missing = self._missing(master, peers)
        if not (found := self._main_reason(late, missing)):
            return None
        return found._replace(text=f"{self._arrived} of {len(self._members) + len(missing)} are here; {found.text}")

    def _left_behind(self, master: str, peers: list[PodState]) -> Diagnosis | None:
        """A peer that the job has started without, so that the asker does not claim to have found them all."""
        if stuck := next((pod for pod in peers if pod.is_late and not pod.progress.is_on_its_way), None):
            text = f"the job has started, although {{who}}{stuck.progress.text}"
            return Diagnosis(Need.GO, stuck.progress.cause, text, stuck.hostname)
        if master != _NO_RENDEZVOUS and (missing := self._missing(master, peers)):
            return Diagnosis(Need.GO, Cause.NO_POD, "the job has started, although {who} does not exist", missing[0])
        return None

    def _main_reason(self, late: Diagnosis | None, missing: list[str]) -> Diagnosis | None:
        """A sure hold comes first, then a hold on a guess, and last a member that is passed over."""
        if late and late.need is Need.HOLD:
            return late
        if missing:
            return self._of_missing(missing[0])
        if self._guess and self._guess.need is Need.HOLD:
            return self._guess
        return late or self._guess

    # Who belongs together.

    def _takes_turns(self, pod: PodState) -> bool:
        """Whether its Job runs fewer pods at once than it needs in all, so that they cannot depend on each other."""
        job = self._namespace.job_of(pod)
        return bool(job and job.takes_turns) and not pod.asks_for_barrier

    def _master_of(self, pod: PodState) -> str:
        """The hostname that stands for the pod's rendezvous, or nothing. A master need not name itself."""
        return self._named_master(pod) or (pod.hostname if pod.hostname in self._masters else "")

    def _named_master(self, pod: PodState) -> str:
        """Workers may name a Service, and their master its own hostname, so a name counts by the pod behind it."""
        name = pod.waiter.options.rendezvous if pod.waiter else ""
        if name and name not in self._hosts_behind:
            ref, _ = locate(name, pod, self._scope)
            pods = behind(ref, self._namespace) if ref and ref.namespace == pod.namespace else []
            self._hosts_behind[name] = min((each.hostname for each in pods), default=DnsName(name).first)
        return self._hosts_behind.get(name, "")

    def _leads(self, pod: PodState) -> bool:
        return pod.hostname in self._masters if self._masters else pod.is_first

    # Members that exist, and have not arrived.

    @cached_property
    def _guess(self) -> Diagnosis | None:
        if (late := self._first_late(self._members, is_sure=False, is_asked_for=False)) and late.need is Need.HOLD:
            return late
        is_size_known = self._size or 0 < self._group.jobs <= len(self._jobs)
        is_complete = is_size_known and not self._missing(_EVERYONE, self._members)
        if not is_complete and self._scope.may_more_pods_appear(self._any_pod):
            return Diagnosis(Need.HOLD, Cause.STARTING, "more pods may still be made")
        return late

    def _first_late(self, pods: list[PodState], *, is_sure: bool, is_asked_for: bool) -> Diagnosis | None:
        """The pod to hold for, one in trouble first. If there is none, one that is passed over."""
        if len(self._members) == 1:
            return None  # it is the asker, whose status may not show yet that it has arrived
        late = [pod for pod in pods if pod.is_late]
        late.sort(key=lambda pod: (pod.progress.cause not in HOPELESS_AFTER, pod.init is not None, pod.name))
        passed_over = None
        for pod in late:
            progress = pod.progress
            text = "{who}" + progress.text + (f" on node {pod.node}" if pod.node else "")
            if not (reason := self._reason_to_go(pod, is_sure=is_sure, is_asked_for=is_asked_for)):
                return Diagnosis(Need.HOLD, progress.cause, text, pod.hostname, (), progress.shortages, progress.since)
            passed_over = passed_over or Diagnosis(Need.GO, progress.cause, f"{text}, {reason}", pod.hostname)
        return passed_over

    def _reason_to_go(self, pod: PodState, *, is_sure: bool, is_asked_for: bool) -> str:
        """Why the others should not wait for this late pod, or nothing."""
        if any(self._namespace.init_may_await(pod, peer) for peer in self._one_held_pod_of_each_role):
            return "and may be waiting for a held pod, so the barrier does not cover it"
        if not (is_sure or pod.progress.is_on_its_way):
            return "and the job may not need it, so the barrier does not cover it"
        # A script in a ConfigMap may wait for the held master and show nothing. But an init container that another
        # worker has finished is not waiting for the master.
        may_wait_unseen = pod.init and pod.progress.is_on_its_way and pod.init.name not in self._inits_that_end
        if may_wait_unseen and not is_asked_for and not self._leads(pod):
            since = max(pod.progress.since, self._first_arrival)
            if self._scope.clock.has_passed(since + UNSEEN_WAIT_SECONDS):
                return "and after 2 minutes may be waiting for a held pod, so the barrier does not cover it"
        return ""

    @cached_property
    def _arrived(self) -> int:
        return sum(not pod.is_late for pod in self._members) or 1

    @cached_property
    def _first_arrival(self) -> float:
        starts = (pod.waiter.started for pod in self._members if pod.waiter and pod.waiter.is_running)
        return min(starts, default=self._scope.clock.now)

    @cached_property
    def _one_held_pod_of_each_role(self) -> list[PodState]:
        held = {pod.role: pod for pod in self._members if pod.waiter and pod.waiter.is_running}
        return list(islice(held.values(), _MOST_ROLES))

    @cached_property
    def _inits_that_end(self) -> set[str]:
        return {name for pod in self._members if not self._leads(pod) for name in pod.finished_inits}

    # Pods that do not exist, and surely will.

    def _missing(self, master: str, peers: list[PodState]) -> list[str]:
        """Their hostnames. The job's size shows them, or a Job that is due to make them, or their predecessors."""
        if self._size:
            names = self._missing_by_size(master)
        else:
            names = [name for job in self._jobs_behind(master, peers) for name in self._missing_of(job)]
        successors = [
            pod.hostname
            for pod in self._predecessors.values()
            if master in (_EVERYONE, self._master_of(pod)) and pod.hostname not in self._present
        ]
        return list(dict.fromkeys(successors + names))

    def _missing_by_size(self, master: str) -> list[str]:
        names = [] if master == _EVERYONE or master in self._present else [master]
        stem, _, first = self._group.first_worker.rpartition("-")
        workers = (f"{stem}-{index}" for index in count(int(first or 0)))
        while len(self._present) + len(names) < min(self._size, _LARGEST_JOB):
            names.append(next(name for name in workers if name not in self._present and name != master))
        return names if len(self._present) < self._size else []

    def _jobs_behind(self, master: str, peers: list[PodState]) -> list[JobState]:
        """The Jobs that make the rendezvous's pods. One that has made none is taken for that of the only rendezvous."""
        if master == _EVERYONE:
            return self._jobs
        jobs = {job.uid: job for pod in peers if (job := self._namespace.job_of(pod))}
        if len(self._masters) == 1:
            jobs |= {job.uid: job for job in self._jobs if not self._made[job.uid] and not job.takes_turns}
        return list(jobs.values())

    def _missing_of(self, job: JobState) -> list[str]:
        due = min(job.pods_at_once - self._made[job.uid], _LARGEST_JOB)
        unsettled = (f"{job.name}-{index}" for index in count() if not job.has_settled(index))
        return list(islice((name for name in unsettled if name not in self._present), max(0, due)))

    def _of_missing(self, hostname: str) -> Diagnosis:
        since = self._namespace.last_change(self._any_pod)
        if old := self._predecessors.get(hostname):
            text = "{who} of the last attempt is still terminating, and its successor is yet to come"
            cause = Cause.NO_POD if old.is_lost(self._scope.clock) else Cause.TERMINATING
            return Diagnosis(Need.HOLD, cause, text, hostname, since=old.progress.since)
        if self._scope.may_more_pods_appear(self._any_pod):
            return Diagnosis(Need.HOLD, Cause.STARTING, "{who} does not exist yet", hostname)
        if failed := next((pod for pod in self._pods if pod.hostname == hostname and pod.has_ended), None):
            text, since = "{who}" + failed.progress.text, max(since, failed.progress.since)
            return Diagnosis(Need.HOLD, Cause.FAILED, text, hostname, since=since)
        return Diagnosis(Need.HOLD, Cause.NO_POD, "{who} does not exist yet", hostname, since=since)

    @cached_property
    def _size(self) -> int:
        return max((pod.group.size for pod in self._pods if pod.group and pod.is_live), default=0)

    @cached_property
    def _present(self) -> set[str]:
        """The hostnames of the pods that count toward the job's size."""
        here = (pod for pod in self._pods if pod.is_live or pod.progress.cause is Cause.FINISHED)
        return {pod.hostname for pod in here if pod.group and not pod.group.is_spare}

    @cached_property
    def _made(self) -> Counter[str]:
        return Counter(pod.owner_uid for pod in self._pods if pod.is_live)

    @cached_property
    def _predecessors(self) -> dict[str, PodState]:
        pods = self._namespace.of_last_attempt(self._any_pod)
        return {pod.hostname: pod for pod in pods if pod.progress.cause is Cause.TERMINATING or not pod.has_ended}
