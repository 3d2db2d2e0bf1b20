import pytest

from tests.status.cluster import Cluster


@pytest.fixture
def cluster():
    return Cluster()
