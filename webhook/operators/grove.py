"""Grove, which NVIDIA Dynamo runs on. Pods have the hostname `<clique>-<index>`, and each clique is a role."""

from webhook.model.pod import Pod
from webhook.model.workload import Operator, Workload


def describe(pod: Pod) -> Workload | None:
    labels = pod.metadata.labels
    if not (clique := labels.get("grove.io/podclique")):
        return None
    job = labels.get("app.kubernetes.io/part-of", clique)
    return Workload(pod, "PodCliqueSet", job, is_training=True, is_first=pod.hostname.endswith("-0"))


OPERATOR = Operator(describe, waiters=("wait-for-leader-mp",))  # Dynamo's, which it also adds to a LeaderWorkerSet
