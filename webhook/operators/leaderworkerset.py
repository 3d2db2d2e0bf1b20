"""LeaderWorkerSet, before or after its own webhook. A leader is `<set>-<group>`, and its workers `<leader>-<index>`."""

from webhook.model.env import UNKNOWN
from webhook.model.plan import Reason
from webhook.model.pod import Pod
from webhook.model.workload import Group, Operator, Order, Workload, number

PREFIX = "leaderworkerset.sigs.k8s.io/"


def describe(pod: Pod) -> Workload | None:
    metadata = pod.metadata
    if (name := metadata.labels.get(PREFIX + "name")) is None:
        return None
    # Only workers name their leader, in an annotation that is there from the start.
    leader = metadata.annotations.get(PREFIX + "leader-name", "")
    is_worker = bool(leader) and metadata.labels.get(PREFIX + "worker-index") != "0"
    leader = leader if is_worker else pod.hostname
    size = metadata.annotations.get(PREFIX + "size", UNKNOWN)
    address = f"{leader}.{pod.spec.subdomain}.{metadata.namespace}".rstrip(".")
    # Under `startupPolicy: LeaderReady`, which no pod shows, a leader's workers are not sure to come.
    precedes_workers = not is_worker and size != "1"
    sure_size = 0 if precedes_workers else number(size) or 0
    revision = metadata.labels.get(PREFIX + "template-revision-hash", "")
    return Workload(
        pod,
        "LeaderWorkerSet",
        name,
        group=Group(
            ("LeaderWorkerSet", leader, revision),
            size=sure_size,
            first_worker=f"{leader}-1",
            precedes_workers=precedes_workers,
            is_rendezvous=True,
        ),
        survives_failed_waiter=False,  # one restarted init container recreates the whole group
        has_training_operator=True,
        env={
            "LWS_LEADER_ADDRESS": address,
            "LWS_GROUP_SIZE": size,
            "LWS_WORKER_INDEX": pod.hostname.rpartition("-")[2] if is_worker else "0",
        },
        first_pod=address,
        never_waits=None if is_worker else Reason.MASTER,
        order_of=lambda host: Order.EARLIER if host == leader else Order.UNKNOWN,
    )


OPERATOR = Operator(describe)
