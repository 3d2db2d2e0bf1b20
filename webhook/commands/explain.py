"""`startgate explain`: what `/mutate` would do, offline."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import yaml

from webhook.config.documents import InputError, TypedLoader, parse, read_file, without_nulls
from webhook.config.load import Config, from_path, within
from webhook.config.strict import validate
from webhook.inject.admit import Installation, Outcome, admit
from webhook.inject.patch import Patch
from webhook.model.names import WAITS_FOR
from webhook.model.plan import Reason, Wait
from webhook.model.pod import Pod

Json = dict[str, Any]

# The label by which each kind of job finds its pods.
_POD_LABELS = {
    **dict.fromkeys(
        ("PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob", "MPIJob"),
        "training.kubeflow.org/job-name",
    ),
    **dict.fromkeys(("JobSet", "TrainJob"), "jobset.sigs.k8s.io/jobset-name"),
    "LeaderWorkerSet": "leaderworkerset.sigs.k8s.io/name",
    "Job": "job-name",
}


def run(arguments: Namespace) -> int:
    config = from_path(arguments.config) if arguments.config else Config()
    explained: list[tuple[Json, Pod, Outcome]] = []
    exit_code = 0
    for path in arguments.files:
        try:
            with within(path):
                explained += [(raw, pod, admit(pod, config, Installation())) for raw, pod in _pods(path)]
        except InputError as error:
            print(error, file=sys.stderr)
            exit_code = 1
    if arguments.output == "json":
        print(json.dumps([_as_json(pod, outcome) for _, pod, outcome in explained], indent=2))
        return exit_code
    for raw, pod, outcome in explained:
        if arguments.output == "yaml":
            patched = yaml.dump(_apply(raw, outcome.patch), Dumper=_BlockDumper, sort_keys=False)
            print(f"---\n# {_sentence(pod, outcome)}\n{patched}", end="")
        else:
            print(_sentence(pod, outcome))
    return exit_code


def _pods(path: str) -> list[tuple[Json, Pod]]:
    objects = [each for document in parse(read_file(path), TypedLoader) for each in _objects(document)]
    pods = [_with_text_values(each) for each in objects if each.get("kind", "Pod") == "Pod"]
    if not pods:
        raise InputError("\n".join(filter(None, map(_how_to_get_pods, objects))) or "holds no Pod")
    return [(raw, validate(Pod, raw)) for raw in pods]


def _objects(document: object) -> Iterator[Json]:
    """Open Lists and AdmissionReviews. Each object is a copy, so YAML's aliases share nothing."""
    match without_nulls(document):
        case list(items) | {"items": list(items)}:
            for item in items:
                yield from _objects(item)
        case {"request": {"object": {"metadata": dict(metadata)} as inner} as request}:
            if "namespace" in request and not metadata.get("namespace"):
                metadata["namespace"] = request["namespace"]
            yield inner
        case {"kind": str()} | {"spec": {"containers": _}} as found:
            yield dict(found)
        case _:
            raise InputError("holds something that is not a Kubernetes object; give a Pod, List or AdmissionReview")


def _with_text_values(raw: Json) -> Json:
    """Read `startgate/inject: false` and `value: 29500` as the text that was meant."""

    def text(value: object) -> object:
        return json.dumps(value) if isinstance(value, bool | int | float) else value

    def visit(value: Any, key: object) -> Any:  # noqa: ANN401 - any JSON
        if isinstance(value, dict):
            holds_text = key in ("labels", "annotations", "requests", "limits", "nodeSelector")
            return {name: text(item) if holds_text else visit(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [text(item) if key in ("command", "args") else visit(item, key) for item in value]
        return text(value) if key == "value" else value

    return {"metadata": {}} | dict(visit(raw, ""))


def _how_to_get_pods(job: Json) -> str:
    match job:
        case {"kind": str(kind), "metadata": {"name": str(name)} as metadata, **rest}:
            label = "volcano.sh/job-name" if "volcano.sh" in str(rest.get("apiVersion")) else _POD_LABELS.get(kind)
        case _:
            return ""
    match job:
        case _ if label:
            selector = f"{label}={name}"
        case {"spec": {"selector": {"matchLabels": dict(labels)}}}:
            selector = ",".join(f"{key}={value}" for key, value in labels.items())
        case _:
            return ""
    scope = f" -n {metadata['namespace']}" if "namespace" in metadata else ""
    return (
        f"{kind} {name} is not a pod, and its controller adds what startgate reads. Create it, then run: "
        f"kubectl get pods{scope} -l {selector} -o yaml | startgate explain -"
    )


def _sentence(pod: Pod, outcome: Outcome) -> str:
    decision = outcome.decision
    if isinstance(decision, Wait):
        parts = [f"waits for {', '.join(decision.names)}, read from {decision.source}"]
        parts += [f"replaces {decision.replaces.name}"] if decision.replaces else []
        verdict = "; ".join(parts + outcome.warnings)
    else:
        verdict = f"left alone ({decision.reason.code}): {decision.reason.sentence}"
        if decision.reason is Reason.ALREADY_INJECTED:
            verdict += f", which waits for {pod.metadata.annotations.get(WAITS_FOR, 'the names in its args')}"
        verdict += f"; see {decision.source}" if decision.source else ""
    return " ".join(f"{pod.display_name or 'pod'}: {verdict}".split())


def _as_json(pod: Pod, outcome: Outcome) -> Json:
    decision = outcome.decision
    return {
        "pod": pod.display_name,
        "namespace": pod.metadata.namespace,
        "workload": outcome.workload,
        "waitsFor": decision.names if isinstance(decision, Wait) else [],
        "reason": None if isinstance(decision, Wait) else decision.reason.code,
        "source": decision.source,
        "warnings": outcome.warnings,
        "patch": outcome.patch,
    }


def _apply(pod: Json, patch: Patch) -> Json:
    """Only the two operations that `build_patch` writes."""
    for operation in patch:
        *parents, last = operation["path"].split("/")[1:]
        parent: Any = pod
        for name in parents:
            parent = parent[name]
        if operation["op"] == "remove":
            del parent[int(last)]
        elif isinstance(parent, list):
            parent.insert(int(last), operation["value"])
        else:
            parent[last.replace("~1", "/")] = operation["value"]
    return pod


class _BlockDumper(yaml.SafeDumper):
    """Prints scripts as blocks of lines."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
