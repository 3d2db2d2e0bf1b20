"""MPI turns the wait around: the launcher dials the workers."""

from pathlib import PurePosixPath

from webhook.evidence.conventions import from_env
from webhook.evidence.launch import Launch
from webhook.model.candidate import Dial
from webhook.model.plan import Decision, Hostfile, Reason, Skip, Target, Wait
from webhook.model.workload import Workload

_MAX_HOSTS = 2000  # their names go into an annotation, and a pod's may hold 256 KiB in all


def launcher_wait(workload: Workload, launch: Launch) -> Decision | None:
    """The launcher's wait for its workers, or None if this container is not one."""
    variable = next((name for name in workload.mpi_variables if name in launch.env), None)
    if not variable or launch.only_serves_ssh:
        return None
    source = f"env {variable}"
    if not workload.workers_never_wait and _is_also_the_master(workload, launch):
        return Skip(Reason.MASTER)
    if any("discover_hosts" in word for word in launch.argv):
        return Skip(Reason.NO_MASTER, "elastic Horovod, which starts with the workers that it has")
    if variable == "MPI_HOST":
        return _listed_hosts(workload, launch, source)
    path = PurePosixPath(launch.env[variable][:4096])
    config_maps = {volume["name"] for volume in workload.pod.spec.volumes if "configMap" in volume}
    mounts = [mount for mount in launch.container.volume_mounts if path.is_relative_to(mount["mountPath"])]
    mount = max(mounts, key=lambda mount: len(mount["mountPath"]), default=None)
    # Any other volume may be filled only once the launcher runs.
    if not mount or mount["name"] not in config_maps or "subPathExpr" in mount or not str(path).isprintable():
        return Skip(Reason.UNKNOWABLE, source)
    return Wait((), source, launch.container, Hostfile(str(path), mount), is_mpi_launcher=True)


def _is_also_the_master(workload: Workload, launch: Launch) -> bool:
    """Then its workers may be waiting for it."""
    dials = filter(None, [*launch.dials, from_env(launch.env, is_training=True)])
    return any(isinstance(target := dial.target(), Target) and workload.owns(target.name) for dial in dials)


def _listed_hosts(workload: Workload, launch: Launch, source: str) -> Decision:
    hosts = launch.env["MPI_HOST"].split(",", _MAX_HOSTS)
    if len(hosts) > _MAX_HOSTS or len(launch.env["MPI_HOST"]) > 2**17:
        return Skip(Reason.TOO_LARGE, source)
    found = [Dial(host, source).target() for host in hosts]
    if Reason.UNKNOWABLE in found:
        return Skip(Reason.UNKNOWABLE, source)
    # In `host:4` the number is slots, not a port.
    names = dict.fromkeys(each.name for each in found if isinstance(each, Target) and not workload.owns(each.name))
    if any(workload.distance_to_peer(name) is not None for name in names):
        return Skip(Reason.MPI_WORKER, source)  # its peers have the same list
    if not names:
        return Skip(Reason.LOCAL_ADDRESS, source)
    return Wait(tuple(map(Target, names)), source, launch.container, is_mpi_launcher=True)
