import os

import pytest

from tests.cluster_client.stand_in import api_server


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with api_server(tmp_path) as state:
        monkeypatch.setenv("KUBECONFIG", state.kubeconfig())
        yield state
