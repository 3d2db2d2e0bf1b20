"""Volcano Jobs, with the pytorch, tensorflow or mpi plugin."""

from webhook.model.candidate import Role
from webhook.model.env import Env
from webhook.model.plan import Reason
from webhook.model.pod import Pod
from webhook.model.workload import Workload


class VolcanoJob(Workload):
    """Pods are `<job>-<task>-<index>.<job>`, and tasks have any names."""

    kind = "VolcanoJob"
    is_training = True

    @classmethod
    def claims(cls, pod: Pod) -> bool:
        return "volcano.sh/job-name" in pod.metadata.labels

    @property
    def job(self) -> str:
        return self.labels["volcano.sh/job-name"]

    @property
    def is_first(self) -> bool:
        return self.pod.metadata.name.endswith("-0")

    @property
    def mpi_variables(self) -> tuple[str, ...]:
        return ("MPI_HOST",)  # which the plugin gives to the launcher alone

    def objection(self, name: str, role: Role, env: Env, *, has_launcher: bool) -> Reason | None:
        """MASTER_ADDR also reaches tasks that the master depends on. Those are given no rank."""
        takes_part = has_launcher or role is Role.CLIENT or self.distance_to_peer(name) is not None
        reason = super().objection(name, role, env, has_launcher=has_launcher)
        return reason or (None if takes_part else Reason.MIGHT_DEADLOCK)
