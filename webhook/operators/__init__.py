"""The kinds of workload that startgate knows."""

from webhook.model.pod import Pod
from webhook.model.workload import Workload
from webhook.operators import (
    deployment,
    job,
    jobset,
    kubeflow,
    leaderworkerset,
    mpi,
    ray,
    statefulset,
    volcano,
)

# The first to claim a pod has it, so an operator stands before the Job or StatefulSet that it builds on.
KINDS: tuple[type[Workload], ...] = (
    ray.Ray,
    mpi.MPIJob,
    kubeflow.KubeflowJob,
    jobset.JobSet,
    leaderworkerset.LeaderWorkerSet,
    volcano.VolcanoJob,
    job.Job,
    statefulset.StatefulSet,
    deployment.Deployment,
)


def identify(pod: Pod) -> Workload:
    for kind in KINDS:
        if kind.claims(pod):
            return kind(pod)
    return Workload(pod)
