import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest

from webhook import pki
from webhook.config.live import LiveConfig
from webhook.config.load import Config
from webhook.server import tls
from webhook.server.health import Health

DAY = timedelta(days=1)
OURS, ANOTHER = pki.new_authority(DAY), pki.new_authority(DAY)
CA_BUNDLE = "mutatingwebhookconfigurations"


@pytest.fixture
def health():
    certificate, leaf = tls.ServingCertificate(), pki.new_leaf(OURS, ["startgate", "127.0.0.1"], DAY)
    certificate.install(leaf.certificate_pem, leaf.key_pem)
    return Health(LiveConfig(Config()), certificate, {CA_BUNDLE: "lost"})


def call(health, trusted, name="startgate"):
    """A handshake through memory on the server's side, as under uvloop."""
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    served = health.certificate.front.wrap_bio(incoming, outgoing, server_side=True)
    context = ssl.create_default_context(cadata=trusted.certificate_pem.decode())
    near, far = socket.socketpair()
    with near, ThreadPoolExecutor() as pool:
        pool.submit(lambda: context.wrap_socket(far, server_hostname=name).close())
        with suppress(ssl.SSLError, ConnectionError):
            while data := near.recv(2**16):
                incoming.write(data)
                with suppress(ssl.SSLWantReadError):
                    served.do_handshake()
                near.sendall(outgoing.read())


def test_blind_to_the_ca_bundle_it_is_unready_just_while_callers_reject_it(health):
    assert not health.why_unready
    call(health, ANOTHER)
    assert "callers reject" in health.why_unready
    call(health, OURS)
    assert not health.why_unready


def test_a_rejection_lapses_and_a_review_outweighs_it(health, monkeypatch):
    call(health, ANOTHER)
    health.certificate.note_accepted()
    assert not health.why_unready
    call(health, ANOTHER)
    monkeypatch.setattr(tls, "_REJECTION_SECONDS", 0)
    assert not health.why_unready


def test_a_rejection_counts_for_nothing_from_a_scraper_or_where_the_ca_bundle_is_seen(health):
    call(health, ANOTHER, "127.0.0.1")
    assert not health.why_unready
    health.watches[CA_BUNDLE] = ""
    call(health, ANOTHER)
    assert not health.why_unready


def test_an_expired_certificate_makes_it_unready(health):
    health.certificate.expiry = 1
    assert "expired" in health.why_unready
