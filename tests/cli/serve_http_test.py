"""`serve` as a server: its limits, unruly clients, tokens, reloading and stopping."""

import gzip
import json
import os
import resource
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

from program import ProgramTest, data, layer, main
from server import HOST, Server, eventually, read_reply

NET = data("x") + data("y") + layer("p", "fc", "x", size=1) + layer("cost", "hinge_loss", "p", "y")
BODY = b'{"rows": [[1, 0]]}'


def head(*lines, target="POST /predict"):
    return "\r\n".join((f"{target} HTTP/1.1", *lines, "", "")).encode()


WHOLE = head(f"Content-Length: {len(BODY)}") + BODY


class ServerTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.train(NET, "1 1:1\n0 2:1\n")


class Protocol(ServerTest):
    def test_methods_and_routes(self):
        server = Server(self)
        self.assertEqual(server.answer("/health?probe=1"), {"status": "ok"})
        self.assertEqual(server.ask("/health", method="HEAD"), (200, ""))
        self.assertIn("takes POST", server.refusal(405, "/predict"))
        self.assertIn("takes GET", server.refusal(405, "/info", BODY))
        for path in ("/", "/run/model.pmodel", "/../net.pbtxt", "/%ff", "/" + "a" * 8000):
            self.assertIn("/predict", server.refusal(404, path))

    def test_a_body_is_json_however_it_is_sent(self):
        server = Server(self)
        expected = server.answer("/predict", BODY)
        long = BODY + b" " * 100_000
        for kind in ("application/x-www-form-urlencoded", "multipart/form-data", "text/plain"):
            self.assertEqual(
                server.answer("/predict", long, headers={"Content-Type": kind}), expected
            )
        headers = {"Content-Encoding": "gzip", "Accept-Encoding": "br, gzip", "Range": "bytes=0-1"}
        self.assertEqual(server.answer("/predict", gzip.compress(long), headers=headers), expected)
        chunks = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (BODY[:5], BODY[5:], b""))
        status, text = read_reply(server.socket(head("Transfer-Encoding: chunked") + chunks))
        self.assertEqual((status, json.loads(text)), (200, expected))
        own = server.socket(head(f"Content-Length: {len(BODY)}", "Expect: 100-continue"))
        self.assertEqual(own.recv(99), b"HTTP/1.1 100 Continue\r\n\r\n")
        own.sendall(BODY)
        self.assertEqual(read_reply(own)[0], 200)

    def test_one_connection_takes_many_requests_even_unanswered(self):
        last = head("Connection: close", target="GET /health")
        with Server(self).socket(WHOLE * 20 + last).makefile("rb") as replies:
            self.assertEqual(replies.read().count(b"HTTP/1.1 200"), 21)

    def test_a_large_body_is_refused_before_it_is_sent(self):
        server = Server(self, "--max_body_mb=1")
        for lines in ((), ("Expect: 100-continue",)):
            status, text = read_reply(server.socket(head(f"Content-Length: {10**12}", *lines)))
            self.assertEqual(status, 413)
            self.assertIn("--max_body_mb", text)
        large = BODY + b" " * (8 << 20)
        server.refusal(413, "/predict", large)
        server.refusal(413, "/predict", gzip.compress(large), headers={"Content-Encoding": "gzip"})
        for chunks in (b"%x\r\n%s" % (len(large), large), b"1" * len(large)):
            own = server.socket(head("Transfer-Encoding: chunked") + chunks)
            self.assertEqual(read_reply(own)[0], 413)
        server.answer("/predict", BODY.ljust(1 << 20))

    def test_broken_requests_get_a_4xx_and_a_closed_connection(self):
        server = Server(self)
        for status, request in (
            (400, b"nonsense\r\n\r\n"),
            (400, head("Content-Length: -1")),
            (400, head("Content-Length: 1", "Content-Length: 2")),
            (400, head("Content-Length: 1", "Transfer-Encoding: chunked")),
            (400, head("Transfer-Encoding: chunked") + b"zz\r\n"),
            (400, head("Content-Length: 3", "Content-Encoding: gzip") + b"abc"),
            (411, head()),
            (431, head(*["Filler: " + "a" * 100] * 1000)),
            # The body that is not read must not be taken for another request.
            (404, head(f"Content-Length: {len(WHOLE)}", target="POST /none") + WHOLE),
            (200, head(f"Content-Length: {len(WHOLE)}", target="GET /health") + WHOLE),
        ):
            with self.subTest(request[:80]), server.socket(request).makefile("rb") as replies:
                text = replies.read()
                self.assertTrue(text.startswith(b"HTTP/1.1 %d" % status), text)
                self.assertEqual(text.count(b"\r\n\r\n"), 1)
        server.ask("/health", headers={"Range": "bytes=" + "1-2," * 2000 + "1-2"})
        server.answer("/predict", BODY)


class BusyServer(ServerTest):
    def test_idle_and_slow_clients_keep_nobody_out(self):
        def with_few_files():
            resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

        server = Server(self, "--threads=1", "--timeout=3600", preexec_fn=with_few_files)
        for count in range(300):
            server.socket(WHOLE[: (0, 9, -3)[count % 3]])
            if count % 50 == 49:
                server.answer("/predict", BODY)

    def test_a_request_has_one_deadline_however_it_trickles(self):
        own = Server(self, "--timeout=1").socket(head("Content-Length: 100000"))
        own.settimeout(0.1)

        def is_answered():
            own.sendall(b" ")
            try:
                return own.recv(99)
            except TimeoutError:
                return None

        self.assertIn(b"HTTP/1.1 408", eventually(is_answered))

    def test_past_the_limit_on_waiting_it_answers_503(self):
        server = Server(self, "--threads=1", "--max_waiting=0", "--max_rows=300000")
        body = json.dumps({"rows": [[1, 0]] * 300_000})
        with ThreadPoolExecutor(6) as pool:
            found = set()
            eventually(
                lambda: (
                    found.update(pool.map(lambda _: server.ask("/predict", body)[0], range(6)))
                    or 503 in found
                )
            )
        self.assertEqual(found, {200, 503})
        server.answer("/predict", BODY)


class Tokens(ServerTest):
    def test_every_route_but_health_needs_it(self):
        self.write("token", "\ufeffsesame\r\n")
        from_file = Server(self, "--token_file=token")
        for server in (from_file, Server(self, env={"PADDLE_MINI_TOKEN": "sesame"})):
            server.answer("/health")
            for wrong in ("", "Bearer ", "Bearer sesam", "Bearer sesamesesame", "Basic sesame"):
                for path, body in (("/predict", BODY), ("/info", None), ("/metrics", None)):
                    server.refusal(401, path, body, headers={"Authorization": wrong})
            server.answer("/predict", BODY, headers={"Authorization": "bearer sesame"})
            self.assertNotIn("sesame", server.log)

    def test_it_does_not_start_by_mistake(self):
        self.write("empty", "\n")
        for flag, phrase in (
            ("--token_file=empty", "one token"),
            ("--token_file=", "--token_file is needed"),
            ("--token_file=none", "none"),
            ("--host=", "--host is needed"),
            ("--port=70000", "from 0 to 65535"),
            (f"--port={Server(self).port}", "Choose another --port"),
            ("--model=none", "none"),
        ):
            self.run_program("serve", "--model=run", "--port=0", flag, status=1, timeout=120)
            self.assert_logged(phrase)
        unset = os.environ | {"PADDLE_MINI_TOKEN": ""}
        self.run_program("serve", "--model=run", "--port=0", status=1, env=unset, timeout=120)


class Lifetime(ServerTest):
    def test_a_replaced_model_is_taken_up_and_a_damaged_one_is_not(self):
        server, path = Server(self), self.folder / "run/model.pmodel"
        first, stored = server.answer("/predict", BODY), path.read_bytes()
        done = threading.Event()

        def keep_asking():
            seen = set()
            while not done.is_set():
                seen.add(server.ask("/predict", BODY))
            return seen

        def fails_to_reload(change):
            failures = 'paddle_mini_reloads_total{result="failed"}'
            before = server.metric(failures)
            change()
            eventually(lambda: server.metric(failures) > before)

        with ThreadPoolExecutor(2) as pool:
            asking = [pool.submit(keep_asking) for _ in range(2)]
            try:
                fails_to_reload(lambda: path.write_bytes(stored[:-9]))
                fails_to_reload(lambda: path.write_bytes(stored[:-12] + b"\xff" * 4 + stored[-8:]))
                fails_to_reload(lambda: shutil.rmtree(path.parent))
                self.assertEqual(server.answer("/predict", BODY), first)
                self.train(NET, "0 1:1\n1 2:1\n")
                second = {"scores": [[float(self.predict("0 1:1\n")[0][0])]]}
                eventually(lambda: server.answer("/predict", BODY) == second)
                path.write_bytes(stored)
                eventually(lambda: server.answer("/predict", BODY) == first)
            finally:
                done.set()
        self.assertEqual({status for own in asking for status, _ in own.result()}, {200})
        self.assertIn("still serving the previous model", server.log)

    def test_sigterm_finishes_what_has_begun(self):
        server = Server(self, "--timeout=3600")
        idle, unfinished = server.socket(WHOLE), server.socket(WHOLE[:-3])
        self.assertEqual(read_reply(idle)[0], 200)
        server.process.send_signal(signal.SIGTERM)
        self.assertEqual(idle.recv(1), b"")

        def is_refused():
            with socket.socket() as own:
                return own.connect_ex((HOST, server.port)) != 0

        eventually(is_refused)
        unfinished.sendall(WHOLE[-3:])
        self.assertEqual(read_reply(unfinished)[0], 200)
        unfinished.close()
        self.assertEqual(server.process.wait(120), 0)


if __name__ == "__main__":
    main()
