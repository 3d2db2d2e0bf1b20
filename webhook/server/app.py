"""The routes."""

from collections.abc import Callable
from functools import partial

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.types import ASGIApp, Receive, Scope, Send

from webhook.config.live import LiveConfig
from webhook.log import log
from webhook.server.body import BodyReader, Refusal
from webhook.server.metrics import Metrics
from webhook.server.mutate import mutate
from webhook.server.tls import ServingCertificate
from webhook.server.validate import validate_config

Handlers = dict[str, Callable[[bytes], bytes]]


class ReviewRoutes:
    """Answers reviews ahead of FastAPI's middleware and router, which cost about as much as a decision."""

    def __init__(self, app: ASGIApp, handlers: Handlers, metrics: Metrics) -> None:
        self._app, self._handlers, self._metrics, self._reader = app, handlers, metrics, BodyReader()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handle = self._handlers.get(scope["path"]) if scope.get("method") == "POST" else None
        if not handle:
            await self._app(scope, receive, send)
            return
        try:
            status, kind, body = 200, b"application/json", handle(await self._reader.read(scope, receive))
        except Refusal as refusal:
            self._metrics.refusals.labels(refusal.status).inc()
            log("request-refused", "warning", status=refusal.status, problem=str(refusal))
            status, kind, body = refusal.status, b"text/plain", f"{refusal}\n".encode()
        headers = [(b"content-type", kind), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def create_app(config: LiveConfig, certificate: ServingCertificate, own_image: str) -> ASGIApp:
    metrics = Metrics(config, certificate)
    handlers: Handlers = {
        "/mutate": partial(mutate, config, own_image, metrics),
        "/validate-config": validate_config,
    }
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})

    @app.get("/healthz")
    async def healthz() -> Response:
        return PlainTextResponse("ok\n")

    @app.get("/readyz")
    async def readyz() -> Response:
        problem = "no valid settings yet" if config.current is None else certificate.problem
        return PlainTextResponse(f"{problem or 'ok'}\n", 503 if problem else 200)

    @app.get("/metrics")
    async def export_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return ReviewRoutes(app, handlers, metrics)
