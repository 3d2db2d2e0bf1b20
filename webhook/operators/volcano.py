"""Volcano Jobs. Pods are `<job>-<task>-<index>.<job>`, and each task is a role with a name of the user's choice."""

import re

from webhook.model.dial import OTHER_HOSTS
from webhook.model.pod import Pod
from webhook.model.workload import Mpi, Operator, Order, Workload, number

_PREFIX = "volcano.sh/"
_HOSTS_VARIABLE = re.compile(r"VC_(\w{1,63})_HOSTS", re.ASCII)
_LEADING_TASK = re.compile("master|leader|head|chief")


def describe(pod: Pod) -> Workload | None:
    metadata = pod.metadata
    if (job := metadata.labels.get(_PREFIX + "job-name")) is None:
        return None
    task = metadata.labels.get(_PREFIX + "task-spec") or metadata.annotations.get(_PREFIX + "task-spec", "")
    first_hosts = _first_hosts(pod, job)

    def order_of(host: str) -> Order:
        """Tasks have no order, so go by their names: others may wait for a master, but it does not wait for them."""
        if not host.startswith(f"{job}-") or not host.rpartition("-")[2].isdecimal():
            return Order.UNKNOWN
        leads = bool(_LEADING_TASK.search(task)), bool(_LEADING_TASK.search(host.removeprefix(job)))
        return {(False, True): Order.EARLIER, (True, False): Order.LATER}.get(leads, Order.UNKNOWN)

    return Workload(
        pod,
        "VolcanoJob",
        job,
        attempt=number(metadata.annotations.get(_PREFIX + "job-version")) or 0,
        is_training=True,
        env={f"VC_{name}_HOSTS": host + OTHER_HOSTS for name, host in first_hosts.items()},
        host_files={f"/etc/volcano/{name.lower()}.host": host for name, host in first_hosts.items()},
        mpi=Mpi(hosts_variable="MPI_HOST"),  # which the mpi plugin gives to the launcher alone
        is_first=metadata.name.endswith("-0"),
        # The pytorch plugin also gives MASTER_ADDR to tasks that the master depends on.
        may_be_bystander="work" not in task or not any(container.has_device for container in pod.spec.containers),
        order_of=order_of,
    )


def _first_hosts(pod: Pod, job: str) -> dict[str, str]:
    """The svc plugin lists each task's hosts in a ConfigMap, under the task's name with underscores for dashes."""
    if (pod.spec.hostname, pod.spec.subdomain) != (pod.metadata.name, job):
        return {}  # the templates set names of their own
    found = (
        _HOSTS_VARIABLE.fullmatch(variable["name"])
        for container in pod.spec.containers
        for variable in container.env
        if "valueFrom" in variable
    )
    return {match[1]: f"{job}-{match[1].lower().replace('_', '-')}-0.{job}" for match in found if match}


OPERATOR = Operator(describe, waiters=("wait-for-master",))
