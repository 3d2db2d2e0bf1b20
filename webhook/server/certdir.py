"""A folder with `tls.crt` and `tls.key`: a mounted Secret, or a development pair."""

import ssl
import threading
from datetime import timedelta
from pathlib import Path

from webhook import pki
from webhook.config.documents import InputError
from webhook.config.load import consistent_view
from webhook.log import log
from webhook.server.tls import ServingCertificate

_FILES = ("tls.crt", "tls.key")
_DEVELOPMENT_LIFETIME = timedelta(days=825)  # the most that macOS accepts


class CertificateFolder:
    """Serves what the folder holds. A pair that does not load changes nothing."""

    def __init__(self, folder: Path, host: str, serving: ServingCertificate) -> None:
        self._folder, self._serving = folder, serving
        self._lock = threading.Lock()  # handshakes and the poll both refresh
        try:
            if not any((folder / name).exists() for name in _FILES):
                _write_development_pair(folder, host)
            self._seen = self._read()
            serving.install(*self._seen)
        except (ValueError, ssl.SSLError):
            raise InputError(
                f"{folder}: tls.crt and tls.key are not a PEM certificate and its unencrypted key"
            ) from None
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}; --cert-dir needs tls.crt and tls.key") from None

    def refresh(self) -> None:
        with self._lock:
            try:
                pair = self._read()
            except OSError:
                return  # caught between a removal and a write
            if pair != self._seen:
                self._seen = pair
                try:
                    self._serving.install(*pair)
                except (ValueError, ssl.SSLError):
                    log("certificate-rejected", "warning", problem="tls.crt and tls.key are not a whole pair")

    def _read(self) -> list[bytes]:
        folder = consistent_view(self._folder)
        return [(folder / name).read_bytes() for name in _FILES]


def _write_development_pair(folder: Path, host: str) -> None:
    authority = pki.new_authority(_DEVELOPMENT_LIFETIME)
    hosts = dict.fromkeys(["localhost", "127.0.0.1", "::1", host or "localhost"])
    leaf = pki.new_leaf(authority, hosts, _DEVELOPMENT_LIFETIME)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ca.crt").write_bytes(authority.certificate_pem)
    (folder / "tls.key").touch(mode=0o600)
    (folder / "tls.key").write_bytes(leaf.key_pem)
    (folder / "tls.crt").write_bytes(leaf.certificate_pem)
    log("development-certificate-written", ca=str(folder / "ca.crt"))
