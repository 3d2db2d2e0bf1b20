"""Puts to the diagnosis the question that a pod's waiter would ask the watcher."""

from contextlib import suppress
from pathlib import PurePosixPath

from webhook.cluster.api import ApiError, Json, core
from webhook.diagnosis.barrier import at_barrier
from webhook.diagnosis.masters import diagnose
from webhook.diagnosis.places import View
from webhook.diagnosis.pods import PodState
from webhook.diagnosis.verdict import CANNOT_TELL, Verdict, foremost
from webhook.inject.readback import waiter_hostfile, waiter_option
from webhook.model.names import BARRIER_PEERS, HOSTFILE
from webhook.model.pod import read_pod
from webhook.status.snapshot import Snapshot
from webhook.waiter.wait import hostfile_names


class Waits:
    """Diagnoses each job's wait once, however many of its pods share it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._known: dict[object, Verdict] = {}

    def why(self, raw: Json, pod: PodState, names: tuple[str, ...], waited: int) -> Verdict:
        own = self._snapshot.namespace(pod.namespace)
        if not own:
            return _unknown("unknown: you may not read the pods and Services behind that name")
        if verdict := at_barrier(pod, own, waited):
            return verdict
        key = (pod.namespace, pod.kind, pod.job, pod.attempt, pod.owner_uid, pod.subdomain, names)
        if key not in self._known or HOSTFILE in names:
            self._known[key] = self._of_names(raw, pod, names, View(own, self._snapshot.namespace))
        return self._known[key]

    def _of_names(self, raw: Json, pod: PodState, names: tuple[str, ...], view: View) -> Verdict:
        hosts = [name for name in names if name not in (HOSTFILE, BARRIER_PEERS)]
        if HOSTFILE in names:
            hosts += self._hostfile(raw)
            if not hosts:
                return _unknown("waiting for the hosts in its hostfile, which you may not read")
        if not hosts:
            return _unknown("waiting for the other pods behind its barrier")
        verdict = foremost([diagnose(host, pod, view) for host in hosts])
        return verdict if len(hosts) > 1 or HOSTFILE in names else verdict._replace(who="master")

    def _hostfile(self, raw: Json) -> list[str]:
        """Its hosts, if it comes from a ConfigMap that the user may read."""
        pod = read_pod(raw)
        if not (hostfile := waiter_hostfile(pod)):
            return []
        path, mount = hostfile
        with suppress(ApiError, LookupError, ValueError, StopIteration):
            file = str(mount.get("subPath", "") / PurePosixPath(path).relative_to(mount["mountPath"]))
            source = next(volume["configMap"] for volume in pod.spec.volumes if volume["name"] == mount["name"])
            key = next((item["key"] for item in source.get("items", []) if item["path"] == file), file)
            found = self._snapshot.api.call("GET", f"{core('configmaps', pod.metadata.namespace)}/{source['name']}")
            return hostfile_names(found["data"][key], waiter_option(pod, "self") or pod.hostname)
        return []


def _unknown(text: str) -> Verdict:
    return CANNOT_TELL._replace(text=text)
