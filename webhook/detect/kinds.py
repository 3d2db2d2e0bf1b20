"""The kinds of workload that startgate knows."""

from webhook.detect.pod import Pod
from webhook.detect.workload import Workload
from webhook.detect.workloads import (
    job,
    jobset,
    kubeflow,
    leaderworkerset,
    mpi,
    ray,
    services,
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
    services.Service,
)


def identify(pod: Pod) -> Workload:
    for kind in KINDS:
        if kind.claims(pod):
            return kind(pod)
    return Workload(pod)
