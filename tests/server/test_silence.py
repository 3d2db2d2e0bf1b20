"""Connections that fall silent are closed. The server runs with its two timeouts cut to a second or two."""

import socket
import sys
from contextlib import ExitStack, suppress

import pytest

from tests.support import eventually, running_server

HASTY = """
import sys
from webhook import cli
from webhook.server import protocol
protocol.READ_SECONDS, protocol.IDLE_SECONDS = 1, 2
sys.exit(cli.main())
"""
HEALTH = b"GET /healthz HTTP/1.1\r\n\r\n"
LAST_WORDS = {  # an answer is read between one and the next
    "after the handshake": [b""],
    "within the head": [b"POST /mut"],
    "within the body": [b"POST /mutate HTTP/1.1\r\ncontent-length: 9\r\n\r\n{"],
    "between requests": [HEALTH],
    "after a blank line between requests": [HEALTH, b"\r\n"],
    "after a body that was refused early": [b"POST /none HTTP/1.1\r\ncontent-length: 2\r\n\r\n", b"{}"],
}


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("hasty"), command=(sys.executable, "-c", HASTY, "serve")) as server:
        yield server


def is_closed(connection):
    """Judged on the TCP connection, since a TLS farewell alone frees nothing."""
    with socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as plain:
        try:
            return not plain.recv(2**16, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False
        except ConnectionResetError:
            return True


def test_a_silent_connection_is_closed_wherever_it_stops(hasty):
    with ExitStack() as stack:
        silent = {"before the handshake": stack.enter_context(socket.create_connection(("127.0.0.1", hasty.port)))}
        for name, (*answered, last) in LAST_WORDS.items():
            silent[name] = connection = stack.enter_context(hasty.connect())
            for request in answered:
                connection.sendall(request)
                assert connection.recv(2**16).startswith(b"HTTP/1.1")
            connection.sendall(last)
        with suppress(AssertionError):
            eventually(lambda: all(map(is_closed, silent.values())), 20)
        assert [name for name, connection in silent.items() if not is_closed(connection)] == []


def test_a_request_that_trickles_in_is_cut_off(hasty):
    with hasty.connect() as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nx: ")
        with pytest.raises(OSError):  # noqa: PT011 - a reset, a broken pipe or a TLS error
            eventually(lambda: connection.sendall(b"x"), 20)
