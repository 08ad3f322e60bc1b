"""Keeps 1000 strings for each line of its input, and answers it."""

import sys

kept = []


def handle(number):
    for i in range(1000):
        kept[number * 1000 + i] = "-" * (201 + i % 2 * 16)


kept += [None] * 5000
print("ready", flush=True)
for number, _ in enumerate(sys.stdin):
    handle(number)
    print("done", flush=True)
