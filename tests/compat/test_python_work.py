"""Real Python work: the line that keeps the memory is named, and the program's results stay."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Trace, record, record_command, run, start
from python_harness import installed_python

MIB = 2**20

# Each keeps at least 32 MiB at the line of `keep`, in a library that the stack must name.
WORK = {
    "numpy": (
        "work",
        "_multiarray_umath",
        """import numpy as np
def keep(): return np.random.default_rng(1).normal(size=(2048, 2048))
kept = keep()
print(np.linalg.svd(kept[:200, :200])[1][0], np.fft.fft2(kept[:256, :256]).sum().real)""",
    ),
    "pandas": (
        "work",
        "_multiarray_umath",
        """import numpy as np, pandas as pd
def keep(): return pd.DataFrame({name: np.arange(2**20) % 97 for name in "abcd"}).copy()
kept = keep()
print(kept.groupby("a").agg({"b": "sum", "c": lambda c: c.max()}).merge(kept[:99], on="c"))""",
    ),
    "torch": (
        "torch",
        "libc10",
        """import torch
def keep(): return torch.ones(2048, 4096)
torch.manual_seed(1)
kept = keep()
net = torch.nn.Sequential(torch.nn.Linear(64, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1))
optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
for _ in range(50):
    optimizer.zero_grad()
    (loss := net(kept[:128, :64]).square().mean()).backward()
    optimizer.step()
print(round(loss.item(), 4))""",
    ),
}

SERVER = """import http.server, sys, threading
seen = []
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        seen.append(self.path.ljust(300))
        self.send_response(200)
        self.end_headers()
    def log_message(self, *_): pass
class Server(http.server.ThreadingHTTPServer): request_queue_size = 64
server = Server(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("name", WORK)
def test_the_line_that_keeps_a_native_buffer_is_named(tmp_path, name):
    environment, library, source = WORK[name]
    python, script = installed_python(environment), tmp_path / "work.py"
    if not python.exists():
        pytest.skip(f"run `scripts/install-pythons {environment}`")
    script.write_text(source)
    untraced = run(python, script, timeout=600).stdout
    trace = record(tmp_path, python, script, timeout=600)
    assert trace.result.stdout == untraced
    trace.assert_is_sound()
    largest = trace.query("heap", "--at", "peak", "--by", "line", "--in", "keep")["children"][0]
    assert (largest["file"], largest["line"]) == (str(script), 2)
    assert largest["bytes"] >= 32 * MIB
    (block,) = trace.query("blocks", "--at", "peak", "--in", "keep", "--top", 1)["blocks"]
    assert library in block["allocated"]["stack"][0]["module"]


@pytest.mark.parametrize("version", ["3.12", "3.14t"])
def test_a_server_with_a_thread_for_each_request_is_recorded_exactly(tmp_path, version):
    script, trace = tmp_path / "server.py", Trace(tmp_path / "test.memtrace")
    script.write_text(SERVER)
    with start(*record_command(trace.path, installed_python(version), script)) as server:
        address = ("127.0.0.1", int(server.read_line()))

        def get(number):
            with socket.create_connection(address) as connection:
                connection.sendall(b"GET /%d HTTP/1.0\r\n\r\n" % number)
                return connection.makefile("rb").read().split()[1]

        with ThreadPoolExecutor(16) as clients:
            assert list(clients.map(get, range(1000))) == [b"200"] * 1000
        server.finish()
    trace.assert_is_sound()
    blocks = trace.blocks("--in", "Handler.do_GET", "--min-size", 340, "--max-size", 360)
    lines = [
        next(
            frame["line"] for frame in block["allocated"]["stack"] if frame["module"] == "[python]"
        )
        for block in blocks
    ]
    assert lines.count(5) == 1000
