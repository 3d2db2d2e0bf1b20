"""MPIJob, where the launcher dials the workers."""

from webhook.model.plan import Reason
from webhook.model.pod import Pod
from webhook.model.workload import HOSTFILE_VARIABLES, Workload

_OPERATOR = "training.kubeflow.org/operator-name"
_V1 = "mpijob-controller"  # reaches workers with `kubectl exec`, and makes no DNS names


class MPIJob(Workload):
    """mpi-operator's v2beta1, and the training-operator's v1."""

    kind = "MPIJob"
    is_training = True
    workers_never_wait = True

    @classmethod
    def claims(cls, pod: Pod) -> bool:
        return pod.metadata.labels.get(_OPERATOR) in ("mpi-operator", _V1)

    @property
    def job(self) -> str:
        return self.labels.get("training.kubeflow.org/job-name", "")

    @property
    def mpi_variables(self) -> tuple[str, ...]:
        return HOSTFILE_VARIABLES

    def excuse(self) -> Reason | None:
        if self.labels.get("training.kubeflow.org/job-role") not in ("launcher", "master"):
            return Reason.MPI_WORKER
        return Reason.NO_MASTER if self.labels[_OPERATOR] == _V1 else None
