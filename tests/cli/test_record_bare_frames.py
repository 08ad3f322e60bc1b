"""Stacks go on through code whose unwind information has no index, or that has none at all."""

import platform
from pathlib import Path

import pytest
from api_harness import linked, new_directory, traced
from harness import LIBRARY, build, functions, record, require, run
from test_record_stacks import CUT, PERL_SCRIPT, SCENARIOS, frames_of

NO_EH_FRAME = "-fno-asynchronous-unwind-tables"
ROUNDS = 3
# These have realigned frames, and functions that never return.
NEED_TABLES = ["mixed_frames", "long_jumps", "fibers"]
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 code is read")


def without_sections(program, *sections):
    copy = new_directory() / program.name
    run("objcopy", *(f"--remove-section={name}" for name in sections), program, copy)
    return copy


def stacks(*command, of=functions, min_size=0, **options):
    trace = record(new_directory(), *command, **options)
    trace.assert_is_sound()
    return [of(block["allocated"]) for block in trace.blocks("--min-size", min_size)]


def stacks_of_mixed_frames(program):
    """Sorted, since its threads take turns."""
    return sorted(stacks(program, "mixed_frames"))


def bare_stacks(scenario, *flags):
    """With `(generated)` for a bare address."""
    trace = record(new_directory(), build("bare_frames.c", *flags), scenario)
    return [
        ["(generated)" if name[:2] == "0x" else name for name in functions(block["allocated"])]
        for block in trace.blocks_of_size(300)
    ]


def both_ways(bare_frame, *outer):
    return [
        ["allocate_once", bare_frame, caller, "call_both_ways", *outer]
        for caller in ("first_caller", "second_caller")
    ] * ROUNDS


def up_to(function, found):
    assert all(stack[-1] == "_start" for stack in found)
    return [stack[: stack.index(function) + 1] for stack in found]


# No rule is inferred for a frame that is realigned, so this needs the tables themselves.
@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", []),
        ("gcc", ["-no-pie"]),
        ("gcc", ["-gdwarf64"]),
        ("clang", []),
        ("clang", ["-gdwarf64"]),
    ],
)
def test_debug_frame_gives_the_stacks_of_eh_frame(compiler, flags):
    def with_flags(*more):
        return stacks_of_mixed_frames(build("stacks.c", *flags, *more, compiler=compiler))

    assert with_flags(NO_EH_FRAME) == with_flags()


def test_eh_frame_needs_no_index():
    program = build("stacks.c")
    unindexed = without_sections(program, ".eh_frame_hdr")
    assert stacks_of_mixed_frames(unindexed) == stacks_of_mixed_frames(program)


def test_a_static_executable_has_whole_stacks():
    program = linked("api_script.c", "static", "-static", "-Wl,--no-eh-frame-hdr")
    trace = traced(program, starter="api", input="create 0 :H\nallocate 0 8 1 2\n")
    stack = functions(trace.blocks("--heap", "H")[0]["allocated"])
    assert stack[0] == "site_2" and "main" in stack and stack[-1] == "_start"


def test_plugins_that_share_an_address_each_have_their_own_debug_frame():
    def with_flags(*flags):
        plugins = [
            build(
                "plugin.c", *LIBRARY, *flags, "-DLEAK=leak", f"-DFRAME_BYTES={n}", name=f"lib{n}.so"
            )
            for n in (200, 1000)
        ]
        found = stacks(build("plugin_host.c"), "one_at_a_time", *plugins * 2)
        return [stack for stack in found if "plugin_run" in stack]

    assert with_flags(NO_EH_FRAME) == with_flags() != []


@on_x86
@pytest.mark.parametrize("scenario", [name for name in SCENARIOS if name not in NEED_TABLES])
@pytest.mark.parametrize("flag", ["-O0", "-O2", "-fno-omit-frame-pointer"])
def test_code_with_no_unwind_information_gives_the_same_stacks(scenario, flag):
    program = build("stacks.c", flag, *(["-fno-omit-frame-pointer"] if flag == "-O0" else []))
    bare = without_sections(program, ".eh_frame", ".eh_frame_hdr")
    assert stacks(bare, scenario, of=frames_of) == stacks(program, scenario, of=frames_of)


@on_x86
def test_a_real_program_with_no_unwind_information_gets_no_wrong_frame():
    def of(program):
        variables = {"PERL_HASH_SEED": "1"}
        return stacks(program, "-e", PERL_SCRIPT, of=frames_of, min_size=200, env=variables)

    perl = without_sections(Path(require("perl")))
    whole, found = of(perl), of(without_sections(perl, ".eh_frame", ".eh_frame_hdr"))
    assert len(found) == len(whole) > 300
    for stack, wanted in zip(found, whole):
        assert stack == wanted or stack[:-1] == wanted[: len(stack) - 1]
    # The outermost frames are out of reach, since functions such as main() never return.
    assert sum(len(stack) - 1 for stack in found) > 0.5 * sum(map(len, whole))


@on_x86
def test_stacks_go_through_musl_and_end_where_it_starts_the_program():
    program = build("libc_callbacks.c", compiler=require("musl-gcc"))
    found = stacks(program, of=lambda call: call["stack"], min_size=300)
    own = [
        [each["function"] for each in stack if each["module"] == program.name] for stack in found
    ]
    assert own == [
        ["copy_text", "main"],
        ["copy_text", "compare", "main"],
        ["copy_text", "handle", "main"],
        ["copy_text", "work"],
    ]
    assert all(stack[-1]["function"] != CUT for stack in found)


@on_x86
@pytest.mark.parametrize("flag", ["-O2", "-fno-omit-frame-pointer"])
@pytest.mark.parametrize(
    "scenario", ["generated_with_frame_pointer", "generated_with_inner_routine"]
)
def test_a_stack_goes_on_through_generated_code_with_a_frame_pointer(scenario, flag):
    assert up_to(scenario, bare_stacks(scenario, flag)) == both_ways("(generated)", scenario)


@on_x86
def test_a_stack_goes_on_to_the_stack_that_bare_code_came_from():
    found = up_to("switched_stack", bare_stacks("switched_stack"))
    assert found == both_ways("on_other_stack", "switched_stack")


@on_x86
def test_a_stack_goes_on_through_a_signal_frame_that_nothing_describes():
    found = up_to("main", bare_stacks("bare_signal_frame"))
    assert up_to("handler", bare_stacks("bare_signal_frame")) == both_ways(
        "(generated)", "generated_with_frame_pointer", "handler"
    )
    assert all(stack[-2:] == ["bare_signal_frame", "main"] for stack in found)


@on_x86
@pytest.mark.parametrize(
    "scenario, bare_frame, calls",
    [
        ("generated_without_frame_pointer", "(generated)", 1),
        ("generated_with_stray_pointer", "(generated)", 9),
        ("inherited_frame_pointer", "never_returning", 1),
    ],
)
@pytest.mark.parametrize("flag", ["-O2", "-fno-omit-frame-pointer"])
def test_a_register_that_is_not_the_frames_pointer_ends_the_stack(
    scenario, bare_frame, calls, flag
):
    assert bare_stacks(scenario, flag) == [["allocate_once", bare_frame, CUT]] * 2 * ROUNDS * calls
