"""Comes to the same deep frames from two outer lines in turn, through each kind of call.

Only the outermost frames tell the two stacks apart, and nothing is allocated on the way.
Each stack has its own size of block. With the argument `expect`, it prints the stacks instead.
"""

import ctypes
import functools
import json
import random
import sys
import traceback

FIRST_SIZE = 700_001
ROUNDS = 12

malloc = ctypes.CDLL(None).malloc
size = 0
raises = False
expected = {}


def note_stack(size):
    frames = traceback.extract_stack()[:-1]
    expected[size] = [[frame.name, frame.filename, frame.lineno] for frame in reversed(frames)]


allocate = note_stack if sys.argv[1:] == ["expect"] else malloc


def leaf(*_, **__):
    allocate(size)
    if raises:
        raise KeyError
    return int


def plain_leaf(_):
    allocate(size)
    if raises:
        raise KeyError
    return int


class Thing:
    method = plain_leaf
    attribute = property(plain_leaf)

    def __getitem__(self, _):
        allocate(size)
        if raises:
            raise KeyError


class Watched:
    def __getattribute__(self, _):
        allocate(size)
        if raises:
            raise KeyError
        return int


class Made:
    def __init__(self):
        allocate(size)
        if raises:
            raise KeyError


def generate():
    allocate(size)
    if raises:
        raise KeyError
    yield


def through_loop():
    for _ in generate():
        pass


def delegate():
    yield from generate()


thing, watched, through_c = Thing(), Watched(), functools.partial(plain_leaf)
CALLS = [
    lambda: plain_leaf(0),
    lambda: leaf(0, name=0),
    lambda: leaf(*CALLS),
    lambda: thing.method(),
    lambda: thing.attribute,
    lambda: thing.attribute(),
    lambda: thing[0],
    lambda: watched.anything,
    lambda: watched.anything(),
    lambda: Made(),
    lambda: through_c(0),
    lambda: list(delegate()),
    through_loop,
]


def descend(depth, call):
    try:
        return descend(depth - 1, call) if depth else call()
    except KeyError:
        return None


def enter(side, call):
    if side:
        descend(12, call)
    else:
        descend(12, call)


def main():
    global size, raises
    sides = random.Random(1)
    for _ in range(2000):  # Only a busy thread numbers its stacks.
        malloc(1)
    for number, call in enumerate(CALLS):
        for raises in False, True:
            for side in [0, 1] + [sides.randrange(2) for _ in range(ROUNDS)]:
                size = FIRST_SIZE + 2 * number + side
                enter(side, call)
    print(json.dumps(expected))


main()
