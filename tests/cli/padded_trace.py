"""Copies a trace into a sparse file in which all of its chunks lie beyond 4 GiB.

usage: padded_trace.py TRACE COPY
"""

import struct
import sys
from pathlib import Path

from second_reader import DIRECTORY, HEADER_BYTES, TRAILER, Chunk, walk

UNKNOWN_TYPE, PADDING_BYTES, PADDING_CHUNKS = 999, 64 << 20, 65
OFFSET_COLUMN = 4


def plain_table(columns):
    """With no texts, and every column eight bytes wide and not compressed."""
    payload = bytes([0, len(columns)])
    for column in columns:
        values = struct.pack(f"<{len(column)}Q", *column)
        payload += b"\x08" + b"".join(b"\x01" + values[byte::8] for byte in range(8))
    return payload


def write_padded(data, out):
    *chunks, directory, trailer = walk(data)
    assert (directory.type, trailer.type) == (DIRECTORY, TRAILER)
    assert all(chunk.type != DIRECTORY for chunk in chunks)
    out.write(data[:HEADER_BYTES])
    header = Chunk(UNKNOWN_TYPE, 0, 0, 1, bytes(PADDING_BYTES)).encode()[:HEADER_BYTES]
    for _ in range(PADDING_CHUNKS):
        out.write(header)
        out.seek(PADDING_BYTES, 1)
    shift = out.tell() - HEADER_BYTES
    out.write(data[HEADER_BYTES : directory.offset])

    columns = [list(directory.table.column(index)) for index in range(OFFSET_COLUMN + 1)]
    columns[OFFSET_COLUMN][0] += shift
    directory.payload = plain_table(columns)
    trailer.payload = struct.pack("<Q", out.tell())
    out.write(directory.encode() + trailer.encode())


if __name__ == "__main__":
    with open(sys.argv[2], "wb") as copy:
        write_padded(Path(sys.argv[1]).read_bytes(), copy)
