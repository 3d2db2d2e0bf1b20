"""The baseline for throughput: an empty FastAPI route on stock uvicorn, with the same kind of certificate."""

import argparse
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from webhook.server.certdir import CertificateFolder
from webhook.server.tls import ServingCertificate

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})


@app.post("/mutate")
async def mutate():
    return {}


parser = argparse.ArgumentParser()
parser.add_argument("--port", type=int)
parser.add_argument("--cert-dir", type=Path)
arguments = parser.parse_args()
folder = arguments.cert_dir
CertificateFolder(folder, "127.0.0.1", ServingCertificate())  # writes a pair
uvicorn.run(app, port=arguments.port, ssl_certfile=folder / "tls.crt", ssl_keyfile=folder / "tls.key", access_log=False)
