"""The system's resolver, which training will use too, and the files that steer it."""

from __future__ import annotations

import os
import socket

RESOLV_CONF, ETC_HOSTS = "/etc/resolv.conf", "/etc/hosts"
CONFIRMATIONS = 3  # consecutive queries may reach different DNS replicas


def split_lines(text: str) -> list[list[str]]:
    """The words of each line that has any, less comments."""
    return [words for words in (line.partition("#")[0].split() for line in text.splitlines()) if words]


def read(path: str) -> str:
    with open(path, "rb") as file:
        return file.read().decode("utf-8", "replace").lstrip("\ufeff")


def system_file(path: str) -> list[list[str]]:
    return split_lines(read(path).lower()) if os.path.exists(path) else []


def resolver_setting(key: str) -> list[str]:
    return [word.rstrip(".") for words in system_file(RESOLV_CONF) if words[0] == key for word in words[1:]]


def listed_hosts() -> set[str]:
    return {name for words in system_file(ETC_HOSTS) for name in words[1:]}


def service_domain(search: list[str]) -> str:
    """Like `svc.cluster.local`; empty where the pod does not use the cluster's DNS."""
    return next((domain for domain in search if domain.startswith("svc.")), "")


def full_names(name: str, search: list[str]) -> list[str]:
    """What the resolver may complete a name to, likeliest first; none if it lies outside the cluster."""
    services, bare = service_domain(search), name.rstrip(".")
    local = next((domain for domain in search if domain.endswith("." + services)), services)
    if bare.endswith("." + services):
        return [bare]
    if bare != name or not services:
        return []
    if name.endswith(".svc"):
        likeliest = name + services[3:]
    elif name.endswith("." + local.partition(".")[0]):
        likeliest = name + "." + services
    elif name.count(".") < 2:
        likeliest = name + "." + local
    else:
        return []
    others = [name + "." + domain for domain in search] + [name]
    return [likeliest] + [other for other in others if other != likeliest]


def lookup(name: str) -> list[str]:
    """Every address that several lookups in a row give, or none if one of them fails."""
    addresses, family = [], 0
    try:
        for _ in range(CONFIRMATIONS):
            found = socket.getaddrinfo(name.encode(), None, family, socket.SOCK_STREAM)  # bytes spare the IDNA codec
            addresses += [str(each[4][0]) for each in found]
            family = found[0][0]  # one query confirms as well as two
    except socket.gaierror:
        return []
    return list(dict.fromkeys(addresses))


def connect(host: str, port: int, seconds: float) -> socket.socket:
    return socket.create_connection((host.encode(), port), seconds)  # type: ignore[arg-type]
