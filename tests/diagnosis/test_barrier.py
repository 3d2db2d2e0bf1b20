import pytest

from tests.diagnosis.states import address, becomes, index, job, jobset, judge, pod, service, worker
from webhook.diagnosis.barrier import at_barrier
from webhook.diagnosis.namespace import read_job
from webhook.diagnosis.pods import read_pod_state
from webhook.diagnosis.verdict import Advice


def member(number, state="waiting", **more):
    return pod(state, f"fit-{number}", waits_for="@barrier", **more)


def held(asker, *others, waited=0):
    verdict = at_barrier(read_pod_state(asker), index(asker, *others), waited)
    return verdict and verdict.sentence()


def test_it_opens_when_the_last_pod_arrives():
    first, second, third = member(0), member(1), member(2)
    namespace = index(job(), first, second, becomes(third, "creating"))
    assert at_barrier(read_pod_state(first), namespace, 99).text.startswith("2 of 3 pods are at the barrier; fit-2 is")
    namespace.keys_read = set()
    assert at_barrier(read_pod_state(second), namespace, 99)  # from the memo, which must tell the keys too
    assert namespace.keys_read & namespace.put_pod(third["metadata"]["name"], read_pod_state(third))
    assert not at_barrier(read_pod_state(first), namespace, 99)


def test_a_job_waits_for_pods_that_are_still_to_be_made():
    assert held(member(0), job(), waited=99) == "1 of 3 pods are at the barrier; the others do not exist yet"


@pytest.mark.parametrize(
    "owner",
    [job(parallelism=2), job(completions=2), job(succeeded=1), job(failedIndexes="2"), job("unrelated")],
)
def test_it_waits_for_no_pod_that_cannot_exist(owner):
    assert not held(member(0), member(1), owner)


@pytest.mark.parametrize("state", ["running", "released"])
def test_a_replacement_whose_peers_run_is_not_held(state):
    assert not held(member(0), member(1, state), job())


@pytest.mark.parametrize("state", ["terminating", "failed"])
def test_pods_that_are_gone_neither_count_nor_open_it(state):
    assert held(member(0), member(1), member(2, state), job())


def set_member(name, number, attempt=1, state="waiting"):
    return member(number, state, job=name, labels=jobset(attempt, replicas=2))


def set_job(name, attempt=1, **status):
    return job(name, 2, 2, jobset(attempt, replicas=2), **status)


def test_a_jobset_counts_all_its_jobs_in_this_attempt():
    first = [set_member("a", 0), set_member("a", 1), set_job("a"), set_member("b", 0, attempt=0, state="running")]
    assert held(*first, set_job("b", attempt=0, succeeded=2)).startswith("2 of 4")
    assert not held(*first, set_job("b"), set_member("b", 0), set_member("b", 1))


@pytest.mark.parametrize("status", [{"succeeded": 2}, {"conditions": [{"type": "Complete", "status": "True"}]}])
def test_nobody_waits_for_a_job_that_has_ended_and_whose_pods_are_gone(status):
    assert not held(set_member("a", 0), set_member("a", 1), set_job("a"), set_job("b", **status))


def test_a_jobset_is_counted_once_and_again_when_any_of_its_jobs_changes():
    members = [set_member(name, 0) for name in "ab"]
    namespace = index(*members, set_job("a"), set_job("b"))
    assert all(at_barrier(read_pod_state(each), namespace, 0) for each in members)
    assert len(namespace.memo) == 1
    assert namespace.keys_read & namespace.put_job("c", read_job(set_job("c")))


def test_a_leader_worker_set_goes_by_group_and_a_lone_leader_is_let_go():
    def of(group, number):
        labels = {"name": "lws", "group-index": str(group), "worker-index": str(number)}
        raw = member(number, job="", labels={f"leaderworkerset.sigs.k8s.io/{k}": v for k, v in labels.items()})
        raw["metadata"]["annotations"]["leaderworkerset.sigs.k8s.io/size"] = "2"
        return raw

    assert held(of(0, 0), of(1, 1), waited=9)
    assert not held(of(0, 0), of(1, 1), waited=10)
    assert held(of(0, 0), becomes(of(0, 1), "creating"), waited=99)
    assert not held(of(0, 0), of(0, 1))


def test_workers_start_with_their_master_and_not_with_an_old_one_of_its_name():
    asker, old = worker(waits_for="fit-0.peers,@barrier"), pod("terminating")
    for master in (member(0), member(0, "released")):
        verdict = judge(service(), old, master, asker=asker)
        assert (verdict.advice, verdict.addresses) == (Advice.NAME_ONLY, (address(master),))


def test_a_replacement_waits_for_a_master_that_passed_the_barrier_before_it_came():
    asker, master = worker(waits_for="fit-0.peers,@barrier"), member(0, "released")
    master["status"]["containerStatuses"] = []
    waiter = asker["status"]["initContainerStatuses"][0]["state"]["running"]
    waiter["startedAt"] = "2001-01-01T00:00:00Z"
    assert judge(service(), master, asker=asker).advice != Advice.HOLD
    waiter["startedAt"] = "2101-01-01T00:00:00Z"
    assert judge(service(), master, asker=asker).advice == Advice.HOLD
