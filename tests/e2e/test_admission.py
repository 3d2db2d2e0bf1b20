"""What a real API server makes of the patches."""

import copy
import json

import pytest
import yaml

from tests.e2e import kube
from tests.support import CASES, ROOT, annotated, eventually, job_pod, outcome, recorded, verdict, waiter_of, with_spec
from webhook.cluster.api import ApiError, core

SHAPES = {
    "BestEffort": {},
    "Burstable": {"requests": {"cpu": "200m", "memory": "1Gi"}, "limits": {"memory": "2Gi"}},
    "Guaranteed": {"limits": {"cpu": "2", "memory": "1Gi", "nvidia.com/gpu": "1"}},
}


def manifest(kind, spec):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "policy"}, "spec": spec}


def test_every_recorded_pod_is_accepted_with_its_patch(namespace):
    for case in json.loads((CASES / "expected.json").read_text()):
        pod = recorded(case)
        pod["metadata"]["namespace"] = namespace
        admitted = kube.api().call("POST", core("pods", namespace), pod, dryRun="All")
        names = admitted["metadata"].get("annotations", {}).get("startgate/waits-for")
        assert names == (verdict(pod) if outcome(pod).reason == "injected" else None), case
        assert bool(waiter_of(admitted)) == bool(names), case


@pytest.mark.parametrize("qos", SHAPES)
def test_the_qos_class_is_that_of_a_pod_with_no_waiter(namespace, qos):
    pod = recorded("pytorchjob/resnet-worker-0")
    pod["spec"]["containers"][0]["resources"] = SHAPES[qos]
    admitted = kube.dry_run(namespace, pod)
    assert waiter_of(admitted)
    assert admitted["status"]["qosClass"] == qos


def test_a_limit_range_with_a_minimum(namespace):
    amounts = {"cpu": "2", "memory": "1Gi"}
    kube.apply(namespace, manifest("LimitRange", {"limits": [{"type": "Container", "min": amounts, "max": amounts}]}))
    stock = recorded("pytorchjob/resnet-worker-0")
    assert waiter_of(kube.dry_run(namespace, stock))
    with pytest.raises(ApiError, match="minimum cpu"):
        kube.dry_run(namespace, annotated(stock, inject="false"))


def test_a_quota_that_the_worker_fills_exactly(namespace):
    hard = {"requests.cpu": "2", "limits.cpu": "2", "requests.memory": "1Gi", "limits.memory": "1Gi"}
    hard["requests.nvidia.com/gpu"] = "1"
    kube.apply(namespace, manifest("ResourceQuota", {"hard": hard}))

    def used():
        return kube.api().call("GET", f"{core('resourcequotas', namespace)}/policy")["status"].get("used")

    eventually(used)
    assert waiter_of(kube.create(namespace, job_pod(resources=SHAPES["Guaranteed"])))
    assert used() == hard
    assert "startgate is injecting" in kube.status("-n", namespace).stdout


def test_pod_level_resources(namespace):
    pod = with_spec(job_pod(), resources={"limits": {"cpu": "100m", "memory": "64Mi"}})
    admitted = kube.dry_run(namespace, pod)
    assert waiter_of(admitted)
    assert (
        admitted["status"]["qosClass"] == kube.dry_run(namespace, annotated(pod, inject="false"))["status"]["qosClass"]
    )


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize("level", ["container", "pod"])
def test_the_recorded_worker_runs_in_a_restricted_namespace(level):
    namespace = kube.new_namespace({"pod-security.kubernetes.io/enforce": "restricted"})
    pod, context = recorded("pytorchjob/resnet-worker-0"), dict(kube.RESTRICTED)
    if level == "pod":
        pod["spec"]["securityContext"] = {key: context.pop(key) for key in ("runAsNonRoot", "seccompProfile")}
    pod["spec"]["containers"][0] |= {"image": kube.STARTGATE, "command": ["python", "-V"], "securityContext": context}
    with pytest.raises(ApiError, match=r"violates PodSecurity.*init-pytorch"):
        kube.create(namespace, annotated(copy.deepcopy(pod), inject="false"))

    kube.create(namespace, pod)
    kube.await_held(namespace, "resnet-worker-0")
    kube.apply(namespace, kube.service("resnet-master-0"))
    kube.create(namespace, kube.master("resnet-master-0", securityContext=kube.RESTRICTED | {"runAsUser": 1000}))
    assert kube.await_end(namespace, "resnet-worker-0") == "Succeeded"


@pytest.mark.usefixtures("installed")
def test_who_is_kept_away_from_the_webhook():
    for namespace in ("kube-system", kube.SYSTEM, kube.new_namespace({"startgate/inject": "false"})):
        assert not waiter_of(kube.dry_run(namespace, job_pod()))
    replica = job_pod()
    replica["metadata"] |= {"namespace": "default"}
    replica["metadata"]["ownerReferences"][0] |= {"kind": "ReplicaSet", "name": "web"}
    assert not waiter_of(kube.api().call("POST", core("pods", "default"), replica, dryRun="All"))
    assert waiter_of(kube.api().call("POST", core("pods", "default"), annotated(replica, master="db"), dryRun="All"))
    assert "match_condition_evaluation_errors_total{" not in kube.kubectl("get", "--raw", "/metrics").stdout
    assert "not-a-job" not in kube.logs(kube.SYSTEM, "-lapp.kubernetes.io/name=startgate", "--tail=-1")


def test_examples_of_installed_kinds_are_valid(namespace):
    paths = sorted(ROOT.glob("examples/*/*.yaml"))
    documents = [document for path in paths for document in yaml.safe_load_all(path.read_text())]
    built_in = [document for document in documents if document["apiVersion"] in ("v1", "apps/v1", "batch/v1")]
    assert len(built_in) > 10
    for document in built_in:
        place = document["metadata"].get("namespace", namespace)
        kube.kubectl("-n", place, "apply", "--dry-run=server", "-f", "-", stdin=json.dumps(document))


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("update secrets/startgate-ca", "yes"),
        ("get secrets/other", "no"),
        ("list secrets", "no"),
        ("create secrets", "no"),
        ("patch configmaps/startgate", "no"),
        ("list pods", "no"),
        ("patch mutatingwebhookconfigurations/other", "no"),
    ],
)
def test_what_the_replicas_may_do(question, answer):
    account = f"--as=system:serviceaccount:{kube.SYSTEM}:startgate"
    assert (
        kube.kubectl("-n", kube.SYSTEM, "auth", "can-i", account, *question.split(), check=False).stdout.strip()
        == answer
    )
