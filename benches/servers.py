"""Real servers on loopback, and a proxy that adds latency and faults. The tests use them too."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

HOST = "127.0.0.1"
BIN = Path(sys.executable).parent


def isolated(environment: dict[str, str], home: Path) -> dict[str, str]:
    """Without the user's proxies, logins and buckets, and with boto told to ask no metadata service."""
    foreign = ("AWS_", "NETRC", "SSL_CERT_", "CURL_")
    kept = {k: v for k, v in environment.items() if not k.startswith(foreign) and not k.lower().endswith("_proxy")}
    return kept | {"HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true"}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def running(command: list[str], port: int, environment: dict[str, str] | None = None) -> Iterator[int]:
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | (environment or {}))
        try:
            deadline = time.monotonic() + 120
            while True:
                with contextlib.suppress(OSError), socket.create_connection((HOST, port), 1):
                    break
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read().decode()}")
                time.sleep(0.02)
            yield port
        finally:
            process.kill()
            process.wait()


@contextlib.contextmanager
def nginx(root: Path, settings: str = "", secure: bool = False) -> Iterator[int]:
    """Serves `root`. `settings` go in its server block."""
    port = free_port()
    with tempfile.TemporaryDirectory() as own:
        places = "".join(f"{kind}_temp_path {own};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        user = "user root;" if os.geteuid() == 0 else ""
        Path(own, "conf").write_text(
            f"{user} daemon off; master_process off; pid {own}/pid; events {{}} http {{ access_log off; sendfile on; {places}"
            f"server {{ listen {HOST}:{port} {'ssl' * secure}; root {root.resolve()}; {settings} }} }}"
        )
        with running([str(BIN / "nginx"), "-e", "stderr", "-p", own, "-c", f"{own}/conf"], port):
            yield port


def moto(environment: dict[str, str] | None = None) -> contextlib.AbstractContextManager[int]:
    port = free_port()
    return running([sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(port)], port, environment)


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]


@dataclass
class Cut:
    """The server's answer, but for its last `bytes`."""

    bytes: int


RESET, SILENCE = "reset", "silence"
# A whole answer, one of the faults above, or None for the server's answer.
Rule = Callable[[Request], bytes | Cut | str | None]


def answer(status: int, body: bytes = b"", **headers: str) -> bytes:
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} Status\r\nContent-Length: {len(body)}\r\n{lines}\r\n".encode() + body


def one_in_ten() -> Rule:
    """Fails, cuts short or throttles every tenth request, by turns."""
    faults: list[bytes | Cut | str] = [answer(503), Cut(7), answer(429, Retry_After="0"), RESET, answer(500)]
    count = 0

    def rule(_: Request) -> bytes | Cut | str | None:
        nonlocal count
        count += 1
        return faults[count // 10 % len(faults)] if count % 10 == 2 else None

    return rule


class Proxy:
    """Passes GET, HEAD and CONNECT to one port of this machine, and counts what it is asked and sends."""

    def __init__(self, upstream: int, latency: float = 0, rule: Rule = lambda _: None) -> None:
        self.upstream, self.latency, self.rule = upstream, latency, rule
        self.requests: list[Request] = []
        self.bytes = 0
        self.in_flight = self.most_in_flight = 0
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self.serve, HOST, 0, backlog=1024))
        self.port: int = server.sockets[0].getsockname()[1]
        self.url = f"http://{HOST}:{self.port}"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def reset(self, rule: Rule = lambda _: None) -> None:
        self.requests, self.bytes, self.most_in_flight, self.rule = [], 0, 0, rule

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            while await self.exchange(await reader.readuntil(b"\r\n\r\n"), reader, writer):
                await writer.drain()

    async def exchange(self, head: bytes, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        """Returns whether the connection stays open."""
        first, *lines = head.decode().strip().split("\r\n")
        method, target, _ = first.split(" ")
        request = Request(method, target, {k.lower(): v for k, v in (line.split(": ", 1) for line in lines)})
        self.requests.append(request)
        fault = self.rule(request)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(self.latency)
        self.in_flight -= 1
        if isinstance(fault, bytes):
            writer.write(fault)
            return True
        if isinstance(fault, str):
            if fault == SILENCE:
                await reader.read()
            writer.transport.abort()
            return False
        source, sink = await asyncio.open_connection(HOST, self.upstream, limit=1 << 20)
        with contextlib.closing(sink):
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await asyncio.gather(pump(reader, sink), pump(source, writer))
                return False
            # As HTTP/1.0, so that the answer ends where the connection does.
            kept = [line for line in lines if not line.lower().startswith("connection:")]
            sink.write("\r\n".join([f"{method} {request.target} HTTP/1.0", *kept, "", ""]).encode())
            top, body = await source.readuntil(b"\r\n\r\n"), await source.read()
        fields = [it for it in top.strip().split(b"\r\n")[1:] if not it.lower().startswith(b"connection:")]
        if not any(field.lower().startswith(b"content-length:") for field in fields):
            fields.append(b"Content-Length: %d" % len(body))
        body = body[: -fault.bytes] if fault else body
        self.bytes += len(body)
        writer.writelines([b"\r\n".join([b"HTTP/1.1" + top[8 : top.index(b"\r\n")], *fields, b"", b""]), body])
        return fault is None


async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.closing(sink):
        while piece := await source.read(1 << 16):
            sink.write(piece)
