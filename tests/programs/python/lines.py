"""Keeps objects from several lines. With an argument, prints what tracemalloc counts for each."""

import gc
import json
import os
import sys
import tracemalloc


class Point:
    def __init__(self, number):
        self.name = f"point {number}"


def make(kept):
    for i in range(1000, 3000):
        kept.append("-" * (i % 700))
        kept.append(bytes(i))
        kept.append(10**30 + i)
        kept.append(Point(i))
        kept.append(bytearray(i % 900))
        kept[-1] += b"grows" * (i % 200)
        str(i) + "is dropped"


gc.collect()  # Empties the lists of free objects, whose reuse no allocator sees.
gc.disable()
if sys.argv[1:]:
    tracemalloc.start()
everything = []
make(everything)
gc.collect()
if sys.argv[1:]:
    own = [tracemalloc.Filter(True, __file__)]
    lines = tracemalloc.take_snapshot().filter_traces(own).statistics("lineno")
    print(json.dumps({line.traceback[0].lineno: line.size for line in lines}), flush=True)
os._exit(0)
