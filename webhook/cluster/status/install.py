"""What can be read of the install. A researcher may read none of it."""

from contextlib import suppress

from webhook.cluster.api import MUTATING, Api, ApiError, Json, core
from webhook.config.documents import InputError
from webhook.config.load import NAME, Config, from_config_map
from webhook.config.settings import Selector

_SYSTEM_NAMESPACES = ("kube-system", "kube-public", "kube-node-lease")


class Install:
    """The webhook's configuration, if the user may see it."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.webhook: Json | None = None
        self.is_visible = False
        with suppress(ApiError):
            found = api.find(f"{MUTATING}/{NAME}")
            self.webhook, self.is_visible = next(iter((found or {}).get("webhooks", [])), None), True
        self.namespace: str = (self.webhook or {}).get("clientConfig", {}).get("service", {}).get("namespace", "")

    def config(self) -> Config:
        """The settings, or the defaults where they cannot be had."""
        with suppress(ApiError, InputError):
            if self.namespace:
                return from_config_map(self._api.call("GET", f"{core('configmaps', self.namespace)}/{NAME}"))
        return Config()

    def excludes(self, namespace: str) -> bool:
        labels = {"kubernetes.io/metadata.name": namespace}
        with suppress(ApiError):
            labels = self._api.call("GET", f"/api/v1/namespaces/{namespace}")["metadata"].get("labels", labels)
        if selector := (self.webhook or {}).get("namespaceSelector"):
            return not Selector.model_validate(selector).matches(labels)
        return namespace in _SYSTEM_NAMESPACES or labels.get("startgate/inject", "").lower() == "false"
