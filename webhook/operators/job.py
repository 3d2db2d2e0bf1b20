"""Kubernetes Jobs. The pods of an indexed one have the hostname `<job>-<index>`."""

from webhook.model.pod import Pod
from webhook.model.workload import Workload, is_owned_by

_INDEX = "batch.kubernetes.io/job-completion-index"


class Job(Workload):
    """Index 0 is the master, by convention."""

    kind = "Job"

    @classmethod
    def claims(cls, pod: Pod) -> bool:
        return is_owned_by(pod, "Job") or _INDEX in pod.metadata.annotations

    @property
    def is_first(self) -> bool:
        return self.pod.metadata.annotations.get(_INDEX) == "0"
