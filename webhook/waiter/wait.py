"""The waiter: exits once every name resolves.

This file runs `startgate wait`, and is also carried in pod specs, less its comments and annotations, to run
on whatever Python an image has. So it imports little, keeps to old syntax (no f-strings, which newer
Pythons rewrite with newer quoting), and holds no dollar sign for the kubelet to expand.

DNS servers cache "no such name" by name and query type, so polling for an address hides the very record
it waits for. The waiter asks for a private-use type instead, another one on each tick, and looks the
address up only once the name exists.
"""

from __future__ import annotations

import os
import signal
import socket
import sys
import threading
import time

GAVE_UP = "gave up"

TICK = 0.4  # 150 probes a minute; with the slow rounds, under the 180 queries of Kubeflow's loop
FIRST_TYPE = 65280  # the start of DNS's private-use range
TYPES = 90  # 36 s of ticks: outlasts a 30 s cache behind a node's 5 s one
SLOW_ROUND = 25  # ticks between probes of the less likely full names
CONFIRMATIONS = 3  # consecutive queries may reach different DNS replicas
EXISTS, MISSING = 0, 3  # NOERROR, NXDOMAIN


def say(message: str) -> None:
    os.write(2, ("startgate: %s\n" % message).encode(errors="replace"))


def split_lines(text: str) -> list[list[str]]:
    """The words of each line that has any, less comments."""
    return [words for words in (line.partition("#")[0].split() for line in text.splitlines()) if words]


def read(path: str) -> str:
    with open(path, "rb") as file:
        return file.read().decode("utf-8", "replace").lstrip("\ufeff")


def system_file(path: str) -> list[list[str]]:
    return split_lines(read(path)) if os.path.exists(path) else []


def hostfile_names(text: str, own_hostname: str) -> list[str]:
    """The hosts in lines like `host slots=2` and `host:2`, without this pod."""
    names = [words[0].partition(":")[0] for words in split_lines(text)]
    return [name for name in names if name.partition(".")[0] != own_hostname]


def lookup(name: str) -> list[str]:
    try:
        # Bytes spare the import of the IDNA codec.
        return [str(found[4][0]) for found in socket.getaddrinfo(name.encode(), None, 0, socket.SOCK_STREAM)]
    except socket.gaierror:
        return []


def confirmed_lookup(name: str) -> list[str]:
    return lookup(name) if all(lookup(name) for _ in range(CONFIRMATIONS - 1)) else []


def probe(server: str, name: str, turn: int) -> int | None:
    """The server's reply code for a name, or None if it gives none in time."""
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    query_type = (FIRST_TYPE + turn % TYPES).to_bytes(2, "big")
    query = os.urandom(2) + b"\1\0\0\1\0\0\0\0\0\0" + labels + b"\0" + query_type + b"\0\1"
    try:
        with socket.socket(socket.AF_INET6 if ":" in server else socket.AF_INET, socket.SOCK_DGRAM) as udp:
            udp.settimeout(TICK)
            udp.connect((server.encode(), 53))
            udp.send(query)
            reply = udp.recv(512)
    except OSError:
        return None
    return reply[3] & 15 if len(reply) > 3 and reply[:2] == query[:2] else None


def calibrated_server(servers: list[str], services: str) -> str | None:
    """The first server whose answers to a probe tell a name that exists from one that does not."""
    for server in servers:
        for _ in range(CONFIRMATIONS):  # a lost packet is no verdict
            codes = [probe(server, name + ".default." + services, 0) for name in ("kubernetes", "no--such")]
            if codes == [EXISTS, MISSING]:
                return server
            if None not in codes:
                break
    return None


def full_names(name: str, search: list[str], services: str) -> list[str]:
    """What the resolver may complete a name to, likeliest first; none if it lies outside the cluster."""
    local = next((domain for domain in search if domain.endswith("." + services)), services)
    bare = name.rstrip(".")
    if bare.endswith("." + services):
        return [bare]
    if bare != name:
        return []
    if name.endswith(".svc"):
        likeliest = name + services[3:]
    elif name.endswith("." + local.partition(".")[0]):
        likeliest = name + "." + services
    elif name.count(".") < 2:
        likeliest = name + "." + local
    else:
        return []
    others = [name + "." + domain for domain in search] + [name]
    return [likeliest] + [other for other in others if other != likeliest]


def await_name(name: str, *, use_probe: bool) -> list[str]:
    """Block until the name resolves, and return its addresses."""
    conf = system_file("/etc/resolv.conf")
    servers = [words[1] for words in conf if words[0] == "nameserver" and words[1:]]
    search = [domain.rstrip(".") for words in conf if words[0] == "search" for domain in words[1:]]
    services = next((domain for domain in search if domain.startswith("svc.")), "")
    candidates = full_names(name, search, services) if use_probe and services else []
    server, calibrate_at, last_round = None, 0.0, None
    while True:
        if candidates and time.monotonic() >= calibrate_at:
            server = calibrated_server(servers, services)
            calibrate_at = time.monotonic() + (60 if server else 10)
        if not server or any(name in words[1:] for words in system_file("/etc/hosts")):
            addresses = confirmed_lookup(name)
            if addresses:
                return addresses
            time.sleep(1)
            continue
        # Turns come from the clock, so all workers share one cache entry for each.
        tick = int(time.time() / TICK)
        turns = [(candidates[0], tick)]
        if tick // SLOW_ROUND != last_round:
            last_round = tick // SLOW_ROUND
            turns += [(other, last_round % 4) for other in candidates[1:]]
        for candidate, turn in turns:
            if all(probe(server, candidate, turn) == EXISTS for _ in range(CONFIRMATIONS)):
                # The full name goes first: if it has no address, the other candidates stay unpoisoned.
                addresses = lookup(candidate + ".") and confirmed_lookup(name)
                if addresses:
                    return addresses
                time.sleep(1.6 if candidate == candidates[0] else 0)  # another client's miss is cached
        time.sleep(TICK - time.time() % TICK)


def accepts(addresses: list[str], port: int) -> bool:
    for address in addresses:
        try:
            socket.create_connection((address, port), 1).close()
        except OSError:
            continue
        return True
    return False


def await_target(name: str, port: int, *, use_probe: bool) -> None:
    while True:  # a restarted master has a new address, so look again now and then
        addresses = await_name(name, use_probe=use_probe)
        for _ in range(SLOW_ROUND):
            if not port or accepts(addresses, port):
                return
            time.sleep(TICK)


def describe(targets: list[tuple[str, int]]) -> str:
    shown = ", ".join("%s:%d" % target if target[1] else target[0] for target in targets[:3])
    return shown + (" and %d more" % (len(targets) - 3) if targets[3:] else "")


def let_go(fault: Exception) -> int:
    say("letting the pod go after a fault of the waiter's own: %r" % fault)
    return 0


def wait(targets: list[tuple[str, int]], timeout: float, options: dict[str, str]) -> int:
    """Keep the time here and look up in threads: a lookup can block, deaf to deadlines and signals."""
    pending, faults, done = list(targets), [], threading.Event()

    def work(*, use_probe: bool) -> None:
        try:
            for target in list(pending):
                await_target(*target, use_probe=use_probe)
                pending[:] = [other for other in pending if other != target]
        except Exception as fault:  # noqa: BLE001 - whatever it is, it must not hold the job
            faults.append(fault)
        done.set()

    say("waiting for %s" % (describe(targets) or "nobody"))
    started = time.monotonic()
    deadline = started + (timeout or float("inf"))
    threading.Thread(target=lambda: work(use_probe=options.get("dns-probe") != "false"), daemon=True).start()
    while not done.wait(min(60, deadline - time.monotonic())) and time.monotonic() < deadline:
        say("still waiting for %s after %d s" % (describe(pending[:1]), time.monotonic() - started))
    if not done.is_set():  # in case the probe was misled, end with a real lookup
        threading.Thread(target=lambda: work(use_probe=False), daemon=True).start()
        done.wait(0.5)
    if faults:
        return let_go(faults[0])
    if not pending:
        say("found %s after %.1f s" % (describe(targets) or "nobody", time.monotonic() - started))
        return 0
    fail = options.get("on-timeout") != "continue"
    message = "%s on %s after %g s; %s. Check that its pod is Ready and that a Service selects it." % (
        GAVE_UP,
        describe(pending),
        timeout,
        "failing the pod" if fail else "starting anyway",
    )
    say(message)
    if os.access("/dev/termination-log", os.W_OK):
        with open("/dev/termination-log", "w") as log:
            log.write(message)
    return int(fail)


def run(names: list[str], options: dict[str, str]) -> int:
    try:
        targets = [name.partition(":") for name in names]
        if "hostfile" in options:
            targets += [(host, "", "") for host in hostfile_names(read(options["hostfile"]), options.get("self", ""))]
        connects = options.get("check") == "tcp"
        ports = [(name, int(port) if port and connects else 0) for name, _, port in targets]
        return wait(ports, float(options["timeout"].rstrip("s")), options)
    except Exception as fault:  # noqa: BLE001 - whatever it is, it must not hold the job
        return let_go(fault)


def main(names: list[str], options: dict[str, str]) -> int:
    for number in (signal.SIGTERM, signal.SIGINT):  # PID 1 has no default handlers
        signal.signal(number, lambda received, _: os._exit(128 + received))
    os._exit(run(names, options))  # the job is waiting: skip the interpreter's clean-up


def run_in_pod(argv: list[str]) -> int:
    """Never returns. startgate wrote the arguments: names, then `--option value` pairs."""
    first = argv.index("--timeout")
    return main(argv[:first], {argv[at][2:]: argv[at + 1] for at in range(first, len(argv), 2)})


if __name__ == "__main__":
    run_in_pod(sys.argv[1:])
