"""How one pod's waiter waits: the settings, the pod's annotations, and what is unsafe for this pod."""

from dataclasses import dataclass
from typing import get_args

from webhook.config.settings import Check, OnTimeout, Settings, whole_seconds
from webhook.decision import mesh
from webhook.model.plan import Wait
from webhook.model.workload import Workload


@dataclass(slots=True)
class Options:
    """The options in force, and a warning for each wish that was not followed."""

    timeout: int
    on_timeout: str
    check: str
    dns_probe: bool
    warnings: list[str]


def options_for(workload: Workload, wait: Wait, settings: Settings) -> Options:
    annotations = workload.pod.metadata.annotations
    warnings = []

    def choice(key: str, allowed: object, default: str) -> str:
        if key not in annotations:
            return default
        if (value := annotations[key].strip().lower()) in get_args(allowed):
            return value
        warnings.append(f"{key}: {value[:30]!r} is not {' or '.join(get_args(allowed))}; using {default}")
        return default

    timeout = settings.timeout
    if "startgate/timeout" in annotations:
        try:
            timeout = whole_seconds(annotations["startgate/timeout"])
        except ValueError as error:
            warnings.append(f"startgate/timeout: {error}; using {timeout}s")
    usual = settings.on_timeout if workload.survives_failed_waiter else "continue"
    on_timeout = choice("startgate/on-timeout", OnTimeout, usual)
    check = choice("startgate/check", Check, settings.check)
    if check == "tcp" and (danger := _danger_of_connecting(workload, wait)):
        check = "dns"
        warnings.append(f"checking DNS only, not the port: {danger}")
    return Options(timeout, on_timeout, check, settings.dns_probe, warnings)


def _danger_of_connecting(workload: Workload, wait: Wait) -> str:
    variables = {variable["name"] for variable in wait.container.env}
    if workload.kind == "XGBoostJob" or "DMLC_" in wait.source or "DMLC_TRACKER_URI" in variables:
        return "a bare connection can hang XGBoost's tracker"
    return "behind a service mesh a connection proves nothing" if mesh.is_meshed(workload.pod) else ""
