import os

import pytest

from tests.support import free_port, startgate

UNREACHABLE = f"""
current-context: c
contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "https://127.0.0.1:{free_port()}"}}}}]
users: [{{name: u, user: {{token: hunter2}}}}]
"""


@pytest.mark.parametrize(
    ("kubeconfig", "message"),
    [("", "kubeconfig"), ("token: hunter2: [", "malformed"), (UNREACHABLE, "no answer from https://127.0.0.1")],
    ids=["empty", "broken", "unreachable"],
)
def test_no_cluster_is_one_clear_line(tmp_path, kubeconfig, message):
    (tmp_path / "config").write_text(kubeconfig)
    result = startgate("status", env=os.environ | {"KUBECONFIG": str(tmp_path / "config")})
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert message in line
    assert "hunter2" not in line
