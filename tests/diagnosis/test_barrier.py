"""The barrier. A member is part of the rendezvous around fit-0, unless it is made a shard."""

import json

import pytest

from tests.diagnosis.states import (
    MASTER,
    START,
    address,
    becomes,
    index,
    job,
    jobset,
    judge,
    made,
    pod,
    service,
    told,
    with_init,
    worker,
)
from tests.support import ROOT, annotated, patched, recorded, verdict
from webhook.diagnosis.instruction import Action
from webhook.diagnosis.result import Cause, Need
from webhook.model.pod import read_pod
from webhook.operators import identify


def member(number, state="waiting", *, master=MASTER, name="fit", **more):
    options = "--barrier auto" + (f" --rendezvous {master}" if master else "")
    raw = pod("waiting", f"{name}-{number}", waits_for="@barrier", options=options, **more)
    return raw if state == "waiting" else late(raw, state)


def shard(number, state="waiting", **more):
    return member(number, state, master="", **more)


def late(raw, state):
    """The same pod in a state that was recorded with other containers."""
    model = pod(state)
    others = [each for each in model["spec"].get("initContainers", []) if each["name"] != "await-master"]
    raw["spec"]["initContainers"] = others + raw["spec"]["initContainers"]
    raw["spec"] |= {key: model["spec"].get(key) for key in ("schedulingGates",)}
    raw["spec"]["nodeName"] = raw["spec"]["nodeName"] if model["spec"].get("nodeName") else ""
    raw["metadata"] |= {key: value for key, value in model["metadata"].items() if key == "deletionTimestamp"}
    return becomes(raw, state)


def held(*things, **when):
    """Why the first of these is held, or None."""
    instruction = told(*things, **when)
    return instruction.why if instruction.action is Action.HOLD else None


def test_it_says_who_is_late_and_opens_when_the_last_pod_arrives():
    things = member(0), member(1), job()
    last = member(2, "init", nodeName="gpu-17")
    assert held(*things, last) == "2 of 3 are here; fit-2 is in its init container download on node gpu-17"
    assert told(*things, made(member(2), 10)).line == "go found the job's other pods after 10 s"


@pytest.mark.parametrize(
    ("state", "guess_holds"),
    [
        *((state, True) for state in ("creating", "unscheduled", "init")),
        *((state, False) for state in ("no-gpu", "gated", "no-image", "no-secret", "init-crashing")),
    ],
)
def test_a_sure_wait_holds_for_a_pod_in_trouble_and_a_guess_does_not(state, guess_holds):
    assert held(member(0), member(1, state), job(completions=2))
    assert held(annotated(shard(0), barrier="true"), shard(1, state), job(completions=2))
    assert bool(held(shard(0), shard(1, state), job(completions=2))) == guess_holds


def test_a_member_that_is_passed_over_is_named():
    assert told(shard(0), shard(1, "no-gpu"), job(completions=2)).why == (
        "let go: 1 of 2 are here; fit-1 is unschedulable: insufficient nvidia.com/gpu, "
        "and the job may not need it, so the barrier does not cover it"
    )


def test_a_pod_that_the_job_runs_without_neither_holds_a_rendezvous_nor_opens_it():
    assert not held(member(0), member(1), shard(2, "no-gpu"), job())
    assert held(member(0), member(1, "no-gpu"), shard(2, "released"), job())
    assert not held(shard(2), member(0), member(1, "no-gpu"), job())


def test_two_rendezvous_in_one_job_are_sure_only_of_their_own():
    first, second = [member(0), member(1)], [member(2, master="fit-2"), member(3, "no-gpu", master="fit-2")]
    assert not held(*first, *second, job(completions=4, parallelism=4))
    assert held(*second, member(0, "released"), member(1, "released"), job(completions=4, parallelism=4))


def test_a_master_need_not_name_itself_or_be_named_by_its_hostname():
    assert held(shard(0), member(1, "no-gpu"), job(completions=2))
    head = service("head", selector={"role": "head"})
    master = member(0, master="fit-0", labels={"role": "head"})
    assert held(master, member(1, "no-gpu", master="head"), head, job(completions=2))


def test_only_a_sure_wait_holds_for_pods_that_a_job_is_due_to_make():
    assert held(member(0), job()) == "1 of 3 are here; fit-1 does not exist yet"
    assert held(member(0), job(completedIndexes="1", succeeded=1)) == "1 of 2 are here; fit-2 does not exist yet"
    assert held(made(shard(0), 0), job(), waited=2) == "1 of 1 are here; more pods may still be made"
    assert not held(made(shard(0), 0), job(), waited=3)


def test_a_jobs_only_pod_has_arrived_before_its_status_says_so():
    assert held(member(0, "creating"), job()) == "1 of 3 are here; fit-1 does not exist yet"
    assert not held(made(member(0, "creating"), 10), job(completions=1))


@pytest.mark.parametrize(
    ("others", "seconds"), [([], 300), ([member(1, "no-image")], 300), ([member(1, "init-crashing")], 120)]
)
def test_a_member_is_hopeless_as_a_master_is(others, seconds):
    things = *others, job(completions=2)
    assert held(member(0), *things, waited=seconds - 1)
    ending = told(member(0), *things, waited=seconds + 15)
    assert ending.line.startswith("go gave up on the job's other pods")  # the setting never fails a pod
    assert "fit-1" in ending.why
    asked = annotated(worker("fit-0", waits_for="@barrier", options="--barrier true"), barrier="true")
    assert told(asked, *things, waited=seconds + 15).action is Action.GIVE_UP


def test_only_a_barrier_from_the_setting_ends_after_twenty_minutes():
    things = member(1, "no-gpu"), job(completions=2)
    assert [bool(held(member(0), *things, waited=each)) for each in (1199, 1200)] == [True, False]
    asked = annotated(worker("fit-0", waits_for="@barrier", options="--barrier true"), barrier="true")
    assert held(asked, *things, waited=9999)


@pytest.mark.parametrize("owner", [job(completions=2), job(succeeded=1), job(failedIndexes="2"), job("unrelated")])
def test_it_waits_for_no_pod_that_cannot_exist(owner):
    assert not held(member(0), member(1), owner)


def test_a_job_whose_pods_take_turns_is_held_only_by_its_annotation():
    assert not held(member(0), member(1, "init"), job(parallelism=2))
    assert held(annotated(member(0), barrier="true"), job(parallelism=2)).startswith("1 of 2")


def test_a_pod_whose_peer_has_passed_is_not_held():
    assert not held(member(0), member(1, "released"), member(2, "creating"), job())


def test_a_member_that_was_let_go_by_hand_does_not_open_it_for_the_others():
    assert held(member(0), annotated(member(1, "released"), inject="false"), member(2, "creating"), job())


def test_a_member_with_no_waiter_is_not_waited_for_and_opens_nothing():
    assert not held(member(0), member(1), pod("no-image", "fit-2"), job())
    assert held(member(0), member(1, "creating"), pod("running", "fit-2"), job()).startswith("1 of 2")


@pytest.mark.parametrize("state", ["terminating", "failed"])
def test_pods_that_are_gone_neither_count_nor_open_it(state):
    gone = member(2, state)
    gone["status"]["initContainerStatuses"] = pod("released")["status"]["initContainerStatuses"]
    assert held(member(0), member(1), gone, job())


@pytest.mark.parametrize(
    ("script", "is_waited_for"),
    [("download & wait", True), ("until nc -z fit-0.peers 1; do :; done", False), ("./wait.sh", False)],
)
def test_a_member_that_shows_that_it_waits_for_a_peer_is_not_waited_for(script, is_waited_for):
    slow = member(1, "init")
    slow["spec"]["initContainers"][0] = with_init(script)["spec"]["initContainers"][-1]
    assert bool(held(member(0), slow, job(completions=2))) == is_waited_for


def past_download(raw):
    raw["status"]["initContainerStatuses"].insert(0, {"name": "download", "state": {"terminated": {"exitCode": 0}}})
    return raw


def test_a_workers_init_container_holds_for_two_minutes_unless_it_is_known_to_end():
    slow = member(2, "init")
    assert held(past_download(member(0)), member(1), slow, job(), waited=119)
    assert "fit-2 is in its init container download" in told(member(0), member(1), slow, job(), waited=125).why
    assert not held(past_download(member(0)), member(1), slow, job(), waited=125)
    assert held(member(0), past_download(member(1)), slow, job(), waited=1000)
    assert held(annotated(member(0), barrier="true"), member(1), slow, job(), waited=1000)
    assert held(member(1), member(0, "init"), job(completions=2), waited=1000)
    assert held(shard(1), shard(0, "init"), job(completions=2), waited=1000)


def set_member(name, number, attempt=1, state="waiting"):
    return member(number, state, name=name, master="a-0.peers", job=name, labels=jobset(attempt, replicas=2))


def set_job(name, attempt=1, completions=2, **status):
    return job(name, completions, 2, jobset(attempt, replicas=2), **status)


def test_a_jobset_counts_all_its_jobs_in_this_attempt():
    first = [set_member("a", 0), set_member("a", 1), set_job("a")]
    assert held(*first, set_job("b")) == "2 of 4 are here; b-0 does not exist yet"
    assert not held(*first, set_job("b"), made(set_member("b", 0), 10), set_member("b", 1))


def test_after_a_restart_it_waits_for_the_successors_of_pods_that_are_still_terminating():
    first, old = [set_member("a", 0), set_member("a", 1), set_job("a")], set_member("b", 0, 0, "terminating")
    assert "b-0 of the last attempt is still terminating" in held(*first, old)
    assert not held(*first, old, waited=320)  # its node is dead
    namespace = index(*first, old)
    namespace.put_pod(old["metadata"]["name"], None, START + 10)
    assert [bool(held(first[0], namespace=namespace, waited=each)) for each in (12, 13)] == [True, False]


def test_a_job_that_may_come_only_after_this_one_is_waited_for_three_seconds():
    first = set_member("a", 0), made(set_member("a", 1), 0), set_job("a")
    assert held(*first, waited=2) == "2 of 2 are here; more pods may still be made"
    assert not held(*first, waited=3)


@pytest.mark.parametrize("status", [{"succeeded": 9}, {"conditions": [{"type": "Complete", "status": "True"}]}])
def test_a_job_that_has_ended_is_not_waited_for_and_does_not_turn_the_barrier_off(status):
    preparation = set_job("b", completions=9, **status)
    assert not held(set_member("a", 0), set_member("a", 1), set_job("a"), preparation)
    assert held(set_member("a", 0), set_member("a", 1, state="creating"), set_job("a"), preparation)


def test_a_suspended_job_is_due_to_make_no_pod():
    suspended = set_job("b")
    suspended["spec"]["suspend"] = True
    assert not held(set_member("a", 0), set_member("a", 1), set_job("a"), suspended)


def of_group(group, number, state="waiting"):
    prefix, leader = "leaderworkerset.sigs.k8s.io/", f"lws-{group}"
    labels = {f"{prefix}name": "lws", f"{prefix}worker-index": str(number)}
    raw = member(number, state, master=leader, job="", labels=labels)
    raw["spec"]["hostname"] = f"{leader}-{number}" if number else leader
    raw["metadata"]["annotations"] |= {f"{prefix}size": "3", f"{prefix}leader-name": leader}
    return raw


def test_a_leader_worker_set_goes_by_group_and_is_sure_of_its_size_once_a_worker_exists():
    assert held(made(of_group(0, 0), 9), of_group(1, 1))
    assert not held(of_group(0, 0), of_group(1, 1))
    assert held(of_group(0, 0), of_group(0, 1)) == "2 of 3 are here; lws-0-2 does not exist yet"
    assert not held(of_group(0, 0), of_group(0, 1), made(of_group(0, 2), 10))


def test_a_lone_leader_gives_its_first_worker_ten_seconds():
    leader = made(of_group(0, 0), 0)
    assert held(leader, waited=9) == "1 of 1 are here; more pods may still be made"
    assert not held(leader, waited=10)  # under LeaderReady, none comes while it is held
    assert not held(leader, made(of_group(0, 1), 0), made(of_group(0, 2), 0), waited=1)


def test_a_leader_that_launches_gives_its_first_worker_ten_seconds_and_later_ones_three():
    leader = made(annotated(of_group(0, 0), waits_for="@workers"), 0)
    others = [becomes(made(of_group(0, number), 0), "running") for number in (1, 2)]
    assert held(leader, service(), waited=9) == "its workers may still be made"
    assert not held(leader, service(), waited=10)
    assert not held(leader, service(), *others, waited=3)


def test_a_variable_that_the_operator_gives_every_container_is_no_sign_of_waiting():
    slow = of_group(0, 1, "init")
    slow["spec"]["initContainers"][0]["env"] = [{"name": "LWS_LEADER_ADDRESS", "value": "lws-0.peers.team"}]
    assert held(of_group(0, 0), slow, of_group(0, 2))
    slow["spec"]["initContainers"][0]["command"] = ["ping", "$(LWS_LEADER_ADDRESS)"]
    assert not held(of_group(0, 0), slow, of_group(0, 2))


def test_a_member_that_failed_and_is_not_replaced_is_named_and_one_that_finished_is_not_missed():
    here = of_group(0, 0), of_group(0, 1)
    assert held(*here, of_group(0, 2, "failed")) == "2 of 3 are here; lws-0-2 has finished: it failed"
    assert told(*here, of_group(0, 2, "failed")).diagnosis.cause is Cause.FAILED
    assert not held(*here, of_group(0, 2, "succeeded"))


def test_pods_of_no_known_operator_wait_only_for_those_that_exist():
    assert held(member(0, job=""), member(1, "no-gpu", job=""))
    assert not held(member(0, job=""), member(1, "no-gpu", job="", subdomain="others"))
    assert [bool(held(made(member(0, job=""), 0), waited=each)) for each in (2, 3)] == [True, False]


@pytest.mark.parametrize(
    ("case", "pods", "size"),
    [
        ("indexed-job", ["ddp-0", "ddp-1"], 0),
        ("jaxjob", ["diffusion-worker-0", "diffusion-worker-1"], 2),
        ("leaderworkerset", ["mixtral-0", "mixtral-0-1"], 3),
        ("paddlejob", ["ernie-worker-0", "ernie-worker-1"], 2),
        ("pytorchjob", ["resnet-master-0", "resnet-worker-0"], 3),
        ("statefulset", ["whisper-0", "whisper-1"], 0),
        ("tfjob", ["ranker-chief-0", "ranker-ps-0", "ranker-worker-0"], 3),  # not the evaluator
        ("trainjob-torch", ["qwen-node-0-0", "qwen-node-0-1"], 0),
        ("volcano-pytorch", ["yolo-master-0", "yolo-worker-0"], 0),
        ("xgboostjob", ["churn-master-0", "churn-worker-0"], 3),
    ],
)
def test_the_setting_puts_all_of_a_job_behind_one_barrier(case, pods, size):
    admitted = [patched(recorded(f"{case}/{name}"), "barrier: true") for name in pods]
    assert all("@barrier" in each["metadata"]["annotations"]["startgate/waits-for"] for each in admitted)
    groups = [identify(read_pod(each)).group for each in admitted]
    assert (len({group.key for group in groups}), groups[-1].size) == (1, size)


@pytest.mark.parametrize("path", sorted((ROOT / "tests/live").glob("*.json")), ids=lambda path: path.stem)
def test_of_the_pods_of_live_operators_only_mpis_have_no_barrier(path):
    raw = json.loads(path.read_text())
    for place in ("labels", "annotations"):
        raw["metadata"].get(place, {}).pop("startgate/inject", None)
    assert ("@barrier" in verdict(raw, "barrier: true")) == ("mpi" not in path.stem)


def test_workers_start_with_their_master_and_not_with_an_old_one_of_its_name():
    asker, old = worker(waits_for="fit-0.peers,@barrier", options=f"--rendezvous {MASTER}"), pod("terminating")
    for master in (member(0), member(0, "released")):
        diagnosis = judge(service(), old, master, asker=asker)
        assert (diagnosis.need, diagnosis.addresses) == (Need.NAME_ONLY, (address(master),))


def test_a_replacement_waits_for_a_master_that_passed_the_barrier_before_it_came():
    asker, master = worker(waits_for="fit-0.peers,@barrier"), shard(0, "released")
    master["status"]["containerStatuses"] = []
    waiter = asker["status"]["initContainerStatuses"][0]["state"]["running"]
    waiter["startedAt"] = "2001-01-01T00:00:00Z"
    assert judge(service(), master, asker=asker).need != Need.HOLD
    waiter["startedAt"] = "2101-01-01T00:00:00Z"
    assert judge(service(), master, asker=asker).need == Need.HOLD


def test_a_member_that_lacks_a_device_can_be_part_of_a_deadlock():
    assert told(member(0), member(1, "no-gpu"), job(completions=2)).diagnosis.shortages == ("nvidia.com/gpu",)


def test_a_master_at_another_jobs_barrier_holds_its_worker():
    asker = worker(waits_for="fit-0.peers,@barrier")
    assert judge(service(), member(0, job="other"), asker=asker).need == Need.HOLD


def test_a_pod_that_follows_one_that_gave_up_does_not_claim_to_have_found_the_others():
    things = member(0), becomes(member(1), "released"), job()
    assert told(*things, member(2, "no-gpu")).why.startswith("let go: the job has started, although fit-2 is unsched")
    assert told(*things).why == "let go: the job has started, although fit-2 does not exist"
    assert told(*things, member(2)).why.startswith("found ")


def test_giving_up_on_the_barrier_does_not_end_the_wait_for_the_master():
    asker = worker(waits_for=f"{MASTER},@barrier", options=f"--barrier auto --rendezvous {MASTER}")
    rest = member(2, "init-crashing"), job(), service()
    assert held(asker, member(0, "init"), *rest, waited=140) == "fit-0 is in its init container download"
    together = told(asker, master := member(0), *rest, waited=140)
    assert together.targets == (f"{MASTER}={address(master)}",)
    assert together.why.startswith("let go: 2 of 3 are here; fit-2 keeps crashing")
    assert told(master, asker, *rest, waited=140).why.startswith("gave up on the job's other pods")


@pytest.mark.parametrize(("job_index", "is_held"), [("0", True), ("1", False)])
def test_only_the_first_pod_of_the_first_role_is_outwaited_in_an_init_container(job_index, is_held):
    labels = jobset(replicas=2) | {"jobset.sigs.k8s.io/job-global-index": job_index}
    downloading = shard(0, "init", name="set-b-0", job="set-b-0", labels=labels)
    asker = shard(1, name="set-a-0", job="set-a-0", labels=jobset(replicas=2))
    assert bool(held(asker, downloading, waited=130)) == is_held


def test_only_a_deletion_in_its_own_group_keeps_a_barrier_closed():
    asker, peer, unrelated = shard(0, job=""), shard(1, job=""), pod("succeeded", "other", job="", subdomain="")
    namespace = index(asker, peer, unrelated)
    namespace.put_pod(unrelated["metadata"]["name"], None, START + 499)
    assert not held(asker, namespace=namespace, waited=500)
    namespace.put_pod(peer["metadata"]["name"], None, START + 499)
    assert held(asker, namespace=namespace, waited=500)
