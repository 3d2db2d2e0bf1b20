"""uvicorn, set up for the way an API server calls."""

import gc
import logging
from datetime import timedelta

import uvicorn
from starlette.types import ASGIApp

from webhook import __version__
from webhook.log import LibraryHandler, log
from webhook.server.protocol import BoundedProtocol
from webhook.server.tls import ServingCertificate


def serve(app: ASGIApp, certificate: ServingCertificate, host: str, port: int, drain: timedelta) -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[LibraryHandler()])
    log("starting", version=__version__, host=host, port=port)
    gc.freeze()  # what is loaded by now stays, so spare the collector from walking it
    uvicorn.run(
        app,
        host=host,
        port=port,
        ssl_context_factory=lambda *_: certificate.front,
        # The API server keeps idle connections for 90 s, and does not retry a call on one that we close.
        timeout_keep_alive=120,
        # It also stays with a replica for as long as a connection lasts. These two close one after an answer.
        limit_connection_max_age=60,
        timeout_lame_duck=round(drain.total_seconds()),
        timeout_graceful_shutdown=2,
        http=BoundedProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
    )
