"""What holds for every job."""

import copy
import graphlib
import json

from hypothesis import given
from hypothesis import strategies as st

from tests.support import env_list, job_pod, outcome, patched, verdict, waiter_of

names = st.from_regex(r"[a-z][a-z0-9]{0,4}(-[a-z0-9]{1,3}){0,2}", fullmatch=True)
KINDS = ["Job", "StatefulSet", "JobSet", "PyTorchJob", "Volcano", "Pod"]
LAUNCHES = {
    "torchrun --nnodes=4 --master-addr=$(ADDR) t.py": {},
    "torchrun --node_rank $(ORDER) --master_addr $(ADDR) t.py": {},
    "python -m torch.distributed.run --rdzv_backend c10d --rdzv-endpoint=$(ADDR):29400 t.py": {},
    "accelerate launch --num_machines 4 --main_process_ip $(ADDR) t.py": {},
    "python t.py": {"MASTER_ADDR": "$(ADDR)", "WORLD_SIZE": "4"},
    "./run.sh": {"PET_RDZV_ENDPOINT": "$(ADDR)", "PET_RDZV_BACKEND": "c10d"},
    "python jax.py": {"JAX_COORDINATOR_ADDRESS": "$(ADDR):1", "JAX_PROCESS_ID": "$(ORDER)"},
}
ODDITIES = st.fixed_dictionaries(
    {},
    optional={
        "initContainers": st.lists(st.sampled_from(["get", "istio-init", "istio-proxy"]), unique=True).map(
            lambda found: [{"name": name, "image": "i", "future": {"a/b~c": 1}} for name in found]
        ),
        "imagePullSecrets": st.sampled_from([[], [{"name": "mine"}], [{"name": "mirror"}]]),
        "securityContext": st.sampled_from([{}, {"runAsNonRoot": True}, {"runAsUser": 0}]),
        "resources": st.just({"limits": {"cpu": "1"}}),
        "fromTheFuture": st.just([None, {"x": 1.5}]),
    },
)
SETTINGS = st.sampled_from(["", "image: pod", "image: busybox\nimagePullSecrets: [mirror]", "check: tcp"])


def identity(kind, job, ordinal):
    """A pod's metadata, and the hostname by which others find it."""
    if kind == "Job":
        return job_pod(index=ordinal)["metadata"], f"{job}-{ordinal}"
    if kind == "JobSet":
        labels = {"jobset-name": job, "replicatedjob-name": "node", "job-index": "0"}
        labels = {f"jobset.sigs.k8s.io/{key}": value for key, value in labels.items()}
        return {"labels": labels}, f"{job}-node-0-{ordinal}"
    labels = {
        "PyTorchJob": {"training.kubeflow.org/operator-name": "pytorchjob-controller", "job-name": job},
        "Volcano": {"volcano.sh/job-name": job},
    }.get(kind, {})
    name = f"{job}-worker-{ordinal}" if labels else f"{job}-{ordinal}"
    return {"name": name, "labels": labels, "ownerReferences": [{"kind": kind, "name": job}]}, name


@st.composite
def jobs(draw, *, one_master=True):
    """The pods of a job by hostname, and the hostname that each dials."""
    kind, job, subdomain = draw(st.sampled_from(KINDS)), draw(names), draw(names)
    first = draw(st.sampled_from([0, 1, 8, 99]))
    members = [identity(kind, job, first + order) for order in range(draw(st.integers(2, 4)))]
    suffix = draw(st.sampled_from(["", ".team", ".team.svc", ".team.svc.cluster.local", ".team.svc.cluster.local."]))
    command, env = draw(st.sampled_from(list(LAUNCHES.items())))
    in_shell, spell = draw(st.booleans()), draw(st.sampled_from([str.lower, str.upper]))
    oddities, pods, dialled = draw(ODDITIES), {}, {}
    for order, (metadata, hostname) in enumerate(members):
        dialled[hostname] = members[0][1] if one_master else draw(st.sampled_from(members))[1]
        address = dialled[hostname] + ("" if kind == "PyTorchJob" else f".{subdomain}") + suffix
        given_first = draw(st.permutations(env_list({"ADDR": spell(address), "ORDER": str(order), "NOISE": "$$(X"})))
        argv = ["sh", "-c", command.replace("$(", "${").replace(")", "}")] if in_shell else command.split()
        container = {"name": "main", "image": "i", "command": argv, "env": given_first + env_list(env)}
        place = {} if kind == "PyTorchJob" else {"hostname": hostname, "subdomain": subdomain}
        spec = {"containers": [container], **place, **copy.deepcopy(oddities)}
        pods[hostname] = {"metadata": {**metadata, "namespace": "team"}, "spec": spec}
    return pods, dialled


def awaited(pod):
    return {name.partition(".")[0] for name in verdict(pod).split(",")} if outcome(pod).patch else set()


@given(jobs())
def test_the_owner_never_waits_and_all_others_wait_for_it(job):
    pods, dialled = job
    for hostname, pod in pods.items():
        assert awaited(pod) == {dialled[hostname]} - {hostname}


@given(jobs(one_master=False))
def test_waits_form_no_ring_whoever_dials_whom(job):
    pods, _ = job
    order = graphlib.TopologicalSorter({hostname: awaited(pod) for hostname, pod in pods.items()}).static_order()
    assert set(order) == set(pods)


@given(jobs(), SETTINGS)
def test_a_patch_applies_changes_nothing_else_and_is_not_repeated(job, settings):
    pod = list(job[0].values())[-1]
    result = patched(pod, settings)
    assert outcome(result, settings).patch == []

    result["spec"]["initContainers"].remove(waiter_of(result))
    del result["metadata"]["annotations"]["startgate/waits-for"]
    if "mirror" in settings and "mirror" not in json.dumps(pod["spec"].get("imagePullSecrets")):
        assert result["spec"]["imagePullSecrets"].pop() == {"name": "mirror"}
    for part, key in (("spec", "initContainers"), ("spec", "imagePullSecrets"), ("metadata", "annotations")):
        assert (result[part].pop(key, None) or None) == (pod[part].pop(key, None) or None)
    assert result == pod
