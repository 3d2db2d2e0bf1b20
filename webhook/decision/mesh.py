"""Service meshes, which redirect a pod's traffic to a proxy that may not be running yet."""

import re

from webhook.model.pod import Container, Pod

_PROXIES = frozenset({"istio-proxy", "linkerd-proxy"})
_REDIRECTORS = frozenset({"istio-init", "linkerd-init"})
_SIGNS = _PROXIES | _REDIRECTORS | {"istio-validation", "linkerd-network-validator"}
_DNS_CAPTURE = "ISTIO_META_DNS_CAPTURE"
_DNS_CAPTURE_IN_CONFIG = re.compile(_DNS_CAPTURE + r"""["' ]{0,9}:["' ]{0,9}true""", re.IGNORECASE)


def is_meshed(pod: Pod) -> bool:
    labels, annotations = pod.metadata.labels, pod.metadata.annotations
    return (
        any(container.name in _SIGNS for container in pod.spec.init_containers + pod.spec.containers)
        or labels.get("istio.io/dataplane-mode") == "ambient"
        or "true" in (labels.get("sidecar.istio.io/inject"), annotations.get("sidecar.istio.io/inject"))
        or annotations.get("linkerd.io/inject") == "enabled"
    )


def waiter_position(init_containers: list[Container]) -> int:
    """Last, so that the user's downloads overlap the wait; but ahead of a redirect that has no proxy yet."""
    if not any(container.name in _PROXIES for container in init_containers):
        for index, container in enumerate(init_containers):
            if container.name in _REDIRECTORS:
                return index
    return len(init_containers)


def blocks_dns(pod: Pod) -> bool:
    """Istio's CNI redirects from the start, and a classic proxy runs only after the init containers."""
    names = {container.name for container in pod.spec.init_containers}
    if "istio-validation" not in names or "istio-proxy" in names:
        return False
    env = [
        (variable["name"], variable.get("value", ""))
        for container in pod.spec.init_containers + pod.spec.containers
        if container.name in _SIGNS
        for variable in container.env
    ]
    configs = [value for name, value in env if name == "PROXY_CONFIG"]
    configs.append(pod.metadata.annotations.get("proxy.istio.io/config", ""))
    return any(name == _DNS_CAPTURE and value.lower() == "true" for name, value in env) or any(
        map(_DNS_CAPTURE_IN_CONFIG.search, configs)
    )
