import os

import pytest
import yaml

from tests.support import free_port, startgate


def kubeconfig(user=None, **cluster):
    """Nothing listens at the server's port."""
    return yaml.safe_dump(
        {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{free_port()}", **cluster}}],
            "users": [{"name": "u", "user": user or {"token": "hunter2"}}],
        }
    )


PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "command": "no-such-auth-plugin", "installHint": "\x1b[2J"}
CASES = {
    "empty": ("", "kubeconfig"),
    "broken": ("token: hunter2: [", "malformed"),
    "unreachable": (kubeconfig(), "no answer from https://127.0.0.1"),
    "socks": (kubeconfig(**{"proxy-url": f"socks5://me:hunter2@127.0.0.1:{free_port()}"}), "no answer from"),
    "plugin": (kubeconfig({"exec": PLUGIN}), "`no-such-auth-plugin` is not installed"),
}


@pytest.mark.parametrize("case", CASES)
def test_no_cluster_is_one_clear_line(tmp_path, case):
    text, message = CASES[case]
    (tmp_path / "config").write_text(text)
    result = startgate("status", env=os.environ | {"KUBECONFIG": str(tmp_path / "config")})
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert message in line
    assert line.isprintable()
    assert "hunter2" not in line
