"""LeaderWorkerSet, before or after its own webhook. A leader is `<set>-<group>`, and its workers `<leader>-<index>`."""

from webhook.model.env import UNKNOWN
from webhook.model.plan import Reason
from webhook.model.pod import Pod
from webhook.model.workload import Gang, Operator, Order, Workload, number

_PREFIX = "leaderworkerset.sigs.k8s.io/"


def describe(pod: Pod) -> Workload | None:
    metadata = pod.metadata
    if (name := metadata.labels.get(_PREFIX + "name")) is None:
        return None
    # Only workers name their leader, in an annotation that is there from the start.
    leader = metadata.annotations.get(_PREFIX + "leader-name", "")
    is_worker = bool(leader) and metadata.labels.get(_PREFIX + "worker-index") != "0"
    leader = leader if is_worker else pod.hostname
    size = metadata.annotations.get(_PREFIX + "size", UNKNOWN)
    group = {_PREFIX + "name": name, _PREFIX + "group-index": leader.rpartition("-")[2]}
    return Workload(
        pod,
        "LeaderWorkerSet",
        name,
        gang=Gang(group, size=number(size) or 1),
        survives_failed_waiter=False,  # one restarted init container recreates the whole group
        is_training=True,
        env={
            "LWS_LEADER_ADDRESS": f"{leader}.{pod.spec.subdomain}.{metadata.namespace}".rstrip("."),
            "LWS_GROUP_SIZE": size,
            "LWS_WORKER_INDEX": pod.hostname.rpartition("-")[2] if is_worker else "0",
        },
        never_waits=None if is_worker else Reason.MASTER,
        order_of=lambda host: Order.EARLIER if host == leader else Order.UNKNOWN,
    )


OPERATOR = Operator(describe)
