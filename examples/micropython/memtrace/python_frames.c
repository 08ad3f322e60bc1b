// MicroPython keeps no list of its running functions, so a wrapper around its interpreter loop
// does. The loop catches every exception and returns, so each call that is entered here is also
// left.
#include "python_frames.h"

#include "py/bc.h"
#include "py/objfun.h"
#include "py/runtime.h"

#include <memtrace/memtrace.h>

#if MICROPY_STACKLESS
#error "memtrace needs MICROPY_STACKLESS 0, so that each Python call enters mp_execute_bytecode()"
#endif

struct call {
    const mp_code_state_t *state;
    const struct call *caller;
};

#if MICROPY_PY_THREAD
static __thread const struct call *innermost;
#else
static const struct call *innermost;
#endif

mp_vm_return_kind_t __real_mp_execute_bytecode(mp_code_state_t *state, volatile mp_obj_t exception);

mp_vm_return_kind_t __wrap_mp_execute_bytecode(mp_code_state_t *state,
                                               volatile mp_obj_t exception) {
    struct call call = {.state = state, .caller = innermost};
    innermost = &call;
    mp_vm_return_kind_t result = __real_mp_execute_bytecode(state, exception);
    innermost = call.caller;
    return result;
}

// Bytecode starts with a signature and two sizes. Then come the function's name, its arguments'
// names and the table of lines (n_info bytes in all), its cells (n_cell), and the instructions.
static int add_frame(memtrace_script_stack *stack, const mp_code_state_t *state) {
    const byte *cursor = state->fun_bc->bytecode;
    MP_BC_PRELUDE_SIG_DECODE(cursor);
    MP_BC_PRELUDE_SIZE_DECODE(cursor);
    const byte *lines_end = cursor + n_info, *instructions = lines_end + n_cell;
    qstr function = mp_decode_uint(&cursor);
    for (size_t argument = 0; argument < n_pos_args + n_kwonly_args; argument++)
        cursor = mp_decode_uint_skip(cursor);
    size_t line = mp_bytecode_get_source_line(cursor, lines_end, state->ip - instructions);

    const mp_module_constants_t *constants = &state->fun_bc->context->constants;
#if MICROPY_EMIT_BYTECODE_USES_QSTR_TABLE
    function = constants->qstr_table[function];
    qstr file = constants->qstr_table[0];
#else
    qstr file = constants->source_file;
#endif
    // Without that option there is no table, and every line would read as 1.
    return memtrace_script_add_frame(stack, "Python", qstr_str(function), qstr_str(file),
                                     MICROPY_ENABLE_SOURCE_LINE ? (uint32_t)line : 0);
}

static void walk(memtrace_script_stack *stack) {
    const struct call *call = innermost;
    while (call && add_frame(stack, call->state))
        call = call->caller;
}

void python_frames_start(void) {
    innermost = NULL;
    memtrace_script_set_walker(walk);
}
