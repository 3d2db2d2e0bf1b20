import json
import select
import socket
import ssl
import threading
from types import SimpleNamespace

import pytest
import urllib3
from kubernetes.config import incluster_config

from tests.cluster_client.stand_in import DAY
from tests.support import free_port
from webhook import pki
from webhook.cluster import connection
from webhook.cluster.api import Api, ApiError

PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1"}


def ask(kubeconfig=None):
    return Api.connect(kubeconfig).call("GET", "/api")["kind"]


def test_an_older_certificate_is_accepted_where_urllib3_is_strict(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(urllib3.util.ssl_, "sys", SimpleNamespace(version_info=(3, 13)))
    with pytest.raises(urllib3.exceptions.SSLError, match="Missing Authority Key Identifier"):
        urllib3.PoolManager(ca_certs=tmp_path / "api-ca.crt", retries=False).request(
            "GET", f"https://localhost:{cluster.port}"
        )
    assert ask() == "List"


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_the_chain_and_the_name_are_still_checked(cluster, tmp_path):
    (tmp_path / "other.crt").write_bytes(pki.new_authority(DAY).certificate_pem)
    for wrong in ({"certificate_authority": "other.crt"}, {"certificate_authority": None}, {"tls_server_name": "x"}):
        with pytest.raises(ApiError, match="certificate verify failed"):
            ask(cluster.kubeconfig(**wrong))
    assert ask(cluster.kubeconfig(certificate_authority=None, insecure_skip_tls_verify=True)) == "List"


def test_without_a_ca_the_systems_are_trusted(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "api-ca.crt"))
    assert ask(cluster.kubeconfig(certificate_authority=None)) == "List"


def test_a_client_certificate_is_presented(cluster, tmp_path):
    own = pki.new_authority(DAY)
    (tmp_path / "own.pem").write_bytes(own.certificate_pem + own.key_pem)
    cluster.tls.load_verify_locations(tmp_path / "own.pem")
    cluster.tls.verify_mode = ssl.CERT_REQUIRED
    ask(cluster.kubeconfig({"client-certificate": "own.pem", "client-key": "own.pem"}))
    assert cluster.requests[-1]["peer"]


def relay_socks5(listener, port, asked):
    with listener.accept()[0] as caller, socket.create_connection(("127.0.0.1", port)) as server:
        caller.recv(100)
        caller.sendall(b"\5\0")
        asked.append(caller.recv(100))
        caller.sendall(b"\5\0\0\1" + bytes(6))
        while data := (source := select.select([caller, server], [], [])[0][0]).recv(2**16):
            (server if source is caller else caller).sendall(data)


@pytest.mark.parametrize("source", ["kubeconfig", "env"])
def test_a_socks_proxy_is_used_and_resolves_the_name(cluster, monkeypatch, source):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy, asked = f"socks5://127.0.0.1:{listener.getsockname()[1]}", []
        threading.Thread(target=relay_socks5, args=(listener, cluster.port, asked), daemon=True).start()
        if source == "env":
            monkeypatch.setenv("HTTPS_PROXY", proxy)
        assert ask(cluster.kubeconfig(proxy_url=source == "kubeconfig" and proxy)) == "List"
    assert b"localhost" in asked[0]


@pytest.mark.parametrize(
    ("proxy", "message"),
    [
        ("socks5://me:hunter2@127.0.0.1:{}", "no answer.* through the proxy.*refused$"),
        ("me:hunter2@127.0.0.1:{}", "no answer.* through the proxy.*refused$"),
        ("ftp://me:hunter2@127.0.0.1:{}", "the proxy.* is no http"),
        ("socks5://me:hunter2@127.0.0.1:port", "the proxy.* is no http"),
    ],
)
def test_a_proxy_that_does_not_work_is_a_clear_error(cluster, proxy, message):
    with pytest.raises(ApiError, match=message) as error:
        ask(cluster.kubeconfig(proxy_url=proxy.format(free_port())))
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ({"command": "no-such-plugin"}, "`no-such-plugin` is not installed, or not on PATH. Install it"),
        ({"command": "./no-such-plugin", "installHint": "Run\n  get-it"}, "is not installed.* Run get-it"),
        ({"command": "sh", "args": ["-c", "echo expired >&2; exit 1"]}, "`sh` gave no credentials.*log in.*expired"),
    ],
)
def test_a_credential_plugin_that_fails_is_named(cluster, plugin, message):
    with pytest.raises(ApiError, match=message):
        ask(cluster.kubeconfig({"exec": PLUGIN | plugin}))


def test_a_credential_plugin_that_works_is_used(cluster):
    answer = json.dumps(PLUGIN | {"kind": "ExecCredential", "status": {"token": "fresh"}})
    ask(cluster.kubeconfig({"exec": PLUGIN | {"command": "echo", "args": [answer]}}))
    assert cluster.requests[-1]["token"] == "Bearer fresh"  # noqa: S105


def test_in_a_pod_a_renewed_token_is_used_at_once(cluster, tmp_path, monkeypatch):
    token = tmp_path / "token"
    token.write_text("old")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "localhost")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    monkeypatch.setattr(connection, "_has_kubeconfig", lambda: False)
    monkeypatch.setattr(connection, "_SERVICE_ACCOUNT_NAMESPACE", token)
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", token)
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", tmp_path / "api-ca.crt")
    api = Api.connect()
    for value in ("old", "new", "newer"):
        token.write_text(value)
        api.call("GET", "/api")
    assert [request["token"].split()[1] for request in cluster.requests] == ["old", "new", "newer"]
