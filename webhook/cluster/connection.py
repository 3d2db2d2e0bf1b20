"""Where the API server is and how to reach it: credentials, proxy and TLS. Every failure is a ConfigException."""

import logging
import os
import ssl
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path

import yaml
from kubernetes import client, config
from kubernetes.client.rest import should_bypass_proxies
from kubernetes.config import ConfigException
from kubernetes.config.kube_config import ConfigNode, KubeConfigLoader, KubeConfigMerger
from urllib3.util import parse_url

_SERVICE_ACCOUNT_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_USUAL_KUBECONFIG = "~/.kube/config"
_PROXY_SCHEMES = {"http": "http", "https": "https", "socks5": "socks5h", "socks5h": "socks5h"}  # as kubectl reads them


def connect(kubeconfig: str | None, context: str | None) -> tuple[client.ApiClient, str]:
    """With a kubeconfig, as kubectl would; in a pod that has none, with its service account. Also the namespace."""
    configuration = client.Configuration()
    try:
        if "KUBERNETES_SERVICE_HOST" in os.environ and not (kubeconfig or context or _has_kubeconfig()):
            namespace = _load_service_account(configuration)
        else:
            namespace = _load_kubeconfig(configuration, kubeconfig, context)
        return _new_client(configuration), namespace
    except _Explained:
        raise
    except (ConfigException, OSError) as error:
        raise ConfigException(f"no usable kubeconfig ({error})") from None
    except (yaml.YAMLError, TypeError, KeyError, AttributeError, ValueError):  # may quote a credential
        raise ConfigException("the kubeconfig is malformed") from None


class _Explained(ConfigException):
    """Has a message of ours, which needs nothing added."""


def _has_kubeconfig() -> bool:
    return "KUBECONFIG" in os.environ or Path(_USUAL_KUBECONFIG).expanduser().exists()


def _load_service_account(configuration: client.Configuration) -> str:
    # Read for each request: the client would keep a token for a minute, which a short-lived one may not have left.
    load = partial(config.load_incluster_config, try_refresh_token=False)
    load(configuration)
    configuration.refresh_api_key_hook = load  # type: ignore[assignment]
    return _SERVICE_ACCOUNT_NAMESPACE.read_text()


def _load_kubeconfig(configuration: client.Configuration, path: str | None, context: str | None) -> str:
    merged = KubeConfigMerger(path or os.environ.get("KUBECONFIG") or _USUAL_KUBECONFIG).config
    if merged is None:
        raise _Explained("there is no kubeconfig; set KUBECONFIG, or give --kubeconfig")
    loader = KubeConfigLoader(merged, context, config_base_path=None)
    complaints = BufferingHandler(100)  # when a plugin fails, the client only logs it, and goes on as nobody
    complaints.setLevel(logging.ERROR)
    logging.getLogger().addHandler(complaints)
    try:
        loader.load_and_set(configuration)
    finally:
        logging.getLogger().removeHandler(complaints)
    current = loader.current_context["context"]
    if complaints.buffer and not (configuration.api_key or configuration.cert_file):
        user = merged["users"].get_with_name(current["user"])["user"]
        raise _Explained(_plugin_problem(user["exec"], complaints.buffer[-1].getMessage()))
    return str(current.get("namespace") or "default")


def _plugin_problem(plugin: ConfigNode, complaint: str) -> str:
    if complaint.startswith("[Errno 2]"):
        problem = f"is not installed, or not on PATH. {plugin.safe_get('installHint') or 'Install it, as for kubectl.'}"
    else:
        problem = f"gave no credentials, so you may have to log in again ({complaint})"
    return " ".join(f"the kubeconfig's credential plugin `{plugin['command']}` {problem}".split())


def _proxy_url(given: str) -> str:
    scheme, _, address = given.rpartition("://")
    try:
        return parse_url(f"{_PROXY_SCHEMES[scheme.lower() or 'http']}://{address}").url
    except (KeyError, ValueError):  # may quote a password
        raise _Explained("the proxy, from proxy-url or HTTPS_PROXY, is no http://, https:// or socks5:// URL") from None


def _new_client(configuration: client.Configuration) -> client.ApiClient:
    configuration.retries = 0  # callers retry, with backoff
    is_direct = not configuration.proxy or should_bypass_proxies(configuration.host, configuration.no_proxy or "")
    configuration.proxy = None if is_direct else _proxy_url(str(configuration.proxy))

    # urllib3's own context is strict from Python 3.13 on, and refuses the certificates of older EKS and GKE clusters,
    # which have no Authority Key Identifier. This one checks the chain and the name as kubectl does.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    tls.check_hostname = configuration.verify_ssl
    if not configuration.ssl_ca_cert:
        tls.load_default_certs()
    if configuration.cert_file:  # once: urllib3 would load it for each connection, while other threads use the context
        tls.load_cert_chain(configuration.cert_file, configuration.key_file)
        configuration.cert_file = configuration.key_file = None
    api_client = client.ApiClient(configuration)
    api_client.rest_client.pool_manager.connection_pool_kw["ssl_context"] = tls
    return api_client
