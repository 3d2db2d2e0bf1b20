import base64
from datetime import timedelta

from webhook import pki
from webhook.cluster.authority import read_authority

YEAR = timedelta(days=365)


def secret(certificate, key):
    return {"data": {"ca.crt": base64.b64encode(certificate).decode(), "ca.key": base64.b64encode(key).decode()}}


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


def test_a_leaf_never_outlives_its_ca():
    authority = pki.new_authority(timedelta(hours=1))
    leaf = pki.new_leaf(authority, ["x"], YEAR)
    assert leaf.certificate.not_valid_after_utc == authority.certificate.not_valid_after_utc
