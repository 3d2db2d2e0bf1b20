"""The `await-master` container, fitted to its pod so that it changes nothing about where the pod may run."""

from typing import Any

from webhook.config.settings import Settings
from webhook.inject.image import Origin, Runner
from webhook.model.names import WAITER_NAME
from webhook.model.plan import Wait
from webhook.model.pod import Container, Pod

_COPIED_RESOURCES = ("cpu", "memory", "ephemeral-storage")
_NON_ROOT_UID = 65532


def waiter_container(pod: Pod, wait: Wait, runner: Runner, args: list[str], settings: Settings) -> dict[str, Any]:
    training = wait.container
    container: dict[str, Any] = {
        "name": WAITER_NAME,
        "image": runner.image,
        "command": runner.command,
        "args": args,
        "resources": settings.resources.as_json() if settings.resources else _resources(training),
        "securityContext": _security_context(pod, training, runner.origin),
    }
    if pull_policy := training.image_pull_policy if runner.origin is Origin.POD else settings.image_pull_policy:
        container["imagePullPolicy"] = pull_policy
    if runner.origin is Origin.POD:
        # CUDA images ask NVIDIA's runtime for all of a node's GPUs.
        container["env"] = [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]
    if wait.hostfile:
        container["volumeMounts"] = [{**wait.hostfile.mount, "readOnly": True}]
    return container


def _resources(training: Container) -> dict[str, dict[str, str]]:
    """A pod counts the larger of an init container and its containers, so a copy is free and keeps the QoS class.

    It also passes every LimitRange and ResourceQuota that the original passes, which no fixed size does.
    """
    if not (given := training.resources):
        return {}
    copied = {
        kind: {name: amounts[name] for name in _COPIED_RESOURCES if name in amounts}
        for kind, amounts in (("requests", given.get("requests")), ("limits", given.get("limits")))
        if amounts
    }
    return {kind: amounts for kind, amounts in copied.items() if amounts}


def _security_context(pod: Pod, training: Container, origin: Origin) -> dict[str, Any]:
    """`runAsNonRoot` is copied but never added: under it an image whose user is root cannot start."""
    in_force = pod.security_of(training)
    context: dict[str, Any] = {
        **(training.security_context or {}),
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "readOnlyRootFilesystem": True,
    }
    if "openshift.io/scc" not in pod.metadata.annotations:  # some of its constraints forbid any profile
        context["seccompProfile"] = in_force.get("seccompProfile") or {"type": "RuntimeDefault"}
    if origin is Origin.CONFIGURED and in_force.get("runAsNonRoot") and "runAsUser" not in in_force:
        context["runAsUser"] = _NON_ROOT_UID
    return context
