"""Sends an AdmissionReview to the server that `make run` started, and shows what it adds to the pod."""

import argparse
import base64
import json
import ssl
import urllib.request
from pathlib import Path

HERE = Path(__file__).resolve().parent

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("review", nargs="?", type=Path, default=HERE / "pytorchjob-worker.json")
parser.add_argument("--port", type=int, default=8443)
parser.add_argument("--ca", default=HERE.parent / "certs/dev/ca.crt")
arguments = parser.parse_args()


def shortened(value):
    """The waiter's source is carried in the pod, and would fill the screen."""
    if isinstance(value, dict):
        return {key: shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shortened(item) for item in value]
    return f"<the waiter, {len(value)} bytes>" if isinstance(value, str) and "\n" in value else value


try:
    tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=arguments.ca))
    opener = urllib.request.build_opener(tls, urllib.request.ProxyHandler({}))
    with opener.open(f"https://127.0.0.1:{arguments.port}/mutate", arguments.review.read_bytes()) as reply:
        response = json.load(reply)["response"]
except OSError as error:
    raise SystemExit(f"Could not send {arguments.review}: {error}. Is `make run` running?") from None

for warning in response.get("warnings", []):
    print(warning)
for operation in json.loads(base64.b64decode(response.get("patch", "")) or "[]"):
    value = json.dumps(shortened(operation["value"]), indent=2) if "value" in operation else ""
    removes = "(Kubeflow's own waiter, which this replaces)" if operation["op"] == "remove" else ""
    print(operation["op"], operation["path"], value or removes)
if "patch" not in response:
    print("The pod is left alone. The server's log says why.")
