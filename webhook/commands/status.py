"""`startgate status`."""

import dataclasses
import json
import sys
from argparse import Namespace

from webhook.cluster.api import Api, ApiError
from webhook.cluster.status.injecting import check_injection
from webhook.cluster.status.install import Install
from webhook.cluster.status.pods import Row, survey

_TABLES = {
    "waiting": "Waiting",
    "missed": "Workers that should have a waiter and have none",
    "gaveUp": "Gave up at the deadline",
}


def run(arguments: Namespace) -> int:
    """Exit 0 unless startgate is known not to inject (1) or the cluster cannot be asked (2)."""
    try:
        api = Api.connect(arguments.kubeconfig, arguments.context)
        namespace = arguments.namespace or api.namespace
        install = Install(api)
        injection = check_injection(
            api, install, install.a_served_namespace(namespace) if arguments.all_namespaces else namespace
        )
        rows = survey(api, install, None if arguments.all_namespaces else namespace)
    except ApiError as error:
        hint = "; name a namespace that you may read with -n" if error.status == 403 else ""
        print(f"startgate: cannot ask the cluster: {error}{hint}", file=sys.stderr)
        return 2
    if arguments.output == "json":
        tables = {name: [dataclasses.asdict(row) for row in rows[name]] for name in _TABLES}
        print(json.dumps({"injecting": injection.works, "detail": injection.detail, **tables}, indent=2))
    else:
        verdict = {
            True: "startgate is injecting",
            False: "startgate is NOT injecting",
            None: "startgate is unproven",
        }
        print(f"{verdict[injection.works]}: {injection.detail}")
        if not rows["waiting"]:
            print("\nNo pod is waiting.")
        for name, title in _TABLES.items():
            if rows[name]:
                print(f"\n{title}:\n{_table(rows[name], with_namespace=arguments.all_namespaces)}")
    return int(injection.works is False)


def _table(rows: list[Row], *, with_namespace: bool) -> str:
    cells = [("NAMESPACE", "POD", "JOB", "MASTER", "WAITED", "CAUSE")]
    cells += [(row.namespace, row.pod, row.job, row.master, _duration(row.seconds), row.cause) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(list(map(str.ljust, line, widths))[not with_namespace :]).rstrip() for line in cells)
    # Pods' annotations and messages are anyone's text, and must not steer the terminal.
    return "\n".join("".join(char if char.isprintable() else " " for char in line) for line in lines)


def _duration(seconds: int | None) -> str:
    if seconds is None:
        return "-"
    minutes, hours = seconds // 60 % 60, seconds // 3600
    return f"{hours}h{minutes}m" if hours else f"{minutes}m{seconds % 60}s" if minutes else f"{seconds}s"
