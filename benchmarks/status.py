"""How the CPU time of `startgate status` grows with the number of pods. The objects are played back from memory."""

import json
import time

from benchmarks import Row
from tests.status.cluster import Cluster

SMALL, LARGE, ROUNDS = 500, 5000, 3


def measure():
    clusters = [cluster_of(SMALL), cluster_of(LARGE)]
    rounds = [list(map(cpu_seconds, clusters)) for _ in range(ROUNDS)]
    small, large = map(min, zip(*rounds, strict=True))
    title = f"CPU time of `status` with {LARGE:,} pods"
    ratio = large / small
    yield Row(
        title, f"{large:.2f} s", f"{small:.2f} s with {SMALL}", f"{ratio:.1f}×", "≤ 15×; 10× is linear", ratio <= 15
    )


def cluster_of(pods):
    """Copies of a recorded job, in which three workers wait for a master."""
    cluster = Cluster()
    job = json.dumps({path: each for path, each in cluster.objects.items() if "/fit" in path})
    cluster.objects = {path: each for path, each in cluster.objects.items() if "/team/" not in path}
    for number in range(pods // 4):
        cluster.objects |= json.loads(job.replace("fit", f"fit{number}"))
    return cluster


def cpu_seconds(cluster):
    started = time.process_time()
    text = cluster.text()
    seconds = time.process_time() - started
    assert text.count("master is in its init container") == sum("/jobs/" in path for path in cluster.objects)
    return seconds
