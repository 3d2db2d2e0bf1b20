"""What the waiter costs to start, and what startgate adds to an image and to a pod."""

import json
import os
import subprocess
import sys
from statistics import median

from benchmarks import Row
from tests.e2e import kube
from tests.support import STARTGATE, job_pod, waiter

RUNS = 60


def measure():
    commands = [STARTGATE, "wait", "localhost"], [sys.executable, "-c", "pass"]
    pairs = [[cpu_seconds(command) for command in commands] for _ in range(RUNS)]
    ours, bare = (median(each) * 1000 for each in zip(*pairs, strict=True))
    shown = f"{ours:.1f} ms", f"{bare:.1f} ms for `python -c pass`", f"{ours / bare:.2f}×"
    yield Row("CPU of one short `startgate wait`", *shown, "≤ 4×", ours <= 4 * bare)


def cpu_seconds(command):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime


def sizes():
    pod = kube.master("size", "du -sm /opt/startgate", image=kube.STARTGATE)
    namespace = kube.new_namespace()
    kube.create(namespace, pod)
    kube.await_end(namespace, "size")
    yield f"The image adds {kube.logs(namespace, 'size').split()[0]} MiB to its base, unpacked."
    python, shell, own = (
        len(json.dumps(waiter(job_pod(command, {"PET_MASTER_ADDR": "job-0.peers"})), separators=(",", ":"))) / 1024
        for command in ("python train.py", "sh train.sh", "./train")
    )
    yield (
        f"The waiter adds {python:.1f} KiB to a pod's spec when Python starts it, {shell:.1f} KiB when a shell does, "
        f"and {own:.1f} KiB in startgate's own image."
    )
