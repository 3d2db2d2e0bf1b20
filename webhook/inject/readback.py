"""What a pod's waiter was told, read back from the pod, whichever version of startgate patched it."""

from itertools import pairwise
from pathlib import PurePosixPath

from webhook.model.names import WAITER_NAME
from webhook.model.plan import Hostfile
from webhook.model.pod import Container, Pod


def waiter_of(pod: Pod) -> Container | None:
    return next((each for each in pod.spec.init_containers if each.name == WAITER_NAME), None)


def waiter_option(pod: Pod, option: str) -> str:
    """The value after `--OPTION`, or nothing."""
    waiter = waiter_of(pod)
    return dict(pairwise(waiter.args if waiter else ())).get(f"--{option}", "").replace("$$", "$")


def waiter_hostfile(pod: Pod) -> Hostfile | None:
    waiter, path = waiter_of(pod), waiter_option(pod, "hostfile")
    if not waiter or not path:
        return None
    mounts = [mount for mount in waiter.volume_mounts if PurePosixPath(path).is_relative_to(mount["mountPath"])]
    return Hostfile(path, max(mounts, key=lambda mount: len(mount["mountPath"]))) if mounts else None
