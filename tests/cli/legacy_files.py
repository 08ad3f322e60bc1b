"""Writes the legacy MemTrace's stream and .mtrace formats, from a list of events.

As a script, it writes samples of both into the directory that it is given.
"""

import struct
import sys
from pathlib import Path
from typing import NamedTuple

# Each event's code, and its payload in the stream (U number, S string) and in the file.
CODES = {
    "mark": (4, "S", None),
    "reserve": (10, "UUS", "QQi"),
    "release": (11, "U", "Q8x"),
    "commit": (12, "UU", "QQ"),
    "decommit": (13, "UU", "QQ"),
    "create": (18, "US", "Qi"),
    "destroy": (19, "U", "Q8x"),
    "add_core": (20, "UUU", "QQQ"),
    "remove_core": (21, "UUU", "QQQ"),
    "allocate": (22, "UUU", "IQQ"),
    "reallocate": (23, "UUUU", "IQQQ8x"),
    "free": (24, "UU", "IQ8x"),
}
ASSET, COMPONENT = 1, 2
TICKS_PER_SECOND = 10_000_000
MODULES = [("C:\\Games\\Demo.exe", 0x140000000, 0x10000)]
SYMBOLS = {
    0x140001000: ("X:\\src\\main.cpp", 5, "main"),
    0x140002000: ("X:\\src\\level.cpp", 9, "LoadLevel"),
    0x140003000: ("X:\\MemTrace.cpp", 7, "MemTrace::HeapAllocate"),
    0x140004000: ("Demo", 0, "Demo!0x0000000140004000"),
}
STACK = (0x140003000, 0x140004000, 0x140002000, 0, 0x140001000)


class Event(NamedTuple):
    ticks: int
    name: str
    fields: tuple
    scope: tuple = ()
    stack: tuple = STACK


GAME = [
    Event(1, "create", (0, "CRT Heap")),
    Event(2, "reserve", (0x100000, 0x40000, "World")),
    Event(3, "commit", (0x100000, 0x20000)),
    Event(4, "decommit", (0x110000, 0x10000)),
    Event(5, "create", (1, "Main")),
    Event(6, "add_core", (1, 0x100000, 0x40000)),
    Event(7, "remove_core", (1, 0x120000, 0x20000)),
    Event(10, "allocate", (1, 0x100000, 100), (ASSET, "ui/café.font")),
    Event(11, "allocate", (1, 0x101000, 20), (COMPONENT, "AI")),
    Event(20, "mark", ("loaded",)),
    Event(30, "reallocate", (1, 0x101000, 0x110000, 300), (ASSET, "ui/café.font")),
    Event(31, "free", (1, 0x100000)),
    Event(32, "create", (2, "Doomed")),
    Event(33, "add_core", (2, 0x500000, 0x1000)),
    Event(34, "allocate", (2, 0x500000, 7)),
    Event(35, "destroy", (2,)),
    Event(36, "release", (0x100000,)),
    Event(40, "mark", ("unloaded",)),
]


def number(value):
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F)
        value >>= 7
    return bytes([*out, value | 0x80])


class Tables:
    def __init__(self):
        self.strings, self.stacks = {}, {}

    def string(self, text):
        is_new, data = text not in self.strings, text.encode()
        index = number(self.strings.setdefault(text, len(self.strings)))
        return index + (number(len(data)) + data if is_new else b"")

    def stack(self, frames):
        is_new = frames not in self.stacks
        index = number(self.stacks.setdefault(frames, len(self.stacks)))
        return index + (b"".join(map(number, (len(frames), *frames))) if is_new else b"")

    def event(self, code, layout, event):
        out = number(code)
        out += number(event.scope[0]) + self.string(event.scope[1]) if event.scope else number(0)
        out += number(event.ticks) + self.stack(event.stack)
        for kind, value in zip(layout, event.fields):
            out += self.string(value) if kind == "S" else number(value)
        return out


def stream_pieces(events, ticks_per_second=TICKS_PER_SECOND, anchor=0x140003000):
    """The bytes of each event, with the beginning and the modules first, and the end last."""
    tables = Tables()
    beginning = (0xBFAF0003, "Windows", 8, ticks_per_second, anchor)
    modules = [field for module in MODULES for field in (1, *module)]
    return [
        tables.event(1, "USUUU", Event(0, "", beginning, stack=(1, 2))),
        tables.event(3, "USUU" * len(MODULES) + "U", Event(0, "", (*modules, 0), stack=())),
        *(tables.event(*CODES[event.name][:2], event) for event in events),
        tables.event(2, "", Event(events[-1].ticks + 10, "", ())),
    ]


def stream(events, **options):
    return b"".join(stream_pieces(events, **options))


def text(value):
    assert len(value.encode()) < 0x80
    return bytes([len(value.encode())]) + value.encode()


def counted(items):
    items = list(items)
    return struct.pack("<i", len(items)) + b"".join(items)


def table(contents, item_bytes):
    entries, offset = b"", 8 * len(contents)
    for content in contents:
        entries += struct.pack("<Ii", offset, len(content) // item_bytes)
        offset += len(content)
    return entries + b"".join(contents)


def footer(events, version, records_end, warnings):
    out = struct.pack("<I", 0xFBFAE11C + version) + text("Windows")
    out += struct.pack("<iqq", 8, len(events) + 3, 0) + text("192.0.2.1:5000")
    out += struct.pack("<QQq", events[-1].ticks + 10, TICKS_PER_SECOND, records_end)
    out += counted(text(path) + struct.pack("<QQ", *rest) for path, *rest in MODULES)
    marks = [event for event in events if event.name == "mark"]
    out += counted(text(mark.fields[0]) + struct.pack("<Q", mark.ticks) for mark in marks)
    out += counted(struct.pack("<Q", address) for address in SYMBOLS)
    out += counted(
        struct.pack("<Q", address) + text(file) + struct.pack("<i", line) + text(function)
        for address, (file, line, function) in SYMBOLS.items()
    )
    out += struct.pack("<Q", 0x140003000) if version >= 1 else b""
    out += text("Demo") + struct.pack("<i", len(warnings)) if version >= 2 else b""
    return out + (counted(map(text, warnings)) if version >= 4 else b"")


def mtrace(events, version=4, warnings=()):
    strings, stacks, records, distance = {}, {}, b"", 16

    def index(value):
        return strings.setdefault(value, len(strings)) if isinstance(value, str) else value

    for event in (event for event in events if event.name != "mark"):
        code, _, layout = CODES[event.name]
        skipped = int(version < 3 and code >= 22)
        record = struct.pack(
            "<iidiii" + layout[skipped:],
            *(code, distance, event.ticks / TICKS_PER_SECOND),
            *(map(index, event.scope) if event.scope else (0, -1)),
            stacks.setdefault(event.stack, len(stacks)),
            *map(index, event.fields[skipped:]),
        )
        records, distance = records + record, len(record)
    string_table = table([string.encode() for string in strings], 1)
    stack_table = table([struct.pack(f"<{len(stack)}Q", *stack) for stack in stacks], 8)
    end = 16 + len(records)
    body = struct.pack("<qq", end, end + len(string_table)) + records + string_table + stack_table
    return body + footer(events, version, end, warnings) + struct.pack("<q", len(body))


if __name__ == "__main__":
    (Path(sys.argv[1]) / "game.stream").write_bytes(stream(GAME))
    for sample_version in (0, 2, 4):
        (Path(sys.argv[1]) / f"v{sample_version}.mtrace").write_bytes(mtrace(GAME, sample_version))
