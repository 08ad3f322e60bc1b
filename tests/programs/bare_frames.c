// Allocates beneath frames that have no unwind information: generated code, and assembly.
#include "common.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, ROUNDS = 3 };

typedef void callback(void);
typedef void wrapper(callback *function, void *argument);

FRAME static void allocate_once(void) {
    free(keep(malloc(300)));
    keep(NULL);
}

static wrapper *generate(const unsigned char *code, size_t size) {
    void *page = mmap(NULL, PAGE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memcpy(page, code, size), PAGE_BYTES, PROT_READ | PROT_EXEC) == 0);
    return (wrapper *)page;
}

FRAME static void first_caller(wrapper *wrap, void *argument) {
    wrap(allocate_once, argument);
    keep(NULL);
}

FRAME static void second_caller(wrapper *wrap, void *argument) {
    wrap(allocate_once, argument);
    keep(keep(NULL));
}

// Two stacks that differ only beyond the bare frame, so that one must not pass for the other.
FRAME static void call_both_ways(wrapper *wrap, void *argument) {
    for (int round = 0; round < ROUNDS; round++) {
        first_caller(wrap, argument);
        second_caller(wrap, argument);
    }
    keep(NULL);
}

FRAME static void generated_with_frame_pointer(void) {
    // push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    call_both_ways(generate(code, sizeof code), NULL);
    keep(NULL);
}

FRAME static void generated_with_inner_routine(void) {
    // push %rbp; mov %rsp, %rbp; call 1f; pop %rbp; ret
    // 1: push %rax; call *%rdi; pop %rax; mov -8(%rbp), %rax; ret
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xe8, 2,    0,
                                         0,    0,    0x5d, 0xc3, 0x50, 0xff, 0xd7,
                                         0x58, 0x48, 0x8b, 0x45, 0xf8, 0xc3};
    call_both_ways(generate(code, sizeof code), NULL);
    keep(NULL);
}

FRAME static void generated_without_frame_pointer(void) {
    // push %rax; call *%rdi; pop %rax; ret
    static const unsigned char code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3};
    call_both_ways(generate(code, sizeof code), NULL);
    keep(NULL);
}

// The register points at things that are no frame, or at a frame record that leads nowhere.
FRAME static void generated_with_stray_pointer(void) {
    // push %rbp; mov %rsi, %rbp; call *%rdi; pop %rbp; ret
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xf5, 0xff, 0xd7, 0x5d, 0xc3};
    wrapper *wrap = generate(code, sizeof code);
    void *zeros[2] = {0}, *function[2] = {NULL, allocate_once},
         *cycle[2] = {cycle, (char *)wrap + 6};
    void *stale[2] = {NULL, (char *)wrap + 6}, *data[2] = {zeros, zeros};
    void *unmapped = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *pointers[] = {NULL,  (void *)-8, (char *)zeros + 1, zeros, function, cycle,
                        stale, data,       unmapped};
    for (size_t i = 0; i < sizeof pointers / sizeof *pointers; i++)
        call_both_ways(wrap, pointers[i]);
    keep(NULL);
}

wrapper on_other_stack, never_returning;
void return_from_signal(void);

#define FUNCTION(name, code)                                                                       \
    __asm__(".text\n.type " #name ", @function\n" #name ":\n" code "\n.size " #name ", . - " #name)

// As Go's asmcgocall, which runs C on the thread's stack for a goroutine.
FUNCTION(on_other_stack, "push %rbp; mov %rsp, %rbp; mov %rsp, %rax; mov %rsi, %rsp\n"
                         "push %rax; push %rax; call *%rdi; mov (%rsp), %rsp; pop %rbp; ret");
// It leaves by a jump that cannot be followed, and has not touched its caller's frame pointer.
FUNCTION(never_returning, "push %rax; call *%rdi; mov 8(%rsp), %rax; add $16, %rsp; jmp *%rax");
// As musl's and Go's.
FUNCTION(return_from_signal, "mov $15, %rax; syscall");

FRAME static void switched_stack(void) {
    enum { STACK_BYTES = 256 << 10 };
    char *stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    call_both_ways(on_other_stack, stack + STACK_BYTES);
    keep(NULL);
}

FRAME static void inherited_frame_pointer(void) {
    call_both_ways(never_returning, NULL);
    keep(NULL);
}

FRAME static void handler(void) {
    generated_with_frame_pointer();
    keep(NULL);
}

FRAME static void bare_signal_frame(void) {
    enum { HAS_RESTORER = 0x04000000 };
    struct {
        callback *handler;
        unsigned long flags;
        callback *restorer;
        uint64_t mask;
    } action = {.handler = handler, .flags = HAS_RESTORER, .restorer = return_from_signal};
    CHECK(syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, sizeof action.mask) == 0);
    raise(SIGUSR1);
    keep(NULL);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        callback *run;
    } scenarios[] = {
        {"generated_with_frame_pointer", generated_with_frame_pointer},
        {"generated_with_inner_routine", generated_with_inner_routine},
        {"generated_without_frame_pointer", generated_without_frame_pointer},
        {"generated_with_stray_pointer", generated_with_stray_pointer},
        {"switched_stack", switched_stack},
        {"inherited_frame_pointer", inherited_frame_pointer},
        {"bare_signal_frame", bare_signal_frame},
    };
    for (size_t i = 0; count == 2 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(arguments[1], scenarios[i].name) == 0)
            scenarios[i].run();
}
