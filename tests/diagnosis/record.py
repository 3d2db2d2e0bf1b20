"""Records states.json from the test cluster: `$CLUSTER run .venv/bin/python -m tests.diagnosis.record`."""

import json
from pathlib import Path

from tests.e2e import kube
from tests.support import annotated, eventually, with_spec
from webhook.cluster.api import core

KEPT = {
    "metadata": ("annotations", "deletionTimestamp"),
    "spec": ("nodeName", "schedulingGates", "restartPolicy", "containers", "initContainers"),
    "status": ("phase", "conditions", "podIPs", "containerStatuses", "initContainerStatuses"),
}
DROPPED = {"volumeMounts", "containerID", "imageID", "user", "allocatedResources", "lastProbeTime", "imagePullPolicy"}
DROPPED |= {"lastTransitionTime", "observedGeneration", "terminationMessagePath", "terminationMessagePolicy"}


def pod(command="sleep 600", spec=None, **container):
    return annotated(with_spec(kube.master("fit-0.peers", command, **container), **spec or {}), inject="false")


def init(command, name="download", **more):
    return {"name": name, "image": kube.BUSYBOX, "command": ["sh", "-c", command], **more}


def waiter(command, **spec):
    spec |= {"initContainers": [init(command, "await-master")]}
    return annotated(pod(spec=spec), waits_for="fit-0.peers")


def saying(message, code=0):
    return f"echo {message} >/dev/termination-log; exit {code}"


AGAIN = {"restartPolicy": "OnFailure"}
SIDECAR = init("sleep 600", "proxy", restartPolicy="Always")
# Each state's pod, and text that its status has once it is in that state.
STATES = {
    "unscheduled": (pod(spec={"schedulerName": "none"}), "Pending"),
    "gated": (pod(spec={"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}), "SchedulingGated"),
    "no-gpu": (pod(resources={"limits": {"nvidia.com/gpu": "1"}}), "Insufficient"),
    "no-node": (pod(spec={"nodeSelector": {"pool": "none"}}), "Unschedulable"),
    "no-image": (pod(image="localhost/none:1"), "ImagePullBackOff"),
    "no-secret": (pod(envFrom=[{"secretRef": {"name": "none"}}]), "CreateContainerConfigError"),
    "creating": (pod(spec={"volumes": [{"name": "v", "secret": {"secretName": "none"}}]}), "ContainerCreating"),
    "init": (pod(spec={"initContainers": [init("sleep 600")]}), '"running"'),
    "init-after-sidecar": (pod(spec={"initContainers": [SIDECAR, init("sleep 600")]}), '"started": true'),
    "init-crashing": (pod(spec={"initContainers": [init("false")], **AGAIN}), "CrashLoopBackOff"),
    "running": (pod(), '"ready": true'),
    "unready": (pod(startupProbe={"exec": {"command": ["false"]}, "failureThreshold": 999}), '"running"'),
    "crashing": (pod("false", AGAIN), "CrashLoopBackOff"),
    "failed": (pod("false"), '"phase": "Failed"'),
    "succeeded": (pod("true"), '"phase": "Succeeded"'),
    "terminating": (pod("trap '' TERM; sleep 600"), '"ready": true'),
    "waiting": (waiter("sleep 600"), '"running"'),
    "released": (waiter(f"sleep 2; {saying('found fit-0.peers after 2.0 s')}"), '"phase": "Running"'),
    "gave-up": (waiter(saying("gave up on fit-0.peers after 1 s", 1), **AGAIN), "CrashLoopBackOff"),
}
STATES["creating"][0]["spec"]["containers"][0]["volumeMounts"] = [{"name": "v", "mountPath": "/v"}]


def trimmed(value):
    if isinstance(value, dict):
        return {key: trimmed(item) for key, item in value.items() if key not in DROPPED}
    return list(map(trimmed, value)) if isinstance(value, list) else value


def record(namespace, name, sign):
    def reached():
        found = kube.get(namespace, name)
        count = 2 if name == "init-after-sidecar" else 1
        return json.dumps(found["status"]).count(sign) >= count and found

    found = eventually(reached, 180, pause=0.5)
    if name == "terminating":
        found = kube.api().call("DELETE", f"{core('pods', namespace)}/{name}", gracePeriodSeconds=5)
    return trimmed({part: {key: found[part][key] for key in keys if key in found[part]} for part, keys in KEPT.items()})


if __name__ == "__main__":
    namespace = kube.new_namespace()
    for name, (each, _) in STATES.items():
        kube.create(namespace, each | {"metadata": each["metadata"] | {"name": name}})
    lines = [f"{json.dumps(name)}: {json.dumps(record(namespace, name, sign))}" for name, (_, sign) in STATES.items()]
    Path(__file__).with_name("states.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    kube.kubectl("delete", "namespace", namespace, "--wait=false")
