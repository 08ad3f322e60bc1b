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
    lost = Lost()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(lost))
    addresses.append(id(lost).to_bytes(8, sys.byteorder))  # A copy of an address holds nothing.


gc.disable()
addresses = []
for _ in range(20):
    lose()
sessions = [Session(number) for number in range(300)]
for _ in range(100):
    Cycle()
print("ready", flush=True)
sys.stdin.read()
