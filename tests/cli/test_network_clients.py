"""Programs that record to a collector, whatever becomes of that."""

import os
import random
import signal
import socket
import threading

import pytest
from api_harness import by_heap, linked
from harness import MEMTRACE, RUNTIME, Trace, build, functions, memtrace, run, wait_until
from known_traces import explanation
from legacy_files import GAME, stream, stream_pieces
from server_harness import ERRNO, client, reserved_port, serving

KEEP_TRYING, DROP_WHEN_FULL = 16, 8
BLOCKS = "create 0 :H; add_core 0 4096 65536; allocate 0 4096 10 1"


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "traces") as running:
        yield running


def forwarded(place, *flags):
    return (MEMTRACE, "record", "--connect", place, *flags, "--")


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize("way", ["api", "name", "variable", "record"])
def test_each_way_to_connect_gives_a_whole_trace_with_names(server, way):
    place = (
        server.collector.replace("127.0.0.1", "localhost") if way == "name" else server.collector
    )
    environment = {**os.environ, "MEMTRACE_CONNECT": place} if way == "variable" else None
    with client(*(forwarded(place) if way == "record" else ()), env=environment) as program:
        if way in ("api", "name"):
            assert program.ask(f"connect :{place}") == "0"
        program.do(BLOCKS)
    trace = server.trace()
    trace.assert_is_sound()
    assert functions(trace.blocks("--heap", "H")[0]["allocated"])[0] == "site_1"
    assert trace.path.name.startswith(f"api_script-{socket.gethostname()[:8]}")
    assert trace.query("rss")["resident"] > 0


def test_ipv6(tmp_path):
    if not has_ipv6():
        pytest.skip("this machine has no IPv6 loopback")
    with serving(tmp_path, listen="[::1]:0") as server:
        run(linked("api_user.c"), server.collector, "socket", status=1)
        assert server.wait_for("complete")[0]["sender"].startswith("[::1]:")


def test_an_unchanged_program_connects_by_the_preloaded_runtime_and_the_variable(server):
    variables = {"LD_PRELOAD": str(RUNTIME), "MEMTRACE_CONNECT": server.collector}
    run(build("endings.c"), "exited", env={**os.environ, **variables}, status=7)
    assert server.trace().total("heap", "--in", "main") == (1, 4321)


def test_record_passes_on_a_kill_and_loses_nothing_to_it(server):
    run(*forwarded(server.collector), build("endings.c"), "killed", status=137)
    trace = server.trace("incomplete")
    assert trace.total("heap", "--in", "main") == (1, 4321)
    assert trace.info["ending"]["kind"] == "signal"


@pytest.mark.parametrize("from_file", [False, True])
def test_the_legacy_headers_connect(server, in_tmp_path, from_file):
    flags = ["-DMEMTRACE_USE_TEMP_FILE"] * from_file
    arguments = server.collector.split(":") if from_file else ["-memtrace", server.collector]
    run(linked("legacy_socket.cpp", "static", *flags), *arguments)
    assert by_heap(server.trace()) == {"Main": (3, 2)} and not os.path.exists("memtrace.tmp")


def test_a_file_is_handed_over_as_one_trace_and_only_then_deleted(server, in_tmp_path):
    with client() as program, reserved_port() as nowhere:
        assert program.ask(f"start :early.raw; {BLOCKS}; churn 0 700000") == "churned"
        assert program.ask(f"connect :{nowhere}") == ERRNO["ECONNREFUSED"]
        assert program.ask("allocate 0 5000 20 1; flush") == "0"
        assert Trace("early.raw").total("heap", "--heap", "H") == (2, 30)
        assert program.ask(f"connect :{server.collector}") == "0"
        assert not os.path.exists("early.raw")
        assert program.ask(f"connect :{server.collector}") == ERRNO["EBUSY"]
        program.do("allocate 0 6000 40 1")
    assert by_heap(server.trace()) == {"H": (70, 3)}
    assert server.trace().total("allocations", "--heap", "H")[0] == 700003


def test_a_file_stays_when_the_collector_takes_it_and_never_confirms(in_tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener, client() as program:
        program.do(f"start :early.raw; {BLOCKS}; connect :127.0.0.1:{listener.getsockname()[1]}")
        with listener.accept()[0] as connection:
            connection.sendall(b"ok\n")
            received = b""
            while not received.endswith(b"\0\0\0\0\2\0\0\0"):
                received += connection.recv(65536)
        assert program.running.read_line() != "0"
        program.do("allocate 0 6000 40 1")
    Trace("early.raw").assert_is_sound()
    assert by_heap(Trace("early.raw")) == {"H": (50, 2)}


def test_with_no_collector_the_program_runs_to_its_end():
    with reserved_port() as nowhere:
        with client() as program:
            assert program.ask(f"connect :{nowhere}") == ERRNO["ECONNREFUSED"]
            assert program.ask("connect :[oops") == ERRNO["EINVAL"]
            assert program.ask(f"connect {KEEP_TRYING} :{nowhere}") == "0"
            assert program.ask("flush") == ERRNO["ENOTCONN"]
            assert program.ask(f"{BLOCKS}; churn 0 1000000") == "churned"
        with client(*forwarded(nowhere), status=125) as program:
            assert program.ask(f"{BLOCKS}; churn 0 10") == "churned"
    assert "still trying" in program.errors and "nothing was recorded" in program.errors
    assert "one or the other" in explanation("record", "--connect=a", "-ox", "true", status=2)


@pytest.mark.parametrize("blocks", [10, 1000000])
def test_a_collector_that_comes_late_gets_all_that_fitted_or_the_size_of_the_gap(tmp_path, blocks):
    with reserved_port() as place, client() as program:
        program.ask(f"connect {KEEP_TRYING} :{place}")
        program.ask(f"{BLOCKS}; churn 0 {blocks}")
        with serving(tmp_path, listen=place) as server:
            wait_until(lambda: program.ask("flush") == "0")
            program.ask("allocate 0 5000 20 2; shutdown; flush")
            trace = server.trace("complete" if blocks == 10 else "incomplete")
    lost = sum(gap["events"] for gap in trace.info["gaps"])
    assert lost + trace.info["events"] == pytest.approx(2 * blocks + 2, abs=5)
    assert functions(trace.blocks_of_size(20)[-1]["allocated"])[0] == "site_2"


@pytest.mark.parametrize("way", ["api", "record"])
def test_after_a_killed_collector_the_first_trace_opens_and_a_second_carries_on(tmp_path, way):
    with reserved_port() as place, serving(tmp_path, listen=place) as first:
        with client(*(forwarded(place) if way == "record" else ())) as program:
            program.ask(f"connect :{place}")
            program.do(BLOCKS)
            wait_until(lambda: first.traces() and by_heap(first.trace("recording")))
            first.running.process.kill()
            first.running.process.wait()
            assert program.ask("churn 0 100") == "churned"
            with serving(tmp_path, listen=place) as second:
                assert second.token == first.token
                later = second.trace("recording")
                program.do("allocate 0 5000 20 2")
                wait_until(
                    lambda: later.blocks_of_size(20)[-1:] and later.total("heap", "--in=site_2")[0]
                )
                assert by_heap(second.trace("cut")) == {"H": (10, 1)}
    assert later.info["gaps"][0]["events"] is None
    assert functions(later.blocks_of_size(20)[-1]["allocated"])[-2:] == [
        "__libc_start_main",
        "_start",
    ]
    assert later.blocks_of_size(20)[-1]["allocated"]["thread"].startswith("api_script (")
    assert later.query("fragmentation", "--heap", "H")["ranges"][0]["size"] == 65536


@pytest.mark.parametrize("way", ["api", "record"])
def test_a_stalled_collector_costs_events_that_the_trace_counts(server, way):
    launcher = forwarded(server.collector, "--when-full=drop") if way == "record" else ()
    with client(*launcher) as program:
        program.ask(f"connect {DROP_WHEN_FULL} :{server.collector}")
        server.running.process.send_signal(signal.SIGSTOP)
        try:
            assert program.ask(f"{BLOCKS}; churn 0 4000000") == "churned"
        finally:
            server.running.process.send_signal(signal.SIGCONT)
    info = server.trace("incomplete").info
    lost = sum(gap["events"] for gap in info["gaps"])
    assert lost > 0 and lost + info["events"] == pytest.approx(8000001, abs=5)


def test_a_program_ends_though_its_collector_never_reads(server):
    with client() as program:
        program.ask(f"connect {DROP_WHEN_FULL} :{server.collector}")
        server.running.process.send_signal(signal.SIGSTOP)
        assert program.ask(f"{BLOCKS}; churn 0 3000000") == "churned"
    server.running.process.send_signal(signal.SIGCONT)
    assert "cut short" in str(server.trace("incomplete").info["warnings"])


def test_legacy_clients_in_pieces_of_any_size_and_new_ones_share_the_port(server):
    def send_in_pieces(seed):
        generator, data = random.Random(seed), stream(GAME)
        with server.connect() as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data:
                data = data[connection.send(data[: generator.randint(1, 40)]) :]
                threading.Event().wait(0.001)

    senders = [threading.Thread(target=send_in_pieces, args=[seed]) for seed in range(8)]
    for sender in senders:
        sender.start()
    memtrace(*forwarded(server.collector)[1:], "true")
    for sender in senders:
        sender.join()
    entries = [e for e in server.wait_for("complete", 9) if e["platform"] == "Windows"]
    assert len({entry["name"] for entry in entries}) == 8
    for entry in entries:
        assert entry["name"].startswith("Demo.exe-127.0.0.1-")
        assert (entry["wire_bytes"], entry["findings"]) == (len(stream(GAME)), 1)
        assert by_heap(Trace(server.directory / entry["name"])) == {"Main": (300, 1)}


def test_a_legacy_client_is_never_hung_up_on(server):
    with server.connect() as connection:
        connection.sendall(b"".join(stream_pieces(GAME)[:10]) + b"\x8e")
        (entry,) = server.wait_for("incomplete")
        for _ in range(50):
            connection.sendall(bytes(1 << 20))
    assert "unknown event code" in entry["problem"] and entry["events"] == 1
