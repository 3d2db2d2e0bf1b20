"""The ConfigMap, watched through the API: a mounted one lags by a minute or more."""

from webhook import pki
from webhook.cluster.api import Api, ApiError, Json, core
from webhook.cluster.watch import Watches, follow
from webhook.config.live import LiveConfig
from webhook.config.load import NAME, Config, from_config_map
from webhook.log import log


def follow_config_map(api: Api, namespace: str, live: LiveConfig, watches: Watches) -> None:
    def on_change(config_map: Json | None) -> None:
        if config_map is None:  # deleting it keeps the last good settings
            live.reload(lambda: live.current or Config())
        elif problem := live.reload(lambda: from_config_map(config_map)):
            _report(api, config_map["metadata"], problem)

    follow(api, core("configmaps", namespace), NAME, on_change, watches)


def _report(api: Api, metadata: Json, problem: str) -> None:
    moment = pki.now().isoformat(timespec="seconds")
    event = {
        "metadata": {"generateName": f"{NAME}-"},
        "involvedObject": {"apiVersion": "v1", "kind": "ConfigMap"}
        | {key: metadata[key] for key in ("name", "namespace", "uid")},
        "type": "Warning",
        "reason": "InvalidConfig",
        "message": f"This edit is not in force: {problem}"[:1000],
        "source": {"component": NAME},
        "firstTimestamp": moment,
        "lastTimestamp": moment,
    }
    try:
        api.call("POST", core("events", metadata["namespace"]), event)
    except ApiError as error:
        log("event-not-written", "warning", problem=str(error))
