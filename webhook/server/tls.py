"""The serving certificate, which can be replaced between two handshakes."""

import ssl
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from cryptography import x509

from webhook.log import log

_MEMORY = Path("/dev/shm")  # noqa: S108 - keeps keys off the disk, and is writable under a read-only root
_REJECTION_SECONDS = 60  # an unready replica gets no calls, so it has to give callers another try


class ServingCertificate:
    """uvicorn asks for one TLS context, once. That one hands each connection to the context of the moment."""

    def __init__(self) -> None:
        self.expiry = 0.0
        self.is_trusted = True  # by the API server, as far as is known
        self.refresh: Callable[[], None] = lambda: None  # a last look for a newer one, before a handshake
        self.front = self._current = _new_context()
        self.front.sni_callback = self._choose
        self._last_handshake: tuple[ssl.SSLSocket | ssl.SSLObject, float] | None = None

    @property
    def was_just_rejected(self) -> bool:
        """Whether the last caller that asked for us by name, as the API server does, left its handshake unfinished."""
        if self._last_handshake is None:
            return False
        connection, started = self._last_handshake
        return connection.version() is None and time.monotonic() - started < _REJECTION_SECONDS

    def note_accepted(self) -> None:
        self._last_handshake = None

    def install(self, certificate_pem: bytes, key_pem: bytes) -> None:
        """Raises ValueError or SSLError, and changes nothing, unless the two make a whole pair."""
        context = _new_context()
        leaf = x509.load_pem_x509_certificates(certificate_pem)[0]
        with tempfile.NamedTemporaryFile(dir=_MEMORY if _MEMORY.is_dir() else None) as file:  # OpenSSL wants a path
            file.write(key_pem + b"\n" + certificate_pem)
            file.flush()
            context.load_cert_chain(file.name, password="")
        self._current, self.expiry = context, leaf.not_valid_after_utc.timestamp()
        log("certificate-loaded", expires=leaf.not_valid_after_utc)

    def _choose(self, connection: ssl.SSLSocket | ssl.SSLObject, name: str | None, _front: ssl.SSLContext) -> None:
        self.refresh()
        if name:  # probes and scrapes come by address
            self._last_handshake = connection, time.monotonic()
        connection.context = self._current


def _new_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    # The API server resumes no sessions, and a resumed one would keep an old certificate.
    context.options |= ssl.OP_NO_TICKET
    context.num_tickets = 0
    return context
