"""Waiters that a pod may have already."""

import re

from webhook.config.load import Config
from webhook.model.candidate import Dial
from webhook.model.names import WAITER_NAME, WAITS_FOR
from webhook.model.plan import Reason, Target
from webhook.model.pod import Container, Pod

_KUBEFLOW = "init-pytorch"
_OTHERS = ("wait-for-master", "wait-gcs-ready")  # Volcano's and KubeRay's
# Kubeflow's two stock loops, endless and bounded, compared without their white space.
_STOCK_SCRIPT = re.compile(
    r"untilnslookup([a-z0-9.-]+);doechowaitingformaster;sleep2;done;?"
    r"|err=1;foriin\$\(seq\d+\);doifnslookup([a-z0-9.-]+);thenerr=0&&break;fi;"
    r"echowaitingformaster;sleep2;done;exit\$err;?"
)


def existing_waiter(pod: Pod, config: Config) -> tuple[Container, Target] | Reason | None:
    """The stock waiter to replace and the name it waits for, or why the pod's waiter stays."""
    by_name = {container.name: container for container in pod.spec.init_containers}
    if WAITER_NAME in by_name:
        return Reason.ALREADY_INJECTED
    # A template's container may well be named, and written, like the stock one.
    template = config.template if WAITS_FOR in pod.metadata.annotations else None
    if template and any(container.name in by_name for container in template.containers):
        return Reason.ALREADY_INJECTED
    if not by_name.keys().isdisjoint(_OTHERS):
        return Reason.OTHER_WAITER
    if _KUBEFLOW not in by_name:
        return None
    target = _stock_target(by_name[_KUBEFLOW])
    # An AppArmor annotation for a container that is gone would make the pod invalid.
    is_referred_to = f"/{_KUBEFLOW}" in " ".join(pod.metadata.annotations)
    if target is None or is_referred_to or config.settings.existing_waiter == "keep":
        return Reason.OTHER_WAITER
    return by_name[_KUBEFLOW], target


def _stock_target(container: Container) -> Target | None:
    argv = container.command + container.args
    if len(argv) != 3 or argv[:2] not in (("sh", "-c"), ("/bin/sh", "-c")) or container.restart_policy:
        return None
    match = _STOCK_SCRIPT.fullmatch("".join(argv[2][:1000].split()))
    target = Dial(match[1] or match[2], _KUBEFLOW).target() if match else None
    return target if isinstance(target, Target) else None
