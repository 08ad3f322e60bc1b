"""Servers from Debian, each on a Unix socket in its directory, and a load for each."""

import http.client
import os
import socket
from contextlib import closing
from pathlib import Path

from harness import run

# PostgreSQL refuses to run as root.
AS_USER = [] if os.getuid() else ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
NGINX_SETTINGS = """daemon off; worker_processes 2; pid nginx.pid; error_log stderr; events {{}}
http {{ access_log off; gzip on; gzip_types text/plain; {temporary}
    server {{ listen unix:{directory}/socket; root {directory}; }} }}"""


class Redis:
    work = "100,000 requests from 20 clients, and a background save; jemalloc"

    def __init__(self, directory: Path):
        self.socket = directory / "socket"
        self.command = ["redis-server", "--port", "0", "--unixsocket", self.socket]

    def ask(self, *words):
        return run("redis-cli", "-s", self.socket, *words, status=None).stdout

    def is_ready(self):
        return self.ask("ping") == "PONG\n"

    def load(self):
        flags = ["-s", self.socket, "-q", "-c", 20, "-n", 25000, "-t", "set,lpush,incr,hset"]
        run("redis-benchmark", *flags)
        return [self.ask("llen", "mylist"), self.ask("dbsize"), self.ask("bgsave")]

    def stop(self):
        while "rdb_bgsave_in_progress:1" in self.ask("info", "persistence"):
            pass
        self.ask("shutdown", "nosave")


class Nginx:
    work = "200 compressed replies from two workers"

    def __init__(self, directory: Path):
        self.directory = directory
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = " ".join(f"{kind}_temp_path {directory};" for kind in kinds)
        settings = directory / "nginx.conf"
        settings.write_text(NGINX_SETTINGS.format(directory=directory, temporary=temporary))
        self.command = ["/usr/sbin/nginx", "-e", "stderr", "-p", directory, "-c", settings]

    def is_ready(self):
        return (self.directory / "nginx.pid").exists()

    def get(self):
        with closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(self.directory / "socket"))
            connection.request("GET", "/words.txt", headers={"Accept-Encoding": "gzip"})
            reply = connection.getresponse()
            return reply.status, reply.read()

    def load(self):
        replies = {self.get() for _ in range(200)}
        assert [status for status, _ in replies] == [200]
        return replies

    def stop(self):
        run(*self.command, "-s", "quit")


class Postgres:
    work = "`pgbench` with four clients"
    SUM = "select count(*), sum(delta) = (select sum(abalance) from pgbench_accounts)"

    def __init__(self, directory: Path):
        self.tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.data = directory / "data"
        self.place = ["-h", directory, "-U", "test"]
        run(*AS_USER, self.tools / "initdb", "-N", "-U", "test", "-A", "trust", self.data, cwd="/")
        self.command = [self.tools / "postgres", "-F", "-D", self.data, "-k", directory, "-h", ""]

    def is_ready(self):
        return run(self.tools / "pg_isready", *self.place, status=None).returncode == 0

    def load(self):
        for flags in (["-i"], ["-c", 4, "-t", 250]):
            run(self.tools / "pgbench", *self.place, *flags, "postgres")
        query = f"{self.SUM} from pgbench_history"
        return run(self.tools / "psql", *self.place, "-Atc", query, "postgres").stdout

    def stop(self):
        run(*AS_USER, self.tools / "pg_ctl", "stop", "-D", self.data, cwd="/")


SERVERS = {"nginx": Nginx, "postgres": Postgres, "redis-server": Redis}
