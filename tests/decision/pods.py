"""Pods of other kinds than `job_pod`'s."""

from tests.support import env_list, job_pod


def labelled(pod, labels, add=False):
    pod["metadata"]["labels"] = (pod["metadata"].get("labels", {}) if add else {}) | labels
    return pod


def with_env(pod, **env):
    pod["spec"]["containers"][0]["env"] += env_list(env)
    return pod


def bare_pod(name, env, command="python t.py", **spec):
    containers = job_pod(command, env)["spec"]["containers"]
    return {"metadata": {"name": name, "namespace": "team"}, "spec": {"containers": containers, **spec}}


def member(kind, command, env=None, **container):
    """A pod of the JobSet `s`, which has the roles `a` and `b`, or worker 1 of the Volcano Job `v`."""
    pod = job_pod(command, env, **container)
    if kind == "Volcano":
        pod["metadata"] = {"name": "v-worker-1", "namespace": "team"}
        pod["spec"] |= {"hostname": "v-worker-1", "subdomain": "v"}
        return labelled(pod, {"volcano.sh/job-name": "v", "volcano.sh/task-spec": "worker"})
    role, place = {"JobSet first": ("a", "0"), "JobSet last": ("b", "1")}[kind]
    labels = {"jobset-name": "s", "replicatedjob-name": role, "job-global-index": place, "global-replicas": "2"}
    labels |= {"job-index": "0", "replicatedjob-replicas": "1"}
    pod["spec"] |= {"hostname": f"s-{role}-0-1", "subdomain": "s"}
    return labelled(pod, {f"jobset.sigs.k8s.io/{key}": value for key, value in labels.items()})
