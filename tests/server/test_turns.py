"""No job starves another. Judged by the order of the answers, never by their time."""

import asyncio
import json
import signal
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support import eventually, job_pod, review, running_server, script_pod
from webhook.server import turns
from webhook.server.body import Refusal

RUN = "torchrun --master-addr=job-0.peers t.py"
# Each pod gets a script of its own, so that these stay costly whatever is cached.
COSTLY = {
    "a long script": 'echo "step $RANK of $WORLD_SIZE" >> /tmp/log\n' * 1000,
    "a short script that spends the whole budget": "".join(
        f"f{level}() {{ {f'f{level - 1}; ' * 12}}}\n" for level in range(1, 6)
    )
    + "f5\n",
}


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("turns")) as server:
        yield server


def send_at_once(server, stack, pods):
    """The server is paused meanwhile, so that it finds all of them waiting."""
    connections = {uid: stack.enter_context(server.connect()) for uid in pods}
    server.process.send_signal(signal.SIGSTOP)
    try:
        for uid, connection in connections.items():
            body = json.dumps(review(pods[uid], uid=uid)).encode()
            connection.sendall(b"POST /mutate HTTP/1.1\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body))
    finally:
        server.process.send_signal(signal.SIGCONT)
    return connections


@pytest.mark.parametrize("script", COSTLY)
def test_other_workers_overtake_a_burst_of_costly_pods(own_server, script):
    costly = {f"costly-{n}": script_pod(f"N={n}\n{COSTLY[script]}{RUN}", index=n + 1) for n in range(8)}
    others = {f"other-{n}": job_pod(env={"PADDING": "x" * 2000}, index=n + 1) for n in range(16)}
    for pod in others.values():
        pod["metadata"]["ownerReferences"][0]["name"] = "another"
    logged = len(own_server.logs())
    with ExitStack() as stack:
        for connection in send_at_once(own_server, stack, costly | others).values():
            assert connection.recv(12) == b"HTTP/1.1 200"
    order = [(line["uid"].partition("-")[0], line["reason"]) for line in own_server.logs()[logged:]]
    assert order[:20].count(("other", "injected")) == 16, order


def test_no_time_is_spent_on_callers_that_have_left(own_server):
    costly = {f"costly-{n}": script_pod(f"GONE={n}\n{COSTLY['a long script']}{RUN}") for n in range(12)}
    logged = len(own_server.logs())
    with ExitStack() as stack:
        send_at_once(own_server, stack, costly)
    eventually(lambda: len(own_server.logs()) == logged + 12)
    assert [line.get("status") for line in own_server.logs()[logged:]].count(408) >= 8
    assert "patch" in own_server.mutate(review(job_pod()))


@pytest.fixture
def play(monkeypatch):
    """Runs reviews like `b"a 20"`, of the job `a` and 20 ms on a made-up clock, and gives the jobs in their order."""
    clock, order = SimpleNamespace(now=0), []
    monkeypatch.setattr(turns, "time", SimpleNamespace(thread_time=lambda: clock.now))

    def handle(body):
        job, milliseconds = body.decode().split()
        order.append(job)
        clock.now += int(milliseconds) / 1000
        if job == "!":
            raise Refusal(400, "unreadable")

    async def run(bodies, late):
        shared = turns.Turns(lambda body: (body[:1],))

        async def ask(body, after=0):
            while len(order) < after:  # noqa: ASYNC110
                await asyncio.sleep(0)
            await shared.answer(body, handle, asyncio.Event().wait)

        asked = [*map(ask, bodies), *(ask(body, len(bodies) // 2) for body in late)]
        await asyncio.wait_for(asyncio.gather(*asked, return_exceptions=True), 20)
        return "".join(order)

    return lambda bodies, late=(): asyncio.run(run(bodies, late))


def test_jobs_share_time_and_not_turns(play):
    order = play([b"a 40"] * 10 + [b"b 10"] * 40)
    assert 3 <= order[:20].count("a") <= 5


def test_within_one_job_the_smaller_goes_first(play):
    assert play([b"a 40", b"along 40", b"along 40", b"a 1"]) == "aaalongalong"


def test_a_newcomer_does_not_starve_a_job_that_has_queued_for_long(play):
    order = play([b"a 100"] * 200, late=[b"b 100"] * 100)
    assert "b" * 15 not in order.rstrip("b")


def test_a_review_that_fails_passes_the_turn_on(play):
    assert sorted(play([b"! 40", b"! 40", b"a 1"])) == ["!", "!", "a"]
