"""Is startgate injecting? A webhook that fails open gives no sign, so try it with a server-side dry run."""

from contextlib import suppress
from typing import NamedTuple

from webhook.cluster.api import Api, ApiError, Json, core
from webhook.cluster.status.install import Install
from webhook.config.load import NAME
from webhook.model.names import MASTER, WAITS_FOR

_NOTHING = {"cpu": "0", "memory": "0"}


class Injection(NamedTuple):
    """`works` is None where the dry run itself was refused."""

    works: bool | None
    detail: str


def check_injection(api: Api, install: Install, namespace: str) -> Injection:
    refusal = None
    # A LimitRange fills in the first form. A quota demands amounts, and has room for the second even when full.
    for resources in ({}, {"requests": _NOTHING, "limits": _NOTHING}):
        try:
            admitted = api.call("POST", core("pods", namespace), _trial_pod(resources), dryRun="All")
        except ApiError as error:
            if error.status in (0, 401, 404):  # the last: no such namespace
                raise
            refusal = refusal or error
            continue
        if WAITS_FOR in admitted["metadata"]["annotations"]:
            return Injection(works=True, detail=f"a dry-run worker in {namespace} got its waiter")
        cause = _fault(api, install, namespace) or (
            "the API server's calls to it fail; check firewalls, NetworkPolicies and its certificate"
            if install.is_visible
            else "it is down, or does not serve this namespace; an admin's `startgate status` will say which"
        )
        return Injection(works=False, detail=f"a dry-run worker in {namespace} got no waiter: {cause}")
    if cause := _fault(api, install, namespace):
        return Injection(works=False, detail=cause)
    return Injection(works=None, detail=f"a dry run in {namespace} was refused: {refusal}")


def _fault(api: Api, install: Install, namespace: str) -> str:
    if install.is_visible and not install.webhook:
        return f"it is not installed (there is no MutatingWebhookConfiguration {NAME})"
    if install.excludes(namespace):
        return "this namespace is opted out or excluded"
    if not install.webhook or not install.namespace:
        return ""
    with suppress(ApiError):
        deployment = api.find(f"/apis/apps/v1/namespaces/{install.namespace}/deployments/{NAME}")
        if not deployment:
            return f"its Deployment in {install.namespace} is gone"
        if not deployment["spec"]["replicas"]:
            return f"its Deployment in {install.namespace} is scaled to zero"
        if not deployment["status"].get("readyReplicas"):
            return f"no replica is ready; see kubectl -n {install.namespace} logs deployment/{NAME}"
    return "" if install.webhook["clientConfig"].get("caBundle") else "its caBundle is empty"


def _trial_pod(resources: Json) -> Json:
    """Admissible under the restricted Pod Security Standard. It is never stored."""
    security = {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    return {
        "metadata": {
            "generateName": "startgate-dry-run-",
            "annotations": {MASTER: "startgate-dry-run-master"},
        },
        "spec": {
            "containers": [{"name": "worker", "image": NAME, "resources": resources, "securityContext": security}]
        },
    }
