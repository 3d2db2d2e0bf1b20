"""Just enough of DNS to learn a reply's code. A question is a full name, a query type and the header's flags."""

from __future__ import annotations

import os
import select
import socket
import time

DNS_PORT = 53
A, AAAA, ANY = 1, 28, 255
PLAIN = 0x0100  # recursion desired
APART = PLAIN | 0x0010  # checking disabled: CoreDNS 1.11.3 and later caches the reply apart from ordinary ones
UNSTORED = APART | 0x2000  # the opcode NOTIFY: CoreDNS answers as usual, and does not cache the reply
EXISTS, MISSING = 0, 3  # NOERROR, NXDOMAIN
SILENT, STALE = -1, -2  # no reply; a miss that has expired, which the server is now refreshing

EXPIRED_SOA = b"\0\6\0\1\0\0\0\0"  # type SOA, class IN, TTL 0
REPLY_WAITS = (0.4, 0.9, 1.7, 2)  # after each sending; in all, the 5 s that the system's resolver allows


def packet(name: str, kind: int, flags: int) -> bytes:
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    header = os.urandom(2) + flags.to_bytes(2, "big") + b"\0\1\0\0\0\0\0\0"
    return header + labels + b"\0" + kind.to_bytes(2, "big") + b"\0\1"


def reply_code(query: bytes, reply: bytes) -> int:
    if len(reply) < 12 or reply[:2] != query[:2]:
        return SILENT
    code = reply[3] & 15
    return STALE if code == MISSING and EXPIRED_SOA in reply[len(query) :] else code


def ask(server: str, questions: list[tuple[str, int, int]], *, patient: bool = True) -> list[int]:
    """The code for each question, asked side by side. Each has a socket of its own, and so may reach another replica.

    Unless patient, it stops resending soon after the first reply, since some servers drop what they find odd.
    """
    queries: dict[socket.socket, bytes] = {}
    codes: dict[socket.socket, int] = {}
    try:
        for question in questions:
            udp = socket.socket(socket.AF_INET6 if ":" in server else socket.AF_INET, socket.SOCK_DGRAM)
            queries[udp] = packet(*question)
            udp.connect((server.encode(), DNS_PORT))
        for seconds in REPLY_WAITS:
            is_last, until = codes and not patient, time.monotonic() + seconds
            for udp in queries.keys() - codes.keys():
                udp.send(queries[udp])
            while len(codes) < len(queries) and time.monotonic() < until:
                for udp in select.select(queries.keys() - codes.keys(), [], [], max(0, until - time.monotonic()))[0]:
                    code = reply_code(queries[udp], udp.recv(512))
                    if code != SILENT:
                        codes[udp] = code
            if is_last:
                break
    except OSError:
        pass  # a server that cannot be reached is a silent one
    for udp in queries:
        udp.close()
    return [codes.get(udp, SILENT) for udp in queries] + [SILENT] * (len(questions) - len(queries))
