"""JobSet, and Kubeflow Trainer v2, which is built on it."""

from webhook.model.candidate import Role
from webhook.model.env import Env
from webhook.model.plan import Reason
from webhook.model.pod import Pod
from webhook.model.workload import HOSTFILE_VARIABLES, Workload

_PREFIX = "jobset.sigs.k8s.io/"


class JobSet(Workload):
    """Pods are `<set>-<replicated job>-<job index>-<pod index>.<subdomain>`."""

    kind = "JobSet"
    is_training = True
    container_names = ("node",)

    @classmethod
    def claims(cls, pod: Pod) -> bool:
        return _PREFIX + "jobset-name" in pod.metadata.labels

    @property
    def job(self) -> str:
        return self.labels[_PREFIX + "jobset-name"]

    @property
    def is_first(self) -> bool:
        return self.pod.hostname.endswith("-0-0")

    @property
    def mpi_variables(self) -> tuple[str, ...]:
        return HOSTFILE_VARIABLES if self._stage == "launcher" else ()

    @property
    def _stage(self) -> str:
        return self.labels.get(_PREFIX + "replicatedjob-name", "")

    def objection(self, name: str, role: Role, env: Env, *, has_launcher: bool) -> Reason | None:
        """Addresses reach every stage, and a later stage may wait for this one through `dependsOn` or `InOrder`."""
        if reason := super().objection(name, role, env, has_launcher=has_launcher):
            return reason
        stage, *indexes = name.partition(".")[0].rsplit("-", 2)
        if stage == f"{self.job}-{self._stage}" and len(indexes) == 2:
            own_job = self.labels.get(_PREFIX + "job-index", "")
            is_earlier = (len(indexes[0]), indexes[0]) <= (len(own_job), own_job)
            return None if is_earlier else Reason.MIGHT_DEADLOCK
        takes_part = has_launcher or role is Role.CLIENT or "WORLD_SIZE" in env or "NNODES" in env
        return None if takes_part and self._is_last_stage() else Reason.MIGHT_DEADLOCK

    def _is_last_stage(self) -> bool:
        names = ("job-global-index", "job-index", "replicatedjob-replicas", "global-replicas")
        try:
            overall_index, index, replicas, overall_replicas = (int(self.labels[_PREFIX + name]) for name in names)
        except (KeyError, ValueError):
            return False
        return overall_index - index + replicas == overall_replicas
