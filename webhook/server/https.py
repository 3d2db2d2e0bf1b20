"""uvicorn, set up for the way an API server calls."""

import gc
from contextlib import suppress
from datetime import timedelta
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from webhook import __version__
from webhook.log import adopt_library_logs, log
from webhook.server import protocol
from webhook.server.tls import ServingCertificate


def settings(app: ASGIApp, host: str, port: int, drain: timedelta, **overrides: Any) -> uvicorn.Config:  # noqa: ANN401
    """Plain HTTP within the limits of `protocol.py`."""
    usual: dict[str, Any] = {
        "loop": f"{protocol.__name__}:BoundedLoop",
        "http": protocol.BoundedProtocol,
        "timeout_keep_alive": protocol.IDLE_SECONDS,
        "timeout_lame_duck": round(drain.total_seconds()),  # meanwhile, each connection closes after an answer
        "timeout_graceful_shutdown": 2,
        "ws": "none",
        "lifespan": "off",
        "log_config": None,
        "access_log": False,
        "proxy_headers": False,
        "server_header": False,
        "date_header": False,
    }
    return uvicorn.Config(app, host, port, **usual | overrides)


def serve(app: ASGIApp, certificate: ServingCertificate, host: str, port: int, drain: timedelta) -> None:
    adopt_library_logs()
    log("starting", version=__version__, host=host, port=port)
    gc.freeze()  # what is loaded by now stays, so spare the collector from walking it
    config = settings(
        app,
        host,
        port,
        drain,
        ssl_context_factory=lambda *_: certificate.front,
        limit_connection_max_age=60,  # the API server stays with one replica for as long as a connection lasts
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run()
