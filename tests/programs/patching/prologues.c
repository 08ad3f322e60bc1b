// Functions that begin with each kind of instruction that a patch must move. Each takes a size and
// returns `space` plus that size.
#include "../common.h"

char space[4096];
void *(*helper_pointer)(size_t);

FRAME void *helper(size_t size) {
    return space + size;
}

#define FUNCTION(name, body)                                                                       \
    void *name(size_t size);                                                                       \
    __asm__(".pushsection .text\n.balign 16\n.globl " #name "\n.type " #name ", @function\n" #name \
            ":\n.cfi_startproc\n" body "\n.cfi_endproc\n.size " #name ", . - " #name               \
            "\n.popsection")

#define FINISH "lea space(%rip), %rax; add %rdi, %rax; ret"
#define PUSH "push %rbx; .cfi_adjust_cfa_offset 8;"
#define POP "; pop %rbx; .cfi_adjust_cfa_offset -8; ret"

FUNCTION(names_memory, FINISH);
FUNCTION(has_operand_after_distance, "cmpq $0, helper_pointer(%rip); jne 1f; ud2; 1:" FINISH);
FUNCTION(branches, "test %edi, %edi; jne 1f; ud2; 1:" FINISH);
FUNCTION(falls_through, "test %edi, %edi; je 1f;" FINISH "; 1: ud2");
FUNCTION(branches_far, "test %edi, %edi; jne helper; ud2");
FUNCTION(jumps, "jmp helper");
FUNCTION(jumps_through_memory, "jmp *helper_pointer(%rip)");
FUNCTION(calls, PUSH "call helper" POP);
FUNCTION(calls_through_memory, PUSH "call *helper_pointer(%rip)" POP);
FUNCTION(is_short, "jmp 1f");
__asm__(".pushsection .text\n.balign 16\n1:" FINISH "\n.popsection");

// These cannot be patched.
FUNCTION(loops_into_its_start, "xor %eax, %eax; 1: inc %eax; cmp $3, %eax; jne 1b;" FINISH);
FUNCTION(has_no_long_branch, "xor %ecx, %ecx; jrcxz 1f; ud2; 1:" FINISH);
FUNCTION(has_no_room, "jmp 1f; .size has_no_room, 2; 1:" FINISH);

FRAME void call_each(void) {
    void *(*functions[])(size_t) = {
        names_memory, has_operand_after_distance, branches, falls_through,        branches_far,
        jumps,        jumps_through_memory,       calls,    calls_through_memory, is_short};
    helper_pointer = helper;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        CHECK(announce(functions[i](16 + 64 * i), 16 + 64 * i) == space + 16 + 64 * i);
    CHECK(loops_into_its_start(1) == space + 1 && has_no_long_branch(2) == space + 2 &&
          has_no_room(3) == space + 3);
}

// As a compiler calls a function that it knows to change only rax: with values in every other
// register, and with the stack out of alignment. Returns the bits that have changed.
uint64_t changes_of(void *(*function)(size_t));

#define EACH_WORD ".irp r, rsi,rdx,rcx,r8,r9,r10,r11\n"
#define EACH_VECTOR ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"

__asm__(".pushsection .text\n.globl changes_of\n.type changes_of, @function\nchanges_of:\n"
        ".cfi_startproc\n"
        "mov %rdi, %rax; mov $40, %edi\n" EACH_WORD "mov %rdi, %\\r\n.endr\n" EACH_VECTOR
        "movq %rdi, %xmm\\n\n.endr\n"
        "call *%rax\n"
        "sub $40, %rdi\n" EACH_WORD "sub $40, %\\r; or %\\r, %rdi\n.endr\n" EACH_VECTOR
        "movq %xmm\\n, %rsi; sub $40, %rsi; or %rsi, %rdi\n.endr\n"
        "mov %rdi, %rax; ret\n"
        ".cfi_endproc\n.size changes_of, . - changes_of\n.popsection");

// Hidden, so that libc keeps its own.
#pragma GCC visibility push(hidden)
FUNCTION(leaf_mallocx, FINISH);
FUNCTION(leaf_dallocx, "nopl 0(%rax,%rax,1); ret");
#pragma GCC visibility pop

FRAME void keeps_registers(void) {
    CHECK(changes_of(names_memory) == 0);
    CHECK(changes_of(leaf_mallocx) == 0);
    CHECK(changes_of(leaf_dallocx) == 0);
}

int main(int argc, char **argv) {
    SCENARIO(call_each)
    SCENARIO(keeps_registers)
    return NO_SUCH_SCENARIO;
}
