"""The owner check: a pod waits for a name only if that is surely another pod's, which can start without this one.

Every candidate comes through here, whatever its source. This alone keeps an owner from waiting for itself, and
waits from forming a ring.
"""

from webhook.evidence.mpi import may_serve_ssh
from webhook.model.dial import Role
from webhook.model.evidence import Basis, Candidate, Evidence
from webhook.model.plan import Reason
from webhook.model.workload import Order, Workload


def check_owners(workload: Workload, evidence: Evidence) -> dict[Candidate, Reason | None]:
    """For each candidate, why the pod must not wait for it, or None if it may."""
    is_a_master = any(_is_own(workload, name) for name in evidence.masters)
    if not all(each.takes_part for each in evidence.candidates) and may_serve_ssh(workload.pod):
        workload = workload._replace(may_be_bystander=True)  # the master may be an MPI launcher that waits for this pod
    return {each: _refusal(workload, each, is_a_master=is_a_master) for each in evidence.candidates}


def _refusal(workload: Workload, candidate: Candidate, *, is_a_master: bool) -> Reason | None:
    name, basis = candidate.target.name, candidate.basis
    peer = _order_of_peer(workload, name)
    if workload.never_waits and basis is not Basis.ANNOTATION:
        return workload.never_waits
    if _is_own(workload, name):
        return Reason.MASTER
    if basis is Basis.WORKER:
        if peer is not None:  # its peers have the same list
            return Reason.MPI_WORKER
        return Reason.MASTER if is_a_master and not workload.mpi.workers_never_wait else None
    if basis is Basis.ANNOTATION and peer is None and _is_in_another_namespace(workload, name):
        return None
    if candidate.role is Role.LISTENER:
        return Reason.MIGHT_OWN if basis is Basis.ANNOTATION else Reason.MASTER
    if peer is not None:
        # Waits that only point backwards form no ring, and suit controllers that start pods in order.
        return None if peer is Order.EARLIER else Reason.MIGHT_DEADLOCK
    return _refusal_of_another_role(workload, candidate, is_a_master=is_a_master)


def _refusal_of_another_role(workload: Workload, candidate: Candidate, *, is_a_master: bool) -> Reason | None:
    """The name is no peer's, so it is that of a pod in another role, or of a Service."""
    name, role = candidate.target.name, candidate.role
    is_asked_for = candidate.basis in (Basis.ANNOTATION, Basis.RULE)
    order = workload.order_of(name.partition(".")[0])
    if not is_asked_for and order is Order.LATER:
        return Reason.MIGHT_DEADLOCK
    if workload.may_be_bystander and not candidate.takes_part:  # the master may start only once this pod has ended
        return Reason.MIGHT_DEADLOCK
    if order is Order.EARLIER:
        return None
    if is_a_master or candidate.basis is Basis.MENTIONED:  # that pod may be waiting for this one
        return Reason.MIGHT_OWN
    if role is Role.CLIENT or _is_one_pods(workload, name):
        return None
    # A Service may select this very pod. Whoever asked for the name, or a store such as etcd, is trusted that it
    # does not, unless this looks like the pod that it would select.
    looks_first = workload.is_first or (role is Role.MAY_LISTEN and not any(_numbered(workload.pod.hostname)[1]))
    return None if (is_asked_for or role is Role.OUTSIDER) and not looks_first else Reason.MIGHT_OWN


def _is_own(workload: Workload, name: str) -> bool:
    pod = workload.pod
    return name.partition(".")[0] in (pod.spec.hostname, pod.metadata.name.partition(".")[0], *workload.services)


def _numbered(name: str) -> tuple[str, list[int]]:
    """`set-node-0-3.set` as `set-node` and [0, 3]."""
    words, indexes = name.partition(".")[0][:63].split("-"), list[int]()
    while words and words[-1].isdecimal():
        indexes.insert(0, int(words.pop()))
    return "-".join(words), indexes


def _order_of_peer(workload: Workload, name: str) -> Order | None:
    """Peers have names that differ only in their last numbers. None for any other name."""
    stem, indexes = _numbered(name)
    for own_stem, own_indexes in map(_numbered, (workload.pod.spec.hostname, workload.pod.metadata.name)):
        if stem == own_stem and len(indexes) == len(own_indexes):
            return Order.EARLIER if indexes < own_indexes else Order.LATER
    return None


def _is_one_pods(workload: Workload, name: str) -> bool:
    """Whether the name is surely that of one pod, and not of a Service that may select any."""
    pod, labels = workload.pod, name.rstrip(".").split(".")
    if workload.has_service_per_pod:
        stem, indexes = _numbered(name)
        return stem == f"{workload.job}-worker" and bool(indexes)
    if labels[3:4] == ["svc"] or labels[2:] == [pod.metadata.namespace]:  # host.service.namespace
        return True
    return labels[1:2] == [pod.spec.subdomain] != [pod.metadata.namespace]  # `x.namespace` is how a Service is written


def _is_in_another_namespace(workload: Workload, name: str) -> bool:
    pod, domain = workload.pod, name.rstrip(".").split(".")[1:]
    return bool(domain) and domain[0] != pod.spec.subdomain and pod.metadata.namespace not in domain[:2]
