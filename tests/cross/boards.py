"""Builds firmware from an installation's sources, and runs it under qemu-system."""

import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD_DIR, PROGRAMS, Trace, require, run, wait_until, words

FIRMWARE = PROGRAMS / "firmware"
COMMON = ["-g", "-Wall", "-Wextra", "-Werror", "-ffunction-sections", "-fdata-sections"]
# With -icount, time and interrupts follow the instructions, so each run is the same.
QEMU = ["-display", "none", "-nic", "none", "-no-reboot", "-icount", "shift=5"]

M4 = ("-mcpu=cortex-m4", "-mthumb", "-Os")
M4_FLOAT_DEBUG = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-O0")
M0_PLUS = ("-mcpu=cortex-m0plus", "-mthumb", "-Os")
UNWIND = ("-funwind-tables",)
SMALL = ("-DMEMTRACE_PORT_SMALL",)


@dataclass
class Firmware:
    elf: Path
    machine: list

    def command(self, serial, monitor="none"):
        return [*self.machine, *QEMU, "-kernel", self.elf, "-serial", serial, "-monitor", monitor]

    def capture(self):
        """Runs it to its end. The result's path is all that came from the UART."""
        path = self.elf.with_suffix(".uart")
        run(*self.command(f"file:{path}"))
        return Trace(path)

    @contextmanager
    def crashed(self):
        """Runs it until it prints "crash", and yields a function that gives qemu a command."""
        log = self.elf.with_suffix(".log")
        log.touch()
        command = words(self.command(f"file:{log}", monitor="stdio"))
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as qemu:

            def await_prompt():
                output = b""
                while not output.endswith(b"\n(qemu) "):
                    more = qemu.stdout.read1()
                    assert more, "qemu has ended"
                    output += more

            def tell(line):
                qemu.stdin.write(line.encode() + b"\n")
                qemu.stdin.flush()
                await_prompt()

            try:
                await_prompt()
                wait_until(lambda: b"crash" in log.read_bytes())
                yield tell
            finally:
                qemu.kill()


class Toolchain:
    """The port is compiled once for each set of flags."""

    def __init__(self, directory):
        self.directory = directory
        run("cmake", "--install", BUILD_DIR, "--prefix", directory)
        self.share = directory / "share/memtrace"
        self.glue = self.share / "firmware"
        self.demo = self.glue / "demo"
        self.arm_compiler = require("arm-none-eabi-gcc")
        self.objects = {}
        self.count = 0

    def new_directory(self):
        self.count += 1
        (self.directory / str(self.count)).mkdir()
        return self.directory / str(self.count)

    def compiler(self, *command):
        places = [self.directory / "include", self.share / "port", self.glue, self.demo]
        return (*command, *COMMON, "-DMEMTRACE_PORT", *(f"-I{place}" for place in places))

    def port(self, compiler):
        if compiler not in self.objects:
            directory = self.new_directory()
            run(*compiler, "-c", *self.share.glob("port/**/*.c"), cwd=directory)
            self.objects[compiler] = sorted(directory.glob("*.o"))
        return self.objects[compiler]

    def link(self, compiler, *inputs):
        elf = self.new_directory() / "firmware.elf"
        linking = [f"-Wl,--gc-sections,--build-id,-Map={elf.with_suffix('.map')}", "-o", elf]
        module = [self.glue / "elf_module.c", f'-DMEMTRACE_ELF_PATH="{elf}"']
        run(*compiler, *inputs, *module, *self.port(compiler), *linking)
        return elf

    def for_arm(self, flags, *inputs, libc="nano", script=None):
        compiler = self.compiler(self.arm_compiler, *flags)
        specs = ["--specs=nosys.specs", *(["--specs=nano.specs"] if libc == "nano" else [])]
        board = [self.demo / "board.c", "-T", script or self.demo / "board.ld", "-nostartfiles"]
        elf = self.link(compiler, *inputs, *board, *specs)
        return Firmware(elf, [require("qemu-system-arm"), "-M", "mps2-an386"])

    def pool(self, flags, *more, stack=None, **options):
        stack = FIRMWARE / stack if stack else self.glue / "arm_stack.c"
        sources = [FIRMWARE / "pool.c", stack, self.glue / "bare_metal.c"]
        return self.for_arm(flags, *sources, *more, **options)

    def pool_for_riscv(self, extensions):
        target = ["--target=riscv32-unknown-elf", f"-march={extensions}", "-mno-relax", "-Os"]
        target += ["-fno-omit-frame-pointer", "-isystem", "/usr/include/newlib"]
        target += ["-Wno-atomic-alignment"]  # Only the API for scripts has such a word.
        board = [FIRMWARE / "riscv_board.c", "-T", FIRMWARE / "riscv_board.ld"]
        linking = ["-nostdlib", "-fuse-ld=lld", "-Wl,--entry=Reset_Handler"]
        elf = self.link(
            self.compiler(require("clang"), *target), FIRMWARE / "pool.c", *board, *linking
        )
        return Firmware(elf, [require("qemu-system-riscv32"), "-M", "virt", "-bios", "none"])
