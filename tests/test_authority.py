import base64
from datetime import timedelta

import pytest

from webhook import pki
from webhook.cluster.authority import OVERLAP, Authority, next_authority, read_authority

YEAR = timedelta(days=365)


def secret(certificate, key):
    return {"data": {"ca.crt": base64.b64encode(certificate).decode(), "ca.key": base64.b64encode(key).decode()}}


def travel(monkeypatch, span):
    later = pki.now() + span
    monkeypatch.setattr(pki, "now", lambda: later)


def test_the_stored_format_is_the_signer_then_the_retired():
    new, old = pki.new_authority(YEAR), pki.new_authority(YEAR)
    stored = read_authority(secret(new.certificate_pem + old.certificate_pem, new.key_pem))
    assert stored.certificates == (new.certificate, old.certificate)


def test_a_corrupt_secret_is_not_used():
    one, other = pki.new_authority(YEAR), pki.new_authority(YEAR)
    leaf = pki.new_leaf(one, ["x"], YEAR)
    assert read_authority({}) is None
    assert read_authority(secret(one.certificate_pem[:200], one.key_pem)) is None
    assert read_authority(secret(one.certificate_pem, other.key_pem)) is None
    assert read_authority(secret(leaf.certificate_pem, leaf.key_pem)) is None


def test_a_ca_is_replaced_at_two_thirds_and_trusted_a_while_longer(monkeypatch):
    first = next_authority(None, None, YEAR)
    travel(monkeypatch, YEAR * 0.66)
    assert next_authority(first, None, YEAR).bundle == first.bundle
    travel(monkeypatch, YEAR * 0.01)
    second = next_authority(first, None, YEAR)
    assert second.retired == first.certificates
    travel(monkeypatch, OVERLAP * 1.1)
    assert next_authority(second, first.signer.certificate, YEAR).certificates == (second.signer.certificate,)


@pytest.mark.parametrize("stored", [None, Authority(pki.new_authority(YEAR))])
def test_the_ca_in_use_stays_trusted_when_the_secret_has_lost_it(stored):
    in_use = pki.new_authority(YEAR).certificate
    assert next_authority(stored, in_use, YEAR).retired == (in_use,)


def test_a_leaf_never_outlives_its_ca():
    authority = pki.new_authority(timedelta(hours=1))
    leaf = pki.new_leaf(authority, ["x"], YEAR)
    assert leaf.certificate.not_valid_after_utc == authority.certificate.not_valid_after_utc
