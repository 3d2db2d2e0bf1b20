import json

from tests.support import job_pod, review

BODY = json.dumps(review(job_pod())).encode()


def head(*headers):
    return b"\r\n".join([b"POST /mutate HTTP/1.1", b"host: x", b"content-length: %d" % len(BODY), *headers, b"", b""])


def test_a_client_that_asks_before_it_sends_is_told_to_go_on(server):
    with server.connect() as connection:
        connection.sendall(head(b"expect: 100-continue"))
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(BODY)
        assert connection.recv(100).startswith(b"HTTP/1.1 200")


def test_every_answer_is_sent_before_the_connection_closes(server):
    with server.connect() as connection, connection.makefile("rb") as answers:
        connection.sendall(head() + BODY + head(b"connection: close") + BODY)
        assert answers.read().count(b'"allowed":true') == 2
