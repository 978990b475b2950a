"""A company's network: its certificate authority, and its proxy."""

import asyncio
import socket
import ssl
import subprocess
from contextlib import asynccontextmanager, contextmanager, suppress

import trustme

from tests.support.command import wait_until
from tests.support.ports import free_port

PROXY_LOGIN = ("ann", "s3cret-passw0rd")


class Authority:
    """`server` demands a certificate, and `options` are those of a client that has one."""

    def __init__(self, folder):
        authority = trustme.CA()
        own, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("client.example")
        self.server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        own.configure_cert(self.server)
        authority.configure_trust(self.server)
        self.server.verify_mode = ssl.CERT_REQUIRED
        self.without_demands = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        own.configure_cert(self.without_demands)
        files = {
            "ca_file": authority.cert_pem,
            "cert_file": client.cert_chain_pems[0],
            "key_file": client.private_key_pem,
        }
        for name, pem in files.items():
            pem.write_to_path(folder / f"{name}.pem")
        self.options = {name: str(folder / f"{name}.pem") for name in files}
        self.server_file = folder / "server.pem"
        own.private_key_and_cert_chain_pem.write_to_path(self.server_file)


@contextmanager
def listening_on(port, *command):
    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            wait_until(is_up, 20)
            yield
        finally:
            process.terminate()


@contextmanager
def tinyproxy(folder):
    """Gives its URL with the login, and its log."""
    port, log, settings = free_port(), folder / "tinyproxy.log", folder / "tinyproxy.conf"
    lines = [f"Port {port}", "Listen 127.0.0.1", f'LogFile "{log}"', "LogLevel Connect"]
    settings.write_text("\n".join([*lines, "BasicAuth {} {}\n".format(*PROXY_LOGIN)]), "utf-8")
    with listening_on(port, "sh", "-c", 'exec tinyproxy -c "$0" -d >"$1"', settings, log):
        yield "http://{}:{}@127.0.0.1:{}".format(*PROXY_LOGIN, port), log


@asynccontextmanager
async def proxying(answer=b"HTTP/1.1 200 OK\r\n\r\n", tls=None):
    """A proxy that only tunnels. Gives its port, and what it was asked."""
    asked = []

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65_536):
                writer.write(data)
        writer.close()

    async def handle(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(answer)
        if b" 200 " in answer:
            port = int(asked[-1].split()[1].rpartition(":")[2])
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
        writer.close()

    async with await asyncio.start_server(handle, "127.0.0.1", 0, ssl=tls) as server:
        yield server.sockets[0].getsockname()[1], asked
