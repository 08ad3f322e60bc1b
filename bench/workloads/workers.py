"""A pool of threads that decode batches, which the main thread keeps for a while and then drops.

Run: PYTHONMALLOC=malloc /usr/bin/python3 workers.py
"""
import json
import zlib
from collections import deque
from concurrent.futures import ThreadPoolExecutor


def decode(number: int) -> list[dict[str, object]]:
    rows = [{"id": i, "text": f"{number} {i} " * (i % 40)} for i in range(3000)]
    packed = zlib.compress(json.dumps(rows).encode(), 1)
    return list(json.loads(zlib.decompress(packed)))


recent: deque[list[dict[str, object]]] = deque(maxlen=40)
with ThreadPoolExecutor(4) as pool:
    for first in range(0, 120, 8):
        recent.extend(pool.map(decode, range(first, first + 8)))
print(len(recent))
