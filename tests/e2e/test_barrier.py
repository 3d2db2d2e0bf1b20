"""`startgate/barrier`, under the real Job controller."""

import time
from concurrent.futures import wait

from tests.e2e import kube
from tests.e2e.together import (
    AWAIT_GATE,
    DIALS_MASTER,
    SLOW_INIT,
    add,
    await_cause,
    early_service,
    ending,
    indexed_job,
    open_gate,
    pod_called,
    scenarios,  # noqa: F401 - a fixture
    together,
    until,
)
from tests.support import annotated, recorded
from webhook.cluster.api import core

BARRIER = {"startgate/barrier": "true"}
SAY_TIME = {"command": ["python", "-uc", "import time; print(time.time()); time.sleep(600)"]}
LAST_IS_LATE = SLOW_INIT | {"command": ["sh", "-c", f"[ $JOB_COMPLETION_INDEX != 2 ] || {AWAIT_GATE}"]}


def test_three_pods_start_together_though_one_is_late_and_a_replacement_is_not_held(namespace, scenarios):  # noqa: F811
    """The other scenarios end before it is timed. The workers also dial the master, which is in its own waiter."""
    add(namespace, early_service("peers"))
    container = SAY_TIME | {"env": DIALS_MASTER}
    add(namespace, indexed_job("fit", container, 3, annotations=BARRIER, initContainers=[LAST_IS_LATE]))
    created, names = time.monotonic(), [pod_called(namespace, f"fit-{index}") for index in range(3)]
    for name in names[:2]:
        await_cause(namespace, name, "2 of 3 pods are at the barrier; fit-2 is in its init container download")
    wait(scenarios.values())
    time.sleep(max(0, created + 20 - time.monotonic()))
    open_gate(namespace, names[2])
    assert [ending(namespace, name).split()[0] for name in names] == ["found"] * 3
    starts = [float(until(lambda name=name: kube.logs(namespace, name))) for name in names]
    assert max(starts) - min(starts) < 3

    for name in names[1:]:  # the replacement of the last is late again
        kube.api().call("DELETE", f"{core('pods', namespace)}/{name}")
    until(lambda: pod_called(namespace, "fit-1") != names[1])
    assert ending(namespace, pod_called(namespace, "fit-1")).startswith("found")


@together
def test_a_master_whose_name_appears_only_once_it_runs(namespace):
    add(namespace, kube.service("peers"))
    container = SAY_TIME | {"env": DIALS_MASTER}
    add(namespace, indexed_job("fit", container, 2, annotations=BARRIER))
    assert [ending(namespace, pod_called(namespace, f"fit-{index}")).split()[0] for index in range(2)] == ["found"] * 2


@together
def test_nobody_is_held_for_a_pod_that_parallelism_keeps_back(namespace):
    add(namespace, indexed_job("fit", {"command": ["python", "-c", "pass"]}, 3, 2, BARRIER))
    assert [ending(namespace, pod_called(namespace, f"fit-{index}")).split()[0] for index in range(3)] == ["found"] * 3


@together
def test_a_leader_whose_workers_come_only_when_it_is_ready(namespace):
    leader = annotated(recorded("leaderworkerset/mixtral-0"), barrier="true")
    leader["spec"] = {"containers": [{"name": "main", "image": kube.NEWEST, **SAY_TIME}]}
    kube.create(namespace, leader)
    assert ending(namespace, "mixtral-0").startswith("found")
    assert "1 of 3 pods are at the barrier" in kube.waiter_logs(namespace, "mixtral-0")
