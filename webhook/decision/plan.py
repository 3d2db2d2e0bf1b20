"""The plan: from the candidates that passed the owner check, and the settings, to `Wait` or `Skip`."""

from webhook.decision.obstacles import obstacle
from webhook.decision.options import Wishes
from webhook.decision.ports import checked_port, danger_of_connecting
from webhook.model.evidence import Basis, Candidate, Evidence
from webhook.model.names import BARRIER, HOSTFILE, MASTER, NO_HOST
from webhook.model.plan import Decision, Reason, Skip, Target, Wait
from webhook.model.workload import Workload

Refusals = dict[Candidate, Reason | None]


def plan(workload: Workload, evidence: Evidence, refusals: Refusals, wishes: Wishes) -> Decision:
    pod, options = workload.pod, wishes.options
    aliased = {name.lower() for alias in pod.spec.host_aliases for name in alias.get("hostnames", ())}
    passed = _passed(refusals)
    awaited = [each for each in passed if each.target.name not in aliased]
    source = _source(passed) or f"annotation {BARRIER}"
    if not awaited and not wishes.barrier:
        skip = Skip(Reason.LOCAL_ADDRESS, source) if passed else _why_none(workload, evidence, refusals)
        return skip._replace(warnings=wishes.warnings)
    if reason := obstacle(pod):
        return Skip(reason, source, wishes.warnings)

    danger = danger_of_connecting(pod, evidence)
    ports: dict[str, int] = {}
    for each in awaited:
        port = 0 if danger else checked_port(each, options.check, has_barrier=wishes.barrier)
        ports[each.target.name] = ports.get(each.target.name) or port
    warnings = [*wishes.warnings, *_dropped_requests(refusals)]
    if options.check == "tcp" and awaited and not any(ports.values()):
        options = options._replace(check="dns")
        warnings.append(f"checking DNS only, not the port: {danger or 'the pod shows no port to check'}")
    hostfile = evidence.hostfile if HOSTFILE in ports else None
    return Wait(
        tuple(Target(name, port) for name, port in ports.items() if name != HOSTFILE),
        source,
        evidence.container,
        hostfile=hostfile,
        replaces=evidence.stock_waiter if evidence.candidates[:1] == tuple(passed[:1]) else None,
        is_mpi_launcher=any(each.basis is Basis.WORKER for each in awaited),
        own_hostname=(NO_HOST if workload.mpi.is_own_name_early else pod.hostname) if hostfile else "",
        barrier=wishes.barrier,
        options=options,
        warnings=tuple(warnings),
    )


def _passed(refusals: Refusals) -> list[Candidate]:
    """Mentions are guesses at one master, so at most the first counts."""
    passed = [each for each, refusal in refusals.items() if not refusal]
    return [each for each in passed if each.basis is not Basis.MENTIONED] or passed[:1]


def _source(passed: list[Candidate]) -> str:
    """That of each name's first candidate."""
    by_name: dict[str, str] = {}
    for each in passed:
        by_name.setdefault(each.target.name, each.source)
    return " and ".join(dict.fromkeys(by_name.values()))


def _why_none(workload: Workload, evidence: Evidence, refusals: Refusals) -> Skip:
    if workload.never_waits and MASTER not in workload.pod.metadata.annotations:
        return Skip(workload.never_waits)
    for candidate, reason in refusals.items():
        # A mere mention of some other pod is no cause for a warning.
        if reason and (candidate.basis is not Basis.MENTIONED or reason is Reason.MASTER):
            return Skip(reason, candidate.source)
    return evidence.otherwise


def _dropped_requests(refusals: Refusals) -> list[str]:
    return [
        f"not waiting for {each.target.name} ({reason.code}): {reason.sentence}"
        for each, reason in refusals.items()
        if each.basis is Basis.ANNOTATION and reason and reason.warns
    ][:3]
