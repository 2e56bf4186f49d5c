"""A company's network on loopback: an HTTP proxy, and behind it an API with private TLS."""

import selectors
import socket
import ssl
import subprocess
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from tests.proxy.scripted import Api, Handler

# Only the company's proxy knows this name.
HOST = "gateway.invalid"
PASSPHRASE = "open sesame"


class _Tunnel(Handler):
    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.close_connection = True
        if self.path != f"{HOST}:443":
            self.send_error(403)
            return
        self.send_response(200)
        self.end_headers()
        with (
            socket.create_connection(self.server.behind) as api,
            selectors.DefaultSelector() as ends,
            suppress(OSError),
        ):
            ends.register(api, selectors.EVENT_READ, self.connection)
            ends.register(self.connection, selectors.EVENT_READ, api)
            while data := (end := ends.select()[0][0]).fileobj.recv(65536):
                end.data.sendall(data)


def _certificate(folder, name, *options):
    paths = folder / f"{name}.pem", folder / f"{name}.key"
    argv = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    argv += ["-subj", f"/CN={name}", "-out", paths[0], "-keyout", paths[1], *options]
    subprocess.run(argv, check=True, capture_output=True)
    return tuple(map(str, paths))


@contextmanager
def network(folder, api, wants_certificate=False):
    """Puts `api` at https://HOST. `.proxy.received` holds what reached the proxy unencrypted."""
    server = _certificate(folder, HOST, "-nodes", "-addext", f"subjectAltName=DNS:{HOST}")
    client = _certificate(folder, "client", "-passout", f"pass:{PASSPHRASE}")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*server)
    if wants_certificate:
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.load_verify_locations(client[0])
    with Api() as proxy, Api(tls) as gateway:
        gateway.respond, gateway.received = api.respond, api.received
        proxy.RequestHandlerClass, proxy.tunnels = _Tunnel, []
        proxy.behind = gateway.server_address
        proxy.respond = lambda handler, received: handler.answer(403, {})
        yield SimpleNamespace(
            proxy=proxy,
            url=f"https://{HOST}",
            authority=server[0],
            identity={
                "CLAUDE_CODE_CLIENT_CERT": client[0],
                "CLAUDE_CODE_CLIENT_KEY": client[1],
                "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE": PASSPHRASE,
            },
        )
