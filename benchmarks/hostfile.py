"""An MPI launcher's waiter against CoreDNS: how soon it releases after the last of its hosts appears."""

import time

from benchmarks import Row
from benchmarks.dns import clear, queries, query_log, released_at, set_corefile
from tests.e2e import kube
from tests.support import eventually

HOSTS, SLICE = 1000, 100  # the EndpointSlice controller's own size


def measure():
    set_corefile(cache=True)
    namespace = kube.new_namespace()
    one, _ = release(namespace, "one", 1, pause=0)
    for job, how, pause in (("spread", "over ten seconds", 1), ("together", "all at once", 0)):
        delay, asked = release(namespace, job, HOSTS, pause)
        title = f"Release after the last of {HOSTS:,} hosts that appear {how}"
        ours = f"{delay:.2f} s, {asked / HOSTS:.1f} queries a host"
        yield Row(title, ours, f"{one:.2f} s for one host", f"{delay - one:+.2f} s", "≤ 2 s", delay <= 2)
    clear(namespace)


def release(namespace, job, count, pause):
    """The seconds from the request that publishes the last host to the release, and the queries in all."""
    script = f"seq -f 'host-%g.{job}.{namespace}.svc slots=8' {count} | startgate wait --hostfile /dev/stdin"
    kube.apply(namespace, {**kube.service(job), "spec": {"clusterIP": "None"}})
    offset = len(query_log())
    kube.create(namespace, kube.master(f"{job}-w", script, image=kube.STARTGATE))
    eventually(lambda: "waiting for" in kube.logs(namespace, f"{job}-w"), 90, 0.3)
    for first in range(0, count, SLICE):
        time.sleep(pause)
        published = time.time()
        publish(namespace, job, range(first + 1, min(count, first + SLICE) + 1))
    time.sleep(3)  # reading logs takes CPU from the waiter
    delay = released_at(namespace, job, container="main") - published
    return delay, len(queries(query_log()[offset:], namespace, job))


def publish(namespace, job, numbers):
    """Records with no pods behind them. Nothing is sent to their addresses."""
    endpoints = [{"hostname": f"host-{n}", "addresses": [f"10.244.{200 + n // 250}.{1 + n % 250}"]} for n in numbers]
    metadata = {"generateName": f"{job}-", "labels": {"kubernetes.io/service-name": job}}
    body = {"metadata": metadata, "addressType": "IPv4", "endpoints": endpoints, "ports": [{"port": 22}]}
    kube.api().call("POST", f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices", body)
