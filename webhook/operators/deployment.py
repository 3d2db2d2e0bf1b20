"""Deployments and DaemonSets: interchangeable pods, any of which may be behind the name that they dial."""

from collections.abc import Iterator, Sequence

from webhook.model.manifest import Json, Manifest
from webhook.model.plan import Reason
from webhook.model.pod import Pod
from webhook.model.prediction import Draft, child
from webhook.model.workload import Operator, Workload, owner_name


def describe(pod: Pod) -> Workload | None:
    if not (owner := owner_name(pod, "ReplicaSet", "DaemonSet", "Node")):
        return None
    # A Service is usually named after its Deployment, and a ReplicaSet is that name and a hash.
    service = owner.removesuffix("-" + pod.metadata.labels.get("pod-template-hash", ""))
    return Workload(pod, "Deployment", owner, never_waits=Reason.NOT_A_JOB, services=(service,))


def predict(job: Manifest, _others: Sequence[Manifest]) -> Iterator[Json]:
    draft = Draft(job.part("spec.template"))
    if job.kind == "Deployment":
        draft.labels["pod-template-hash"] = "xxxxx"
        yield child(job, "apps/v1", "ReplicaSet", {"name": f"{job.name}-xxxxx"}, {"template": draft.template()})
    else:
        yield draft.pod(job, generate_name=f"{job.name}-")


OPERATOR = Operator(
    describe, predictions=dict.fromkeys(("apps/Deployment", "apps/ReplicaSet", "apps/DaemonSet"), predict)
)
