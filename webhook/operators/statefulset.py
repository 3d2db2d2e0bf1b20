"""StatefulSets, whose pods are `<set>-<ordinal>.<service>`."""

from webhook.model.pod import Pod
from webhook.model.workload import Workload, is_owned_by


class StatefulSet(Workload):
    """The first ordinal is the master, by convention."""

    kind = "StatefulSet"

    @classmethod
    def claims(cls, pod: Pod) -> bool:
        return is_owned_by(pod, "StatefulSet")

    @property
    def is_first(self) -> bool:
        return self.pod.hostname.endswith("-0")
