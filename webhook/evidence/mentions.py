"""The job's own pods, where a training pod names them in a way that startgate does not otherwise read.

Such a name is a weak candidate: the owner check passes it only if that pod surely starts earlier.
"""

import math
import re
from collections.abc import Iterator
from itertools import islice

from webhook.evidence.containers import Reading
from webhook.evidence.mpi import may_serve_ssh
from webhook.evidence.programs import Program
from webhook.model.dial import Dial
from webhook.model.evidence import Basis, Candidate
from webhook.model.plan import Target
from webhook.model.workload import COMPLETION_INDEX, Workload

_MAX_WORDS, _MAX_NAMES = 20_000, 500
# A whole host name, in any text: not a part of a path or of a longer word. An unknown domain after it is left off.
_NAME = re.compile(r"(?:(?<![\w./\0-])|(?<=://))[a-z0-9](?:[a-z0-9-]|\.(?!\0))*+(?![\w\0])")
_RESOLVERS = frozenset({"getent", "nslookup", "dig", "host", "resolveip", "ping"})
_JAX_DETECTS = re.compile(r"distributed\.initialize\(\s*+\)")
_TPU_TOPOLOGY = re.compile(r"\d{1,3}(x\d{1,3}){1,2}")


def mentioned(workload: Workload, reading: Reading, *, in_env: bool) -> tuple[Candidate, ...]:
    """In order of preference. Where a program shows an address that is unknown, the env says nothing of it."""
    if not reading.is_training or reading.serves_ssh:  # an MPI launcher may be waiting for a pod that serves ssh
        return ()
    texts = {text: "its command line" for program in reading.programs for text in _passed(workload, program)}
    names = _pod_names(workload, texts) | _implied(workload, reading)
    envs = {id(program.env): program.env for program in reading.programs}.values() if in_env else ()  # most are shared
    values = {value: f"env {name[:60]}" for env in envs for name, value in env.items() if name not in workload.env}
    sources = _pod_names(workload, values) | names
    may_only_serve = not reading.calls and may_serve_ssh(workload.pod)
    return tuple(
        Candidate(target, sources[name], Basis.MENTIONED, takes_part=name in names and not may_only_serve)
        for name in sorted(sources, key=_indexes)
        if isinstance(target := Dial(name, "").target(), Target)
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


def _pod_names(workload: Workload, texts: dict[str, str]) -> dict[str, str]:
    """The names in these texts that are spelled as those of the job's pods, each with the source of its text."""
    pod, names = workload.pod, dict[str, str]()
    domain = [pod.metadata.namespace, "svc"]
    domain = domain if workload.has_service_per_pod else [pod.spec.subdomain, *domain]
    shared_start = pod.hostname.partition("-")[0] + "-"
    found = ((match[0], texts[text]) for text in texts if shared_start in text for match in _NAME.finditer(text))
    for name, source in islice(found, _MAX_WORDS):
        labels = name.rstrip(".").split(".")[1:]
        is_in_domain = labels[: len(domain)] == domain[: len(labels)] and (labels or workload.has_service_per_pod)
        if name.startswith(shared_start) and is_in_domain and len(names) < _MAX_NAMES:
            names.setdefault(name, source)
    return names


def _indexes(name: str) -> list[int]:
    return [int(part) for part in name[:63].partition(".")[0].split("-") if part.isdecimal()][-2:]


def _implied(workload: Workload, reading: Reading) -> dict[str, str]:
    """Two runtimes find the first pod of their Indexed Job by themselves."""
    pod = workload.pod
    if not pod.spec.subdomain or COMPLETION_INDEX not in pod.metadata.annotations:
        return {}
    first = f"{pod.spec.hostname.rpartition('-')[0]}-0.{pod.spec.subdomain}"
    if _spans_tpu_hosts(workload, reading):
        return {first: "its TPU slice"}
    return {first: "JAX's auto-detection"} if any(_JAX_DETECTS.search(each.text) for each in reading.programs) else {}


def _spans_tpu_hosts(workload: Workload, reading: Reading) -> bool:
    """GKE's webhook, which may come after ours, gives such pods TPU_WORKER_HOSTNAMES."""
    chips = (reading.container.resources or {}).get("limits", {}).get("google.com/tpu", "")[:9]
    topology = (workload.pod.spec.node_selector or {}).get("cloud.google.com/gke-tpu-topology", "")
    if not chips.isdecimal() or "TPU_WORKER_HOSTNAMES" in reading.env:
        return False
    return not _TPU_TOPOLOGY.fullmatch(topology) or math.prod(map(int, topology.split("x"))) > int(chips)
