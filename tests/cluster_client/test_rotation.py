"""Rotation over months, and with an API server that refuses writes. tests/e2e has it against a real one."""

import base64
import copy
from contextlib import suppress
from datetime import timedelta
from types import SimpleNamespace

import pytest
from cryptography import x509

from webhook import pki
from webhook.cluster import rotation
from webhook.cluster.api import MUTATING, VALIDATING, ApiError

YEAR, HOUR = timedelta(days=365), timedelta(hours=1)
WEBHOOK, SECRET = f"{MUTATING}/startgate", "/api/v1/namespaces/ns/secrets/startgate-ca"


class World:
    def __init__(self, monkeypatch):
        configuration = {"metadata": {"resourceVersion": "1"}, "webhooks": [{"name": "w", "clientConfig": {}}]}
        self.objects = {WEBHOOK: configuration, f"{VALIDATING}/startgate": copy.deepcopy(configuration)}
        self.refused, self.replicas, self.now = (), [], pki.now()
        monkeypatch.setattr(pki, "now", lambda: self.now)
        monkeypatch.setattr(rotation, "time", SimpleNamespace(monotonic=lambda: self.now.timestamp()))  # noqa: PLW0108 - `now` moves

    def find(self, path):
        return copy.deepcopy(self.objects.get(path))

    def call(self, _method, path, body, *_, **__):
        if path.startswith(self.refused):
            raise ApiError(403, "forbidden")
        self.objects[path] = body

    def add_replica(self):
        serving = SimpleNamespace(is_trusted=False, issuer=None)
        serving.install = lambda pem, _key: setattr(serving, "issuer", x509.load_pem_x509_certificate(pem).issuer)
        self.replicas.insert(0, (rotation.Rotation(self, "ns", YEAR, YEAR, serving), serving))
        return serving

    def trusted(self):
        bundle = self.objects[WEBHOOK]["webhooks"][0]["clientConfig"].get("caBundle")
        return [each.subject for each in x509.load_pem_x509_certificates(base64.b64decode(bundle))] if bundle else []

    def run(self, after=timedelta(0)):
        """After every step of any replica, each that is ready serves a leaf that the API server trusts."""
        self.now += after
        for _ in range(5):
            self.now += timedelta(seconds=1)
            for replica, _ in self.replicas:
                with suppress(ApiError):
                    replica.reconcile()
                assert all(each.issuer in self.trusted() for _, each in self.replicas if each.is_trusted)


@pytest.fixture
def world(monkeypatch):
    world = World(monkeypatch)
    first, second = world.add_replica(), world.add_replica()
    world.run()
    assert first.is_trusted
    assert first.issuer == second.issuer
    return world


def test_a_ca_is_replaced_at_two_thirds_and_trusted_an_hour_longer(world):
    [old] = world.trusted()
    world.run(after=YEAR * 0.66)
    assert world.trusted() == [old]
    world.run(after=YEAR * 0.01)
    new, retired = world.trusted()
    assert (retired, {each.issuer for _, each in world.replicas}) == (old, {new})
    world.run(after=HOUR)
    assert world.trusted() == [new]


def test_a_ca_that_cannot_be_published_is_not_used(world):
    world.refused = MUTATING
    world.run(after=YEAR * 0.7)
    world.run(after=2 * HOUR)
    assert all(each.is_trusted for _, each in world.replicas)


def test_a_secret_that_is_restored_from_a_backup(world):
    backup = world.objects.pop(SECRET)
    world.run()
    world.run(after=2 * HOUR)
    world.objects[SECRET] = backup
    world.run()
    assert len(world.trusted()) == 2


def test_a_new_replica_that_finds_no_secret_keeps_the_others_trusted(world):
    del world.objects[SECRET]
    new = world.add_replica()
    world.run()
    assert new.is_trusted


def test_readiness_follows_the_mutating_webhook_alone(world):
    world.refused = VALIDATING
    world.objects[f"{VALIDATING}/startgate"]["webhooks"][0]["clientConfig"] = {}
    new = world.add_replica()
    world.run()
    assert new.is_trusted

    world.refused, world.replicas = MUTATING, world.replicas[:1]
    world.objects[WEBHOOK]["webhooks"][0]["clientConfig"] = {}
    world.run()
    assert not new.is_trusted
