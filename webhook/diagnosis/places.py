"""Which Service, and which of its hosts, a name means: `[host.]service[.namespace[.svc[.domain]]]`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from webhook.diagnosis.namespace import Namespace
from webhook.diagnosis.pods import PodState

_LABEL = re.compile(r"[a-z0-9_-]{1,63}")


class View(NamedTuple):
    """What a diagnosis may look at."""

    own: Namespace
    elsewhere: Callable[[str], Namespace | None] | None = None  # gives None for one that may not be read
    domain: str = ""  # the cluster's DNS domain, if it is known

    def namespace(self, name: str) -> Namespace | None:
        if name == self.own.name:
            return self.own
        return self.elsewhere(name) if self.elsewhere else None

    def has_service(self, name: str, namespace: str) -> bool:
        found = self.namespace(namespace)
        return bool(found and found.service(name))


class Place(NamedTuple):
    """A name, taken apart."""

    host: str
    service: str
    namespace: str
    is_sure: bool = True  # else it may as well be a name in another namespace, or outside the cluster


def locate(name: str, asker: PodState, view: View) -> Place | None:
    """None for a name outside the cluster."""
    labels = name[:254].lower().rstrip(".").split(".")
    match labels:
        case _ if not all(map(_LABEL.fullmatch, labels)):  # a namespace becomes part of a path on the API server
            return None
        case [service, namespace, "svc", *domain] if _is_this_cluster(domain, view):
            return Place("", service, namespace)
        case [host, service, namespace, "svc", *domain] if _is_this_cluster(domain, view):
            return Place(host, service, namespace)
        case _ if name.endswith("."):  # which no search domain is added to
            return None
        case [service]:
            return Place("", service, asker.namespace)
        case [first, second]:
            return _either(first, second, asker, view)
        case [host, service, namespace] if namespace == asker.namespace or view.has_service(service, namespace):
            return Place(host, service, namespace)
    return None


def _is_this_cluster(domain: list[str], view: View) -> bool:
    if not view.domain:
        return domain != ["clusterset", "local"]
    return not domain or ".".join(domain) == view.domain


def _either(first: str, second: str, asker: PodState, view: View) -> Place:
    """A resolver tries `host.service` first, then `service.namespace`, then the world outside."""
    as_host = Place(first, second, asker.namespace)
    if any(pod.subdomain == second for pod in view.own.called(first)):
        return as_host
    if view.has_service(first, second):
        return Place("", first, second)
    service = view.own.service(second)
    if second == asker.subdomain or (service and service.is_headless and service.selects(asker)):
        return as_host
    return Place("", first, second) if second == asker.namespace and not service else as_host._replace(is_sure=False)
