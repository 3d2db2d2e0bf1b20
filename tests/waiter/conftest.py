import json
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support import ROOT, eventually
from tests.waiter.servers import LOCAL, Dns


class Waiter:
    def __init__(self, folder, dns, args, constants):
        self.log_file, self.message_file = folder / "log", folder / "termination-log"
        self.message_file.touch()
        constants = {
            "system.RESOLV_CONF": str(folder / "resolv.conf"),
            "system.ETC_HOSTS": str(folder / "hosts"),
            "packets.DNS_PORT": dns.port,
            "endings.TERMINATION_LOG": str(self.message_file),
            **constants,
        }
        setup = json.dumps({"speed": dns.speed, "constants": constants})
        env = {f"STARTGATE_POD_{key}": value for key, value in {"NAMESPACE": "team", "NAME": "w", "UID": "u"}.items()}
        command = [sys.executable, "-S", "-W", "error", "-m", "tests.waiter.driver", setup, *map(str, args)]
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, cwd=ROOT, env=env)

    @property
    def log(self):
        return self.log_file.read_text()

    def says(self, text):
        return eventually(lambda: text in self.log, pause=0.01)

    def is_held(self, seconds=0.3):
        try:
            self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            return True
        return False

    def ending(self, code=0, seconds=20):
        """The termination message, which must be the last line of the log too."""
        assert self.process.wait(seconds) == code, self.log
        message = self.message_file.read_text()
        assert self.log.splitlines()[-1] == f"startgate: {message}"
        assert "Traceback" not in self.log
        return message


@pytest.fixture
def dns():
    with closing(Dns()) as server:
        yield server


@pytest.fixture
def start(tmp_path, dns):
    """Starts a waiter whose DNS server is `dns`, and whose clock runs at that server's speed."""
    (tmp_path / "resolv.conf").write_text(f"nameserver 127.0.0.1\nsearch {LOCAL} svc.cluster.local cluster.local\n")
    started = []

    def run(*args, constants=None):
        started.append(Waiter(tmp_path, dns, args, constants or {}))
        return started[-1]

    yield run
    for waiter in started:
        waiter.process.kill()
        waiter.process.wait()
