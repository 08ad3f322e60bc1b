"""Runs `memtrace serve` or `open` on ports of the system's choosing, and talks to it."""

import errno
import http.client
import json
import socket
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from api_harness import linked
from harness import MEMTRACE, TIMEOUT_SECONDS, Trace, start, wait_until

ANY_PORT = "127.0.0.1:0"
ERRNO = {name: str(getattr(errno, name)) for name in errno.errorcode.values()}


class Server:
    def __init__(self, running):
        self.running = running
        self.url = running.read_line()
        assert self.url, running.process.stderr.read()
        self.place = urlsplit(self.url).netloc
        self.token = self.url.split("token=")[1]
        listing = self.get("/api/traces")
        self.collector = listing.get("collector")
        self.directory = Path(listing.get("directory", "."))

    def send(self, method, path, body=None, headers=None):
        """The response, with its body still to be read."""
        connection = http.client.HTTPConnection(self.place, timeout=TIMEOUT_SECONDS)
        headers = {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        connection.request(method, path, body, {**headers, "Connection": "close"})
        return connection.getresponse()

    def call(self, method, path, status=200, **options):
        with closing(self.send(method, path, **options)) as response:
            text = response.read().decode()
        assert response.status == status, text
        return json.loads(text) if "json" in response.getheader("Content-Type") else text

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def ask(self, name, what, status=200, method="GET", **parameters):
        path = f"/api/traces/{quote(name, safe='')}/{what}?{urlencode(parameters, doseq=True)}"
        return self.call(method, path, status)

    def act(self, trace_name, what, status=200, **parameters):
        path = f"/api/traces/{quote(trace_name, safe='')}/{what}"
        return self.call("POST", path, status, body=json.dumps(parameters))

    def traces(self):
        return self.get("/api/traces")["traces"]

    def wait_for(self, status, count=1):
        """The entries with that status, once there are so many."""

        def found():
            entries = [entry for entry in self.traces() if entry["status"] == status]
            return entries if len(entries) >= count else None

        return wait_until(found)

    def trace(self, status="complete"):
        (entry,) = self.wait_for(status)
        return Trace(self.directory / entry["name"])

    def connect(self):
        host, port = self.collector.rsplit(":", 1)
        return socket.create_connection((host.strip("[]"), int(port)), TIMEOUT_SECONDS)


@contextmanager
def running_server(*arguments, executable=MEMTRACE, **options):
    with start(executable, *arguments, "--http", ANY_PORT, "--no-browser", **options) as running:
        yield Server(running)
        # Under a sanitizer, a clean end also says that it found nothing.
        if running.process.poll() is None:
            running.process.terminate()
            running.finish()


def serving(directory, *flags, listen=ANY_PORT, **options):
    return running_server("serve", "--dir", directory, "--listen", listen, *flags, **options)


def children_of(pid):
    children = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(path.read_text().rsplit(")", 1)[1].split()[1]) == pid:
                children.append(int(path.parent.name))
    return children


@contextmanager
def reserved_port():
    """A place that refuses connections, and that a collector can still bind to."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


class Client:
    """tests/programs/api_script.c, a line at a time."""

    def __init__(self, running):
        self.running = running

    def do(self, script):
        for line in script.split(";"):
            self.running.send_line(line.strip())

    def ask(self, script):
        """The answer to the script's last line: an errno value, or "churned"."""
        self.do(script)
        return self.running.read_line()


@contextmanager
def client(*launcher, status=0, **options):
    with start(*launcher, linked("api_script.c"), **options) as running:
        talker = Client(running)
        yield talker
        _, talker.errors = running.finish(status)
