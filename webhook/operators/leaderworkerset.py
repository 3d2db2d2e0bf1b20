"""LeaderWorkerSet, before or after its own webhook."""

from webhook.model.candidate import Dial, Role
from webhook.model.env import UNKNOWN, Env
from webhook.model.plan import Reason
from webhook.model.pod import Pod
from webhook.model.workload import Workload

_PREFIX = "leaderworkerset.sigs.k8s.io/"
_ADDRESS = "LWS_LEADER_ADDRESS"


class LeaderWorkerSet(Workload):
    """Only workers name their leader, in an annotation that is there from the start."""

    kind = "LeaderWorkerSet"
    is_training = True
    survives_failed_waiter = False  # one restarted init container recreates the whole group

    @classmethod
    def claims(cls, pod: Pod) -> bool:
        return _PREFIX + "name" in pod.metadata.labels

    @property
    def job(self) -> str:
        return self.labels[_PREFIX + "name"]

    @property
    def _leader(self) -> str:
        return self.pod.metadata.annotations.get(_PREFIX + "leader-name", "")

    def excuse(self) -> Reason | None:
        return None if self._leader and self.labels.get(_PREFIX + "worker-index") != "0" else Reason.MASTER

    def promised_env(self) -> Env:
        metadata = self.pod.metadata
        return {
            _ADDRESS: f"{self._leader}.{self.pod.spec.subdomain}.{metadata.namespace}".rstrip("."),
            "LWS_GROUP_SIZE": metadata.annotations.get(_PREFIX + "size", UNKNOWN),
            "LWS_WORKER_INDEX": self.pod.hostname.rpartition("-")[2],
        }

    def implied_dial(self, args: list[str], env: Env) -> Dial | None:
        """Every pod is given the address. Those that pass it on, in an argument or a variable, are taken to dial it."""
        address = env.get(_ADDRESS) or UNKNOWN
        passed = [*args, *(value for name, value in env.items() if name != _ADDRESS)]
        is_used = UNKNOWN not in address and any(address in value for value in passed)
        return Dial(address, f"env {_ADDRESS}", Role.CLIENT) if is_used else None

    def names_a_pod(self, name: str) -> bool:
        return name.partition(".")[0] == self._leader
