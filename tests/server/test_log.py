import json
import os
import signal
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support import STARTGATE, eventually, free_port, is_listening, job_pod, review
from webhook.log import Output


@pytest.fixture
def pipe():
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as reader, open(writing, "wb") as writer:  # noqa: PTH123 - descriptors
        yield reader, writer


def test_a_full_pipe_hangs_nothing_and_every_line_is_whole_or_counted(tmp_path, pipe):
    (reader, writer), port = pipe, free_port()
    process = subprocess.Popen(
        [STARTGATE, "serve", f"--port={port}", "--cert-dir", tmp_path], stdout=writer, stderr=writer
    )
    writer.close()
    try:
        eventually(lambda: is_listening(port))
        tls = ssl.create_default_context(cafile=tmp_path / "ca.crt")
        with httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=tls, trust_env=False, timeout=20) as http:
            for _ in range(400):
                assert "patch" in http.post("/mutate", json=review(job_pod())).json()["response"]
            assert http.get("/healthz").status_code == 200
            dropped = float(http.get("/metrics").text.partition("\nstartgate_dropped_log_lines_total ")[2].split()[0])
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 0
    finally:
        process.kill()
    events = [json.loads(line)["event"] for line in reader.readall().splitlines()]
    assert 0 < dropped == 400 - events.count("decision")


def test_a_line_that_fits_only_in_part_is_finished_before_the_next(pipe):
    reader, writer = pipe
    output, long = Output(writer.fileno()), b"x" * 100_000 + b"\n"
    output.write(long)
    output.write(b"dropped\n")
    assert (output.dropped, output.is_stuck) == (1, True)
    start = reader.read(2**20)
    output.write(b"next\n")
    assert start + reader.read(2**20) == long + b"next\n"
    assert (output.dropped, output.is_stuck) == (1, False)


def test_the_last_line_is_finished_at_exit(pipe):
    reader, writer = pipe
    output, long = Output(writer.fileno()), b"x" * 300_000 + b"\n"
    output.write(long)
    with ThreadPoolExecutor() as pool:
        everything = pool.submit(reader.readall)
        output.finish()
        writer.close()
    assert everything.result() == long


def test_a_closed_pipe_is_no_fault(pipe):
    reader, writer = pipe
    reader.close()
    output = Output(writer.fileno())
    output.write(b"line\n")
    assert output.dropped == 1
