"""The install's two other states: none at all, and the last release, from the repository's history."""

from tests.e2e import kube
from tests.support import ROOT, eventually
from webhook.cluster.api import core

RELEASED_COMMIT, RELEASED_VERSION = "17bc629", "0.1.0"


def uninstall():
    kube.helm("uninstall", "startgate", "--ignore-not-found")
    kube.kubectl("-n", kube.SYSTEM, "delete", "pods", "--all", "--grace-period=1", "--wait=false")  # no need to drain
    eventually(lambda: not list(kube.api().items(core("pods", kube.SYSTEM))), 60)
    kube.kubectl("-n", kube.SYSTEM, "delete", "secret", "startgate-ca", "--ignore-not-found")


def released(path, folder):
    kube.run("git", "-C", ROOT, "archive", "--output", folder / "released.tar", RELEASED_COMMIT, path)
    kube.run("tar", "-xf", folder / "released.tar", "-C", folder)
    return folder / path


def install_released(folder):
    """Its image is its code laid over today's image, and so over today's libraries. A whole build takes minutes."""
    released("webhook", folder)
    (folder / "Dockerfile").write_text(f"FROM {kube.STARTGATE}\nCOPY webhook /old/webhook\nENV PYTHONPATH=/old\n")
    image = f"localhost/startgate:{RELEASED_VERSION}"
    kube.node("build", "-q", "-t", image, folder)
    kube.node("load", image)
    chart = released("deploy/helm/startgate", folder)
    kube.helm("install", "startgate", chart, "--create-namespace", "--set", "image.repository=localhost/startgate")
    kube.kubectl("-n", kube.SYSTEM, "rollout", "status", "deployment/startgate", "--timeout=120s")
    eventually(kube.is_injecting, 60)
