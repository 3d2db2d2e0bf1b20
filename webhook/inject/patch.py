"""JSON Patch operations. An `add` fails, and so refuses the pod, when its parent is missing."""

from typing import Any

from webhook.decision.mesh import waiter_position
from webhook.model.names import WAITS_FOR
from webhook.model.plan import Wait
from webhook.model.pod import Pod

Patch = list[dict[str, Any]]

_ANNOTATIONS = "/metadata/annotations"
_MAX_ANNOTATION_BYTES = 256 * 2**10  # the API server's limit, for all of a pod's together


def fits(pod: Pod, wait: Wait, containers: list[dict[str, Any]]) -> bool:
    """Whether the API server will take the pod with these containers, and the annotation, added."""
    for container in containers:
        for other in pod.spec.init_containers + pod.spec.containers:
            if other.name == container["name"] and other is not wait.replaces:
                return False
        for mount in container.get("volumeMounts", ()):
            if all(volume["name"] != mount["name"] for volume in pod.spec.volumes):
                return False
    annotations = pod.metadata.annotations
    return (
        len(",".join([*annotations, *annotations.values(), WAITS_FOR, *wait.names]).encode()) <= _MAX_ANNOTATION_BYTES
    )


def build_patch(
    pod: Pod, wait: Wait, containers: list[dict[str, Any]], pull_secrets: list[str], names: list[str] | None = None
) -> Patch:
    patch: Patch = []
    staying = []
    for index, container in enumerate(pod.spec.init_containers):
        if container is wait.replaces:
            patch.append({"op": "remove", "path": f"/spec/initContainers/{index}"})
        else:
            staying.append(container)
    patch += _insert(
        "/spec/initContainers", containers, waiter_position(staying), exists=bool(pod.spec.init_containers)
    )

    present = pod.spec.image_pull_secrets
    if missing := [{"name": name} for name in dict.fromkeys(pull_secrets) if {"name": name} not in present]:
        patch += _insert("/spec/imagePullSecrets", missing, len(present), exists=bool(present))

    return patch + annotate(pod, {WAITS_FOR: ",".join(names or wait.names)}, patch)


def annotate(pod: Pod, annotations: dict[str, str], after: Patch) -> Patch:
    """Operations that set these annotations once `after` is applied. None, if they would be too large."""
    present = dict(pod.metadata.annotations)
    for operation in after:
        if operation["path"] == _ANNOTATIONS:
            present = dict(operation["value"])
        elif operation["path"].startswith(_ANNOTATIONS):
            present[operation["path"].rpartition("/")[2].replace("~1", "/")] = operation["value"]
    new = {key: value for key, value in annotations.items() if present.get(key) != value}
    size = sum(len((key + value).encode(errors="replace")) for key, value in (present | new).items())
    if not new or size > _MAX_ANNOTATION_BYTES:
        return []
    if not present:
        return [_add(_ANNOTATIONS, new)]
    return [_add(f"{_ANNOTATIONS}/{key.replace('/', '~1')}", value) for key, value in new.items()]


def _insert(path: str, items: list[dict[str, Any]], position: int, *, exists: bool) -> Patch:
    if not exists:
        return [_add(path, items)]
    return [_add(f"{path}/{index}", item) for index, item in enumerate(items, start=position)]


def _add(path: str, value: object) -> dict[str, Any]:
    return {"op": "add", "path": path, "value": value}
