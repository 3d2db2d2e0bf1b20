"""Whether all the pods behind a barrier have reached it."""

from typing import NamedTuple, cast

from webhook.diagnosis.namespace import Key, Namespace
from webhook.diagnosis.pods import PodState
from webhook.diagnosis.verdict import Advice, Cause, Verdict
from webhook.model.workload import Gang

# A LeaderWorkerSet makes its workers at once, or else only when the leader is Ready. No pod says which.
ALONE_SECONDS = 10


class _Count(NamedTuple):
    verdict: Verdict | None
    is_alone: bool
    keys_read: set[Key]


def at_barrier(asker: PodState, namespace: Namespace, waited: float) -> Verdict | None:
    """None once the pod may pass. `waited` is for how many seconds its waiter has run."""
    if not (gang := asker.gang):
        return None
    key = (*gang.labels.items(), gang.size, gang.jobs, asker.attempt, asker.owner_uid)
    if key not in namespace.memo:
        earlier, namespace.keys_read = namespace.keys_read, set()
        namespace.memo[key] = _Count(*_count(gang, asker, namespace), namespace.keys_read)
        namespace.keys_read = earlier
    count = cast("_Count", namespace.memo[key])
    namespace.keys_read |= count.keys_read
    return None if count.is_alone and gang.size and waited >= ALONE_SECONDS else count.verdict


def _count(gang: Gang, asker: PodState, namespace: Namespace) -> tuple[Verdict | None, bool]:
    members = [pod for pod in namespace.labelled(gang.labels) if not pod.is_superseded_by(asker)]
    live = [pod for pod in members if not pod.has_ended and pod.progress.cause is not Cause.TERMINATING]
    if any(pod.progress.cause is Cause.RUNNING or (pod.waiter and pod.waiter.has_passed) for pod in live):
        return None, False
    late = [pod for pod in live if not (pod.waiter and pod.waiter.is_running)]
    size, arrived = gang.size or _size(gang, asker, members, namespace), len(live) - len(late)
    if arrived >= size:
        return None, False
    first = min(late, key=lambda pod: pod.name, default=None)
    why = f"{first.hostname}{first.progress.text}" if first else "the others do not exist yet"
    return Verdict(Advice.HOLD, Cause.BARRIER, f"{arrived} of {size} pods are at the barrier; {why}"), len(members) == 1


def _size(gang: Gang, asker: PodState, members: list[PodState], namespace: Namespace) -> int:
    """How many pods the gang's Jobs can have now. One that has made none yet is taken to be like the asker's."""
    own = namespace.job(asker.owner)
    if not own or own.uid != asker.owner_uid:
        return 0
    jobs = [job for name in {pod.owner for pod in members} if (job := namespace.job(name))]
    return sum(job.pods_at_once for job in jobs) + max(0, gang.jobs - len(jobs)) * own.pods_at_once
