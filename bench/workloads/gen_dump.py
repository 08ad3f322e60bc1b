#!/usr/bin/env python3
"""Print a MicroPython object dump of a ledger, in the layout of Trezor's dumper.

usage: gen_dump.py ACCOUNTS > dump.json

Each account brings 22 objects: instances, lists, byte arrays, strings and an index of sets.
A chain of tuples, one for every third account, makes the graph deep.
"""
import sys

START, BLOCK_BYTES, BLOCKS_PER_ACCOUNT = 0x7F16FF33D500, 32, 72
ACCOUNTS = int(sys.argv[1])
next_address = START


def allocate(blocks: int = 1) -> str:
    global next_address
    next_address += blocks * BLOCK_BYTES
    return f'"{next_address - blocks * BLOCK_BYTES:#x}"'


def inline(value: str | int) -> str:
    kind = "smallint" if isinstance(value, int) else "qstr"
    return f'{{"type": "{kind}", "alloc": 0, "ptr": "(nil)", "shortval": "{value}"}}'


def entry(kind: str, ptr: str, fields: str = "", blocks: int = 1) -> str:
    print(f'{{"type": "{kind}", "alloc": {blocks}, "ptr": {ptr}, "shortval": null{fields}}},')
    return ptr


def stored(kind: str, storage: str, ptr: str, fields: str, blocks: int) -> str:
    entry(kind, ptr, fields)
    entry(storage, allocate(blocks), f',\n"owner": {ptr}', blocks)
    return ptr


def children(pairs: dict[str, str]) -> str:
    spelled = (f'{{"key": {key},\n"value": {value}}}' for key, value in pairs.items())
    return ', "children": [' + ",\n".join(spelled) + "]"


def named(**values: str) -> str:
    return children({inline(name): value for name, value in values.items()})


def items(values: list[str]) -> str:
    return ',\n"items": [\n' + ",\n".join(values) + "]"


def new_class(name: str) -> str:
    members = named(__module__=inline("__main__"), __qualname__=inline(name))
    members = stored("dict", "mapitems", allocate(), members, 1)
    return entry("type", allocate(4), f',\n"locals": {members},\n"parent": "(nil)"', 4)


def instance(ptr: str, base: str, **attributes: str) -> str:
    return stored("instance", "mapitems", ptr, f',\n"base": {base}{named(**attributes)}', 2)


def account(number: int, account_class: str, entry_class: str) -> tuple[str, str]:
    """Returns the account and its name."""
    own = allocate()
    entries = []
    for amount in range(3 * number, 3 * number + 3):
        digest = stored("array", "arrayitems", allocate(), "", 3)
        entries.append(
            instance(allocate(), entry_class, account=own, amount=inline(amount), digest=digest)
        )
    data = entry("strdata", allocate())
    name = entry("anystr", allocate(), f', "val": "account-{number}", "data": {data}')
    listed = stored("list", "listitems", allocate(), items(entries), 1)
    return instance(own, account_class, name=name, entries=listed), name


def main() -> None:
    end = START + (ACCOUNTS * BLOCKS_PER_ACCOUNT + 64) * BLOCK_BYTES
    print(f"\n[\n[{START}, {end}, {BLOCK_BYTES}],")
    classes = new_class("Account"), new_class("Entry")
    ledger, index, chain = {}, {}, inline(0)
    for number in range(ACCOUNTS):
        own, name = account(number, *classes)
        tags = stored("set", "setitems", allocate(), items([inline(number % 7)]), 1)
        ledger[name] = own
        index[inline(number)] = entry("tuple", allocate(), items([own, tags]))
        if number % 3 == 0:
            chain = entry("tuple", allocate(), items([inline(number), chain]))
    variables = named(
        __name__=inline("__main__"),
        Account=classes[0],
        Entry=classes[1],
        ledger=stored("dict", "mapitems", allocate(), children(ledger), ACCOUNTS // 2 + 1),
        index=stored("dict", "mapitems", allocate(), children(index), ACCOUNTS // 2 + 1),
        chain=chain,
    )
    print('"dict_main",')
    entry("dict", '"0x564a86c9e300"', variables, 0)
    print("null\n]")


main()
