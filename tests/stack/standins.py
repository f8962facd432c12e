"""What the test cluster lacks: a node that serves logs, and a network that can fail."""

import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from select import select
from urllib.parse import urlsplit

from tests.services import LOOPBACK
from tests.stack.kubernetes import resource

NODE = "standin"


@contextmanager
def _serving(server):
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def kubelet(cluster):
    """Yields each pod's log, as a list of lines to append to."""
    logs = {}

    class Logs(BaseHTTPRequestHandler):
        def do_GET(self):
            *_, pod, _container = urlsplit(self.path).path.split("/")
            self.send_response(200)
            self.end_headers()
            for index, line in enumerate(logs.get(pod, [])):
                self.wfile.write(b"2026-01-01T00:00:00.%09dZ %s\n" % (index, line))

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer((LOOPBACK, 0), Logs)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cluster.certificate, cluster.certificate.with_suffix(".key"))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    status = {
        "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
    }
    cluster.create(resource("Node", NODE, status=status))
    with _serving(server):
        yield logs
    cluster.require("DELETE", f"/api/v1/nodes/{NODE}")


@contextmanager
def relay(port):
    """Yields its own port, and an event that cuts every connection while it is set."""
    outage = threading.Event()

    class Pipe(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection((LOOPBACK, port)) as upstream:
                other = {self.request: upstream, upstream: self.request}
                while not outage.is_set():
                    for source in select(list(other), [], [], 0.02)[0]:
                        if not (data := source.recv(65536)):
                            return
                        other[source].sendall(data)

    server = socketserver.ThreadingTCPServer((LOOPBACK, 0), Pipe)
    server.daemon_threads = True
    with _serving(server):
        yield server.server_address[1], outage
