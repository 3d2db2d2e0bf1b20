"""What would keep a waiter from running, or from ever seeing the name."""

from typing import Any

from webhook.decision import mesh
from webhook.model.plan import Reason
from webhook.model.pod import Pod, Spec

_OS_LABELS = ("kubernetes.io/os", "beta.kubernetes.io/os")


def obstacle(pod: Pod) -> Reason | None:
    if _is_windows(pod.spec):
        return Reason.WINDOWS
    if not _has_cluster_dns(pod.spec):
        return Reason.NO_CLUSTER_DNS
    return Reason.MESH_DNS if mesh.blocks_dns(pod) else None


def _has_cluster_dns(spec: Spec) -> bool:
    if spec.dns_policy == "None":
        return any("svc" in domain.split(".") for domain in (spec.dns_config or {}).get("searches", ()))
    return spec.dns_policy == "ClusterFirstWithHostNet" or (spec.dns_policy != "Default" and not spec.host_network)


def _is_windows(spec: Spec) -> bool:
    if spec.os:
        return spec.os.get("name") == "windows"
    if spec.node_selector and any(spec.node_selector.get(label) == "windows" for label in _OS_LABELS):
        return True
    return bool(spec.affinity) and _allows_windows((spec.affinity or {}).get("nodeAffinity"))


def _allows_windows(affinity: Any) -> bool:  # noqa: ANN401 - any JSON
    """Whether a term anywhere in a node affinity asks for Windows."""
    if isinstance(affinity, dict):
        if affinity.get("key") in _OS_LABELS:
            return ("windows" if affinity.get("operator") == "In" else "linux") in affinity.get("values", ())
        affinity = list(affinity.values())
    return isinstance(affinity, list) and any(map(_allows_windows, affinity))
