"""The job's own pods, where a training pod names them in a way that startgate does not otherwise read.

Such a name is a weak candidate: the owner check passes it only if that pod surely starts earlier.
"""

import math
import re
from collections.abc import Iterator
from itertools import islice

from webhook.evidence.containers import Reading
from webhook.evidence.programs import Program
from webhook.model.dial import Dial
from webhook.model.evidence import Basis, Candidate
from webhook.model.plan import Target
from webhook.model.workload import COMPLETION_INDEX, Workload

_MAX_NAMES = 2000
# A whole host name, in any text: not a part of a path or of a longer word, and with no unknown piece.
_NAME = re.compile(r"(?:(?<![\w./\0-])|(?<=://))[a-z0-9][a-z0-9.-]*+(?![\w\0])")
_RESOLVERS = frozenset({"getent", "nslookup", "dig", "host", "resolveip", "ping"})
_JAX_DETECTS = re.compile(r"distributed\.initialize\(\s*+\)")
_TPU_TOPOLOGY = re.compile(r"\d{1,3}(x\d{1,3}){1,2}")


def mentioned(workload: Workload, reading: Reading, *, in_env: bool) -> tuple[Candidate, ...]:
    """In order of preference. Where a program shows an address that is unknown, the env says nothing of it."""
    if not reading.is_training or reading.serves_ssh:  # an MPI launcher may be waiting for a pod that serves ssh
        return ()
    texts = {text: "its command line" for program in reading.programs for text in _passed(workload, program)}
    # Programs share their copies of the env.
    for env in {id(program.env): program.env for program in reading.programs}.values() if in_env else ():
        texts = {value: f"env {name[:60]}" for name, value in env.items() if name not in workload.env} | texts
    names = dict(islice(_pod_names(workload, texts), _MAX_NAMES))
    if implied := _implied(workload, reading):
        names.setdefault(*implied)
    return tuple(
        Candidate(target, source, Basis.MENTIONED, takes_part=not source.startswith("env "))
        for name, source in sorted(names.items(), key=lambda item: _indexes(item[0]))
        if isinstance(target := Dial(name, source).target(), Target)
    )


def looked_up(workload: Workload, reading: Reading) -> set[str]:
    """The names that a script turns into an address, or reads from a file of hosts, inside `$(...)`."""
    names: set[str] = set()
    for program in reading.programs:
        if program.is_substituted:
            words = [word for word in program.args if not word.startswith(("-", "+"))]
            names.update(words[-1:] if program.name in _RESOLVERS else ())
            names.update(filter(None, map(workload.host_files.get, (*words, *program.inputs))))
    return names


def _passed(workload: Workload, program: Program) -> Iterator[str]:
    words = (*program.args, *program.inputs, program.text)
    yield from words
    yield from filter(None, (workload.host_files.get(word.rpartition("=")[2]) for word in words))
    # Code that is written inline reads the operator's variables by name.
    yield from (value for name, value in workload.env.items() if program.text and name in program.text)


def _pod_names(workload: Workload, texts: dict[str, str]) -> Iterator[tuple[str, str]]:
    pod = workload.pod
    domains = [[pod.spec.subdomain, pod.metadata.namespace, "svc"]] if pod.spec.subdomain else []
    domains += [[pod.metadata.namespace, "svc"]] if workload.has_service_per_pod else []
    shared_start = pod.hostname.partition("-")[0] + "-"
    for text, source in texts.items():
        for match in _NAME.finditer(text) if shared_start in text else ():
            labels = match[0].rstrip(".").split(".")[1:]
            is_in_job = any(labels[: len(domain)] == domain[: len(labels)] for domain in domains)
            if match[0].startswith(shared_start) and is_in_job and (labels or workload.has_service_per_pod):
                yield match[0], source


def _indexes(name: str) -> list[int]:
    return [int(part) for part in name[:63].partition(".")[0].split("-")[::-1] if part.isdecimal()][:2][::-1]


def _implied(workload: Workload, reading: Reading) -> tuple[str, str] | None:
    """Two runtimes find the first pod of their Job by themselves."""
    spec = workload.pod.spec
    stem, _, index = spec.hostname.rpartition("-")
    if not spec.subdomain or not index.isdecimal() or COMPLETION_INDEX not in workload.pod.metadata.annotations:
        return None
    first = f"{stem}-0.{spec.subdomain}"
    if _spans_tpu_hosts(workload, reading):
        return first, "its TPU slice"
    return (first, "JAX's auto-detection") if any(_JAX_DETECTS.search(each.text) for each in reading.programs) else None


def _spans_tpu_hosts(workload: Workload, reading: Reading) -> bool:
    """GKE's webhook, which may come after ours, gives such pods TPU_WORKER_HOSTNAMES."""
    chips = (reading.container.resources or {}).get("limits", {}).get("google.com/tpu", "")[:9]
    topology = (workload.pod.spec.node_selector or {}).get("cloud.google.com/gke-tpu-topology", "")
    if not chips.isdecimal() or "TPU_WORKER_HOSTNAMES" in reading.env:
        return False
    return not _TPU_TOPOLOGY.fullmatch(topology) or math.prod(map(int, topology.split("x"))) > int(chips)
