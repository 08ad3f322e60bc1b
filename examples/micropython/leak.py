import gc

import memtrace

cache = []


def handle(number):
    words = [str(word) for word in range(20)]
    if number % 5 == 0:
        cache.append(bytearray(100))
    return len(words)


for request in range(1500):
    handle(request)
gc.collect()
used = gc.mem_alloc()
memtrace.mark("done")
memtrace.snapshot()
print(used)
