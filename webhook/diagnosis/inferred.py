"""The wait for a group's first pod. It is a guess, so it holds only while that pod is on its way."""

from webhook.diagnosis.masters import diagnose_by_job, hold_or_go
from webhook.diagnosis.pods import PodState
from webhook.diagnosis.result import Cause, Diagnosis, Need
from webhook.diagnosis.scope import Scope
from webhook.model.dns import DnsName


def diagnose_first_pod(name: str, asker: PodState, scope: Scope) -> Diagnosis:
    """It needs no Service, since the name is never looked up."""
    host, namespace = DnsName(name).first, scope.own
    if (job := namespace.job_of(asker)) and job.takes_turns:
        return Diagnosis(Need.GO, Cause.UNKNOWN, "its Job does not run all its pods at once", host)
    pods = [pod for pod in namespace.called(host) if pod.is_of_same_job(asker) and not pod.is_superseded_by(asker)]
    if not (first := max(pods, key=lambda pod: (pod.is_live, pod.created), default=None)):
        if settled := diagnose_by_job(host, asker, namespace):
            return settled._replace(need=Need.GO)
        is_expected = scope.may_more_pods_appear(asker)
        return Diagnosis(Need.HOLD if is_expected else Need.GO, Cause.NO_POD, "{who}'s pod does not exist", host)
    if first.progress.is_on_its_way:
        return hold_or_go(first, asker, scope)
    return Diagnosis(Need.GO, first.progress.cause, "{who}" + first.progress.text, host)
