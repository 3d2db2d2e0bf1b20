"""The API server, as plain JSON.

The `kubernetes` client does the credentials, TLS and requests. Its typed APIs are left out: the first use of
`CoreV1Api` alone takes seconds and about 95 MiB.
"""

import json
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import urllib3
import yaml
from kubernetes import client, config
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger
from kubernetes.watch.watch import iter_resp_lines

Json = dict[str, Any]

MUTATING = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
VALIDATING = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"

_SERVICE_ACCOUNT_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_CONNECT_SECONDS = 3
_READ_SECONDS = 15
_WATCH_SECONDS = 30  # the server ends a watch after this, so a longer silence means a dead connection


class ApiError(Exception):
    """A refusal with its HTTP status, or status 0 when there was no answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def core(resource: str, namespace: str | None) -> str:
    return f"/api/v1/namespaces/{namespace}/{resource}" if namespace else f"/api/v1/{resource}"


class Api:
    """A connection, safe to share between threads."""

    def __init__(self, configuration: client.Configuration, namespace: str) -> None:
        configuration.retries = 0  # callers retry, with backoff
        self._client = client.ApiClient(configuration)
        self.namespace = namespace

    @classmethod
    def connect(cls, kubeconfig: str | None = None, context: str | None = None) -> Self:
        """With a kubeconfig, as kubectl would; in a pod that has none, with its service account."""
        configuration = client.Configuration()
        try:
            if "KUBERNETES_SERVICE_HOST" in os.environ and not (kubeconfig or context or _has_kubeconfig()):
                config.load_incluster_config(configuration)
                return cls(configuration, _SERVICE_ACCOUNT_NAMESPACE.read_text())
            merged = KubeConfigMerger(kubeconfig or config.KUBE_CONFIG_DEFAULT_LOCATION).config
            if merged is None:
                raise ApiError(0, "there is no kubeconfig; set KUBECONFIG, or give --kubeconfig")
            loader = KubeConfigLoader(merged, context, config_base_path=None)
            loader.load_and_set(configuration)
            return cls(configuration, loader.current_context["context"].get("namespace") or "default")
        except (config.ConfigException, OSError) as error:
            raise ApiError(0, f"no usable kubeconfig ({error})") from None
        except (yaml.YAMLError, TypeError, KeyError, AttributeError, ValueError):  # may quote a credential
            raise ApiError(0, "the kubeconfig is malformed") from None

    def call(self, method: str, path: str, body: object = None, content_type: str = "", **query: str | int) -> Json:
        with self._request(method, path, body, content_type, query) as response:
            answer = json.loads(response.data)
        if not isinstance(answer, dict) or "kind" not in answer:
            raise ApiError(0, f"{self._client.configuration.host} does not answer as a Kubernetes API server")
        return answer

    def find(self, path: str) -> Json | None:
        try:
            return self.call("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
        return None

    def items(self, path: str) -> Iterator[Json]:
        query = {"continue": ""}
        while True:
            page = self.call("GET", path, None, "", limit=500, **query)
            yield from page["items"]
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return

    def watch(self, path: str, **query: str | int) -> Iterator[Json]:
        with self._request("GET", path, None, "", {**query, "watch": 1, "timeoutSeconds": _WATCH_SECONDS}) as response:
            for line in filter(None, iter_resp_lines(response)):
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"].get("code", 0), event["object"].get("message", ""))
                yield event

    @contextmanager
    def _request(
        self, method: str, path: str, body: object, content_type: str, query: dict[str, str | int]
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        headers = {"Accept": "application/json", "Content-Type": content_type or "application/json"}
        timeout = (_CONNECT_SECONDS, _READ_SECONDS + int(query.get("timeoutSeconds", 0)))
        try:
            request = self._client.param_serialize(
                method, path, None, list(query.items()), headers, body, auth_settings=["BearerToken"]
            )
            response = self._client.call_api(*request, _request_timeout=timeout).response
            with response:
                if response.status >= 300:
                    is_status = "json" in response.headers.get("content-type", "")
                    raise ApiError(
                        response.status, response.json().get("message", "") if is_status else response.reason
                    )
                yield response
        except (
            urllib3.exceptions.HTTPError,
            client.ApiException,
            ssl.SSLError,
            json.JSONDecodeError,
        ) as error:
            cause = " ".join(str(getattr(error, "reason", error)).split()).rpartition("): ")[2]
            raise ApiError(0, f"no answer from {self._client.configuration.host}: {cause}") from None


def _has_kubeconfig() -> bool:
    return "KUBECONFIG" in os.environ or Path(config.KUBE_CONFIG_DEFAULT_LOCATION).expanduser().exists()
