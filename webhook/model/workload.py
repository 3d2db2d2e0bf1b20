"""A pod's place in its job, as its operator's file describes it."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple

from webhook.model.endpoint import Protocol
from webhook.model.env import Env
from webhook.model.plan import Reason
from webhook.model.pod import Container, Pod

COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
# By these, operators tell Open MPI and Intel MPI of a hostfile.
HOSTFILE_VARIABLES = (
    "OMPI_MCA_orte_default_hostfile",
    "PRTE_MCA_prte_default_hostfile",
    "I_MPI_HYDRA_HOST_FILE",
    "HYDRA_HOST_FILE",
)


class Order(Enum):
    """When the role behind a name starts, seen from this pod's role."""

    EARLIER = auto()  # without this pod, and it never waits for this one
    LATER = auto()  # perhaps only once this pod has
    UNKNOWN = auto()


GroupKey = tuple[str, ...]


class Group(NamedTuple):
    """One attempt at a job: the pods that a barrier starts together."""

    key: GroupKey  # equal for all of them, and for no other pod of the namespace
    size: int = 0  # how many pods will surely be made, if this one shows it
    first_worker: str = ""  # with a size: the hostname from which the workers are numbered
    precedes_workers: bool = False  # its workers are made after it, perhaps only once it is Ready
    jobs: int = 0  # how many batch Jobs make them, if this one shows it
    is_elastic: bool = False
    is_spare: bool = False  # the job runs without this pod, which is not counted in its size
    covers_every_role: bool = False  # its operator runs nothing else, so every role is behind the barrier
    is_rendezvous: bool = False  # by its operator's design, no pod can work without the others
    is_implied: bool = False  # no operator says that these pods are one job: they only share an owner or a subdomain


class Mpi(NamedTuple):
    """For a pod that may be an MPI launcher, how its operator lists the workers."""

    hostfile_variables: tuple[str, ...] = ()
    hosts_variable: str = ""
    workers_never_wait: bool = False
    may_precede_hosts: bool = False  # a hostfile may list its own later pods, which are made only once it is Ready
    is_own_name_early: bool = False  # it resolves while the launcher is still in its init containers


class Workload(NamedTuple):
    """Every default is that of a pod about which nothing more is known."""

    pod: Pod
    kind: str  # a metric label, so never text from the pod
    job: str
    attempt: int = 0  # how often the operator has restarted the whole job
    revision: str = ""  # of its template, where a controller replaces pods one by one
    group: Group | None = None
    survives_failed_waiter: bool = True

    # For the evidence.
    has_training_operator: bool = False  # its operator is one for training, so it needs no other sign of that
    container_names: tuple[str, ...] = ()  # what the operator calls the training container
    env: Env = MappingProxyType({})  # what it gives every pod, perhaps after admission or from a ConfigMap
    host_files: Mapping[str, str] = MappingProxyType({})  # its files of hosts, each with the first of them
    protocol: Protocol | None = None  # where the operator knows better than the pod's variables
    mpi: Mpi = Mpi()
    first_pod: str = ""  # the DNS name to infer a wait for, which may be this pod's own
    follows_another_role: bool = False  # so it may be a worker, although it is the first pod of its role

    # For the owner check.
    never_waits: Reason | None = None  # why its role waits only if an annotation says so
    is_first: bool = False  # a Service made for the job's master would, by convention, select it
    may_be_bystander: bool = False  # its role may be given the master's address and not train
    services: tuple[str, ...] = ()  # that select it, by convention
    has_service_per_pod: bool = False  # and so pods' names need no subdomain
    # For `fit-leader-0-0`, whether that pod's role starts before this pod's.
    order_of: Callable[[str], Order] = lambda _: Order.UNKNOWN  # takes the first label of a name


class Operator(NamedTuple):
    """What one file of `webhook.operators` offers."""

    describe: Callable[[Pod], Workload | None]  # None for a pod that is not this operator's
    waiters: tuple[str, ...] = ()  # how the names of its own waiting init containers begin
    waiters_for_workers: tuple[str, ...] = ()  # the same, for those with which a launcher waits for its workers
    stock_address: Callable[[Container], str] = lambda _: ""  # what such a waiter waits for, if it may be replaced


def owner_name(pod: Pod, *kinds: str) -> str:
    """The name of the pod's owner of one of these kinds, or nothing."""
    return next((owner["name"] for owner in pod.metadata.owner_references if owner["kind"] in kinds), "")


def owner_uid(pod: Pod) -> str:
    return next((owner.get("uid", "") for owner in pod.metadata.owner_references), "")


def number(text: str | None) -> int | None:
    """A label or annotation that should hold a count or an index."""
    return int(text) if text and len(text) < 10 and text.isdecimal() else None


def implied_group(pod: Pod) -> Group | None:
    """Where no operator says what a job is, it is the pods of one controller, or else those of one subdomain."""
    if owner := next(iter(pod.metadata.owner_references), None):
        return Group((owner["kind"], owner["name"], owner.get("uid", "")), is_implied=True)
    return Group(("subdomain", pod.spec.subdomain), is_implied=True) if pod.spec.subdomain else None
