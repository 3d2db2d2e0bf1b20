"""JSON Patch operations. An `add` fails, and so refuses the pod, when its parent is missing."""

from collections.abc import Sized
from typing import Any

from webhook.model.pod import Pod

Patch = list[dict[str, Any]]

MAX_ANNOTATION_BYTES = 256 * 2**10  # the API server's limit, for all of a pod's together
_ANNOTATIONS = "/metadata/annotations"


def add(path: str, value: object) -> dict[str, Any]:
    return {"op": "add", "path": path, "value": value}


def member(path: str, key: str) -> str:
    return f"{path}/{key.replace('~', '~0').replace('/', '~1')}"


def insert(path: str, present: Sized, items: list[dict[str, Any]], position: int | None = None) -> Patch:
    """Operations that put items into a list which may be absent, by default at its end."""
    if items and not present:
        return [add(path, items)]
    start = len(present) if position is None else position
    return [add(f"{path}/{index}", item) for index, item in enumerate(items, start)]


def annotation_bytes(annotations: dict[str, str]) -> int:
    return len("".join([*annotations, *annotations.values()]).encode(errors="replace"))


def annotate(pod: Pod, annotations: dict[str, str], after: Patch) -> Patch:
    """Operations that set these annotations once `after` is applied, or none if they would not fit."""
    present = dict(pod.metadata.annotations)
    for operation in after:
        if operation["path"] == _ANNOTATIONS:
            present = dict(operation["value"])
        elif operation["path"].startswith(_ANNOTATIONS):
            present[operation["path"].rpartition("/")[2].replace("~1", "/")] = operation["value"]
    new = {key: value for key, value in annotations.items() if present.get(key) != value}
    if not new or annotation_bytes(present | new) > MAX_ANNOTATION_BYTES:
        return []
    if not present:
        return [add(_ANNOTATIONS, new)]
    return [add(member(_ANNOTATIONS, key), value) for key, value in new.items()]
