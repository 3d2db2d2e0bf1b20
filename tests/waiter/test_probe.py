"""DNS servers that misbehave, which the test cluster's cannot be made to, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from webhook.waiter import wait

FULL = "master.team.svc.cluster.local"
SERVFAIL = 2


class World:
    def __init__(self, monkeypatch, answer, appears_at=600):
        self.now, self.probes, self.lookups, self.hosts = 0.0, [], [], []
        self.answer, self.appears_at = answer, appears_at
        search = ["search", "team.svc.cluster.local", "svc.cluster.local", "cluster.local"]
        files = {"/etc/resolv.conf": [["nameserver", "dns"], search], "/etc/hosts": self.hosts}
        clock = SimpleNamespace(time=lambda: self.now, monotonic=lambda: self.now, sleep=self.sleep)
        for name, fake in {"time": clock, "system_file": files.get, "probe": self.probe, "lookup": self.lookup}.items():
            monkeypatch.setattr(wait, name, fake)

    def sleep(self, seconds):
        self.now += seconds + 0.001
        assert self.now < 1000

    def probe(self, _server, name, turn):
        self.probes.append((name, turn % wait.TYPES))
        exists = name.startswith("kubernetes.") or (name == FULL and self.now >= self.appears_at)
        return self.answer(name, wait.EXISTS if exists else wait.MISSING)

    def lookup(self, name):
        self.lookups.append((self.now, name))
        return ["192.0.2.1"] if self.now >= self.appears_at and name in ("master", FULL + ".") else []


def test_ten_minutes_make_no_real_lookup_and_stay_under_kubeflows_queries(monkeypatch):
    world = World(monkeypatch, lambda _, code: code)
    assert wait.await_name("master", use_probe=True)
    assert 600 <= world.lookups[0][0] <= world.now < 600 + 2 * wait.TICK
    assert len(world.probes) < 1800
    turns = [turn for name, turn in world.probes if name == FULL]
    assert len(set(turns[:80])) == 80  # no type is asked again while a 30 s cache holds it


@pytest.mark.parametrize("code", [wait.EXISTS, wait.MISSING, SERVFAIL, None])
def test_a_server_that_fails_calibration_is_polled_plainly(monkeypatch, code):
    world = World(monkeypatch, lambda *_: code, appears_at=20)
    assert wait.await_name("master", use_probe=True)
    assert world.now < 22
    assert FULL not in dict(world.probes)


def test_a_lost_probe_is_no_reason_to_look(monkeypatch):
    world = World(monkeypatch, lambda name, code: None if name == FULL and code else code, appears_at=20)
    assert wait.await_name("master", use_probe=True)
    assert world.lookups[0][0] >= 20


def test_a_wildcard_in_another_search_domain_does_not_poison_the_name(monkeypatch):
    world = World(monkeypatch, lambda name, code: wait.EXISTS if name == "master.cluster.local" else code, 60)
    assert wait.await_name("master", use_probe=True)
    assert {name for when, name in world.lookups if when < 60} == {"master.cluster.local."}


def test_a_name_in_etc_hosts_needs_no_dns(monkeypatch):
    world = World(monkeypatch, lambda name, code: wait.MISSING if name == FULL else code, appears_at=0)
    world.hosts.append(["192.0.2.1", "master"])
    assert wait.await_name("master", use_probe=True) == ["192.0.2.1"]
