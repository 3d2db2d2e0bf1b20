"""The second question: is this pod the owner of that name? Each kind of workload refines this base."""

from typing import ClassVar, NamedTuple

from webhook.model.candidate import Dial, Role
from webhook.model.env import Env
from webhook.model.plan import Reason
from webhook.model.pod import Pod

HOSTFILE_VARIABLES = (
    "OMPI_MCA_orte_default_hostfile",
    "PRTE_MCA_prte_default_hostfile",
    "I_MPI_HYDRA_HOST_FILE",
    "HYDRA_HOST_FILE",
)


class Gang(NamedTuple):
    """The pods that a barrier starts together: those of the namespace with all these labels."""

    labels: dict[str, str]
    size: int = 0  # 0 where the Job that owns the pod has to tell
    jobs: int = 1  # how many Jobs like that one make up the gang


class Workload:
    """A pod in its job. The base class is a bare pod, about which nothing more is known."""

    kind = "Pod"  # a metric label, so never text from the pod
    is_training: ClassVar[bool] = False  # whether the kind is a sign of training in itself
    container_names: ClassVar[tuple[str, ...]] = ()  # what its operator calls the training container
    workers_never_wait: ClassVar[bool] = False
    survives_failed_waiter: ClassVar[bool] = True

    def __init__(self, pod: Pod) -> None:
        self.pod = pod
        self.labels = pod.metadata.labels

    @classmethod
    def claims(cls, pod: Pod) -> bool:  # noqa: ARG003 - the last resort claims any pod
        return True

    @property
    def job(self) -> str:
        owners = self.pod.metadata.owner_references
        return owners[0]["name"] if owners else self.pod.display_name

    @property
    def attempt(self) -> int:
        """How often the operator has restarted the whole job, where its pods say so."""
        return 0

    @property
    def gang(self) -> Gang | None:
        """None for a kind that has no barrier."""
        return None

    @property
    def is_first(self) -> bool:
        """Whether a Service made for the job's master would, by convention, select this pod."""
        return False

    @property
    def mpi_variables(self) -> tuple[str, ...]:
        """If this pod may be an MPI launcher, the variables that its operator lists the workers in."""
        return ()

    def excuse(self) -> Reason | None:
        """Why this pod never waits, whatever it dials."""
        return None

    def promised_env(self) -> Env:
        """Variables that the operator's own webhook adds, perhaps after ours."""
        return {}

    def implied_dial(self, args: list[str], env: Env) -> Dial | None:  # noqa: ARG002 - for subclasses
        """An address that this kind gives its pods, where no launcher or convention names one."""
        return None

    def owns(self, name: str) -> bool:
        return name.partition(".")[0] in (self.pod.spec.hostname, self.pod.metadata.name.partition(".")[0])

    def distance_to_peer(self, name: str) -> int | None:
        """For `job-1` seen from `job-3`, -2. None for a name that is not numbered as this pod is."""
        stem, _, ordinal = name.partition(".")[0].rpartition("-")
        for own in (self.pod.spec.hostname, self.pod.metadata.name):
            own_stem, _, own_ordinal = own[:63].rpartition("-")
            if stem == own_stem and ordinal.isdecimal() and own_ordinal.isdecimal():
                return int(ordinal) - int(own_ordinal)
        return None

    def names_a_pod(self, name: str) -> bool:
        """Whether the name is surely that of one pod, and not of a Service that may select any."""
        labels, namespace = name.split("."), self.pod.metadata.namespace
        if labels[3:4] == ["svc"] or labels[2:] == [namespace]:  # host.service.namespace
            return True
        return labels[1:2] == [self.pod.spec.subdomain] != [namespace]  # `x.namespace` is how a Service is written

    def objection(self, name: str, role: Role, env: Env, *, has_launcher: bool) -> Reason | None:  # noqa: ARG002 - for subclasses
        """Why this pod must not wait for a name that it dials. Waiting needs proof that another pod owns it."""
        if role is Role.LISTENER or self.owns(name):
            return Reason.MASTER
        if (distance := self.distance_to_peer(name)) is not None:
            # Waits that only point backwards form no ring, and suit controllers that start pods in order.
            return None if distance < 0 else Reason.MIGHT_DEADLOCK
        if role is Role.CLIENT or self.names_a_pod(name) or (role is Role.OUTSIDER and not self.is_first):
            return None
        return Reason.MIGHT_OWN


def is_owned_by(pod: Pod, *kinds: str) -> bool:
    return any(owner["kind"] in kinds for owner in pod.metadata.owner_references)
