"""What can be read of the install. A researcher may read none of it."""

from contextlib import suppress

from webhook.cluster.api import MUTATING, Api, ApiError, Json, core
from webhook.config.documents import InputError
from webhook.config.load import NAME, Config, from_config_map
from webhook.config.settings import Selector, Settings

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
        """The settings; where they cannot be had, those that accuse the fewest pods of lacking a waiter."""
        with suppress(ApiError, InputError):
            if self.namespace:
                return from_config_map(self._api.call("GET", f"{core('configmaps', self.namespace)}/{NAME}"))
        return Config(Settings.model_validate({"existingWaiter": "keep"}))

    def a_served_namespace(self, preferred: str) -> str:
        with suppress(ApiError):
            if self.excludes(preferred):
                names = (each["metadata"]["name"] for each in self._api.items("/api/v1/namespaces"))
                return next((name for name in names if not self.excludes(name)), preferred)
        return preferred

    def excludes(self, namespace: str) -> bool:
        labels = {"kubernetes.io/metadata.name": namespace}
        with suppress(ApiError):
            labels = self._api.call("GET", f"/api/v1/namespaces/{namespace}")["metadata"].get("labels", labels)
        if selector := (self.webhook or {}).get("namespaceSelector"):
            return not Selector.model_validate(selector).matches(labels)
        return namespace in _SYSTEM_NAMESPACES or labels.get("startgate/inject", "").lower() == "false"
