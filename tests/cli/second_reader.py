"""A plain reader of trace files, written from docs/formats/trace.md and sharing no code with src/.

It loads everything and checks each rule that it meets. It can also write chunks, so that tests can
make the files of a future memtrace.
"""

import struct
from collections import defaultdict, namedtuple
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import xxhash
import zstandard

MAGIC = b"\x89MEMTRC\n"
HEADER_BYTES = 32
MASK = 2**64 - 1
MAX_ROWS = 131072
COPY = 1

PROPERTIES, MODULES, FRAMES, STACKS, HEAPS, SITES, THREADS, SCOPES, SYMBOLS, TIMES = range(1, 11)
LOCAL_BLOCKS, BIRTHS, DEATHS, CHECKPOINT, SITE_CHANGES, SITE_TOTALS = range(11, 17)
NOTES, MISUSE_NOTES, FRAME_NOTES, RANGE_NOTES, LEVELS, SPANS, DIRECTORY, TRAILER = range(17, 25)
SITE_SUMS = 30
MARK, GAP, WARNING, MODULE_LOADED = 1, 2, 3, 4
FAILED_ALLOCATION = 38
FORMS = ["plain", "zeroed", "operator", "array operator"]
CAUSES = ["free", "realloc", "heap", "unseen"]

Span = namedtuple(
    "Span",
    "first operations events births first_tick last_tick total peak peak_position peak_tick"
    " lowest highest earliest_birth checkpoint",
)
Level = namedtuple("Level", "span heap bytes count peak peak_position peak_tick")
Note = namedtuple("Note", "kind position tick thread stack heap module address size value text")
Heap = namedtuple("Heap", "name parent flags")
Block = namedtuple("Block", "birth tick address size site thread scope from_realloc growth")
Death = namedtuple("Death", "position tick stack thread cause temporary form", defaults=[0])


def checksum(data):
    return xxhash.xxh3_64_intdigest(data)


def sealed(head):
    """The 28 bytes of a header, and their checksum."""
    return head + struct.pack("<I", checksum(head) & 0xFFFFFFFF)


def unzigzag(value):
    return (value >> 1) ^ -(value & 1)


def from_steps(steps, start=0):
    return [(start + total) & MASK for total in accumulate(steps)]


class Cursor:
    def __init__(self, data):
        self.data = data
        self.offset = 0

    def take(self, size):
        assert self.offset + size <= len(self.data)
        self.offset += size
        return self.data[self.offset - size : self.offset]

    def byte(self):
        return self.take(1)[0]

    def varint(self):
        value = shift = 0
        while (byte := self.byte()) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def plane(self, size):
        coding = self.byte()
        if coding == 0:
            return self.take(1) * size
        if coding == 1:
            return self.take(size)
        assert coding == 2
        frame = self.take(self.varint())
        plane = zstandard.ZstdDecompressor().decompress(frame, max_output_size=size)
        assert len(plane) == size
        return plane


class Table:
    def __init__(self, payload, rows):
        cursor = Cursor(payload)
        text_bytes = cursor.varint()
        assert 0 < rows <= MAX_ROWS and max(rows, text_bytes) <= 256 * len(payload)
        *texts, rest = (cursor.plane(text_bytes) if text_bytes else b"").split(b"\0")
        assert all(texts) and not rest
        self.texts = [b"", *texts]
        self.row_count = rows
        self.columns = []
        for _ in range(cursor.byte()):
            values = bytearray(8 * rows)
            for index in range(cursor.byte()):
                values[index::8] = cursor.plane(rows)
            self.columns.append(struct.unpack(f"<{rows}Q", values))

    def column(self, index):
        return self.columns[index] if index < len(self.columns) else [0] * self.row_count

    def rows(self, count, texts=()):
        """The first `count` columns of each row. `texts` says which of them are texts."""
        columns = [self.column(index) for index in range(count)]
        for index in texts:
            columns[index] = [self.texts[n].decode(errors="replace") for n in columns[index]]
        return list(zip(*columns))


@dataclass
class Chunk:
    type: int
    flags: int
    span: int
    rows: int
    payload: bytes
    offset: int = 0

    @property
    def end(self):
        return self.offset + HEADER_BYTES + len(self.payload)

    @cached_property
    def table(self):
        return Table(self.payload, self.rows)

    def encode(self):
        fields = (self.type, self.flags, self.span, self.rows, len(self.payload))
        return sealed(b"MTch" + struct.pack("<HHIIIQ", *fields, checksum(self.payload))) + (
            self.payload
        )


def walk(data):
    """The chunks up to the first that is cut short or fails a checksum."""
    offset = HEADER_BYTES
    while len(head := data[offset : offset + HEADER_BYTES]) == HEADER_BYTES:
        if head[:4] != b"MTch" or sealed(head[:28]) != head:
            return
        *fields, size, expected = struct.unpack("<HHIIIQ", head[4:28])
        payload = data[offset + HEADER_BYTES : offset + HEADER_BYTES + size]
        if len(payload) < size or checksum(payload) != expected:
            return
        chunk = Chunk(*fields, payload, offset)
        yield chunk
        offset = chunk.end


class Reader:
    def __init__(self, data):
        assert data[:8] == MAGIC and sealed(data[:28]) == data[:HEADER_BYTES]
        self.version, release, self.tick_ns = struct.unpack("<I12sI", data[8:28])
        assert self.version == 1
        self.release = release.rstrip(b"\0").decode()
        self.chunks = list(walk(data))
        last = self.chunks[-1] if self.chunks else None
        self.is_finished = bool(last) and last.type == TRAILER and last.end == len(data)
        self.spans = [Span(*row) for row in self.rows(SPANS, 14)]
        self.read_definitions()
        self.levels = [Level(*row) for row in self.rows(LEVELS, 7) if row[0] < len(self.spans)]
        self.notes = [
            Note(*row)
            for kind in (NOTES, MISUSE_NOTES, FRAME_NOTES, RANGE_NOTES)
            for chunk in self.of_type(kind)
            if chunk.span < len(self.spans)
            for row in chunk.table.rows(11, texts=[10])
        ]

    def of_type(self, kind, span=None):
        originals = (chunk for chunk in self.chunks if not chunk.flags & COPY)
        return [chunk for chunk in originals if chunk.type == kind and span in (None, chunk.span)]

    def rows(self, kind, count, texts=()):
        return [row for chunk in self.of_type(kind) for row in chunk.table.rows(count, texts)]

    def read_definitions(self):
        self.properties = {key: rest for key, *rest in self.rows(PROPERTIES, 3, [2])}
        self.modules = [("", ""), *self.rows(MODULES, 2, [0, 1])]
        self.module_kinds = [(0, ""), *(row[2:] for row in self.rows(MODULES, 4, [3]))]
        self.site_details = [(0, 0), *(row[2:] for row in self.rows(SITES, 4))]
        self.frames = [(0, 0), *self.rows(FRAMES, 2)]
        self.stacks = [(0, 0), *self.rows(STACKS, 2)]
        self.scopes = [(0, "", ""), *self.rows(SCOPES, 3, [1, 2])]
        self.heaps = [Heap("", 0, 0), *(Heap(*row) for row in self.rows(HEAPS, 3, [0]))]
        self.sites = [(0, 0)]
        for chunk in self.of_type(SITES):
            stacks = from_steps(map(unzigzag, chunk.table.column(1)))
            self.sites += zip(chunk.table.column(0), stacks)
        self.threads = {}
        for thread, tid, name in self.rows(THREADS, 3, [2]):
            assert 1 <= thread <= len(self.threads) + 1
            self.threads[thread] = (name, tid)
        self.symbols, self.offsets_in_functions = {}, {}
        for chunk in self.of_type(SYMBOLS):
            frames = from_steps(map(unzigzag, chunk.table.column(0)))
            for frame, (_, level, *symbol, inside) in zip(frames, chunk.table.rows(6, [2, 3])):
                if inside:
                    self.symbols.pop(frame, None)
                    self.offsets_in_functions[frame] = inside
                    continue
                if level == 0:
                    self.symbols[frame] = []
                assert level == len(self.symbols[frame])
                self.symbols[frame].append(tuple(symbol))

    def stack_frames(self, stack):
        """Innermost first."""
        while stack:
            step, frame = self.stacks[stack]
            yield frame
            stack -= step

    def scope_chain(self, scope):
        while scope:
            step, kind, text = self.scopes[scope]
            yield kind, text
            scope -= step

    @cached_property
    def ticks(self):
        """Of each operation, by position."""
        ticks = {}
        for number, span in enumerate(self.spans):
            steps = [
                step for chunk in self.of_type(TIMES, number) for step in chunk.table.column(0)
            ]
            assert len(steps) == span.operations
            ticks.update(enumerate(from_steps(steps, span.first_tick), span.first))
        return ticks

    def decode_blocks(self, chunk):
        first = self.spans[chunk.span].first
        is_born_here = chunk.type in (LOCAL_BLOCKS, BIRTHS)
        birth, tick = first if is_born_here else 0, 0
        addresses, free_stacks = defaultdict(int), defaultdict(int)
        for row in chunk.table.rows(12):
            step, death, size, address_step, site, thread, scope, flags, growth = row[:9]
            tick_step, free_stack, free_thread = row[9:]
            birth += step
            tick = self.ticks[birth] if is_born_here else tick + tick_step
            size_class = min((size + 7) // 16, 64)
            address = addresses[size_class] = (
                addresses[size_class] + unzigzag(address_step)
            ) & MASK
            block = Block(birth, tick, address, size, site, thread, scope, bool(flags & 1), growth)
            if chunk.type in (BIRTHS, CHECKPOINT):
                assert not (death or free_stack or free_thread or flags >> 1)
                yield block, None
                continue
            if free_stack:
                free_stacks[site % 65536] = free_stack - 1
            death += birth if chunk.type == LOCAL_BLOCKS else first
            how = (free_stacks[site % 65536], free_thread ^ thread, CAUSES[flags >> 2 & 3])
            yield block, Death(death, self.ticks[death], *how, bool(flags & 2), flags >> 4 & 3)

    def blocks(self, kind, span):
        """Pairs of a block and its death, which is None in births and checkpoints."""
        return [pair for chunk in self.of_type(kind, span) for pair in self.decode_blocks(chunk)]

    @cached_property
    def lives(self):
        """Every block and its death or None, oldest first."""
        lives = dict(self.blocks(CHECKPOINT, 0))
        for span in range(1, len(self.spans)):
            for block, death in self.blocks(DEATHS, span):
                assert lives[block] is None
                lives[block] = death
            lives.update(self.blocks(LOCAL_BLOCKS, span) + self.blocks(BIRTHS, span))
        return sorted(lives.items())

    def replay(self, position):
        """The blocks live at a position, without the index."""
        return {
            block
            for block, death in self.lives
            if block.birth < position and not (death and death.position < position)
        }

    def seek(self, position):
        """The blocks live at a position, by the four steps under "Checkpoints"."""
        ended = [n for n, span in enumerate(self.spans) if span.first + span.operations <= position]
        base = max(self.spans[n].checkpoint for n in ended) - 1
        assert base >= 0
        live = {block for block, _ in self.blocks(CHECKPOINT, base)}
        for span in range(base + 1, min(ended[-1] + 2, len(self.spans))):
            kinds = (BIRTHS, DEATHS) if span in ended else (BIRTHS, LOCAL_BLOCKS, DEATHS)
            for block, death in (pair for kind in kinds for pair in self.blocks(kind, span)):
                if death and death.position < position:
                    live.discard(block)
                elif block.birth < position:
                    live.add(block)
        return live

    def by_site(self, kind, span, count):
        """The further columns of site changes or site totals."""
        result = {}
        for chunk in self.of_type(kind, span):
            rows = chunk.table.rows(count)
            for site, (_, blocks, size, *rest) in zip(from_steps(chunk.table.column(0)), rows):
                result[site] = [unzigzag(blocks), unzigzag(size), *rest]
        return result

    def directory(self):
        """The type, span, rows, payload size and offset of each chunk that it lists."""
        at_offset = {chunk.offset: chunk for chunk in self.chunks}
        (offset,) = struct.unpack("<Q", self.chunks[-1].payload)
        listed = []
        while True:
            assert at_offset[offset].type == DIRECTORY
            rows, end = [], 0
            for kind, span, count, size, step in at_offset[offset].table.rows(5):
                rows.append((kind, span, count, size, end + step))
                end += step + HEADER_BYTES + size
            if rows[0][0] != DIRECTORY:
                return rows + listed
            listed = rows[1:] + listed
            offset = rows[0][-1]


def varint(value):
    return bytes([value & 0x7F | 0x80]) + varint(value >> 7) if value > 0x7F else bytes([value])


def encode_table(columns, texts=()):
    """A payload in the plainest coding: every column 8 bytes wide, and nothing compressed."""
    joined = b"".join(text + b"\0" for text in texts)
    payload = varint(len(joined)) + (b"\1" + joined if joined else b"") + bytes([len(columns)])
    for column in columns:
        values = struct.pack(f"<{len(column)}Q", *column)
        payload += b"\x08" + b"".join(b"\1" + values[index::8] for index in range(8))
    return payload


def encode_file(header, chunks):
    """A finished file of these chunks, with a new directory that lists them all."""
    data, rows = bytearray(header), []
    for chunk in chunks:
        if chunk.type not in (DIRECTORY, TRAILER) and not chunk.flags & COPY:
            step = 0 if rows else HEADER_BYTES
            rows.append((chunk.type, chunk.span, chunk.rows, len(chunk.payload), step))
            data += chunk.encode()
    trailer = Chunk(TRAILER, 0, 0, 0, struct.pack("<Q", len(data)))
    directory = Chunk(DIRECTORY, 0, 0, len(rows), encode_table(list(zip(*rows))))
    return bytes(data + directory.encode() + trailer.encode())
