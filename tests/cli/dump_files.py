"""Writes object dumps in the three dialects, quirks included, as Trezor's dumper lays them out.

Run with a directory, it leaves samples there for the fuzzer and the browser tests.
"""

import gzip
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

DIALECTS = ("2021", "current", "device")
CONSTANTS = {None: 0x6, False: 0xE, True: 0x1E}
STORAGE = {"dict": "mapitems", "instance": "mapitems", "list": "listitems", "array": "arrayitems"}
HOSTILE = '</script><img src=x onerror="document.title=1">&amp;'


@dataclass(eq=False)
class Entry:
    type: str
    address: int
    blocks: int
    shortval: str = None
    fields: dict = field(default_factory=dict)

    @property
    def ptr(self):
        return hex(self.address)

    def __setitem__(self, key, value):
        self.fields["children"].append((key, value))


@dataclass
class Raw:
    """JSON that goes into the dump as it is."""

    text: str


class Heap:
    """Values are entries, or Python's own strings, numbers and constants."""

    def __init__(self, dialect="current", start=None, blocks=1000):
        self.dialect = dialect
        self.block_bytes = 16 if dialect == "device" else 32
        self.start = start or (0x20030900 if dialect == "device" else 0x7F00FFFFF800)
        self.blocks = blocks
        self.used = 0
        self.elements = []
        self.next_static = 0x8085000 if dialect == "device" else 0x55CD00001000

    def label(self, text):
        self.elements.append(text)

    def add(self, type, blocks=1, shortval=None, at=None, **fields):
        """With no blocks and no address, the entry lies outside the heap."""
        if at is None and blocks:
            at = self.start + self.used * self.block_bytes
            self.used += blocks
        elif at is None:
            at = self.next_static = self.next_static + 32
        self.elements.append(Entry(type, at, blocks, shortval, fields))
        return self.elements[-1]

    def container(self, type, blocks=1, storage=1, **fields):
        """With no storage, the dumper still writes an entry for it, at the null pointer."""
        entry = self.add(type, blocks, **fields)
        self.add(STORAGE[type], storage, at=None if storage else 0, owner=entry)
        return entry

    def dict(self, pairs=(), **sizes):
        return self.container("dict", children=list(pairs), **sizes)

    def list(self, *items):
        return self.container("list", items=list(items), storage=int(bool(items)))

    def string(self, text):
        entry = self.add("anystr", val=Raw(json.dumps(text)))
        entry.fields["data"] = self.add("strdata")
        return entry

    def module(self, name):
        module = self.add("module")
        module.fields["globals"] = self.dict([("__name__", name)])
        return module, module.fields["globals"]

    def new_class(self, module, name):
        entry = self.add("type", 4, shortval=name)
        members = self.dict([("__module__", module), ("__qualname__", name)])
        entry.fields.update(locals=members, parent=Raw(self.pointer(0)))
        return entry

    def instance(self, base, **attributes):
        return self.container("instance", base=base, children=list(attributes.items()))

    def function(self, code):
        """All functions share their table, and no entry has its address or their code's."""
        table = "const_table" if self.dialect == "2021" else "qstr_table"
        fields = {
            "code_alloc": Raw("3"),
            "code_ptr": Raw(
                self.pointer(self.start + (self.blocks - 6 + 3 * code) * self.block_bytes)
            ),
            f"{table}_ptr": Raw(self.pointer(self.start + (self.blocks - 8) * self.block_bytes)),
            f"{table}_alloc": Raw("2" if self.dialect == "2021" else '"2"'),
        }
        return self.add("function", 2, **fields)

    def pool(self, *texts):
        pool = self.add("qstrpool", 2, qstrs=texts)
        chunk = self.add("qstrdata", 2, pool=pool)
        for index in range(1, len(texts)):
            self.add("qstrdata", 0, at=chunk.address + 3 * index, pool=pool)
        return pool

    def pointer(self, address):
        if self.dialect == "device":
            return f'"{address:x}"'
        return f'"{address:#x}"' if address else '"(nil)"'

    def name(self, text):
        if self.dialect == "2021":
            return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
        high = "\\u00" if self.dialect == "device" else "\\uffffff"
        spelled = (f"{high}{b:x}" if b > 127 else json.dumps(chr(b))[1:-1] for b in text.encode())
        return '"' + "".join(spelled) + '"'

    def head(self, type, blocks, address, shortval):
        text = "null" if shortval is None else self.name(shortval)
        pointer = self.pointer(address)
        return f'{{"type": "{type}", "alloc": {blocks}, "ptr": {pointer}, "shortval": {text}'

    def value(self, value):
        if isinstance(value, Raw):
            return value.text
        if isinstance(value, Entry):
            return self.pointer(value.address)
        if value is None or isinstance(value, bool):
            return self.head("romdata", 0, CONSTANTS[value], None) + "}"
        return self.head("qstr" if isinstance(value, str) else "smallint", 0, 0, str(value)) + "}"

    def member(self, name, value):
        if name == "children":
            pairs = (f'{{"key": {self.value(k)},\n"value": {self.value(v)}}}' for k, v in value)
            return ', "children": [' + ",\n".join(pairs) + "]"
        if name == "qstrs":
            texts = (f'"{text}"' if self.dialect == "2021" else self.name(text) for text in value)
            return ', "qstrs": [\n' + ",\n".join(texts) + "]\n"
        if isinstance(value, list):
            return f',\n"{name}": [\n' + ",\n".join(map(self.value, value)) + "]"
        return f', "{name}": {self.value(value)}'

    def element(self, element):
        if isinstance(element, str):
            return json.dumps(element)
        head = self.head(element.type, element.blocks, element.address, element.shortval)
        return head + "".join(self.member(*item) for item in element.fields.items()) + "}"

    def text(self):
        body = "".join(self.element(element) + ",\n" for element in self.elements)
        if self.dialect == "2021":
            return f"[{body}null]\n"
        end = self.start + self.blocks * self.block_bytes
        return f"\n[\n[{self.start}, {end}, {self.block_bytes}],\n{body}null\n]\n"

    def gc_table(self):
        """All that was added is in use, and so are the last ten blocks."""
        cells = ("h" * self.used).ljust(self.blocks - 10, ".") + "h" + "=" * 9
        lines = [f"GC memory layout; from {self.start:x}:"]
        rows = [cells[start:][:64] for start in range(0, len(cells), 64)]
        free = [index for index, row in enumerate(rows) if row == "." * 64]
        for index, row in enumerate(rows):
            if index not in free:
                lines.append(f"{index * 64 * self.block_bytes:08x}: {row}")
            elif index == free[0]:
                lines.append(f"       ({len(free)} lines all free)")
        return "\n".join(lines) + "\n"

    def log(self):
        return (
            '0.340 \x1b[35mwire\x1b[0m received {"type": "Ping"}\n[usb] link up\n'
            '[[1, 2, 3], [4, 5, 6]]\n[{"type": "Ping", "ptr": "0"}]\n[\n"just a list"\n]\n'
            f"{self.text()}{self.gc_table()}MemoryError: memory allocation failed\n"
        )

    def save(self, path):
        Path(path).write_bytes(self.text().encode())
        return path


def server(dialect="current", sessions=5):
    """A program whose module `sessions` has a cache. Returns its heap, and some of its entries."""
    heap = Heap(dialect, blocks=1000 + 16 * sessions)
    heap.label("dict_locals")
    heap.label("mp_loaded_modules_dict")
    modules = heap.dict(blocks=0, storage=4)
    module, variables = heap.module("sessions")
    modules["sessions"] = module
    base = variables["Session"] = heap.new_class("sessions", "Session")
    cache = variables["_cache"] = heap.dict(storage=1 + sessions // 2)
    known = {"modules": modules, "module": module, "cache": cache, "class": base}
    for index in range(sessions):
        key = known[f"key{index}"] = heap.container("array", storage=8)
        trail = heap.list(heap.string(f"request {index}"))
        session = heap.instance(base, ident=index, key=key, trail=trail)
        cache[index] = known[f"session{index}"] = session
    pages = variables["pages"] = heap.function(0)
    known["page"], known["count"] = heap.container("array", storage=3), heap.list(1)
    state = [2, None, known["page"], Raw("null")]
    known["pager"] = heap.add("generator", 3, function=pages, state=state)
    known["bump"] = heap.add("closure", function=heap.function(1), closed=[known["count"], 3])

    heap.label("dict_main")
    main = known["main"] = heap.dict([("__name__", "__main__"), ("sessions", module)], blocks=0)
    main["pager"], main["bump"] = known["pager"], known["bump"]
    main["größe"] = known["größe"] = heap.list()
    known["table"] = main["table"] = heap.dict([('say "x"\n  a\\d', heap.list())])
    known["table"][heap.string("heap key")] = known["hostile"] = heap.string(HOSTILE)
    known["table"][HOSTILE] = heap.list()
    heap.label("ui_wait_callback")
    heap.label("qstr_pools")
    heap.pool("größe", 'say "x"', "a\\d", "two\nrows", "")
    return heap, known


def chain(length):
    """Tuples, each inside the one before. Returns the heap and the innermost."""
    heap = Heap(blocks=length + 10)
    heap.label("dict_main")
    main = heap.dict([("__name__", "__main__")], blocks=0)
    main["chain"] = last = heap.add("tuple", items=[])
    for _ in range(length - 1):
        last.fields["items"].append(last := heap.add("tuple", items=[]))
    return heap, last


def mem_info(areas, block_bytes=16, digits=8):
    """The lines of `micropython.mem_info(1)` for {address: a character for each block}."""
    blocks = sum(map(len, areas.values()))
    free = sum(cells.count(".") for cells in areas.values())
    total, used = blocks * block_bytes, (blocks - free) * block_bytes
    lines = ["stack: 752 out of 15360", f"GC: total: {total}, used: {used}, free: {total - used}"]
    for address, cells in areas.items():
        lines.append(f"GC memory layout; from {address:x}:")
        block = 0
        while block < len(cells):
            free_rows = (len(cells) - block - len(cells[block:].lstrip("."))) // 64
            if free_rows >= 2:
                lines.append(f"       ({free_rows} lines all free)")
                block += 64 * free_rows
                continue
            offset = block * block_bytes % 16**digits
            lines.append(f"{offset:0{digits}x}: {cells[block : block + 64]}")
            block += 64
    return lines


def write_samples(directory):
    areas = {0x20000000: "h==L.T" * 30 + "." * 300 + "S=..", 0x10000000: "." * 200 + "F.B"}
    (directory / "mem_info.log").write_text("\n".join(mem_info(areas) + mem_info(areas, 32, 5)))
    for dialect in DIALECTS:
        server(dialect, 2)[0].save(directory / f"{dialect}.json")
    log = server("device", 1)[0].log()
    (directory / "console.log").write_bytes(log.encode())
    stamped = "".join(f"[12:00:01.5] {line}\r\n" for line in log.split("\n"))
    (directory / "stamped.log.gz").write_bytes(gzip.compress(stamped.encode(), mtime=0))
    (directory / "wide.json").write_bytes(chain(3)[0].text().encode("utf-16"))
    chain(60)[0].save(directory / "chain.json")


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]))
    if len(sys.argv) > 2:
        server("current", int(sys.argv[2]))[0].save(Path(sys.argv[1]) / "busy.json")
