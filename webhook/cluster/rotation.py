"""Keeps the CA, the caBundle and this replica's leaf right. Every replica does all of it; there is no leader.

A new CA is published beside the old one and read back, and only after a pause do leaves switch to it.
"""

import threading
import time
from datetime import timedelta
from typing import Protocol

from webhook import pki
from webhook.cluster.api import MUTATING, VALIDATING, Api, ApiError, Json, core
from webhook.cluster.authority import SECRET_NAME, Authority, keep_authority
from webhook.cluster.watch import follow
from webhook.config.load import NAME
from webhook.log import log, log_fault

_TICK_SECONDS = 1.0  # expiry is compared with the clock this often: a long timer is lost in a suspended VM
_SETTLE_SECONDS = 2.0  # for every API server to learn of a new caBundle


class Serving(Protocol):
    """Where leaves go."""

    is_trusted: bool

    def install(self, certificate_pem: bytes, key_pem: bytes) -> None: ...


class Rotation:
    """One thread. Watches only wake it: it acts on fresh reads, so a lagging watch cannot undo a rotation."""

    def __init__(
        self, api: Api, namespace: str, ca_lifetime: timedelta, leaf_lifetime: timedelta, serving: Serving
    ) -> None:
        self._api, self._namespace, self._serving = api, namespace, serving
        self._ca_lifetime, self._leaf_lifetime = ca_lifetime, leaf_lifetime
        self._changed = threading.Event()
        self._signer: pki.Pair | None = None  # of the leaf that is served
        self._leaf: pki.Pair | None = None
        self._published: tuple[bytes, float] | None = None  # a signer, and since when it is seen in the caBundle
        serving.is_trusted = False

    def start(self) -> None:
        watched = {core("secrets", self._namespace): SECRET_NAME, MUTATING: NAME, VALIDATING: NAME}
        for collection, name in watched.items():
            follow(self._api, collection, name, lambda _: self._changed.set())
        threading.Thread(target=self._loop, daemon=True).start()

    def _loop(self) -> None:
        is_settled, last_problem = False, ""
        while True:
            has_changed = self._changed.wait(_TICK_SECONDS)
            self._changed.clear()
            try:
                if self._signer and self._leaf and pki.is_due(self._leaf.certificate, self._leaf_lifetime):
                    self._renew_leaf(self._signer, self._leaf)
                ca_is_due = self._signer and pki.is_due(self._signer.certificate, self._ca_lifetime)
                if has_changed or ca_is_due or not is_settled:
                    is_settled = False
                    is_settled, last_problem = self._reconcile(), ""
            except ApiError as error:
                if error.status != 409 and str(error) != last_problem:  # a 409 is another replica doing the same
                    last_problem = str(error)
                    log("certificate-upkeep-failed", "warning", problem=last_problem)
            except Exception as fault:  # noqa: BLE001 - if this thread ended, the leaf would expire
                log_fault("certificate-fault", fault)
            time.sleep(0.1)  # should something else keep rewriting the caBundle, do not race it flat out

    def _reconcile(self) -> bool:
        """True once nothing is left to do."""
        # Read before the Secret: a write that carries these versions then never holds an older bundle than theirs.
        found = {collection: self._api.find(f"{collection}/{NAME}") for collection in (MUTATING, VALIDATING)}
        in_use = self._signer.certificate if self._signer else None
        authority = keep_authority(self._api, self._namespace, in_use, self._ca_lifetime)
        if in_use not in authority.certificates:
            self._issue_leaf(authority.signer)  # nothing trusts what is served, so there is nothing to wait for
        were_right = [self._publish(collection, each, authority) for collection, each in found.items() if each]
        if not found[MUTATING] or not all(were_right):
            self._published = None
            return False
        if not self._published or self._published[0] != authority.signer.certificate_pem:
            self._published = authority.signer.certificate_pem, time.monotonic()
        if time.monotonic() - self._published[1] < _SETTLE_SECONDS:
            return False
        if self._signer and self._signer.certificate != authority.signer.certificate:
            self._issue_leaf(authority.signer)
        self._serving.is_trusted = True
        return True

    def _publish(self, collection: str, configuration: Json, authority: Authority) -> bool:
        """True if the caBundle was right already."""
        wrong = [
            {"name": webhook["name"], "clientConfig": {"caBundle": authority.bundle}}
            for webhook in configuration.get("webhooks", [])
            if webhook["clientConfig"].get("caBundle") != authority.bundle
        ]
        if wrong:
            patch = {
                "metadata": {"resourceVersion": configuration["metadata"]["resourceVersion"]},
                "webhooks": wrong,
            }
            self._api.call("PATCH", f"{collection}/{NAME}", patch, "application/strategic-merge-patch+json")
            log("ca-bundle-written", to=collection.rpartition("/")[2])
        return not wrong

    def _renew_leaf(self, signer: pki.Pair, leaf: pki.Pair) -> None:
        """Needs no API server. A leaf that already ends with its CA cannot be bettered."""
        if leaf.certificate.not_valid_after_utc < signer.certificate.not_valid_after_utc:
            self._issue_leaf(signer)

    def _issue_leaf(self, signer: pki.Pair) -> None:
        leaf = pki.new_leaf(signer, [f"{NAME}.{self._namespace}.svc"], self._leaf_lifetime)
        self._serving.install(leaf.certificate_pem, leaf.key_pem)
        self._signer, self._leaf = signer, leaf
