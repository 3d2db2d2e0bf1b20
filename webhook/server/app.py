"""The routes."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from webhook.config.live import LiveConfig
from webhook.inject.admit import Installation
from webhook.log import log
from webhook.server.body import BodyReader, Refusal
from webhook.server.metrics import Metrics
from webhook.server.mutate import mutate
from webhook.server.tls import ServingCertificate
from webhook.server.validate import validate_config


def create_app(config: LiveConfig, certificate: ServingCertificate, installation: Installation) -> FastAPI:
    metrics, reader = Metrics(config, certificate), BodyReader()
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})

    @app.post("/mutate")
    async def mutate_pod(request: Request) -> Response:
        body = await reader.read(request.scope, request.receive)
        return Response(mutate(config, installation, metrics, body), media_type="application/json")

    @app.post("/validate-config")
    async def validate_config_map(request: Request) -> Response:
        body = await reader.read(request.scope, request.receive)
        return Response(validate_config(body), media_type="application/json")

    @app.exception_handler(Refusal)
    async def refuse(_: Request, refusal: Refusal) -> Response:
        metrics.refusals.labels(refusal.status).inc()
        log("request-refused", "warning", status=refusal.status, problem=str(refusal))
        return PlainTextResponse(f"{refusal}\n", refusal.status)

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
