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
    own = namespace.job(asker.owner)
    each = gang.size or (own.pods_at_once if own and own.uid == asker.owner_uid else 0)
    key = (*gang.labels.items(), gang.jobs, each)
    if key not in namespace.memo:
        earlier, namespace.keys_read = namespace.keys_read, set()
        namespace.memo[key] = _Count(*_count(gang, each, namespace), namespace.keys_read)
        namespace.keys_read = earlier
    count = cast("_Count", namespace.memo[key])
    namespace.keys_read |= count.keys_read
    return None if count.is_alone and gang.size and waited >= ALONE_SECONDS else count.verdict


def _count(gang: Gang, each: int, namespace: Namespace) -> tuple[Verdict | None, bool]:
    """`each` is how many pods the asker's Job or group can have now. Jobs still to be made count as many."""
    members = namespace.labelled(gang.labels)
    live = [pod for pod in members if pod.is_live]
    if any(pod.progress.cause is Cause.RUNNING or (pod.waiter and pod.waiter.has_passed) for pod in live):
        return None, False
    jobs = namespace.jobs_making(gang.labels) if gang.jobs > 1 else []
    size = sum(job.pods_at_once for job in jobs) + max(0, gang.jobs - len(jobs)) * each
    late = [pod for pod in live if not (pod.waiter and pod.waiter.is_running)]
    if (arrived := len(live) - len(late)) >= size:
        return None, False
    first = min(late, key=lambda pod: pod.name, default=None)
    why = f"{first.hostname}{first.progress.text}" if first else "the others do not exist yet"
    return Verdict(Advice.HOLD, Cause.BARRIER, f"{arrived} of {size} pods are at the barrier; {why}"), len(members) == 1
