import subprocess
import sys

import pytest

from tests.support import annotated, job_pod, patched, recorded, verdict, waiter, with_spec
from webhook.inject.admit import DEFAULT_OWN_IMAGE
from webhook.inject.program import ENTRY_SCRIPT, PYTHON_SOURCE
from webhook.model.env import Budget, expand

ENV = {"PET_MASTER_ADDR": "job-0.peers"}
LAUNCH = "--master-addr=job-0.peers t.py"
OWN = (DEFAULT_OWN_IMAGE, "startgate")


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        (job_pod("python t.py", ENV), ("trainer:1", "python")),
        (job_pod("/opt/env/bin/python3.12 t.py", ENV), ("trainer:1", "/opt/env/bin/python3.12")),
        (job_pod(f"torchrun {LAUNCH}"), ("trainer:1", "python3")),
        (job_pod(f"/app/.venv/bin/torchrun {LAUNCH}"), ("trainer:1", "/app/.venv/bin/python3")),
        (job_pod(f"/usr/local/bin/torchrun {LAUNCH}"), ("trainer:1", "python3")),
        (job_pod("/bin/bash run.sh", ENV), ("trainer:1", "/bin/bash")),
        (job_pod("/bin/sh run.sh", ENV | {"PATH": "/x"}), ("trainer:1", "/bin/sh")),
        (job_pod([], ENV), OWN),
        (job_pod("/home/ray/bin/python t.py", ENV), OWN),
        (job_pod("python t.py", ENV, securityContext={"runAsUser": 0}), OWN),
        (job_pod("./run.sh", ENV), OWN),
        (job_pod("python2 t.py", ENV), OWN),
        (job_pod("env/bin/python t.py", ENV), OWN),
        (job_pod("$(HOME)/python t.py", ENV), OWN),
        (job_pod("/opt/../data/python t.py", ENV), OWN),
        (job_pod("python t.py", ENV | {"PATH": "/data/bin"}), OWN),
        (job_pod("python t.py", ENV, envFrom=[{"secretRef": {"name": "s"}}]), OWN),
        (job_pod("/data/bin/python t.py", ENV, volumeMounts=[{"name": "v", "mountPath": "/data/"}]), OWN),
        (job_pod("python t.py", ENV, volumeMounts=[{"name": "v", "mountPath": "/opt/venv"}]), OWN),
        (job_pod("python t.py", ENV, volumeMounts=[{"name": "v", "mountPath": "/data"}]), ("trainer:1", "python")),
    ],
)
def test_auto_uses_the_pods_image_on_evidence(pod, expected):
    assert (waiter(pod)["image"], waiter(pod)["command"][0]) == expected


@pytest.mark.parametrize(
    ("image", "expected"),
    [("pod", ("trainer:1", "sh")), ("busybox:1", ("busybox:1", "sh")), (DEFAULT_OWN_IMAGE, OWN)],
)
def test_a_configured_image(image, expected):
    container = waiter(job_pod("./run.sh", ENV), f"image: {image}")
    assert (container["image"], container["command"][0]) == expected


def test_pull_settings_are_for_images_other_than_the_pods():
    settings = "imagePullPolicy: Never\nimagePullSecrets: [a, {name: b}]\n"
    pod = with_spec(job_pod(imagePullPolicy="Always"), imagePullSecrets=[{"name": "b"}])
    assert waiter(pod, settings)["imagePullPolicy"] == "Always"
    assert patched(pod, settings)["spec"]["imagePullSecrets"] == [{"name": "b"}]
    assert waiter(pod, settings + "image: busybox")["imagePullPolicy"] == "Never"
    assert patched(pod, settings + "image: busybox")["spec"]["imagePullSecrets"] == [{"name": "b"}, {"name": "a"}]


@pytest.mark.parametrize("source", [PYTHON_SOURCE, ENTRY_SCRIPT])
def test_the_kubelet_rewrites_nothing_in_the_sources(source):
    class EveryName(dict):
        def get(self, name, default):
            return "expanded" if name.isidentifier() else default

    assert expand(source, EveryName(), Budget()) == source


def test_an_unversioned_python_runs_the_waiter_and_not_the_jobs_own_modules(tmp_path):
    (tmp_path / "socket.py").write_text("raise SystemExit(9)")
    command = [sys.executable, *waiter(job_pod("python t.py", ENV))["command"][1:], "localhost", "--timeout", "5s"]
    assert "found localhost" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr


def test_devices_are_not_copied():
    limits = {"cpu": "1", "ephemeral-storage": "1Gi", "nvidia.com/gpu": "8", "hugepages-2Mi": "1Gi"}
    container = waiter(job_pod(resources={"limits": limits, "claims": [{"name": "gpu"}]}))
    assert container["resources"] == {"limits": {"cpu": "1", "ephemeral-storage": "1Gi"}}
    assert "volumeMounts" not in container


def test_configured_resources_are_used_as_given():
    assert waiter(job_pod(), "resources: {requests: {cpu: 0.5}}")["resources"] == {"requests": {"cpu": "0.5"}}


def test_privileges_are_not_copied_and_non_root_is_not_added():
    assert waiter(job_pod(securityContext={"privileged": True, "runAsGroup": 5}))["securityContext"] == {
        "runAsGroup": 5,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "readOnlyRootFilesystem": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    }


@pytest.mark.parametrize(
    ("of_pod", "of_container", "image", "uid"),
    [
        ({"runAsNonRoot": True}, {}, "busybox", 65532),
        ({}, {"runAsNonRoot": True}, "busybox", 65532),
        ({"runAsNonRoot": True}, {"runAsNonRoot": False}, "busybox", None),
        ({"runAsNonRoot": True, "runAsUser": 7}, {}, "busybox", None),
        ({"runAsNonRoot": True}, {}, "auto", None),
        ({"runAsNonRoot": True}, {}, DEFAULT_OWN_IMAGE, None),
    ],
)
def test_a_uid_is_set_only_for_a_foreign_image_that_must_not_be_root(of_pod, of_container, image, uid):
    pod = with_spec(job_pod(securityContext=of_container), securityContext=of_pod)
    assert waiter(pod, f"image: {image}")["securityContext"].get("runAsUser") == uid


def test_openshift_gets_no_profile_that_the_pod_does_not_have():
    pod = job_pod()
    pod["metadata"]["annotations"]["openshift.io/scc"] = "anyuid"
    assert "seccompProfile" not in waiter(pod)["securityContext"]


def test_a_launcher_mounts_its_hostfile_and_not_its_keys():
    mounts = waiter(recorded("mpijob/allreduce-launcher"))["volumeMounts"]
    assert mounts == [{"name": "mpi-job-config", "mountPath": "/etc/mpi", "readOnly": True}]


def test_a_patch_that_the_api_server_would_refuse_is_not_made():
    assert verdict(job_pod(name="await-master")) == "does-not-fit"
    assert verdict(annotated(job_pod(), note="x" * (256 * 1024 - 70))) == "does-not-fit"
