#include "runtime/linux/side_stack.h"

#include "runtime/linux/os.h"
#include "runtime/tracer/tracer.h"

enum { STACK_BYTES = 64 << 10, MOST_SPARE = 64 };

static char *_Atomic spare_stacks[MOST_SPARE];

INTERNAL void side_stack_switch(void *context, void (*function)(void *), char *stack_top);

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl side_stack_switch\n"
        ".hidden side_stack_switch\n"
        ".type side_stack_switch, %function\n"
        "side_stack_switch:\n"
        ".cfi_startproc\n" CPU_CALL_ON_STACK ".cfi_endproc\n"
        ".size side_stack_switch, . - side_stack_switch\n"
        ".popsection");

static char *take_stack(void) {
    for (size_t i = 0; i < MOST_SPARE; i++) {
        char *stack =
            atomic_load(&spare_stacks[i]) ? atomic_exchange(&spare_stacks[i], NULL) : NULL;
        if (stack)
            return stack;
    }
    return system_map(STACK_BYTES);
}

static void give_back(char *stack) {
    for (size_t i = 0; i < MOST_SPARE; i++)
        if (atomic_compare_exchange_strong(&spare_stacks[i], &(char *){NULL}, stack))
            return;
    system_unmap(stack, STACK_BYTES);
}

void side_stack_call(void (*function)(void *context), void *context) {
    if (atomic_load(&tracer.is_sandboxed)) {
        function(context);
        return;
    }
    uint64_t mask = os_block_signals();
    char *stack = take_stack();
    if (stack) {
        side_stack_switch(context, function, stack + STACK_BYTES);
        give_back(stack);
    } else {
        function(context);
    }
    os_restore_signals(mask);
}
