"""KubeRay, which has a waiter of its own."""

from webhook.model.plan import Reason
from webhook.model.pod import Pod
from webhook.model.workload import Workload


class Ray(Workload):
    """Never touched, even where its waiter is turned off."""

    kind = "RayCluster"

    @classmethod
    def claims(cls, pod: Pod) -> bool:
        labels = pod.metadata.labels
        return "ray.io/is-ray-node" in labels or "ray.io/cluster" in labels or "ray.io/node-type" in labels

    def excuse(self) -> Reason:
        return Reason.OTHER_WAITER
