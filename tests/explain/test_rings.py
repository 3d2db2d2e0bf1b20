"""Whole jobs in which an MPI launcher and its workers each know the other's name."""

import pytest

from tests.support import env_list


def template(script, env=None):
    container = {"name": "main", "image": "i", "command": ["sh", "-c", script], "env": env_list(env or {})}
    return {"spec": {"containers": [container | {"resources": {"limits": {"nvidia.com/gpu": "1"}}}]}}


def volcano(master, worker, *plugins):
    tasks = [{"name": name, "replicas": 1, "template": each} for name, each in (("master", master), ("worker", worker))]
    spec = {"plugins": {name: [] for name in ("svc", *plugins)}, "tasks": tasks}
    return {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "v"}, "spec": spec}


def waiting(result):
    return [name for name, names in result.waits.items() if names]


@pytest.mark.parametrize(
    ("worker", "plugins"),
    [
        (template("/boot.sh", {"BOSS": "v-master-0.v"}), ["ssh"]),
        (template("/boot.sh $VC_MASTER_HOSTS"), ["mpi"]),
        (template("/boot.sh", {"MASTER_ADDR": "v-master-0.v"}), ["ssh"]),
        (template("export MASTER_ADDR=$VC_MASTER_HOSTS; sshd; ./idle"), []),
    ],
)
def test_a_worker_that_may_serve_ssh_does_not_wait_for_its_launcher(explain, worker, plugins):
    launcher = template("mpirun --hostfile /etc/volcano/worker.host ./solve")
    assert waiting(explain([volcano(launcher, worker, *plugins)])) == ["v-master-0"]


@pytest.mark.parametrize("address", ["$VC_MASTER_HOSTS", "$(cat /etc/volcano/master.host)"])
def test_ssh_keys_do_not_excuse_a_worker_that_runs_a_launcher(explain, address):
    pod = template(f"torchrun --master-addr={address} t.py")
    assert waiting(explain([volcano(pod, pod, "ssh")])) == ["v-worker-0"]


def test_only_a_leading_task_is_the_launcher_in_a_branch_that_is_unknown(explain):
    pod = template(
        "cat /etc/volcano/master.host /etc/volcano/worker.host >all; "
        "if ./leads; then mpirun --hostfile all ./solve; else /boot.sh; fi"
    )
    assert waiting(explain([volcano(pod, pod, "ssh")])) == ["v-master-0"]


@pytest.mark.parametrize(("order", "expected"), [(("drive", "rank"), []), (("rank", "drive"), ["s-drive-0-0"])])
def test_a_jobsets_launcher_waits_only_for_hosts_that_cannot_start_after_it(explain, order, expected):
    roles = {"drive": template("mpirun -H s-rank-0-0.s ./solve"), "rank": template("/boot.sh")}
    spec = {"replicatedJobs": [{"name": name, "template": {"spec": {"template": roles[name]}}} for name in order]}
    job = {"apiVersion": "jobset.x-k8s.io/v1alpha2", "kind": "JobSet", "metadata": {"name": "s"}, "spec": spec}
    assert waiting(explain([job])) == expected
