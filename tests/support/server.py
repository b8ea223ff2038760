"""A real `paddle_mini serve` on a free port of the loopback address."""

import http.client
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time

from program import PROGRAM

HOST = "127.0.0.1"


def eventually(condition, seconds=60):
    """The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.01)
    return result


class Server:
    def __init__(self, test, *flags, model="run", env=None, program=(PROGRAM,), **options):
        self.test = test
        self.stderr = tempfile.TemporaryFile("a+")  # noqa: SIM115, as close() closes it
        self.process = subprocess.Popen(
            [*program, "serve", f"--model={model}", "--port=0", *flags],
            cwd=test.folder,
            stderr=self.stderr,
            env=os.environ | (env or {}),
            **options,
        )
        test.addCleanup(self.close)
        eventually(lambda: "GET /health" in self.log or self.process.poll() is not None)
        found = re.search(r"http://127\.0\.0\.1:(\d+)", self.log)
        test.assertIsNotNone(found, self.log)
        self.url, self.port = found[0], int(found[1])

    @property
    def log(self):
        return os.pread(self.stderr.fileno(), 1 << 20, 0).decode()

    def close(self):
        """Every test ends by checking that the server is sound and stops cleanly."""
        if self.stderr.closed:
            return
        with self.stderr:
            self.process.send_signal(signal.SIGTERM)
            try:
                self.test.assertEqual(self.process.wait(120), 0, self.log)
            finally:
                self.process.kill()

    def connect(self):
        return http.client.HTTPConnection(HOST, self.port, timeout=120)

    def socket(self, first_bytes=b""):
        own = socket.create_connection((HOST, self.port), timeout=120)
        self.test.addCleanup(own.close)
        own.sendall(first_bytes)
        return own

    def ask(self, path, body=None, headers=None, method=None):
        """The status and the text. A body that is not bytes or text is sent as JSON."""
        body = body if body is None or isinstance(body, bytes | str) else json.dumps(body)
        connection = self.connect()
        try:
            body = body.encode() if isinstance(body, str) else body
            connection.request(
                method or ("GET" if body is None else "POST"), path, body, headers or {}
            )
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def answer(self, path, body=None, **options):
        status, text = self.ask(path, body, **options)
        self.test.assertEqual(status, 200, text)
        return json.loads(text)

    def refusal(self, status, path, body=None, **options):
        found, text = self.ask(path, body, **options)
        self.test.assertEqual(found, status, text)
        return json.loads(text)["error"]["message"]

    def metric(self, name):
        return float(re.search(rf"^{re.escape(name)} (\S+)$", self.ask("/metrics")[1], re.M)[1])


def read_reply(own):
    reply = http.client.HTTPResponse(own)
    reply.begin()
    return reply.status, reply.read().decode()
