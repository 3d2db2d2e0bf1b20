"""Kubernetes Jobs. The pods of an indexed one have the hostname `<job>-<index>`."""

from webhook.model.pod import Pod
from webhook.model.workload import COMPLETION_INDEX, Gang, Operator, Workload, owner_name

_UID = "batch.kubernetes.io/controller-uid"


def describe(pod: Pod) -> Workload | None:
    job, labels = owner_name(pod, "Job"), pod.metadata.labels
    index = pod.metadata.annotations.get(COMPLETION_INDEX)
    if not job and index is None:
        return None
    # A Job with a selector of its own gives its pods no such label.
    members = {_UID: labels[_UID]} if _UID in labels else {k: v for k, v in labels.items() if k != COMPLETION_INDEX}
    return Workload(
        pod, "Job", job or pod.display_name, gang=None if index is None else Gang(members), is_first=index == "0"
    )


OPERATOR = Operator(describe)
