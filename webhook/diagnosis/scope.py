"""What a diagnosis may look at, and which Service and host a name means there."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from webhook.diagnosis.clock import Clock
from webhook.diagnosis.namespace import Namespace
from webhook.diagnosis.pods import PodState
from webhook.diagnosis.result import APPEARING_SECONDS, FIRST_WORKER_SECONDS
from webhook.model.dns import DnsName, ServiceRef

_LABEL = re.compile(r"[a-z0-9_-]{1,63}")


@dataclass(frozen=True)
class Scope:
    """What a diagnosis may look at."""

    own: Namespace
    elsewhere: Callable[[str], Namespace | None] | None = None  # for `status`; None for one that may not be read
    domain: str = ""  # the cluster's DNS domain, if it is known
    clock: Clock = field(default_factory=Clock)

    def namespace(self, name: str) -> Namespace | None:
        if name == self.own.name:
            return self.own
        return self.elsewhere(name) if self.elsewhere else None

    def has_service(self, name: str, namespace: str) -> bool:
        found = self.namespace(namespace)
        return bool(found and name in found.services)

    def may_more_pods_appear(self, pod: PodState) -> bool:
        """Whether the pod's job got or lost a pod so recently that its controller may still be making others."""
        is_lone_leader = pod.group and pod.group.precedes_workers and len(self.own.members(pod.group.key)) == 1
        seconds = FIRST_WORKER_SECONDS if is_lone_leader else APPEARING_SECONDS
        return self.clock.is_recent(self.own.last_change(pod), seconds)


def locate(text: str, asker: PodState, scope: Scope) -> tuple[ServiceRef | None, bool]:
    """None for a name outside the cluster. Also whether it is sure, and may not as well lie elsewhere."""
    name = DnsName(text)
    if not all(map(_LABEL.fullmatch, name.labels)):  # a namespace becomes part of a path on the API server
        return None, True
    match name.service_refs(asker.namespace, scope.domain):
        case [as_host, as_service]:
            return _either(as_host, as_service, asker, scope)
        case [ref] if name.is_qualified or ref.namespace == asker.namespace:
            return ref, True
        case [ref] if scope.has_service(ref.service, ref.namespace):
            return ref, True
    return None, True


def _either(as_host: ServiceRef, as_service: ServiceRef, asker: PodState, scope: Scope) -> tuple[ServiceRef, bool]:
    """A resolver tries `host.service` first, then `service.namespace`, then the world outside."""
    if any(pod.subdomain == as_host.service for pod in scope.own.called(as_host.host)):
        return as_host, True
    if scope.has_service(as_service.service, as_service.namespace):
        return as_service, True
    service = scope.own.services.get(as_host.service)
    if as_host.service == asker.subdomain or (service and service.is_headless and service.selects(asker)):
        return as_host, True
    return (as_service, True) if as_service.namespace == asker.namespace and not service else (as_host, False)
