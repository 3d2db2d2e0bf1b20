"""The roll-out of docs/install.md, by its own commands. Only the names of images are replaced."""

import os
import re
from pathlib import Path

import pytest

from tests.e2e import kube
from tests.e2e.installs import uninstall
from tests.support import ROOT, STARTGATE, eventually
from webhook import __version__

SECTION = (ROOT / "docs/install.md").read_text().partition("## Roll-out\n")[2].partition("\n## ")[0]
IMAGES = {
    f"registry.example.com/startgate,image.tag={__version__}": "localhost/startgate,image.tag=test",
    "busybox:1.37": kube.BUSYBOX,
}


def with_test_images(text):
    return re.sub("|".join(map(re.escape, IMAGES)), lambda match: IMAGES[match[0]], text)


def words(output):
    """Less what differs from run to run: the time waited, and the widths of the columns."""
    return re.sub(r"\b(\d+m)?\d+s\b", "", output).split()


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    (tmp_path / "examples").mkdir()
    job = "examples/late-master.yaml"
    (tmp_path / job).write_text(with_test_images((ROOT / job).read_text()))
    path = f"PATH={Path(STARTGATE).parent}:{os.environ['PATH']}"
    uninstall()
    yield lambda command, **options: kube.run("env", "-C", tmp_path, path, "sh", "-ec", command, **options)
    kube.kubectl("delete", "namespace", "team-a", "--ignore-not-found", "--wait=false")
    kube.install()


def test_audit_then_one_namespace_then_all(shell):
    def await_output(command, expected):
        def is_as_documented():
            result = shell(command, check=False)
            print(result.stdout, result.stderr)
            return (result.returncode, words(result.stdout)) == (0, words(expected))

        eventually(is_as_documented, 50, pause=0.5)

    blocks = re.findall(r"^```(sh|console)\n(.*?)^```", SECTION, re.MULTILINE | re.DOTALL)
    audited, enforced = (text for language, text in blocks if language == "console")
    assert "Would have waited" in audited
    assert "Waiting:" in enforced
    for language, text in blocks:
        if language == "sh":
            shell(with_test_images(text))
        else:
            command, _, expected = text.removeprefix("$ ").partition("\n")
            await_output(command, expected)
    eventually(kube.is_injecting)
