"""Sorts live pods into those that wait, those that were missed, and those that gave up."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import PurePosixPath

from pydantic import ValidationError

from webhook import pki
from webhook.cluster.api import Api, ApiError, Json, core
from webhook.cluster.status import causes
from webhook.cluster.status.install import Install
from webhook.config.load import Config
from webhook.inject.admit import Installation, admit
from webhook.model.names import HOSTFILE, WAITER_NAME, WAITS_FOR
from webhook.model.plan import Wait
from webhook.model.pod import Pod, read_pod
from webhook.operators import identify
from webhook.waiter.wait import GAVE_UP, hostfile_names


@dataclass
class Row:
    """One pod. `seconds` is how long it has waited, or did."""

    namespace: str
    pod: str
    job: str
    master: str
    seconds: int | None
    cause: str


def survey(api: Api, install: Install, namespace: str | None) -> dict[str, list[Row]]:
    tables: dict[str, list[Row]] = {"waiting": [], "missed": [], "gaveUp": []}
    finder, config, is_excluded = causes.Causes(api), install.config(), cache(install.excludes)
    for raw in finder.listed("pods", namespace):
        try:
            pod = read_pod(raw)
        except ValidationError:
            continue
        names = pod.metadata.annotations.get(WAITS_FOR, "")
        row = Row(pod.metadata.namespace, pod.metadata.name, identify(pod).job, _shortened(names), None, "")
        if not names:
            wait = None if causes.has_ended(raw) else admit(pod, config, Installation()).decision
            if isinstance(wait, Wait) and not is_excluded(row.namespace):
                row.master = _shortened(",".join(wait.names))
                row.cause = "created while startgate was down or not installed"
                tables["missed"].append(row)
        elif table := _place(finder, raw, pod, row, config):
            tables[table].append(row)
    return tables


def _place(finder: causes.Causes, raw: Json, pod: Pod, row: Row, config: Config) -> str:
    """Fill in the row of a pod that has a waiter, and name its table if it belongs in one."""
    containers = causes.container_states(raw)
    waiter = containers.get(_waiter_name(pod, config), {})
    state = waiter.get("state", {})
    ended = state.get("terminated") or ("running" not in state and waiter.get("lastState", {}).get("terminated"))
    if ended and ended.get("message", "").startswith(GAVE_UP):
        row.seconds = _seconds(ended["startedAt"], ended["finishedAt"])
        outcome = "failed" if ended["exitCode"] else "let go"
        row.cause = f"{outcome} at the deadline; now: {_cause(finder, raw, pod)}"
        return "gaveUp"
    if causes.has_ended(raw) or state.get("terminated", {}).get("exitCode") == 0:
        return ""
    row.seconds = _seconds(state.get("running", {}).get("startedAt") or raw["metadata"]["creationTimestamp"])
    reason = causes.waiting_reason(waiter)
    if reason in causes.PULL_FAILURES:
        row.cause = f"the waiter's image can't be pulled ({waiter.get('image')})"
    elif problem := causes.scheduling_problem(raw):
        row.cause = f"this pod {problem}"
    elif ended or reason.endswith("Error"):
        row.cause = f"the waiter can't run: {ended.get('reason') if ended else reason}"
    elif "running" in state:
        row.cause = _cause(finder, raw, pod)
    else:
        unfinished = (each.name for each in pod.spec.init_containers if not each.restart_policy)
        first = next((name for name in unfinished if not containers.get(name, {}).get("ready")), WAITER_NAME)
        doing = causes.waiting_reason(containers.get(first, {})) or "not finished"
        row.cause = f"the waiter has not started: init container {first} is {doing}"
    return "waiting"


def _waiter_name(pod: Pod, config: Config) -> str:
    """A template's containers have other names. If those cannot be read, take the last."""
    names = [container.name for container in pod.spec.init_containers]
    templated = [container.name for container in reversed(config.template.containers)] if config.template else []
    return next((name for name in (WAITER_NAME, *templated, "init-pytorch", *names[-1:]) if name in names), "")


def _cause(finder: causes.Causes, raw: Json, pod: Pod) -> str:
    """That of the first name that is not there."""
    names = pod.metadata.annotations[WAITS_FOR].split(",")
    if is_hostfile := names == [HOSTFILE]:
        names = _hostfile(finder.api, pod)
    if not names:
        return "waiting for the hosts in its hostfile, which you may not read"
    for name in names:
        noun = name.partition(".")[0] if is_hostfile or len(names) > 1 else "master"
        if (cause := finder.of(name, raw, noun)) != causes.RESOLVES:
            return cause
    return causes.RESOLVES


def _hostfile(api: Api, pod: Pod) -> list[str]:
    with suppress(ApiError, LookupError, ValueError, StopIteration):
        waiter = next(each for each in pod.spec.init_containers if each.name == WAITER_NAME)
        mount, path = waiter.volume_mounts[0], PurePosixPath(waiter.args[waiter.args.index("--hostfile") + 1])
        file = str(mount.get("subPath", "") / path.relative_to(mount["mountPath"]))
        source = next(volume["configMap"] for volume in pod.spec.volumes if volume["name"] == mount["name"])
        key = next((item["key"] for item in source.get("items", []) if item["path"] == file), file)
        config_map = api.call("GET", f"{core('configmaps', pod.metadata.namespace)}/{source['name']}")
        return hostfile_names(config_map["data"][key], pod.hostname)
    return []


def _shortened(names: str) -> str:
    first, *others = names.split(",")
    return names if len(others) < 2 else f"{first} and {len(others)} more"


def _seconds(start: str, end: str = "") -> int:
    until = datetime.fromisoformat(end) if end else pki.now()
    return max(0, round((until - datetime.fromisoformat(start)).total_seconds()))
