// The runtime's ELF entry point. The recorder sends a static program there from the middle of
// libc's start, once it has loaded the runtime (record/linux/inject/static_start.c).
#include "runtime/linux/modules/loader.h"
#include "runtime/linux/static_program.h"
#include "wire/compiler.h"

#include <stddef.h>

INTERNAL void static_entry_start(const struct static_start *given);

// The loader would have run the constructors.
void static_entry_start(const struct static_start *given) {
    static_program_describe(given);
    typedef void start_function(int argument_count, char **arguments, char **environment);
    static char *no_words[] = {NULL};
    const struct link_map *own = loader_own_module();
    start_function *const *functions = loader_dynamic_pointer(own, DT_INIT_ARRAY);
    size_t count = loader_dynamic_value(own, DT_INIT_ARRAYSZ) / sizeof *functions;
    for (size_t i = 0; i < count; i++)
        functions[i](0, no_words, no_words);
}

#ifdef __x86_64__
// The stack has the program's %rdi, the address to go back to, and its red zone. %rdi points to the
// struct static_start, which lies far enough below for the other registers to be saved in between.
__asm__(".pushsection .text\n"
        ".globl static_entry\n"
        ".hidden static_entry\n"
        ".type static_entry, %function\n"
        "static_entry:\n"
        ".cfi_startproc\n"
        ".cfi_undefined %rip\n"
        "pushfq\n"
        ".irp name, rax, rbx, rcx, rdx, rsi, r8, r9, r10, r11\n"
        "push %\\name\n"
        ".endr\n"
        "mov %rsp, %rbx\n"
        "lea -512(%rdi), %rsp\n"
        "and $-16, %rsp\n"
        "fxsave (%rsp)\n"
        "call static_entry_start\n"
        "fxrstor (%rsp)\n"
        "mov %rbx, %rsp\n"
        ".irp name, r11, r10, r9, r8, rsi, rdx, rcx, rbx, rax\n"
        "pop %\\name\n"
        ".endr\n"
        "popfq\n"
        "pop %rdi\n"
        "ret $128\n"
        ".cfi_endproc\n"
        ".size static_entry, . - static_entry\n"
        ".popsection");
#endif
