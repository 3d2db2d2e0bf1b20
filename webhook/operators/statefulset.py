"""StatefulSets, whose pods are `<set>-<ordinal>.<service>`."""

from webhook.model.pod import Pod
from webhook.model.workload import Operator, Workload, owner_name


def describe(pod: Pod) -> Workload | None:
    name = owner_name(pod, "StatefulSet")
    return Workload(pod, "StatefulSet", name, is_first=pod.hostname.endswith("-0")) if name else None


OPERATOR = Operator(describe)
