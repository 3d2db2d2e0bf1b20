"""Why a name does not resolve, in plain words."""

import re
from functools import cache

from webhook.cluster.api import Api, ApiError, Json, core

PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
RESOLVES = "master is ready; the waiter should end shortly, or cannot reach DNS or the port"


def container_states(pod: Json) -> dict[str, Json]:
    status = pod["status"]
    return {
        each["name"]: each for each in status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    }


def waiting_reason(container: Json) -> str:
    return str(container.get("state", {}).get("waiting", {}).get("reason", ""))


def scheduling_problem(pod: Json) -> str:
    if pod["spec"].get("nodeName"):
        return ""
    condition = _condition(pod, "PodScheduled")
    if condition.get("reason") != "Unschedulable":
        return "is held by a scheduling gate" if pod["spec"].get("schedulingGates") else "is not scheduled yet"
    message = condition.get("message", "")
    shortages = dict.fromkeys(re.findall(r"Insufficient ([\w./-]*\w)", message))
    cause = (
        f"insufficient {', '.join(shortages)}" if shortages else message.partition(". ")[0].rpartition("available: ")[2]
    )
    return f"is unschedulable: {cause}"


class Causes:
    """Reads each namespace's pods and Services once."""

    def __init__(self, api: Api) -> None:
        self.api = api
        self.listed = cache(lambda resource, namespace: list(api.items(core(resource, namespace))))

    def of(self, name: str, worker: Json, noun: str = "master") -> str:
        try:
            place = self._locate(name.rstrip(".").split("."), worker)
            return self._explain(*place, noun) if place else "it is not a name in this cluster; check its DNS record"
        except ApiError as error:
            if error.status != 403:
                raise
            return "unknown: you may not read the pods and Services behind that name"

    def _locate(self, labels: list[str], worker: Json) -> tuple[str, str, str] | None:
        """A name is `[host.]service[.namespace[.svc...]]`; with two labels, take the reading that fits the cluster."""
        own = worker["metadata"]["namespace"]
        match labels:
            case [service]:
                return "", service, own
            case [service, namespace, "svc", *_]:
                return "", service, namespace
            case [host, service, namespace, "svc", *_]:
                return host, service, namespace
            case [host, service, namespace] if namespace == own or self._may_see_service(service, namespace):
                return host, service, namespace
            case [_, _, _, *_]:
                return None
        first, second = labels
        is_subdomain = second == worker["spec"].get("subdomain") or self._service(second, own)
        if not is_subdomain and (second == own or self._may_see_service(first, second)):
            return "", first, second
        return first, second, own

    def _service(self, name: str, namespace: str) -> Json | None:
        return next((each for each in self.listed("services", namespace) if each["metadata"]["name"] == name), None)

    def _may_see_service(self, name: str, namespace: str) -> bool:
        try:
            return bool(self._service(name, namespace))
        except ApiError:
            return False

    def _explain(self, host: str, service_name: str, namespace: str, noun: str) -> str:
        service = self._service(service_name, namespace)
        selector = (service or {}).get("spec", {}).get("selector", {})

        def is_selected(pod: Json) -> bool:
            return bool(selector) and selector.items() <= pod["metadata"].get("labels", {}).items()

        def is_master(pod: Json) -> bool:
            names = (pod["spec"].get("hostname"), pod["metadata"]["name"])
            return host in names if host else is_selected(pod) or service_name in names

        def fitness(pod: Json) -> tuple[object, ...]:
            """Jobs may share a hostname, and a Job leaves its failed pods behind."""
            belongs = is_selected(pod) or pod["spec"].get("subdomain") == service_name
            return belongs, not has_ended(pod), pod["metadata"]["creationTimestamp"]

        master = max(filter(is_master, self.listed("pods", namespace)), key=fitness, default=None)
        if master and (problem := _pod_problem(master)):
            return noun + problem
        subdomain = master["spec"].get("subdomain") if host and master else service_name
        if subdomain != service_name and (service or subdomain):
            return f"{noun}'s subdomain is {subdomain or 'not set'}, and the address needs {service_name}"
        if not service:
            return f"no Service of that name ({service_name})"
        if not master:
            return f"{noun}'s pod does not exist" if selector or host else f"Service {service_name} has no selector"
        if not is_selected(master):
            return f"Service {service_name} does not select the {noun}'s pod"
        if host and service["spec"].get("clusterIP") != "None":
            return f"Service {service_name} is not headless, so its pods have no names"
        return _readiness(master, service, noun)


def _readiness(master: Json, service: Json, noun: str) -> str:
    is_early = service["spec"].get("publishNotReadyAddresses") and master["status"].get("podIP")
    if is_early or _condition(master, "Ready").get("status") == "True":
        return RESOLVES
    if master["status"].get("phase") == "Pending":
        return f"{noun} is starting: pulling its image or running init containers"
    return f"{noun} runs but is not Ready, and its Service publishes only ready pods"


def has_ended(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def _pod_problem(pod: Json) -> str:
    if has_ended(pod):
        return " has finished" + (": it failed" if pod["status"]["phase"] == "Failed" else "")
    if problem := scheduling_problem(pod):
        return f" {problem}"
    reasons = {waiting_reason(container) for container in container_states(pod).values()}
    if not reasons.isdisjoint(PULL_FAILURES):
        return "'s image can't be pulled"
    if "CrashLoopBackOff" in reasons:
        return " keeps crashing"
    return next((f" can't start: {reason}" for reason in reasons if reason.endswith("Error")), "")


def _condition(pod: Json, kind: str) -> Json:
    return next((each for each in pod["status"].get("conditions", []) if each["type"] == kind), {})
