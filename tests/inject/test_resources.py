"""The waiter's requests and limits, in the first call and in the second."""

import pytest

from tests.support import job_pod, outcome, patched, verdict, waiter, waiter_of, with_spec

GPU = "nvidia.com/gpu"
GUARANTEED = {"cpu": "8", "memory": "1Gi", GPU: "1"}


def equal(amounts):
    return {"requests": dict(amounts), "limits": dict(amounts)}


def test_devices_are_not_copied():
    limits = {"cpu": "1", "ephemeral-storage": "1Gi", GPU: "8", "hugepages-2Mi": "1Gi"}
    container = waiter(job_pod(resources={"limits": limits, "claims": [{"name": "gpu"}]}))
    assert container["resources"] == {"limits": {"cpu": "1", "ephemeral-storage": "1Gi"}}


def test_configured_resources_are_used_as_given():
    assert waiter(job_pod(), "resources: {requests: {cpu: 0.5}}")["resources"] == {"requests": {"cpu": "0.5"}}


@pytest.mark.parametrize(
    ("resources", "cpu"),
    [
        (equal(GUARANTEED), "7999m"),
        ({"limits": GUARANTEED | {"cpu": "2000m"}}, "1999m"),
        (equal({"cpu": "8", "memory": "1Gi"}) | {"claims": [{"name": "gpu"}]}, "7999m"),
        (equal({"cpu": "8", "memory": "1Gi"}), "8"),
        (equal(GUARANTEED | {"cpu": "1"}), "1"),
        (equal(GUARANTEED | {"cpu": "2500m"}), "2500m"),
        (equal(GUARANTEED) | {"requests": GUARANTEED | {"memory": "512Mi"}}, "8"),
    ],
)
def test_whole_cpus_beside_a_device_are_not_pinned(resources, cpu):
    given = waiter(job_pod(resources=resources))["resources"]
    assert (given["requests"]["cpu"], given["limits"]["cpu"]) == (cpu, cpu)


def test_whole_cpus_stay_where_a_sidecar_makes_the_pod_burstable():
    pod = job_pod(resources=equal(GUARANTEED))
    pod["spec"]["containers"].append({"name": "logs", "image": "i"})
    assert waiter(pod)["resources"]["limits"]["cpu"] == "8"


@pytest.mark.parametrize(("defaulted", "cpu"), [("cpu, memory", "8"), ("memory", "7999m")])
def test_whole_cpus_stay_where_a_limit_range_chose_them(defaulted, cpu):
    pod = job_pod(resources=equal(GUARANTEED))
    note = f"LimitRanger plugin set: {defaulted} request for container trainer; cpu limit for container logs"
    pod["metadata"]["annotations"]["kubernetes.io/limit-ranger"] = note
    assert waiter(pod)["resources"]["limits"]["cpu"] == cpu


@pytest.mark.parametrize(
    ("of_container", "of_pod", "settings", "is_skipped"),
    [
        ("6Mi", None, "", True),
        (None, "6Mi", "", True),
        ("20Mi", "20Mi", "", False),
        ("0", None, "", False),
        ("6Mi", None, "resources: {limits: {memory: 32Mi}}", False),
        ("1Gi", None, "resources: {limits: {memory: 6Mi}}", True),
        ("1Gi", None, "resources: {limits: {memory: 6Mi}}\nimage: busybox", False),
    ],
)
def test_a_memory_limit_that_would_kill_the_waiter_is_a_skip(of_container, of_pod, settings, is_skipped):
    container, pod = ({"limits": {"memory": limit}} if limit else {} for limit in (of_container, of_pod))
    result = verdict(with_spec(job_pod(resources=container), resources=pod), settings)
    assert result == ("too-little-memory" if is_skipped else "job-0.peers")


def defaulted(resources, *sidecars):
    """A worker as the second call sees it."""
    pod = patched(job_pod(resources=equal({GPU: "2", "hugepages-2Mi": "1Gi"})))
    pod["spec"]["containers"] += [{"name": "logs", "image": "i", "resources": each} for each in sidecars]
    waiter_of(pod)["resources"] = resources
    return pod


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        (defaulted(equal({GPU: "8", "cpu": "9"})), {GPU: "2", "cpu": "9"}),
        (defaulted(equal({GPU: "1", "hugepages-2Mi": "2048Mi"})), {GPU: "1", "hugepages-2Mi": "1Gi"}),
        (defaulted(equal({GPU: "8"}), equal({GPU: "0"})), {GPU: "0"}),
        (defaulted({"requests": {GPU: "1"}}), {GPU: "2"}),
        (defaulted(equal({GPU: "0", "example.com/other": "3"})), {GPU: "0", "example.com/other": "3"}),
    ],
)
def test_the_second_call_lowers_what_a_limit_range_gave_the_waiter(pod, expected):
    refitted = patched(pod)
    assert waiter_of(refitted)["resources"] == equal(expected)
    assert outcome(refitted).patch == []


def test_someone_elses_container_of_that_name_is_left_alone():
    pod = defaulted(equal({GPU: "8"}))
    del pod["metadata"]["annotations"]["startgate/waits-for"]
    assert outcome(pod).patch == []
