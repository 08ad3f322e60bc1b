"""The port on real instruction sets, with no operating system: Cortex-M and RV32 under qemu."""

import os
import re
from pathlib import Path

import guide_harness as guide
import pytest
from boards import FIRMWARE, M0_PLUS, M4, M4_FLOAT_DEBUG, SMALL, UNWIND, Toolchain
from harness import Trace, functions, memtrace, run

# What pool.c does.
PACKETS, LEAKS = 3000, 30
HELD = len({number * number // 7 % 32 for number in range(PACKETS)})
EVENTS = 2 * PACKETS - HELD + LEAKS


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    return Toolchain(tmp_path_factory.mktemp("firmware"))


def line_with(path, text):
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return number


LEAK_STACK = [
    (name, line_with(FIRMWARE / "pool.c", f"LINE {name}"))
    for name in ("pool_allocate", "remember_peer", "on_disconnect", "main")
]


def live_blocks(trace, *filters):
    return trace.query("blocks", "--all-frames", "--top", 1000, *filters)["blocks"]


def leak_stacks(trace):
    leaks = live_blocks(trace, "--min-size", 24, "--max-size", 24)
    assert len(leaks) == LEAKS
    return {
        tuple((frame["function"], frame.get("line")) for frame in leak["allocated"]["stack"])
        for leak in leaks
    }


def marks(trace):
    return [mark["name"] for mark in trace.info["marks"]]


def lacks(trace):
    return [lack["kind"] for lack in trace.info["lacks"]]


def assert_is_whole(trace, depth=4):
    assert (trace.info["events"], lacks(trace), trace.findings) == (EVENTS, [], [])
    assert marks(trace) == ["boot v1", "link up"]
    (stack,) = leak_stacks(trace)
    assert list(stack[:depth]) == LEAK_STACK[:depth]
    return [name for name, _ in stack[depth:]]


@pytest.mark.parametrize("core", [M4, M4_FLOAT_DEBUG, M0_PLUS], ids=["m4", "m4f-O0", "m0plus"])
def test_thumb_code_in_flash_at_0_has_its_names_lines_and_inlined_frames(tools, core):
    assert assert_is_whole(tools.pool(core + UNWIND).capture()) == ["Reset_Handler"]


def test_stacks_need_nothing_of_libgcc(tools):
    stubs = "-Wl,--defsym=__aeabi_unwind_cpp_pr0=0,--defsym=__aeabi_unwind_cpp_pr1=0"
    firmware = tools.pool(M4 + UNWIND, stubs)
    assert "_Unwind" not in run("arm-none-eabi-nm", firmware.elf).stdout
    assert_is_whole(firmware.capture())


def test_an_unwinder_that_clears_the_thumb_bit_gives_the_same_frames(tools):
    assert_is_whole(tools.pool(M4 + UNWIND, stack="libgcc_stack.c").capture())


@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-gdwarf-5"])
def test_a_function_at_address_0_is_not_taken_for_one_that_was_discarded(tools, dwarf):
    """As in tightly coupled memory. The firmware copies it over the vectors as it starts."""
    script = tools.new_directory() / "zero.ld"
    text = ".text : { KEEP(*(.vectors)) *(.text*)"
    moved = """.vectors 0x70000 : AT(0) { KEEP(*(.vectors)) }
        .first 0 : AT(0x800) { *(.text.on_disconnect) }
        .text 0x1000 : AT(0x1000) { *(.text*)"""
    script.write_text((tools.demo / "board.ld").read_text().replace(text, moved))
    firmware = tools.pool(M4 + UNWIND, dwarf, "-DCOPIES_CODE_TO_0", script=script)
    assert "00000000 T on_disconnect" in run("arm-none-eabi-nm", firmware.elf).stdout
    assert_is_whole(firmware.capture())


@pytest.mark.parametrize("extensions", ["rv32imac", "rv32imc"])
def test_risc_v_has_its_names_lines_and_inlined_frames(tools, extensions):
    assert assert_is_whole(tools.pool_for_riscv(extensions).capture()) == ["Reset_Handler"]


def test_with_no_unwinder_a_block_still_has_its_caller(tools):
    trace = tools.pool(M4 + SMALL, stack="no_stack.c").capture()
    assert assert_is_whole(trace, depth=1) == ["(stack cut)"]


def port_bytes(firmware, port_objects, sections):
    """What the linker kept of the port's own objects, by its map."""
    kept = firmware.elf.with_suffix(".map").read_text().split("Linker script and memory map")[1]
    parts = re.findall(r"^ (\.\S+)\s+0x[0-9a-f]+\s+(0x[0-9a-f]+) (\S+)$", kept, re.MULTILINE)
    return sum(
        int(size, 16)
        for name, size, file in parts
        if name.startswith(sections) and Path(file) in port_objects
    )


@pytest.mark.parametrize(
    "flags, stack, most_ram",
    [
        (M4 + SMALL, "no_stack.c", 2048),
        (M0_PLUS + SMALL, "no_stack.c", 2048),
        (M4 + UNWIND, None, 10240),
    ],
    ids=["small-m4", "small-m0plus", "defaults"],
)
def test_it_keeps_to_its_sizes(tools, flags, stack, most_ram):
    firmware = tools.pool(flags, stack=stack)
    objects = tools.port(tools.compiler(tools.arm_compiler, *flags))
    flash = port_bytes(firmware, objects, (".text", ".rodata", ".data"))
    ram = port_bytes(firmware, objects, (".data", ".bss"))
    per_event = firmware.capture().path.stat().st_size / EVENTS
    print(f"{flash} bytes of flash, {ram} of RAM, {per_event:.2f} an event")
    assert 1000 < flash <= 6144 and 1000 < ram <= most_ram and per_event <= 8


def interrupt_events(trace):
    (ticks,) = [int(mark.split()[0]) for mark in marks(trace) if mark.endswith("ticks")]
    assert ticks > 100
    return 2 * ticks - 1


@pytest.mark.parametrize("core", [M4, M0_PLUS], ids=["m4", "m0plus"])
def test_an_interrupt_that_allocates_in_the_middle_of_a_call_loses_nothing(tools, core):
    trace = tools.pool(core + UNWIND, "-DTICK_CYCLES=20011").capture()
    assert (lacks(trace), trace.findings) == ([], [])
    assert trace.info["events"] == EVENTS + interrupt_events(trace)
    stacks = {tuple(functions(block["allocated"])) for block in trace.blocks_of_size(8)}
    # The second is of those that had to wait in the queue.
    assert stacks == {("SysTick_Handler",), ("SysTick_Handler", "(stack cut)")}
    assert [list(stack[:4]) for stack in leak_stacks(trace)] == [LEAK_STACK]


def test_interrupts_that_overflow_the_queue_become_a_gap(tools):
    slow_line = "-Wl,--wrap=memtrace_port_send"
    firmware = tools.pool(M4 + SMALL, "-DTICK_CYCLES=20011", slow_line, stack="no_stack.c")
    trace = firmware.capture()
    assert set(lacks(trace)) == {"gap"} and trace.findings == []
    assert len(leak_stacks(trace)) == 1
    made = len(trace.blocks_of_size(8))
    assert 0 < made < (interrupt_events(trace) + 1) // 2


def dumped(firmware, command='pmemsave 0x20000000 0x40000 "{}"'):
    path = firmware.elf.with_suffix(".dump")
    with firmware.crashed() as tell:
        tell("stop")
        tell(command.format(path))
    return Trace(path)


def buffered(tools, size, keeps_running=0):
    return tools.pool(M4 + UNWIND, f"-DBUFFER_BYTES={size}", f"-DKEEPS_RUNNING={keeps_running}")


@pytest.mark.parametrize("command", ['pmemsave 0x20000000 0x40000 "{}"', "dump-guest-memory {}"])
def test_a_dump_of_ram_has_the_live_blocks_and_the_last_events(tools, command):
    trace = dumped(buffered(tools, 8192), command)
    assert lacks(trace) == ["trimmed-start", "late-start"] and marks(trace) == ["last events"]
    assert len(live_blocks(trace)) == HELD + LEAKS
    assert {stack[:4] for stack in leak_stacks(trace)} == {tuple(LEAK_STACK)}
    sizes = [block["size"] for block in trace.blocks()]
    assert sizes[-50:] == [25 + number % 40 for number in range(PACKETS - 50, PACKETS)]


def test_the_advice_is_what_firmware_can_follow(tools, tmp_path):
    capture = tools.pool(M4 + UNWIND).capture().path
    heard_late = tmp_path / "late.uart"
    heard_late.write_bytes(capture.read_bytes()[5000:])
    dump = dumped(buffered(tools, 8192)).path
    source = tmp_path / "sensor.c"
    sensor, start = (tools.demo / "sensor.c").read_text(), "memtrace_start_file("
    source.write_text(sensor.replace(start, f"connect_to_gateway(); {start}"))
    glue = [tools.glue / name for name in ("newlib_malloc.c", "arm_stack.c", "bare_metal.c")]
    wrap = f"-Wl,@{tools.glue}/newlib_malloc.flags"
    started_late = tools.for_arm(M4 + UNWIND, source, *glue, wrap).capture().path
    for command, path, status, advice in [
        ("report", capture, 0, "Live at the end"),
        ("leaks", capture, 1, "firmware takes none"),
        ("report", heard_late, 0, "listen before the device starts"),
        ("report", started_late, 0, "start recording before the first allocation"),
        ("report", dump, 0, "into a larger buffer"),
    ]:
        result = memtrace(command, path, status=status)
        said = result.stdout + result.stderr
        assert advice in said
        assert not re.search("memtrace record|--snapshot|--when-full", said)


def test_a_log_with_no_packets_is_refused_with_the_likely_causes(tmp_path):
    log = tmp_path / "uart.log"
    log.write_bytes(b"sensor v1.4 booting\r\n")
    errors = memtrace("import", log, "-o", tmp_path / "t.memtrace", status=1).stderr
    assert "the firmware starts a recording, and the baud rate or the range" in errors


def test_a_buffer_that_has_not_wrapped_is_the_whole_run(tools):
    trace = dumped(buffered(tools, 230000))
    assert (trace.info["events"], lacks(trace)) == (EVENTS, [])


def test_a_full_table_is_stated(tools):
    trace = dumped(buffered(tools, 2048))
    assert any("table of" in lack["text"] for lack in trace.info["lacks"] if lack["kind"] == "gap")


def test_a_dump_at_any_instruction_agrees_with_the_pool(tools):
    firmware = buffered(tools, 8192, keeps_running=1)
    symbols = run("arm-none-eabi-nm", firmware.elf).stdout
    place = {name: int(address, 16) for address, name in re.findall(r"(\w+) [bB] (\w+)", symbols)}
    with firmware.crashed() as tell:
        for _ in range(8):
            path = firmware.elf.with_suffix(".dump")
            tell("stop")
            tell(f'pmemsave 0x20000000 0x40000 "{path}"')
            tell("cont")
            flags = path.read_bytes()[place["is_taken"] - 0x20000000 :][:256]
            taken = {place["slots"] + 64 * slot for slot, flag in enumerate(flags) if flag}
            live = {int(block["address"], 16) for block in live_blocks(Trace(path))}
            # One call may be under way.
            assert live <= taken and len(taken - live) <= 1
            assert "damaged" not in lacks(Trace(path))


def test_a_dump_that_ends_inside_the_buffer_is_refused(tools):
    path = dumped(buffered(tools, 8192)).path
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(b"\x89MEMBUF1") + 4096])
    assert "dump all of the device's RAM" in memtrace("info", path, status=1).stderr
    assert "memtrace import" in memtrace("resolve", path, status=1).stderr


@pytest.mark.parametrize("libc, core", [("nano", M4), ("full", M4), ("nano", M0_PLUS)])
def test_the_glue_for_newlib_finds_the_line_that_leaks(tools, libc, core):
    glue = [tools.glue / name for name in ("newlib_malloc.c", "arm_stack.c", "bare_metal.c")]
    source, wrap = tools.demo / "sensor.c", f"-Wl,@{tools.glue}/newlib_malloc.flags"
    trace = tools.for_arm(core + UNWIND, source, *glue, wrap, libc=libc).capture()
    assert (lacks(trace), trace.findings) == ([], [])
    assert marks(trace) == ["sensor v1.4 booting"] + 20 * ["link lost"]
    live = live_blocks(trace)
    assert sorted(block["size"] for block in live) == [8] + 21 * [14] + [48]
    tops = {
        (frame["function"], frame["line"])
        for block in live
        for frame in block["allocated"]["stack"][:1]
        if block["size"] == 14
    }
    assert tops == {("connect_to_gateway", line_with(source, "strdup"))}
    assert {functions(block["allocated"])[-1] for block in live} == {"Reset_Handler"}
    assert len(trace.blocks()) == 2000 + 3 * 21
    assert [part["count"] for part in trace.query("fragmentation")["ranges"]] == [len(live)]


@pytest.mark.parametrize("heap", ["heap_2.c", "heap_4.c"])
def test_the_glue_for_freertos_agrees_with_the_kernel(tools, heap):
    kernel = Path(os.getenv("MEMTRACE_TEST_FREERTOS_DIR") or pytest.skip("no FreeRTOS kernel"))
    cpu, source = kernel / "portable/GCC/ARM_CM3", tools.demo / "rtos_tasks.c"
    sources = [kernel / name for name in ("tasks.c", "queue.c", "list.c")]
    sources += [
        cpu / "port.c",
        kernel / "portable/MemMang" / heap,
        f"-I{kernel}/include",
        f"-I{cpu}",
    ]
    glue = [tools.glue / "freertos.c", tools.glue / "arm_stack.c"]
    trace = tools.for_arm(M4 + UNWIND, source, *sources, *glue).capture()
    assert (lacks(trace), trace.findings) == ([], [])
    leaks = live_blocks(trace, "--thread", "radio")
    assert len(leaks) == 20
    assert {tuple(functions(leak["allocated"])) for leak in leaks} == {("receive_from_radio",)}
    assert leaks[0]["allocated"]["stack"][0]["line"] == line_with(source, "pvPortMalloc")
    # The kernel keeps 8 bytes to mark the heap's end.
    assert marks(trace) == [f"{16384 - 8 - trace.total('heap')[1]} bytes free"]


def test_the_guides_firmware_leads_to_its_guilty_line(tools, tmp_path):
    guide.follow(guide.FIRMWARE, tmp_path, replacements=[("/usr/local", tools.directory)])
