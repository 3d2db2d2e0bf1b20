"""The last release, from the repository's history."""

from tests.e2e import kube
from tests.support import ROOT

COMMIT, VERSION = "17bc629", "0.1.0"
IMAGE = f"localhost/startgate:{VERSION}"


def extract(folder, path):
    kube.run("git", "-C", ROOT, "archive", "--output", folder / "released.tar", COMMIT, path)
    kube.run("tar", "-xf", folder / "released.tar", "-C", folder)
    return folder / path


def load_image(folder):
    """Its code laid over today's image, so it runs on today's libraries. A whole build would take minutes."""
    extract(folder, "webhook")
    (folder / "Dockerfile").write_text(f"FROM {kube.STARTGATE}\nCOPY webhook /old/webhook\nENV PYTHONPATH=/old\n")
    kube.node("build", "-q", "-t", IMAGE, folder)
    kube.node("load", IMAGE)
