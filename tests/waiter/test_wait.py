"""The waiter as a process, in each of its three forms. tests/e2e has it against real DNS."""

import os
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from tests.support import STARTGATE, free_port
from webhook.inject.program import ENTRY_SCRIPT, PYTHON_SOURCE
from webhook.waiter.command import parse_duration
from webhook.waiter.wait import full_names

SEARCH = ["team.svc.cluster.local", "svc.cluster.local", "cluster.local", "corp.example"]


@pytest.fixture(params=["command", "carried", "shell"])
def start(request, tmp_path):
    """A port on this machine that nobody listens on stands for a master that is not there."""
    for tool in ("sleep", "bash", "timeout", "getent"):  # and no Python
        (tmp_path / tool).symlink_to(shutil.which(tool) or "none")
    command = {
        "command": [STARTGATE, "wait"],
        "carried": [sys.executable, "-I", "-S", "-c", PYTHON_SOURCE],
        "shell": ["/bin/sh", "-c", ENTRY_SCRIPT, "await-master", PYTHON_SOURCE],
    }[request.param]
    started = []

    def run(*args):
        env = os.environ | {"PATH": str(tmp_path)}
        started.append(subprocess.Popen([*command, *map(str, args)], stderr=subprocess.PIPE, text=True, env=env))
        return started[-1]

    yield run
    for process in started:
        process.terminate()
        process.communicate()


def test_is_held_until_the_port_opens(start):
    port = free_port()
    waiter = start(f"localhost:{port}", "--timeout", "30s", "--check", "tcp")
    assert "waiting for" in waiter.stderr.readline()
    with pytest.raises(subprocess.TimeoutExpired):
        waiter.wait(0.3)
    with socket.create_server(("127.0.0.1", port)):
        assert waiter.wait(30) == 0
    assert "found" in waiter.stderr.read()


def test_the_deadline(start):
    target = f"localhost:{free_port()}"
    failing = start(target, "--timeout", "1s", "--check", "tcp")
    continuing = start(target, "--timeout", "1s", "--check", "tcp", "--on-timeout", "continue")
    assert (failing.wait(30), continuing.wait(30)) == (1, 0)
    assert f"gave up on {target} after 1 s; failing the pod" in failing.stderr.read()
    assert f"gave up on {target} after 1 s; starting anyway" in continuing.stderr.read()


def test_sigterm_ends_an_endless_wait(start):
    waiter = start(f"localhost:{free_port()}", "--timeout", "0s", "--check", "tcp")
    waiter.stderr.readline()
    waiter.send_signal(signal.SIGTERM)
    assert waiter.wait(30) == 143


def test_a_hostfile_is_read_without_the_pod_itself(start, tmp_path):
    (tmp_path / "hosts").write_text("# hosts\r\nlauncher.job slots=1\r\n\r\nlocalhost:2\r\n127.0.0.1 slots=2")
    waiter = start("--timeout", "5s", "--hostfile", tmp_path / "hosts", "--self", "launcher")
    assert waiter.wait(30) == 0
    assert "launcher" not in waiter.stderr.read()


def test_a_fault_of_its_own_lets_the_pod_go(start, tmp_path):
    waiter = start("--timeout", "5s", "--hostfile", tmp_path / "none", "--on-timeout", "fail")
    assert waiter.wait(30) == 0
    assert "letting the pod go" in waiter.stderr.read()


@pytest.mark.parametrize(
    "args",
    [[], ["a", "--timeout", "soon"], ["a", "--check=udp"], ["a", "--timeout"], ["a:0"], ["a..b"], ["a b"], ["-x"]],
)
def test_bad_arguments_print_the_usage(args):
    result = subprocess.run([STARTGATE, "wait", *args], capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "usage: startgate wait" in result.stderr


@pytest.mark.parametrize(
    ("text", "seconds"), [("0", 0), ("90", 90), ("1.5h", 5400), ("1h30m", 5400), ("250ms", 0.25), (" 7d ", 604800)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "m", "1h30", "5 m", "-1s", "1..5s", "inf", "1e3"])
def test_not_durations(text):
    with pytest.raises(ValueError, match="is not a duration"):
        parse_duration(text)


@pytest.mark.parametrize(
    "name", ["job-0.peers", "job-0.peers.team", "job-0.peers.team.svc", "job-0.peers.team.svc.cluster.local."]
)
def test_the_likeliest_full_name_is_judged_by_shape(name):
    assert full_names(name, SEARCH, SEARCH[1])[0] == "job-0.peers.team.svc.cluster.local"


@pytest.mark.parametrize("name", ["master.example.com", "example.com.", "10.0.0.1"])
def test_names_outside_the_cluster_are_not_probed(name):
    assert full_names(name, SEARCH, SEARCH[1]) == []
