"""Allocates from many kinds of stack, and prints what `traceback` says of each, by size."""

import asyncio
import ctypes
import json
import random
import sys
import threading
import traceback

FIRST_SIZE = 700_001
libc = ctypes.CDLL(None)  # Its calls let go of the GIL.
held_libc = ctypes.PyDLL(None)
sizes = iter(range(FIRST_SIZE, 2 * FIRST_SIZE))
expected = {}
lock = threading.Lock()


def describe(frame):
    walked = traceback.walk_stack(frame)
    return [(each.f_code.co_name, each.f_code.co_filename, line) for each, line in walked]


def allocate(library=libc):
    with lock:
        size = next(sizes)
    expected[size], _ = describe(sys._getframe()), library.malloc(size)


def generator():
    yield allocate()
    try:
        yield from inner_generator()
    finally:
        allocate()


def inner_generator():
    try:
        yield allocate(held_libc)
    except KeyError:
        yield allocate()


async def task(turns):
    for _ in range(turns):
        await asyncio.sleep(0)
        allocate()


async def tasks():
    await asyncio.gather(task(2), task(3))


class Box:
    def __init__(self):
        allocate()

    @property
    def größe(self):
        return allocate()

    def __del__(self):
        allocate()


def free():
    """Has the name of a function that stacks hide."""
    allocate()


def through_qsort():
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(left, right):
        allocate()
        return 0

    libc.qsort((ctypes.c_int * 2)(), 2, 4, compare)


def recurse(depth):
    return recurse(depth - 1) if depth else allocate()


def wander(chance, depth):
    """Takes the same frames through other lines, and through other native frames."""
    if depth == 0:
        return allocate()
    for _ in range(chance.choice([1, 1, 2])):
        way = chance.randrange(4)
        if way == 0:
            wander(chance, depth - 1)
        elif way == 1:
            wander(chance, depth - 1)
        elif way == 2:
            list(map(wander, [chance], [depth - 1]))
        else:
            sum(1 for _ in [0] if wander(chance, depth - 1))


def come_and_go():
    """Each code object gets the address of the one before."""
    for turn in range(100):
        source = "\n" * turn + f"def made_{turn}(): allocate()\nmade_{turn}()"
        names = {"allocate": allocate}
        exec(compile(source, f"日本{turn}\U0001f600.py", "exec"), names)
        names.clear()


def long_lines():
    """Steps between lines that take more than a byte in every version's table."""
    source = "(allocate(),\n" + "\n" * 5000 + "allocate(),\n" + "len(''), " * 300 + "allocate())"
    exec(compile(f"for _ in range(2):\n {source}\nallocate()", "long.py", "exec"))


def main():
    allocate()
    running = generator()
    next(running), next(running), running.throw(KeyError()), running.close()
    asyncio.run(tasks())
    Box().größe
    free()
    through_qsort()
    sys.setrecursionlimit(3000)
    recurse(1200)
    come_and_go()
    long_lines()
    threads = [threading.Thread(target=wander, args=(random.Random(i), 9)) for i in range(4)]
    for thread in threads:
        thread.start()
    wander(random.Random(9), 12)
    for thread in threads:
        thread.join()
    print(json.dumps(expected))


main()
