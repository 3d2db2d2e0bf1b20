import queue
import re
import threading

import pytest

from tests.diagnosis.states import MASTER, address, becomes, inferring, job, made, pod, service, worker
from tests.support import eventually
from webhook.cluster.api import Api, core
from webhook.cluster.watch import ListWatch
from webhook.watcher import events


@pytest.fixture
def held(watcher):
    """A worker's connection, its pod, and its master, which is in an init container."""
    master, asker = pod("init"), worker()
    asker["spec"]["containers"][0]["resources"] = {"requests": {"nvidia.com/gpu": "8"}}
    watcher.cluster.put(service(), *(pod("running", f"other-{number}") for number in range(3)), master)
    watcher.admit(asker)
    caller = watcher.ask(asker)
    assert caller.next() == "hold fit-0 is in its init container download"
    return caller, asker, master


def test_a_worker_is_answered_as_its_master_changes(watcher, held):
    caller, asker, master = held
    assert watcher.metric("waiting_pods", namespace="team", cause="starting") == 1
    assert watcher.metric("waiting_devices", namespace="team", resource="nvidia.com/gpu") == 8
    watcher.cluster.put(becomes(master, "running"))
    assert caller.next().startswith(f"check {MASTER}={address(master)} # ")
    watcher.cluster.put(becomes(master, "succeeded"))
    assert caller.next().startswith("go finished: ")

    watcher.cluster.put(becomes(asker, "released"))
    assert caller.next() is None
    eventually(lambda: watcher.metric("waiting_devices", namespace="team", resource="nvidia.com/gpu") is None)
    assert watcher.metric("wait_seconds_count", workload="Job", outcome="found") == 1
    assert watcher.metric("wait_seconds_sum", workload="Job", outcome="found") >= 2


def test_time_alone_changes_an_instruction(watcher, held):
    caller, _, master = held
    watcher.cluster.put(becomes(master, "failed"))
    assert caller.next() == "hold fit-0 has finished: it failed"
    watcher.wind(105)
    assert caller.lines.empty()
    watcher.wind(15)
    assert caller.next() == "give-up fit-0 has finished: it failed"


def test_of_two_deadlocked_jobs_only_the_younger_is_hopeless(watcher):
    callers = []
    for name in ("old", "young"):
        asker = worker(f"{name}-1", job=name, waits_for=f"{name}-0.peers")
        asker["spec"]["containers"][0]["resources"] = {"requests": {"nvidia.com/gpu": "1"}}
        watcher.cluster.put(service(), pod("no-gpu", f"{name}-0", job=name))
        watcher.admit(asker)
        callers.append(watcher.ask(asker, names=[f"{name}-0.peers"]))
        assert callers[-1].next().startswith("hold ")
    watcher.wind(585)
    assert re.match("hold .* an older job", callers[1].next())
    watcher.wind(5)
    assert callers[1].next().startswith("give-up ")
    assert callers[0].lines.empty()


def test_an_instruction_is_repeated_only_while_the_watch_is_up(watcher, held):
    caller, _, master = held
    watcher.wind(10)
    eventually(lambda: len(caller.heard) == 2)
    assert caller.heard[0] == caller.heard[1]
    watcher.cluster.fail(pods=503)
    eventually(lambda: watcher.metric("watch_up", resource="pods") == 0)
    watcher.cluster.put(master, kind="DELETED")
    watcher.wind(300)
    eventually(lambda: len(caller.heard) > 2)
    assert set(caller.heard[2:]) == {""}
    watcher.cluster.fail()
    assert caller.next().startswith("hold fit-0's pod does not exist")
    assert watcher.metric("watch_up", resource="pods") == 1


def test_an_inferred_wait_ends_as_soon_as_the_watch_is_lost(watcher):
    watcher.cluster.put(pod("init"))
    watcher.admit(asker := inferring())
    caller = watcher.ask(asker)
    assert caller.next().startswith("hold ")
    watcher.cluster.fail(pods=503)
    eventually(lambda: watcher.metric("watch_up", resource="pods") == 0)
    watcher.wind(1)
    assert caller.next().startswith("go let go: ")


def test_a_slow_first_list_dismisses_nobody(watcher):
    watcher.cluster.fail(jobs=503)
    watcher.cluster.put(service(), pod("init"))
    watcher.admit(first := worker(), second := worker("fit-2"))
    callers = [watcher.ask(first)]
    eventually(lambda: "team" in watcher.watcher.namespaces)
    callers.append(watcher.ask(second))
    watcher.wind(100)
    watcher.cluster.fail()
    assert [each.next()[:5] for each in callers] == ["hold "] * 2


def test_nothing_is_said_of_a_namespace_that_is_only_partly_listed(watcher):
    watcher.cluster.fail(services=503)
    watcher.cluster.put(service(), pod("init"))
    watcher.admit(asker := worker())
    caller = watcher.ask(asker)
    eventually(lambda: watcher.metric("watch_up", resource="services") == 0)
    eventually(lambda: ("watch", "team", "pods") in watcher.cluster.requests)
    watcher.wind(5)
    watcher.cluster.fail()
    assert caller.next().startswith("hold ")


def test_a_new_caller_is_not_answered_from_a_watch_that_is_lost(watcher, held):
    _, asker, master = held
    watcher.cluster.fail(pods=503)
    eventually(lambda: watcher.metric("watch_up", resource="pods") == 0)
    watcher.cluster.put(becomes(master, "failed"))
    caller = watcher.ask(asker)
    assert held[0].next() is None
    watcher.cluster.fail()
    assert caller.next() == "hold fit-0 has finished: it failed"


@pytest.mark.usefixtures("held")
def test_a_caller_that_the_watch_still_shows_as_unscheduled_is_not_let_go(watcher):
    late = worker("fit-2", nodeName="")
    watcher.admit(late)
    watched = watcher.watcher.namespaces["team"]
    eventually(lambda: late["metadata"]["name"] in watched.snapshot.pods)
    scheduled = late | {"spec": late["spec"] | {"nodeName": "node"}}
    watcher.cluster.things["team", "pods"][late["metadata"]["name"]] = scheduled  # with no event
    caller = watcher.ask(late)
    eventually(lambda: len(watched.connections) == 2 or not caller.lines.empty())
    watcher.cluster.put(scheduled)
    assert caller.next().startswith("hold ")


@pytest.mark.parametrize("resource", ["pods", "jobs"])
def test_a_watcher_without_its_rights_holds_nobody(watcher, resource):
    watcher.cluster.fail(**{resource: 403})
    watcher.admit(asker := worker())
    assert watcher.ask(asker).next() is None


def test_a_namespace_is_watched_until_five_minutes_after_its_last_waiter(watcher, held):
    watcher.wind(400)
    held[0].hang_up()
    eventually(lambda: watcher.metric("watcher_connections") == 0)
    watcher.wind(299)
    assert watcher.metric("watched_namespaces") == 1
    watcher.wind(1)
    assert watcher.metric("watched_namespaces") == 0


def test_a_barrier_holds_until_the_last_has_arrived(watcher):
    first, last = (worker(f"fit-{number}", waits_for="@barrier") for number in range(2))
    watcher.cluster.put(job(completions=2), becomes(last, "creating"))
    watcher.admit(first)
    caller = watcher.ask(first, names=[])
    assert caller.next().startswith("hold 1 of 2 are here")
    assert watcher.metric("waiting_pods", namespace="team", cause="barrier") == 1
    watcher.cluster.put(last)
    assert caller.next().startswith("go found ")
    assert watcher.metric("barrier_wait_seconds_count", workload="Job") == 1


def test_a_barrier_that_gives_up_is_counted_too(watcher):
    first = worker("fit-1", waits_for="@barrier", options="--barrier auto --rendezvous fit-0")
    watcher.cluster.put(job(completions=2))
    watcher.admit(first)
    caller = watcher.ask(first, names=[])
    assert caller.next().startswith("hold 1 of 2 are here")
    watcher.skipped += 300
    watcher.wind(1)
    assert caller.next().startswith("go gave up")
    assert watcher.metric("barrier_wait_seconds_count", workload="Job") == 1


def test_a_leader_that_stays_alone_is_let_go_with_no_change_in_the_cluster(watcher):
    leader = worker("lws-0", job="", labels={"leaderworkerset.sigs.k8s.io/name": "lws"}, waits_for="@barrier")
    watcher.admit(made(leader, 10))
    caller = watcher.ask(leader, names=[])
    assert caller.next().startswith("hold ")
    watcher.wind(10)
    assert caller.next().startswith("go ")


def test_giving_up_is_an_event_with_the_waiters_last_words(watcher, held):
    watcher.cluster.put(ended := becomes(held[1], "gave-up"))
    watcher.await_pod(ended)
    [event] = watcher.events()
    assert (event["type"], event["reason"], event["message"][:7]) == ("Warning", "GaveUpWaiting", "gave up")


def test_a_large_job_gets_few_events_and_leaves_room_for_others(watcher, held):
    watcher.wind(3)
    [event] = watcher.events()
    assert event["involvedObject"]["uid"] == held[1]["metadata"]["uid"]
    assert event["message"] == (
        "fit-0 is in its init container download. This pod waits for at most 30m; to let it go: "
        f"kubectl annotate --overwrite pod {held[1]['metadata']['name']} -n team startgate/inject=false"
    )

    many, other = [worker(f"fit-{number}") for number in range(2, 50)], worker("mine-1", job="mine")
    watcher.admit(*many, other)
    assert all(watcher.ask(asker).next().startswith("hold ") for asker in [*many, other])
    names = []
    for _ in range(60):
        watcher.wind(1)
        names += [event["involvedObject"]["name"] for event in watcher.events()]
    assert other["metadata"]["name"] in names
    assert events.BURST < len(names) <= events.BURST + 60 / events.SECONDS_EACH + 1


def test_a_change_of_a_service_or_a_job_is_answered(watcher, held):
    caller, _, master = held
    watcher.cluster.put(service(), kind="DELETED")
    assert "# no Service" in caller.next()
    watcher.cluster.put(master, kind="DELETED")
    eventually(lambda: master["metadata"]["name"] not in watcher.watcher.namespaces["team"].snapshot.pods)
    eventually(lambda: not watcher.watcher.namespaces["team"]._passes)  # noqa: SLF001
    watcher.cluster.put(job(completedIndexes="0"))
    assert caller.next().startswith("go finished: ")
    assert watcher.cluster.requests.count(("list", "team", "jobs")) == 1


def test_a_wait_is_counted_once(watcher, held):
    _, asker, _ = held
    released = becomes(asker, "released")
    watcher.cluster.put(released, released | {"metadata": released["metadata"] | {"labels": {"a": "b"}}})
    eventually(lambda: watcher.watcher.namespaces["team"].snapshot.pods[asker["metadata"]["name"]].labels == {"a": "b"})
    assert watcher.metric("wait_seconds_count", workload="Job", outcome="found") == 1


def test_a_watch_goes_on_from_where_it_ended(watcher, held):
    caller, _, master = held
    watcher.cluster.put(becomes(master, "crashing"))
    assert caller.next() == "hold fit-0 keeps crashing"
    lists, version = watcher.cluster.requests.count(("list", "team", "pods")), len(watcher.cluster.history)
    watcher.cluster.end_watches()
    eventually(lambda: len(watcher.cluster.versions["pods"]) == 2)
    assert watcher.cluster.versions["pods"][1] == version
    assert watcher.cluster.requests.count(("list", "team", "pods")) == lists


def test_a_watch_whose_version_is_gone_lists_again_and_is_no_outage(watcher, held, capfd):
    caller, _, master = held
    watcher.cluster.things["team", "pods"][master["metadata"]["name"]] = becomes(master, "crashing")  # with no event
    watcher.cluster.end_watches({"type": "ERROR", "object": {"code": 410, "message": "too old"}})
    assert caller.next() == "hold fit-0 keeps crashing"
    assert "too old" not in capfd.readouterr().out


def test_an_arrival_wakes_nobody_in_a_large_job(watcher, monkeypatch):
    monkeypatch.setattr("webhook.watcher.namespace_watch._MANY_WAITERS", 0)
    watcher.cluster.put(job())
    first, second = (worker(f"fit-{each}", waits_for="@barrier", options="--rendezvous fit-0") for each in range(2))
    watcher.admit(first)
    caller = watcher.ask(first, names=[])
    assert caller.next().startswith("hold 1 of 3")
    watcher.admit(second)
    assert watcher.ask(second, names=[]).next().startswith("hold 2 of 3")
    assert caller.lines.empty()
    watcher.wind(10)
    assert caller.next().startswith("hold 2 of 3")


def test_an_early_arrival_in_a_large_job_is_answered_within_ten_seconds_and_the_last_at_once(watcher, monkeypatch):
    monkeypatch.setattr("webhook.watcher.namespace_watch._MANY_STILL_COMING", 0)
    first, second, last = (worker(f"fit-{each}", waits_for="@barrier") for each in range(3))
    watcher.cluster.put(job(), becomes(second, "creating"), becomes(last, "creating"))
    watcher.admit(first)
    assert watcher.ask(first, names=[]).next().startswith("hold 1 of 3")
    watcher.admit(second)
    watcher.await_pod(second)
    caller = watcher.ask(second, names=[])
    eventually(lambda: len(watcher.watcher.connections) == 2)
    watcher.wind(10)
    assert caller.next().startswith("hold 2 of 3")
    watcher.cluster.put(last)
    assert caller.next().startswith("go found ")


def test_a_list_of_fat_pods_comes_in_small_pages(cluster):
    cluster.page_size = 500
    cluster.put(*(pod("running", f"fat-{number}", padding="x" * 2**20) for number in range(12)))
    pages = list(Api.connect(str(cluster.kubeconfig)).pages(core("pods", "team"), {}))
    assert sum(len(page["items"]) for page in pages) == 12
    assert max(len(page["items"]) for page in pages) < 4


def test_a_busy_api_server_is_left_alone_for_as_long_as_it_asks(cluster):
    class Stop(threading.Event):
        def wait(self, timeout=None):
            pauses.put(timeout)
            self.set()

    pauses = queue.Queue()
    cluster.fail(pods=429)
    ListWatch(Api.connect(str(cluster.kubeconfig)), core("pods", "team"), print, print, print, stopped=Stop()).start()
    assert pauses.get(timeout=30) >= 7
