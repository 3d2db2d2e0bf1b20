"""The routes."""

from collections.abc import Callable
from functools import partial

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from webhook.config.live import LiveConfig
from webhook.log import log
from webhook.server.body import BodyReader, Refusal
from webhook.server.metrics import Metrics
from webhook.server.mutate import mutate
from webhook.server.tls import ServingCertificate
from webhook.server.validate import validate_config


class ReviewEndpoint:
    """Bytes to bytes. As plain ASGI it skips FastAPI's work on each request, which costs more than a decision."""

    def __init__(self, handle: Callable[[bytes], bytes], reader: BodyReader, metrics: Metrics) -> None:
        self._handle, self._reader, self._metrics = handle, reader, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = Response(self._handle(await self._reader.read(scope, receive)), media_type="application/json")
        except Refusal as refusal:
            self._metrics.refusals.labels(refusal.status).inc()
            log("request-refused", "warning", status=refusal.status, problem=str(refusal))
            # After a size refusal uvicorn discards the rest, so that a client that is still sending sees why.
            headers = {"connection": "close"} if refusal.status == 408 else None
            response = PlainTextResponse(f"{refusal}\n", refusal.status, headers)
        await response(scope, receive, send)


def create_app(config: LiveConfig, certificate: ServingCertificate, own_image: str) -> FastAPI:
    metrics, reader = Metrics(config, certificate), BodyReader()
    handlers: dict[str, Callable[[bytes], bytes]] = {
        "/mutate": partial(mutate, config, own_image, metrics),
        "/validate-config": validate_config,
    }
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
    for path, handle in handlers.items():
        app.router.routes.append(Route(path, ReviewEndpoint(handle, reader, metrics), methods=["POST"]))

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

    return app
