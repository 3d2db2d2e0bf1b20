"""MPI turns the wait around: the launcher dials the workers."""

import re
from itertools import pairwise
from pathlib import PurePosixPath

from webhook.evidence.containers import Reading
from webhook.model.dial import OTHER_HOSTS, Dial
from webhook.model.env import UNKNOWN
from webhook.model.evidence import Basis, Candidate, Evidence
from webhook.model.names import HOSTFILE
from webhook.model.plan import Hostfile, Reason, Skip, Target
from webhook.model.pod import Pod
from webhook.model.workload import Order, Workload

_MAX_HOSTS = 2000  # their names go into an annotation, and a pod's may hold 256 KiB in all
_MPI_PROGRAMS = frozenset({"mpirun", "mpiexec", "mpiexec.hydra", "horovodrun"})
_HOST_FLAGS = ("-H", "-host", "--host", "-hosts", "--hosts")
_SSH = re.compile(r"sshd|ssh start|/\.ssh")


def may_serve_ssh(pod: Pod) -> bool:
    """The keys may be the only sign of an MPI worker, whose sshd is often started by a script in the image."""
    return any(
        _SSH.search(" ".join([*each.command, *each.args, *(mount["mountPath"] for mount in each.volume_mounts)]))
        for each in pod.spec.containers
    )


def workers_of(workload: Workload, reading: Reading) -> Evidence | None:
    """The launcher's workers, or None if this container is not one."""
    if reading.only_serves_ssh:
        return None
    mpi, env = workload.mpi, reading.env
    variable = next((name for name in (*mpi.hostfile_variables, mpi.hosts_variable) if name in env), None)
    runs = [program for program in reading.programs if program.name in _MPI_PROGRAMS]
    if (variable or runs) and any("discover_hosts" in word for each in reading.programs for word in each.args):
        return _none(reading, Reason.NO_MASTER, "elastic Horovod, which starts with the workers that it has")
    if variable == mpi.hosts_variable:
        return _listed(reading, env[mpi.hosts_variable], f"env {variable}")
    if variable:
        return _in_hostfile(workload, reading, env[variable], f"env {variable}")
    if not runs or not workload.is_training:
        return None
    # In a script whose branch is unknown this pod may as well be a worker, unless its role leads that of the hosts.
    path = _host_file_in_use(workload, reading)
    if path and (runs[0].is_certain or _is_later(workload, workload.host_files[path])):
        return _in_hostfile(workload, reading, path, path)
    hosts = next((hosts for flag, hosts in pairwise(runs[0].args) if flag in _HOST_FLAGS), UNKNOWN)
    if UNKNOWN in hosts or not runs[0].is_certain:
        return None
    source = f"{runs[0].name} --host"
    if _is_later(workload, hosts):  # no operator says that these start without their launcher
        return _none(reading, Reason.MIGHT_DEADLOCK, source)
    return _listed(reading, hosts, source)


def _is_later(workload: Workload, hosts: str) -> bool:
    return workload.order_of(hosts.partition(".")[0]) is Order.LATER


def _none(reading: Reading, reason: Reason, source: str) -> Evidence:
    return Evidence(reading.container, otherwise=Skip(reason, source))


def _host_file_in_use(workload: Workload, reading: Reading) -> str:
    """The operator's file of another role's hosts, which the script names or whose variable it passes on."""
    passed = " ".join(word for program in reading.programs for word in (*program.args, *program.inputs))
    own_role = workload.pod.hostname.rpartition("-")[0]
    for path, first in list(workload.host_files.items())[:100]:
        if first.rpartition("-0.")[0] != own_role and (path in passed or first + OTHER_HOSTS in passed):
            return path
    return ""


def _in_hostfile(workload: Workload, reading: Reading, file: str, source: str) -> Evidence:
    path = PurePosixPath(file[:4096])
    config_maps = {volume["name"] for volume in workload.pod.spec.volumes if "configMap" in volume}
    mounts = [mount for mount in reading.container.volume_mounts if path.is_relative_to(mount["mountPath"])]
    mount = max(mounts, key=lambda mount: len(mount["mountPath"]), default=None)
    # Any other volume may be filled only once the launcher runs.
    if not mount or mount["name"] not in config_maps or "subPathExpr" in mount or not str(path).isprintable():
        return _none(reading, Reason.UNKNOWABLE, source)
    candidate = Candidate(Target(HOSTFILE), source, Basis.WORKER)
    return Evidence(reading.container, (candidate,), hostfile=Hostfile(str(path), mount))


def _listed(reading: Reading, listed: str, source: str) -> Evidence:
    hosts = listed.split(",", _MAX_HOSTS)
    if len(hosts) > _MAX_HOSTS or len(listed) > 2**17:
        return _none(reading, Reason.TOO_LARGE, source)
    found = [Dial(host, source).target() for host in hosts]
    if Reason.UNKNOWABLE in found:
        return _none(reading, Reason.UNKNOWABLE, source)
    names = dict.fromkeys(each.name for each in found if isinstance(each, Target))  # in `host:4`, 4 is slots
    candidates = tuple(Candidate(Target(name), source, Basis.WORKER) for name in names)
    return Evidence(reading.container, candidates, Skip(Reason.LOCAL_ADDRESS, source))
