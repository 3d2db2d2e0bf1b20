"""Deployments and DaemonSets, which the chart keeps away unless they carry `startgate/master`."""

from webhook.model.plan import Reason
from webhook.model.pod import Pod
from webhook.model.workload import Workload, is_owned_by


class Deployment(Workload):
    """Interchangeable pods, any of which may be behind the name that they dial."""

    kind = "Deployment"

    @classmethod
    def claims(cls, pod: Pod) -> bool:
        return is_owned_by(pod, "ReplicaSet", "DaemonSet", "Node")

    def excuse(self) -> Reason:
        return Reason.NOT_A_JOB

    def owns(self, name: str) -> bool:
        """A Service is usually named after its Deployment, and a ReplicaSet is that name and a hash."""
        deployment = self.job.removesuffix("-" + self.labels.get("pod-template-hash", ""))
        return name.partition(".")[0] == deployment or super().owns(name)
