"""Should this pod wait, and for what? Three steps, each taken once. When unsure, the answer is no."""

from webhook.config.load import Config
from webhook.decision.options import wishes_of
from webhook.decision.owner import check_owners
from webhook.decision.plan import plan
from webhook.evidence.gather import gather
from webhook.evidence.stock import existing_waiter
from webhook.model.names import INJECT
from webhook.model.plan import Decision, Reason, Skip
from webhook.model.workload import Workload


def decide(workload: Workload, config: Config) -> Decision:
    pod = workload.pod
    places = (pod.metadata.annotations, pod.metadata.labels)
    votes = [place[INJECT].strip().lower() == "true" for place in places if INJECT in place]
    if not all(votes):
        return Skip(Reason.OPTED_OUT)
    if isinstance(stock := existing_waiter(pod, config), Reason):
        return Skip(stock)

    evidence = gather(workload, config.settings.rules, stock, opted_in=any(votes))
    refusals = check_owners(workload, evidence)
    return plan(workload, evidence, refusals, wishes_of(workload, config.settings))
