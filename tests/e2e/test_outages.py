"""Parts of the cluster go away while pods are held. The master's name resolves all along, so only a hold keeps them."""

import re
import time

from tests.e2e import kube
from tests.e2e.operators import TRAIN, late, lws_pod
from tests.e2e.steps import (
    SLOW_INIT,
    add,
    address_of,
    assert_started_together,
    await_cause,
    early_service,
    ending,
    indexed_job,
    make,
    open_gate,
    pod_called,
    until,
)
from tests.support import annotated, env_list, with_spec
from webhook.cluster.api import core

WATCHER = "startgate-watcher"
WAITERS = {"python": kube.NEWEST, "bash": kube.NO_PYTHON, "busybox": kube.BUSYBOX}
DOWNLOADING = "fit-0 is in its init container download"


def start_workers(namespace, prefix, **annotations):
    """One for each kind of waiter."""
    for kind, image in WAITERS.items():
        worker = kube.worker(f"{prefix}-{kind}", "fit-0.peers", image, ["sh", "-c", "true"])
        kube.create(namespace, annotated(worker, **annotations))
    return [f"{prefix}-{kind}" for kind in WAITERS]


def watcher_status():
    [watcher] = kube.pods_of(WATCHER)
    return watcher["status"]["containerStatuses"][0]


def instructed(namespace):
    """How many of the namespace's waiters the watcher holds, while it sees the cluster."""
    [watcher] = kube.pods_of(WATCHER)
    path = f"{core('pods', kube.SYSTEM)}/{watcher['metadata']['name']}:9090/proxy/metrics"
    text = kube.kubectl("get", "--raw", path, check=False).stdout
    held = re.search(rf'waiting_pods{{cause="starting",namespace="{namespace}"}} (\d+)', text)
    return int(held[1]) if held and not re.search("watch_up{.*} 0", text) else 0


def signal_watcher(signal):
    kube.node("kill", watcher_status()["containerID"].partition("://")[2], signal)


def scale_watcher(replicas):
    kube.kubectl("-n", kube.SYSTEM, "scale", f"deployment/{WATCHER}", f"--replicas={replicas}")
    until(lambda: len(kube.pods_of(WATCHER)) == replicas)
    kube.kubectl("-n", kube.SYSTEM, "rollout", "status", f"deployment/{WATCHER}", "--timeout=120s")


def freeze_the_watcher(namespace):
    """Meanwhile, pods with a deadline of 15 s keep it."""
    impatient = start_workers(namespace, "impatient", timeout="15s")
    until(lambda: all(DOWNLOADING in kube.waiter_logs(namespace, name) for name in impatient))
    signal_watcher("STOP")
    try:
        time.sleep(52)  # its liveness probe ends it soon after
        for name in impatient:
            assert ending(namespace, name).startswith("gave up on fit-0.peers after 15 s")
    finally:
        signal_watcher("CONT")


def crash_the_watcher_three_times():
    for _ in range(3):
        restarts = watcher_status()["restartCount"]
        signal_watcher("KILL")
        until(lambda restarts=restarts: watcher_status()["restartCount"] > restarts and watcher_status()["started"])


def take_the_api_server_away():
    for _ in range(30):
        kube.run(kube.cluster_command(), "restart-apiserver", check=False)  # it may not be back yet
        time.sleep(2)
    until(kube.is_injecting)


def take_dns_away(namespace):
    """Returns the pods that arrive meanwhile, which cannot even find the watcher."""
    kube.node("signal-dns", "STOP")
    try:
        arrivals = start_workers(namespace, "arrival")
        time.sleep(30)
    finally:
        kube.node("signal-dns", "CONT")
    for name in arrivals:
        await_cause(namespace, name, DOWNLOADING)
    return arrivals


def assert_still_held(namespace, workers):
    assert [name for name in workers if not kube.is_held(namespace, name)] == []
    # Every one must hear from the watcher again, or for it the next outage would only lengthen this one.
    until(lambda: instructed(namespace) == len(workers))


def test_with_no_watcher_a_guess_ends_a_barrier_keeps_trying_and_others_go_by_name(namespace):
    shard = {"command": TRAIN, "env": env_list({"WORLD_SIZE": "2"})}
    make(namespace, early_service("peers"), indexed_job("fit", shard, 2, initContainers=[late(0)]))
    await_cause(namespace, inferring := pod_called(namespace, "fit-1"), DOWNLOADING)
    members = [annotated(lws_pod(index), barrier="true") for index in range(3)]
    members[1]["spec"]["containers"][0] |= {"image": kube.BUSYBOX, "command": ["sh", "-c", "sleep 600"]}
    try:
        scale_watcher(0)
        assert ending(namespace, inferring).startswith("let go")
        make(namespace, *members[:2], kube.worker("by-name", "fit-0.peers", kube.NEWEST, ["python", "-V"]))
        assert ending(namespace, "by-name").startswith("found")
        kube.await_held(namespace, "lws-0-1")
    finally:
        scale_watcher(1)
    for name in ("lws-0", "lws-0-1"):
        await_cause(namespace, name, "2 of 3 are here")
    make(namespace, members[2])
    assert_started_together(namespace, "lws-0", "lws-0-1", "lws-0-2")


FLOOD = """
import json, os, resource, socket, time
resource.setrlimit(resource.RLIMIT_NOFILE, (5000, 5000))
names = [f"host-{number}.peers" for number in range(5000)]
held = []
for number in range(4100):
    question = {"namespace": os.environ["NAMESPACE"], "pod": "greedy", "uid": os.environ["UID"]}
    body = json.dumps(question | {"names": names if number < 40 else []}).encode()
    held.append(socket.create_connection((os.environ["WATCHER"], 8080), 30))
    if number % 2:  # the others say nothing
        held[-1].sendall(b"POST /wait HTTP/1.1\\r\\nHost: a\\r\\nContent-Length: %d\\r\\n\\r\\n%s" % (len(body), body))
    if number == 200:
        print("flooding", flush=True)
print("opened", len(held), flush=True)
time.sleep(600)
"""


def test_one_pods_connections_do_not_take_the_watcher_from_another_namespace(namespace):
    [watcher] = (pod["status"]["podIP"] for pod in kube.pods_of("startgate-watcher"))
    fields = {name.upper(): {"fieldRef": {"fieldPath": f"metadata.{name}"}} for name in ("namespace", "uid")}
    flood = {"name": "flood", "image": kube.NEWEST, "command": ["python", "-c", FLOOD], "restartPolicy": "Always"}
    flood["env"] = env_list(fields | {"WATCHER": watcher})
    greedy, crowded = kube.worker("greedy", "head", kube.NEWEST, ["python"]), kube.new_namespace()
    greedy = kube.dry_run(crowded, with_spec(greedy, initContainers=[flood]))
    greedy["metadata"]["annotations"]["startgate/waits-for"] = "@hostfile"  # so that it may ask for any names
    del greedy["metadata"]["uid"]
    kube.create(crowded, greedy)
    try:
        until(lambda: "flooding" in kube.logs(crowded, "greedy", "-c", "flood"))
        add(namespace, early_service("peers"))
        kube.create(namespace, with_spec(kube.master("fit-0.peers", "date +%s; sleep 600"), initContainers=[SLOW_INIT]))
        kube.create(namespace, kube.worker("fit-1", "fit-0.peers", kube.NEWEST, ["python", "-c", "pass"]))
        until(lambda: "opened 4100" in kube.logs(crowded, "greedy", "-c", "flood"))
        await_cause(namespace, "fit-1", "fit-0 is in its init container download")
        open_gate(namespace, "fit-0")
        assert ending(namespace, "fit-1").startswith("found")
    finally:
        kube.api().call("DELETE", f"{core('pods', crowded)}/greedy")


def test_no_outage_releases_a_held_pod(namespace):
    """Runs last, since Kubernetes' controllers take a minute to recover from the API server's absence."""
    make(namespace, early_service("peers"), with_spec(kube.master("fit-0.peers"), initContainers=[SLOW_INIT]))
    address_of(namespace, "fit-0")
    workers = start_workers(namespace, "held")
    for name in workers:
        await_cause(namespace, name, DOWNLOADING)

    freeze_the_watcher(namespace)
    assert_still_held(namespace, workers)
    workers += take_dns_away(namespace)
    assert_still_held(namespace, workers)
    crash_the_watcher_three_times()
    assert_still_held(namespace, workers)
    take_the_api_server_away()
    assert_still_held(namespace, workers)

    open_gate(namespace, "fit-0")
    for name in workers:
        last_words = ending(namespace, name)
        assert last_words.startswith("found"), kube.logs(namespace, name, "-c", "await-master", "--timestamps")
        assert kube.waiter_logs(namespace, name).count(DOWNLOADING) == 1
