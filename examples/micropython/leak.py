import gc

import memtrace

cache = []


def handle(number: int) -> int:
    words = [str(word) for word in range(20)]
    if number % 5 == 0:
        cache.append(bytearray(100))
    return len(words)


for request in range(1500):
    handle(request)
gc.collect()
used = gc.mem_alloc()  # type: ignore[attr-defined]
memtrace.mark("done")  # type: ignore[attr-defined]
memtrace.snapshot()  # type: ignore[attr-defined]
print(used)
