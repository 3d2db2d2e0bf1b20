"""The baseline for throughput: an empty FastAPI route behind startgate's own uvicorn and TLS settings."""

import argparse
from datetime import timedelta
from pathlib import Path

from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from webhook.server import https
from webhook.server.certdir import CertificateFolder
from webhook.server.tls import ServingCertificate

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})


@app.post("/mutate")
async def mutate():
    return {}


parser = argparse.ArgumentParser()
parser.add_argument("--port", type=int)
parser.add_argument("--cert-dir", type=Path)
parser.add_argument("--stock", action="store_true", help="without startgate's additions to uvicorn's HTTP")
arguments = parser.parse_args()
if arguments.stock:
    https.BoundedProtocol = HttpToolsProtocol
certificate = ServingCertificate()
CertificateFolder(arguments.cert_dir, "127.0.0.1", certificate)
https.serve(app, certificate, "127.0.0.1", arguments.port, timedelta(0))
