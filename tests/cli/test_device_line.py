"""A port's packets on a line that is shared, loses bytes, is joined late or is read live."""

import errno
import os
import pty
import signal
import socket
import termios
from contextlib import contextmanager

import pytest
from api_harness import by_heap, recording_to
from harness import (
    MEMTRACE,
    TIMEOUT_SECONDS,
    Trace,
    functions,
    memtrace,
    read_line,
    run,
    seeded,
    start,
    wait_until,
)
from port_captures import DESCRIPTION, PACKET, capture, port_program
from server_harness import reserved_port, serving

BLOCKS, BASE = 1500, 0x20000000


def allocations(first, count, heap=0):
    return [f"allocate {heap} {BASE + 16 * i} 10 {i % 3}" for i in range(first, first + count)]


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    """It only allocates, so each event is a block of its own."""
    start_up = ["create 0 1 :pool", f"add_core 0 {BASE} 65536"]
    return capture(
        tmp_path_factory.mktemp("line"), [*start_up, *allocations(0, BLOCKS), "shutdown"]
    )


def saved(directory, data):
    (directory / "capture.log").write_bytes(data)
    return Trace(directory / "capture.log")


def marks(trace):
    return [mark["name"] for mark in trace.info["marks"]]


def lacks(trace):
    return {lack["kind"] for lack in trace.info["lacks"]}


def lost_events(trace):
    return sum(gap["events"] or 0 for gap in trace.info["gaps"])


def events_before(packet):
    """From its header, by docs/formats/port.md."""
    plain = iter(packet[2:])
    numbers, number, shift = [], 0, 0
    while len(numbers) < 2:
        byte = next(plain)
        byte = next(plain) ^ 0x20 if byte == 0xFA else byte
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers, number, shift = [*numbers, number], 0, 0
    return numbers[1]


def assert_has_just(trace, numbers):
    blocks = trace.blocks()
    assert [(int(b["address"], 16) - BASE) // 16 for b in blocks] == list(numbers)
    assert [functions(b["allocated"])[0] for b in blocks] == [f"site_{i % 3}" for i in numbers]
    assert by_heap(trace) == {"pool": (10 * len(numbers), len(numbers))}
    assert lost_events(trace) == BLOCKS - len(numbers) and trace.findings == []


def test_the_lines_of_a_log_become_marks_in_their_places(sent, tmp_path):
    packets = PACKET.findall(sent)
    middle = next(i for i in range(20, len(packets)) if not packets[i].startswith(DESCRIPTION))
    log = [
        b"\x00\xffboot v1.2 (build 77)\r\n",
        b"\xfe\x81\x01\x02\n",
        b"\033[0;33mW: hot: 81 \xc2\xb0C",
    ]
    data = b"".join([*log[:2], *packets[:middle], log[2], packets[middle], b"!\033[0m\r\n"])
    trace = saved(tmp_path, data + b"".join(packets[middle + 1 :]))
    assert marks(trace) == ["boot v1.2 (build 77)", "W: hot: 81 °C!"] and lacks(trace) == set()
    assert_has_just(trace, range(BLOCKS))
    before = trace.total("heap", "--at", "W: hot: 81 °C!")[0]
    assert before == events_before(packets[middle + 1])


@pytest.mark.parametrize(
    "change",
    [
        lambda data: 60000 * b"a long log before it starts\r" + data,
        lambda data: data.replace(b"\n", b"\r\n").replace(b"\r", b"\n"),
        lambda data: data.replace(b"\x01", b"\x13\x01\x11"),
    ],
    ids=["late", "line-ends", "flow-control"],
)
def test_what_consoles_do_to_a_capture_changes_nothing(sent, tmp_path, change):
    trace = saved(tmp_path, change(sent))
    assert lacks(trace) == set()
    assert_has_just(trace, range(BLOCKS))


def damage(packet, random):
    at = random.randrange(len(packet))
    return random.choice(
        [
            packet[:at] + packet[at + random.randint(1, 40) :],
            packet[:at] + bytes([packet[at] ^ 1 << random.randrange(8)]) + packet[at + 1 :],
            packet[: at or 1] + b"\x55\xf9\xf8" + packet[at or 1 :],
            packet[1:],
            packet[:-1],
            b"",
        ]
    )


@pytest.mark.parametrize("seed", range(5))
def test_damage_loses_only_the_packets_that_it_hits_and_the_gap_counts_them(sent, tmp_path, seed):
    random, packets = seeded(seed), PACKET.findall(sent)
    hit = set(random.sample(range(len(packets) - 2), 12))
    starts = [*map(events_before, packets), BLOCKS]
    kept = [n for i in range(len(packets)) if i not in hit for n in range(*starts[i : i + 2])]
    line = [damage(packet, random) if i in hit else packet for i, packet in enumerate(packets)]
    trace = saved(tmp_path, b"".join(line))
    assert lacks(trace) == {"gap"} and marks(trace) == []
    assert_has_just(trace, kept)


def test_the_next_description_makes_up_for_a_lost_heap_and_a_lost_core(tmp_path):
    lines = ["create 0 1 :first", *allocations(0, 100), "flush", "create 1 1 :second"]
    lines += [f"add_core 0 {BASE} 4096", f"add_core 1 {BASE + 4096} 8192", "flush"]
    packets = PACKET.findall(capture(tmp_path, [*lines, *allocations(256, 50, 1), "shutdown"]))
    lost = next(packet for packet in packets if b"second" in packet)
    trace = saved(tmp_path, b"".join(packet for packet in packets if packet != lost))
    assert by_heap(trace) == {"first": (1000, 100), "second": (500, 50)} and "gap" in lacks(trace)
    cores = {part["heap"]: part["size"] for part in trace.query("fragmentation")["ranges"]}
    assert cores == {"first": 4096, "second": 8192}


def test_a_reader_that_joins_late_has_all_from_the_next_packet_on(sent, tmp_path):
    data = sent[len(sent) // 3 :]
    trace = saved(tmp_path, data)
    assert_has_just(trace, range(events_before(PACKET.search(data)[0]), BLOCKS))
    assert "gap" in lacks(trace)
    assert trace.query("fragmentation", "--heap", "pool")["ranges"][0]["size"] == 65536


def test_a_capture_with_no_description_says_why_it_has_no_names(sent, tmp_path):
    calls = [packet for packet in PACKET.findall(sent) if not packet.startswith(DESCRIPTION)]
    trace = saved(tmp_path, b"".join(calls[5:]))
    assert "names" in lacks(trace) and list(by_heap(trace)) == ["heap 1"]


def test_damage_at_the_very_end_is_stated(sent, tmp_path):
    assert "damaged" in lacks(saved(tmp_path, sent[: sent.index(b"\xf8", len(sent) // 2) + 5]))


def test_a_restart_ends_the_blocks_of_the_run_before_it(sent, tmp_path):
    again = capture(tmp_path, ["create 0 1 :other", *allocations(0, 7), "shutdown"])
    trace = saved(tmp_path, b"".join(PACKET.findall(sent)[:-1]) + b"boot\n" + again)
    assert marks(trace) == ["boot", "restart"] and trace.findings == []
    assert by_heap(trace, "--at", "restart") == {"pool": (10 * BLOCKS, BLOCKS)}
    assert by_heap(trace) == {"other": (70, 7)}
    assert functions(trace.blocks()[-1]["allocated"])[0] == "site_0"


def test_the_description_follows_cores_that_grow_shrink_and_split(tmp_path):
    lines = ["create 0 1 :gone", "create 1 1 :pool", "add_core 0 64 64", "destroy 0"]
    lines += [f"add_core 1 {BASE + 100 * i} 100" for i in range(400)]
    lines += [f"remove_core 1 {BASE + 1000} 500", f"remove_core 1 {BASE + 39000} 9000"]
    run(port_program(), input="\n".join([*lines, f"start 0 :{tmp_path}/late", "shutdown"]))
    ranges = Trace(tmp_path / "late").query("fragmentation", "--heap", "pool")["ranges"]
    assert [(int(r["address"], 16) - BASE, r["size"]) for r in ranges] == [(0, 1000), (1500, 37500)]


def test_passwords_in_urls_stay_out_of_the_trace(tmp_path):
    sent = capture(tmp_path, ["mark :mqtt://node:hunter2@broker", "shutdown"])
    trace = saved(tmp_path, b"joining https://node:hunter2@hub/\n" + sent)
    assert marks(trace) == ["joining https://node:*******@hub/", "mqtt://node:*******@broker"]


@pytest.mark.parametrize("length, is_cut", [(255, False), (256, True)])
def test_a_text_past_the_limit_is_cut_and_that_is_stated(tmp_path, length, is_cut):
    lines = ["create 0 1 :pool", *allocations(0, 1), "mark :" + length * "m", "shutdown"]
    trace = saved(tmp_path, capture(tmp_path, lines))
    assert marks(trace) == [255 * "m"]
    assert ("MEMTRACE_PORT_TEXT_BYTES" in str(trace.info["lacks"])) == is_cut


@pytest.mark.parametrize("steps", [3, 400])
def test_a_buffer_follows_every_way_to_end_a_block(tmp_path, steps):
    live_bytes = int(run(port_program("port_buffer.c"), steps, tmp_path / "dump").stdout)
    assert Trace(tmp_path / "dump").total("heap") == (1 + steps // 10, live_bytes)


def test_a_pipe_may_bring_a_capture_or_a_dump(sent, tmp_path):
    run(port_program("port_buffer.c"), 400, tmp_path / "dump")
    for data, count in [(sent, BLOCKS), ((tmp_path / "dump").read_bytes(), 41)]:
        data = 1000 * b"log line\n" + data
        memtrace("import", "-", "-o", tmp_path / "t.memtrace", input=data, errors=None)
        assert Trace(tmp_path / "t.memtrace").total("heap")[0] == count


def handed_over(path, *places, **options):
    """The result of each try."""
    ports = [place.split(":")[1] for place in places]
    said = run(port_program("port_hand_over.c", **options), *ports, env=recording_to(path)).stdout
    return [int(result) for result in said.split()]


def test_a_file_is_handed_over_to_a_collector_and_kept_until_then(tmp_path):
    with serving(tmp_path / "traces") as server, reserved_port() as nobody:
        results = handed_over(tmp_path / "early", nobody, server.collector, server.collector)
        assert results == [errno.ECONNREFUSED, 0, errno.EBUSY]
        server.trace().assert_is_sound()
        assert by_heap(server.trace()) == {"pool": (4000, 400)}
    assert not (tmp_path / "early").exists()


def test_a_port_that_cannot_read_its_file_changes_links_and_loses_nothing(tmp_path):
    with serving(tmp_path / "traces") as server, reserved_port() as nobody:
        results = handed_over(tmp_path / "early", nobody, server.collector, has_hand_over=False)
        assert results == [errno.ECONNREFUSED, 0]
        late = server.trace("incomplete")
        assert by_heap(late) == {"pool": (1000, 100)} and lost_events(late) == 200
    both = saved(tmp_path, (tmp_path / "early").read_bytes() + (tmp_path / "early.2").read_bytes())
    assert by_heap(both) == {"pool": (2000, 200)} and lost_events(both) == 0


@contextmanager
def serial_port():
    """The device's end, and the name of the PC's."""
    device, own = pty.openpty()
    with open(device, "wb") as line, open(own, "rb"):
        yield line, os.ttyname(own)


@contextmanager
def importing(source, path, *flags):
    with start(MEMTRACE, "import", source, "-o", path, *flags) as running:
        assert "listening" in read_line(running.process.stderr.fileno())
        yield running


def send(line, data):
    line.write(data)
    line.flush()


def live_count(path):
    answer = memtrace("heap", path, "--json", status=None)
    return Trace(path).total("heap")[0] if answer.returncode == 0 else None


def test_import_reads_a_serial_port_until_the_device_shuts_down(sent, tmp_path):
    path = tmp_path / "live.memtrace"
    with serial_port() as (line, name), importing(name, path, "--baud", 921600) as running:
        assert termios.tcgetattr(line)[4] == termios.B921600
        send(line, b"boot\r\n" + sent)
        running.finish()
    assert_has_just(Trace(path), range(BLOCKS))
    assert marks(Trace(path)) == ["boot"] and lacks(Trace(path)) == set()


@contextmanager
def probe():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(TIMEOUT_SECONDS)
        yield listener, f"tcp://127.0.0.1:{listener.getsockname()[1]}"


def test_a_live_import_can_be_read_meanwhile_and_ctrl_c_completes_it(sent, tmp_path):
    path, packets = tmp_path / "live.memtrace", PACKET.findall(sent)
    with probe() as (listener, name), importing(name, path) as running:
        with listener.accept()[0] as line:
            line.sendall(b"SEGGER J-Link - Real time terminal output\r\n" + b"".join(packets[:30]))
            line.sendall(packets[30][:9])
            wait_until(lambda: live_count(path) == events_before(packets[30]))
            running.process.send_signal(signal.SIGINT)
            running.finish()
            assert line.recv(1) == b""
    Trace(path).assert_is_sound()


def test_a_line_with_no_packets_leaves_an_older_trace_alone(tmp_path):
    (tmp_path / "old").write_text("kept")
    with probe() as (listener, name), importing(name, tmp_path / "old") as running:
        with listener.accept()[0] as line:
            line.sendall(b"\xfe\x80\x00" * 100)
        assert "--baud" in running.finish(status=1)[1]
    assert (tmp_path / "old").read_text() == "kept"


@pytest.mark.parametrize(
    "words, remedy",
    [(["tcp://localhost"], "tcp://localhost:19021"), (["/dev/null", "--baud", "12"], "115200")],
)
def test_a_device_that_cannot_be_is_refused(tmp_path, words, remedy):
    assert remedy in memtrace("import", *words, "-o", tmp_path / "t", status=2).stderr


def test_serve_reads_its_devices_and_comes_back_to_one_that_went_away(sent, tmp_path):
    with serial_port() as (line, serial), probe() as (listener, tcp):
        with serving(tmp_path, "--device", serial, "--device", tcp, "--token", "t") as server:
            for count in (1, 2):
                with listener.accept()[0] as connection:
                    connection.sendall(b"boot\n" + sent)
                entries = server.wait_for("complete", count)
            for entry in entries:
                assert_has_just(Trace(tmp_path / entry["name"]), range(BLOCKS))
            wait_until(lambda: termios.tcgetattr(line)[4] == termios.B115200)
            send(line, sent)
            wait_until(lambda: live_count(server.trace("recording").path) == BLOCKS)
