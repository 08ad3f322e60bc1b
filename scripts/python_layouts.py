#!/usr/bin/env python3
"""Prints src/runtime/python/layout_table.c, from the headers of each Python that is named.

Usage: scripts/python_layouts.py PYTHON... > src/runtime/python/layout_table.c

`scripts/install-pythons` gives one interpreter for each row. The members are explained in layout.h.
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HEAD = """\
// Made by scripts/python_layouts.py. Change that, not this.
#include "runtime/python/layout.h"

// clang-format off
const struct python_layout PYTHON_LAYOUTS[] = {"""

TAIL = """\
};
// clang-format on

const size_t PYTHON_LAYOUT_COUNT = sizeof PYTHON_LAYOUTS / sizeof *PYTHON_LAYOUTS;"""

PROBE = """\
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#endif
#include <stddef.h>

#define STATE_MASK(member, value) \\
    ((union { PyASCIIObject string; unsigned words[32]; }){.string.state.member = value} \\
         .words[offsetof(PyASCIIObject, state) / sizeof(unsigned)])
"""

DESCRIBE = """\
import sys, sysconfig
print(sys.version_info.minor, sysconfig.get_config_var("Py_GIL_DISABLED") or 0)
print(sysconfig.get_path("include"))"""


@dataclass(frozen=True, order=True)
class Python:
    minor: int
    is_free_threaded: bool
    headers: str


def describe(executable: str) -> Python:
    version, headers = subprocess.check_output([executable, "-c", DESCRIBE], text=True).splitlines()
    minor, is_free_threaded = version.split()
    return Python(int(minor), is_free_threaded == "1", headers)


def offset(struct: str, member: str) -> str:
    return f"offsetof({struct}, {member})"


def runtime_members(python: Python) -> dict[str, str]:
    if python.minor >= 13:
        stored = "debug_offsets.runtime_state."
        finalizing, interpreters = stored + "finalizing", stored + "interpreters_head"
    else:
        finalizing, interpreters = "_finalizing", "interpreters.head"
    return {
        "runtime_finalizing": offset("_PyRuntimeState", finalizing),
        "runtime_interpreters": offset("_PyRuntimeState", interpreters),
    }


def thread_members(python: Python) -> dict[str, str]:
    members = {"thread_ident": offset("PyThreadState", "thread_id")}
    if python.minor not in (11, 12):
        frame = "frame" if python.minor <= 10 else "current_frame"
        members["thread_frame"] = offset("PyThreadState", frame)
    if python.minor in (10, 11, 12):
        cframe = "CFrame" if python.minor == 10 else "_PyCFrame"
        members["thread_cframe"] = offset("PyThreadState", "cframe")
        members["cframe_previous"] = offset(cframe, "previous")
    if python.minor in (11, 12):
        members["cframe_frame"] = offset("_PyCFrame", "current_frame")
    return members


def frame_members(python: Python) -> dict[str, str]:
    if python.minor <= 10:
        return {
            "frame_previous": offset("PyFrameObject", "f_back"),
            "frame_code": offset("PyFrameObject", "f_code"),
            "frame_instruction": offset("PyFrameObject", "f_lasti"),
            "frame_object_bytes": "sizeof(PyFrameObject)",
        }
    frame = "_PyInterpreterFrame"
    is_newer = python.minor >= 13
    members = {
        "frame_previous": offset(frame, "previous"),
        "frame_code": offset(frame, "f_executable" if is_newer else "f_code"),
        "frame_instruction": offset(frame, "instr_ptr" if is_newer else "prev_instr"),
        "frame_object_bytes": offset("PyFrameObject", "_f_frame_data")
        + f" + {offset(frame, 'localsplus')}",
    }
    members["frame_owner"] = offset(frame, "owner")
    if python.minor == 11:
        members["frame_is_entry"] = offset(frame, "is_entry")
    if python.minor <= 14:  # Later ones may keep the top of the stack in registers.
        top = "stackpointer" if python.minor == 14 else "stacktop"
        members["frame_stack_top"] = offset(frame, top)
        members["frame_locals"] = offset(frame, "localsplus")
    if python.minor >= 12:
        members["owner_entry"] = "FRAME_OWNED_BY_FRAME_OBJECT + 1"
    if python.minor >= 14 and python.is_free_threaded:
        members["frame_bytecode_index"] = offset(frame, "tlbc_index")
    return members


def code_members(python: Python) -> dict[str, str]:
    code = "PyCodeObject"
    members = {
        "code_name": offset(code, "co_qualname" if python.minor >= 11 else "co_name"),
        "code_file": offset(code, "co_filename"),
        "code_first_line": offset(code, "co_firstlineno"),
        "code_line_table": offset(code, "co_lnotab" if python.minor == 9 else "co_linetable"),
        "code_object_bytes": f"sizeof({code})",
    }
    if python.minor >= 11:
        members["code_first_traceable"] = offset(code, "_co_firsttraceable")
        members["code_bytecode"] = members["code_object_bytes"] = offset(code, "co_code_adaptive")
    if python.minor >= 14 and python.is_free_threaded:
        members["code_bytecode_copies"] = offset(code, "co_tlbc")
        members["copies_entries"] = offset("_PyCodeArray", "entries")
    return members


def object_members(python: Python) -> dict[str, str]:
    members = {
        "object_type": offset("PyObject", "ob_type"),
        "object_length": offset("PyVarObject", "ob_size"),
        "type_name": offset("PyTypeObject", "tp_name"),
        "type_object_bytes": offset("PyTypeObject", "tp_basicsize"),
        "type_dealloc": offset("PyTypeObject", "tp_dealloc"),
        "type_flags": offset("PyTypeObject", "tp_flags"),
        "bytes_data": offset("PyBytesObject", "ob_sval"),
        "string_length": offset("PyASCIIObject", "length"),
        "string_state": offset("PyASCIIObject", "state"),
        "string_ascii_data": "sizeof(PyASCIIObject)",
        "string_data": "sizeof(PyCompactUnicodeObject)",
        "string_kind_mask": "STATE_MASK(kind, 7)",
        "string_compact_mask": "STATE_MASK(compact, 1)",
        "string_ascii_mask": "STATE_MASK(ascii, 1)",
    }
    if not python.is_free_threaded:
        members["object_references"] = offset("PyObject", "ob_refcnt")
    return members


def measure(python: Python) -> list[str]:
    """Each member of the row as `.name = value`, from a program that prints them."""
    members = {
        "minor_version": str(python.minor),
        "is_free_threaded": f"{python.is_free_threaded:d}",
    }
    for part in runtime_members, thread_members, frame_members, code_members, object_members:
        members.update(part(python))
    prints = "".join(
        f'printf(".{name} = %zu,\\n", (size_t)({value}));\n' for name, value in members.items()
    )
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory) / "probe"
        includes = [f"-I{python.headers}{part}" for part in ("", "/internal", "/internal/mimalloc")]
        source = f"{PROBE}int main(void) {{\n{prints}}}\n"
        subprocess.run(
            ["cc", "-w", *includes, "-xc", "-", "-o", program], input=source, text=True, check=True
        )
        return subprocess.check_output([program], text=True).splitlines()


def row(python: Python) -> str:
    lines = ["    {"]
    for member in measure(python):
        if len(lines[-1]) + len(member) >= 100:
            lines.append("    ")
        lines[-1] += member if lines[-1].endswith("{") else " " + member
    return "\n".join(lines).removesuffix(",") + "},"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print(HEAD, *(row(python) for python in sorted(map(describe, sys.argv[1:]))), TAIL, sep="\n")


if __name__ == "__main__":
    main()
