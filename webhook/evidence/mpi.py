"""MPI turns the wait around: the launcher dials the workers, over ssh.

This file finds out whether a container is such a launcher, and who its workers are. They may be listed in a hostfile
that the operator mounts (`OMPI_MCA_orte_default_hostfile=/etc/mpi/hostfile`), in a variable (Volcano's `MPI_HOST`), or
on the command line (`mpirun -H a,b`).
"""

import re
from itertools import islice
from pathlib import PurePosixPath

from webhook.evidence.containers import ParsedContainer
from webhook.evidence.ssh import MPI_LAUNCH, only_serves_ssh, port_of_launcher, serves_ssh
from webhook.model.dns import DnsName
from webhook.model.endpoint import OTHER_HOSTS, Endpoint
from webhook.model.env import UNKNOWN
from webhook.model.evidence import Candidate, Names, Origin
from webhook.model.names import HOSTFILE, WORKERS
from webhook.model.plan import Hostfile, Reason, Skip, Target
from webhook.model.workload import Order, Workload

_MAX_HOSTS = 2000  # their names go into an annotation, and a pod's may hold 256 KiB in all
_MAX_HOST_FILES = 20
_DEEPSPEED = re.compile(r"(?<![\w.-])deepspeed(?=\s)")
_HOSTS_OPTION = re.compile(r"\s(?:-H|--?hosts?)[ =]++(\S++)")
_OTHER_SSH_LAUNCH = re.compile(r"(?:deepspeed|pdsh)\s")


def is_elastic(parsed: ParsedContainer) -> bool:
    return "discover_hosts" in parsed.script.text


def is_ssh_worker(workload: Workload, parsed: ParsedContainer) -> bool:
    """Whether it starts sshd and then idles, or shares its script with a pod that launches over ssh."""
    text = parsed.script.text
    if not serves_ssh(text) or parsed.has_launcher or not (workload.has_training_operator or parsed.is_distributed):
        return False
    return only_serves_ssh(text) or bool(MPI_LAUNCH.search(text) or _OTHER_SSH_LAUNCH.search(text))


def host_files_in_use(workload: Workload, parsed: ParsedContainer) -> dict[str, str]:
    """The operator's files of hosts that the script names, or whose variables it passes on, with their first hosts."""
    if not workload.host_files:
        return {}
    script, files = parsed.script, dict(islice(workload.host_files.items(), _MAX_HOST_FILES))
    folder = next(iter(files)).rpartition("/")[0] + "/"
    passed = " ".join([*script.words_with(folder), *script.words_with(OTHER_HOSTS)])
    may_be_any = folder + UNKNOWN in passed
    return {
        path: first for path, first in files.items() if may_be_any or path in passed or first + OTHER_HOSTS in passed
    }


def workers_of(workload: Workload, parsed: ParsedContainer) -> Names | None:
    """The launcher's workers, or None if this container is not one."""
    mpi, env, text = workload.mpi, parsed.env, parsed.script.text
    variable = next((name for name in (*mpi.hostfile_variables, mpi.hosts_variable) if name in env), None)
    launch = _launch(workload, parsed)
    if not (variable or launch) or only_serves_ssh(text):
        return None
    if is_elastic(parsed):
        return _none(parsed, Reason.NO_MASTER, "elastic Horovod, which starts with the workers that it has")
    if variable == mpi.hosts_variable:
        return _listed(parsed, env[mpi.hosts_variable], f"env {variable}", Origin.WORKER)
    if variable:
        return _in_hostfile(workload, parsed, env[variable], f"env {variable}")
    if workload.group and workload.group.precedes_workers:  # no list: its workers are the rest of its group
        candidate = Candidate(Target(WORKERS), "its launcher", Origin.WORKER)
        return Names(parsed.container, (candidate,), ssh_port=port_of_launcher(parsed) or "auto")
    return _of_command(workload, parsed, launch) if launch else None


def _launch(workload: Workload, parsed: ParsedContainer) -> re.Match[str] | None:
    """Where the script starts processes on other pods. DeepSpeed does so only with a hostfile."""
    script = parsed.script
    if script.given("--hostfile") and not script.given("--no-ssh") and (deepspeed := _DEEPSPEED.search(script.text)):
        return deepspeed
    return MPI_LAUNCH.search(script.text) if workload.has_training_operator else None


def _of_command(workload: Workload, parsed: ParsedContainer, launch: re.Match[str]) -> Names | None:
    """The hosts of a launch that the user wrote, such as `mpirun -H $(cat /etc/volcano/worker.host)`.

    All pods may share one script, with the launch in an `if`. Such a launch counts only where it lists a role that
    does not start before this pod's, since this pod is then the launcher.
    """
    script, own_role = parsed.script, DnsName(workload.pod.hostname).stem
    is_certain = not script.may_skip(launch.start())
    for path, first in host_files_in_use(workload, parsed).items():
        host = DnsName(first)
        if host.stem != own_role and (is_certain or workload.order_of(host.first) is not Order.EARLIER):
            return _in_hostfile(workload, parsed, path, path)
    if is_certain and launch[0] == "deepspeed":
        return _in_hostfile(workload, parsed, script.get("--hostfile"), "deepspeed --hostfile", Origin.TYPED_WORKER)
    if not is_certain or not (option := _HOSTS_OPTION.search(script.text, launch.end())):
        return None
    hosts = script.fill(option[1]) if "$" in option[1] else option[1].strip("\"'")
    return None if UNKNOWN in hosts else _listed(parsed, hosts, f"{launch[0]} --host", Origin.TYPED_WORKER)


def _none(parsed: ParsedContainer, reason: Reason, source: str) -> Names:
    return Names(parsed.container, otherwise=Skip(reason, source))


def _in_hostfile(
    workload: Workload, parsed: ParsedContainer, file: str, source: str, origin: Origin = Origin.WORKER
) -> Names:
    path = PurePosixPath(file[:4096])
    config_maps = {volume["name"] for volume in workload.pod.spec.volumes if "configMap" in volume}
    mounts = [mount for mount in parsed.container.volume_mounts if f"{path}/".startswith(_folder(mount["mountPath"]))]
    mount = max(mounts, key=lambda mount: len(mount["mountPath"]), default=None)
    # Any other volume may be filled only once the launcher runs.
    if not mount or mount["name"] not in config_maps or "subPathExpr" in mount or not str(path).isprintable():
        return _none(parsed, Reason.UNKNOWABLE, source)
    candidate = Candidate(Target(HOSTFILE), source, origin)
    return Names(parsed.container, (candidate,), hostfile=Hostfile(str(path), mount), ssh_port=port_of_launcher(parsed))


def _folder(path: str) -> str:
    return path.rstrip("/") + "/"


def _listed(parsed: ParsedContainer, listed: str, source: str, origin: Origin) -> Names:
    hosts = listed.split(",", _MAX_HOSTS)
    if len(hosts) > _MAX_HOSTS or len(listed) > 2**17:
        return _none(parsed, Reason.TOO_LARGE, source)
    found = [Endpoint(host).target() for host in hosts]
    if Reason.UNKNOWABLE in found:
        return _none(parsed, Reason.UNKNOWABLE, source)
    names = dict.fromkeys(each.name for each in found if isinstance(each, Target))  # in `host:4`, 4 is slots
    candidates = tuple(Candidate(Target(name), source, origin) for name in names)
    return Names(parsed.container, candidates, Skip(Reason.LOCAL_ADDRESS, source), ssh_port=port_of_launcher(parsed))
