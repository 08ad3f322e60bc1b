"""Has objects that are held, garbage that is not yet collected, and one leak. Then it waits."""

import ctypes
import gc
import sys


class Session:
    def __init__(self, number):
        self.payload = bytes(3000 + number)


class Cycle:
    def __init__(self):
        self.itself = self
        self.other = [self, bytes(2000)]


class Lost:
    def __init__(self):
        self.payload = bytes(50_000)


def lose():
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(Lost()))


gc.disable()
for _ in range(20):
    lose()
sessions = [Session(number) for number in range(300)]
for _ in range(100):
    Cycle()
print("ready", flush=True)
sys.stdin.read()
