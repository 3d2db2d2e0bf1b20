"""How the master behind a name is, and what its worker should do."""

from webhook.diagnosis.mentions import names_a_host
from webhook.diagnosis.namespace import Namespace, Service
from webhook.diagnosis.places import Place, View, locate
from webhook.diagnosis.pods import PodState
from webhook.diagnosis.verdict import CANNOT_TELL, Advice, Cause, Verdict
from webhook.model.names import BARRIER_PEERS, HOSTFILE

_LONGEST_CHAIN = 32  # of names followed in search of a ring


def diagnose(name: str, asker: PodState, view: View) -> Verdict:
    place = locate(name, asker, view)
    if not place:
        return CANNOT_TELL._replace(
            text="it is not a name in this cluster; check its DNS record" * bool(view.elsewhere)
        )
    namespace = view.namespace(place.namespace)
    if not namespace:
        text = "unknown: you may not read the pods and Services behind that name"
        return CANNOT_TELL._replace(text=text * bool(view.elsewhere))
    verdict = _judge(place, namespace, asker, view)
    may_be_elsewhere = not place.is_sure or (verdict.cause is Cause.NO_SERVICE and asker.has_own_searches)
    if asker.uses_cluster_dns and not may_be_elsewhere:
        return verdict
    return CANNOT_TELL._replace(text=verdict.text, who=verdict.who)


def diagnose_in_own_job(name: str, asker: PodState, view: View) -> Verdict:
    """For a name that the asker chose itself, as a hostfile's are. Of other jobs' pods it learns nothing."""
    place = locate(name, asker, view)
    pods = behind(place, view.own) if place and place.namespace == asker.namespace else []
    own = [pod for pod in pods if pod.is_of_same_job(asker)]
    if own and all(pod.has_ended or pod.is_of_same_job(asker) for pod in pods):
        return diagnose(name, asker, view)
    return Verdict(Advice.NAME_AND_PORT, Cause.NO_POD, "this job has no pod {who} yet", name.partition(".")[0])


def behind(place: Place, namespace: Namespace) -> list[PodState]:
    """The pods that the name leads to, or would if its Service were there."""
    service = namespace.service(place.service)
    if not place.host:
        return namespace.labelled(service.selector) if service else namespace.called(place.service)
    pods = namespace.called(place.host)
    return [pod for pod in pods if pod.subdomain == place.service and (not service or service.selects(pod))]


def _judge(place: Place, namespace: Namespace, asker: PodState, view: View) -> Verdict:
    service, who = namespace.service(place.service), place.host or place.service
    if service and not service.selector:
        return CANNOT_TELL._replace(text=f"Service {service.name} has no selector")
    if service and namespace is view.own and service.selects(asker) and place.host in ("", *asker.hosts):
        return Verdict(Advice.NAME_ONLY, Cause.RUNNING, "{who} is this pod's own name", who)
    pods = sorted(behind(place, namespace), key=lambda pod: (pod.created, pod.name), reverse=True)
    current = [pod for pod in pods if not pod.is_superseded_by(asker)]
    live = [pod for pod in current if pod.is_live]
    if service and (peers := [pod for pod in live if _shared_a_barrier(pod, asker)]):
        text = "{who} starts together with this pod"
        return Verdict(Advice.NAME_ONLY, Cause.RUNNING, text, peers[0].hostname, _addresses(peers, service))
    if service and (running := [pod for pod in live if pod.progress.cause is Cause.RUNNING]):
        return _of_running(running, pods, service, place)
    if service and live:
        return _of_coming(live, asker, view)
    if _has_succeeded(place, current, namespace, asker):
        return Verdict(Advice.GO, Cause.FINISHED, "{who} has finished", who)
    if not service:
        text = _misnaming(place, None, namespace) or f"no Service of that name ({place.service})"
        return Verdict(Advice.NAME_ONLY, Cause.NO_SERVICE, text, who)
    if remains := next((pod for pod in pods if pod.progress.cause is not Cause.FINISHED), None):
        if remains.is_superseded_by(asker) and remains.progress.cause is not Cause.TERMINATING:
            return Verdict(Advice.HOLD, Cause.TERMINATING, "{who} is left from an earlier attempt", remains.hostname)
        return _hold(remains)
    # Some DNS servers also name a pod that has no subdomain, by its address or its own name.
    may_resolve = place.host and (place.host[0].isdigit() or any(map(service.selects, namespace.called(place.host))))
    absence = "{who} has finished, but in another job" if pods else "{who}'s pod does not exist"
    text = _misnaming(place, service, namespace) or absence
    return Verdict(Advice.NAME_AND_PORT if may_resolve and not pods else Advice.HOLD, Cause.NO_POD, text, who)


def _shared_a_barrier(pod: PodState, asker: PodState) -> bool:
    """Such pods start together, so neither waits for the other's container or port."""
    if not (asker.gang and asker.waiter and pod.gang == asker.gang and pod.waiter):
        return False
    return pod.waiter.is_running or (pod.waiter.has_passed and pod.waiter.ended >= asker.waiter.started > 0)


def _addresses(pods: list[PodState], service: Service) -> tuple[str, ...]:
    return tuple(sorted({each for pod in pods for each in pod.addresses if service.is_headless}))


def _of_running(running: list[PodState], pods: list[PodState], service: Service, place: Place) -> Verdict:
    """Of the `pods` behind a name, it must lead only to those that are `running`."""
    addresses = _addresses(running, service)
    published = _addresses([pod for pod in pods if service.publishes_early and not pod.has_ended], service)
    cause, text = Cause.RUNNING, "{who} is ready; the waiter should end shortly, or cannot reach DNS or the port"
    if not (service.publishes_early or any(pod.is_ready for pod in running)):
        cause, text = Cause.NOT_READY, "{who} runs but is not Ready, and its Service publishes only ready pods"
    elif place.host and not service.is_headless:
        text = f"Service {service.name} is not headless, so its pods may have no names"
    elif addresses and set(published) - set(addresses):
        text = "{who} is ready, but its name still leads to another pod too"
    return Verdict(Advice.NAME_AND_PORT, cause, text, running[0].hostname, addresses)


def _of_coming(live: list[PodState], asker: PodState, view: View) -> Verdict:
    if needy := next((pod for pod in live if _may_wait_for(pod, asker, view, set())), None):
        text = f"{{who}}{needy.progress.text}, and may be waiting for a worker"
        return Verdict(Advice.NAME_ONLY, Cause.NEEDS_WORKER, text, needy.hostname)
    return _hold(next((pod for pod in live if pod.progress.cause is not Cause.FAILED), live[0]))


def _hold(pod: PodState) -> Verdict:
    cause, text, shortages = pod.progress
    return Verdict(Advice.HOLD, cause, "{who}" + text, pod.hostname, shortages=shortages)


def _has_succeeded(place: Place, pods: list[PodState], namespace: Namespace, asker: PodState) -> bool:
    """A Job remembers its completed indexes after their pods are gone."""
    finished = [pod for pod in pods if pod.progress.cause is Cause.FINISHED]
    if any(pod.is_of_same_job(asker) and bool(pod.owner) == bool(asker.owner) for pod in finished):
        return namespace.name == asker.namespace
    stem, _, index = place.host.rpartition("-")
    job = namespace.job(stem) if stem == asker.owner and index.isdecimal() else None
    return bool(job and job.uid == asker.owner_uid and any(int(index) in each for each in job.completed))


def _may_wait_for(pod: PodState, asker: PodState, view: View, followed: set[str]) -> bool:
    """Through its init container, or through its own waiter and the pods that this waits for."""
    if not (pod.waiter and pod.waiter.is_running):
        return bool(pod.mentions) and _names(pod, asker, view.own)
    for name in pod.waiter.names:
        if name == HOSTFILE and pod.is_of_same_job(asker):
            return True
        if name in (HOSTFILE, BARRIER_PEERS) or name in followed or len(followed) >= _LONGEST_CHAIN:
            continue
        followed.add(name)
        place = locate(name, asker, view) if pod.namespace == asker.namespace else None
        others = behind(place, view.own) if place and place.namespace == asker.namespace else []
        if any(other.uid == asker.uid or _may_wait_for(other, asker, view, followed) for other in others):
            return True
    return False


def _names(pod: PodState, asker: PodState, namespace: Namespace) -> bool:
    if names_a_host(pod.mentions, asker.hosts, asker.subdomain):
        return True
    # A job's name is often its Service's too, and alone it is more likely to be part of a path.
    services = namespace.services_among(word.partition(".")[0] for word in pod.mentions if word != pod.job)
    return any(service.selects(asker) for service in services)


def _misnaming(place: Place, service: Service | None, namespace: Namespace) -> str:
    """What keeps a pod of the right name from being behind it."""
    pods = [pod for pod in namespace.called(place.host or place.service) if not pod.has_ended]
    if not pods:
        return ""
    subdomains = {pod.subdomain for pod in pods}
    if place.host and place.service not in subdomains and (service or any(subdomains)):
        return f"{{who}}'s subdomain is {max(subdomains) or 'not set'}, and the address needs {place.service}"
    return f"Service {service.name} does not select {{who}}'s pod" if service else ""
