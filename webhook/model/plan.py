"""The plan for a pod: `Wait` or `Skip`."""

from enum import Enum
from typing import NamedTuple

from webhook.model.names import BARRIER_PEERS, HOSTFILE
from webhook.model.pod import Container, VolumeMount


class Reason(Enum):
    """Why a pod is left alone: the code for logs and metrics, the sentence, and whether to warn its creator."""

    NOT_TRAINING = "not-training", "it shows no sign of distributed training"
    NOT_A_JOB = "not-a-job", "it belongs to a Deployment or DaemonSet, or mirrors a static pod"
    NOT_A_NEW_POD = "not-a-new-pod", "the request does not create a pod"
    OPTED_OUT = "opted-out", "startgate/inject turns startgate off for it"
    ALREADY_INJECTED = "already-injected", "it already has startgate's waiter"
    OTHER_WAITER = "other-waiter", "it has a waiter of its own, or its operator sees to that"
    MASTER = "master", "it is the master, or owns the name that the others dial"
    NO_MASTER = "no-master", "its role dials no master"
    MPI_WORKER = "mpi-worker", "it is an MPI worker, which the launcher dials"
    LOCAL_ADDRESS = "local-address", "it dials localhost, an IP address, a file or a name in its hostAliases"
    UNKNOWABLE = "unknowable", "the address that it dials cannot be known before it runs", True
    AMBIGUOUS = "ambiguous", "it has several launches with different addresses", True
    MIGHT_OWN = "might-own", "it might own the name that it dials", True
    MIGHT_DEADLOCK = "might-deadlock", "the pod that it dials might not start until this one has", True
    NO_CLUSTER_DNS = "no-cluster-dns", "it does not use the cluster's DNS", True
    MESH_DNS = "mesh-dns", "its service mesh captures DNS before the proxy runs", True
    WINDOWS = "windows", "it is a Windows pod"
    DOES_NOT_FIT = (
        "does-not-fit",
        "the waiter's name is taken, it lacks a volume that the waiter mounts, or it has no room left for the waiter",
        True,
    )
    TOO_LITTLE_MEMORY = "too-little-memory", "its memory limit is too small for the waiter", True
    TOO_LARGE = "too-large", "its scripts and env references are past the limit of what is read", True
    UNREADABLE = "unreadable", "a field or script of it could not be read", True
    NOT_READY = "not-ready", "this startgate replica has no valid settings yet", True
    FAULT = "fault", "startgate hit a fault of its own, which is in its log", True

    def __init__(self, code: str, sentence: str, warns: bool = False) -> None:  # noqa: FBT001, FBT002 - enum values are positional
        self.code = code
        self.sentence = sentence
        self.warns = warns


class Target(NamedTuple):
    """A valid DNS name, and its port or 0."""

    name: str
    port: int = 0


class Hostfile(NamedTuple):
    """An MPI hostfile and the mount that holds it."""

    path: str
    mount: VolumeMount


class Options(NamedTuple):
    """How a waiter waits."""

    timeout: int = 30 * 60
    is_timeout_set: bool = False  # by someone, and so in place of every shorter limit of startgate's own
    on_timeout: str = "continue"
    check: str = "auto"
    dns_probe: bool = True


class Wait(NamedTuple):
    """Hold the pod until the targets, or the hosts in the hostfile, are there. A target's port is one to check."""

    targets: tuple[Target, ...]
    source: str  # where that was read, for people
    container: Container  # the training container
    hostfile: Hostfile | None = None
    replaces: Container | None = None  # Kubeflow's stock waiter
    is_mpi_launcher: bool = False
    own_hostname: str = ""  # the host of the hostfile that is not to be waited for, or NO_HOST
    barrier: bool = False
    options: Options = Options()
    warnings: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return (
            [target.name for target in self.targets] + [HOSTFILE] * bool(self.hostfile) + [BARRIER_PEERS] * self.barrier
        )


class Skip(NamedTuple):
    """Leave the pod alone."""

    reason: Reason
    source: str = ""
    warnings: tuple[str, ...] = ()


Decision = Wait | Skip
