"""Kubeflow's training-operator and the legacy pytorch-operator: each pod has a Service of its own name."""

from webhook.model.plan import Reason
from webhook.model.pod import Pod
from webhook.model.workload import Workload

_KINDS = {
    "pytorchjob-controller": "PyTorchJob",
    "pytorch-operator": "PyTorchJob",
    "tfjob-controller": "TFJob",
    "xgboostjob-controller": "XGBoostJob",
    "paddlejob-controller": "PaddleJob",
    "jaxjob-controller": "JAXJob",
}
_EXCUSES = {"master": Reason.MASTER, "chief": Reason.MASTER, "ps": Reason.NO_MASTER, "evaluator": Reason.NO_MASTER}


def _kind(pod: Pod) -> str:
    labels = pod.metadata.labels
    return _KINDS.get(labels.get("training.kubeflow.org/operator-name") or labels.get("controller-name", ""), "")


class KubeflowJob(Workload):
    """Pods are named `<job>-<replica type>-<index>`."""

    is_training = True
    container_names = ("pytorch", "tensorflow", "xgboost", "paddle", "jax")

    def __init__(self, pod: Pod) -> None:
        super().__init__(pod)
        self.kind = _kind(pod)
        self._replica_type = self._label("replica-type").lower()

    @classmethod
    def claims(cls, pod: Pod) -> bool:
        return bool(_kind(pod))

    def _label(self, name: str) -> str:
        labels = self.labels
        return labels.get(f"training.kubeflow.org/{name}") or labels.get(f"pytorch-{name}") or labels.get(name, "")

    @property
    def job(self) -> str:
        return self._label("job-name")

    @property
    def is_first(self) -> bool:
        return self._label("job-role") == "master"

    def excuse(self) -> Reason | None:
        return _EXCUSES.get(self._replica_type)

    def names_a_pod(self, name: str) -> bool:
        stem, _, index = name.partition(".")[0].rpartition("-")
        job, _, replica_type = stem.rpartition("-")
        return job == self.job and replica_type in ("master", "chief", "worker") and index.isdecimal()
