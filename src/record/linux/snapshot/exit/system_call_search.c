#include "record/linux/snapshot/exit/system_call_search.h"

#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

// A compiler sets a call's number at most this far before the call.
enum { SETUP_BYTES = 32, AFTER_BYTES = 4 };
// `mov $N, REGISTER` is this byte plus the register's number, and then N in four bytes.
enum { MOV_CONSTANT = 0xb8, REGISTER_COUNT = 8, REGISTER_RAX = 0, REGISTER_RDI = 7 };

static bool has_bytes(const uint8_t *code, size_t size, const char *bytes) {
    return memmem(code, size, bytes, strlen(bytes)) != NULL;
}

static bool sets_register(const uint8_t *code, size_t size, unsigned number, uint8_t value) {
    const uint8_t move[] = {(uint8_t)(MOV_CONSTANT + number), value, 0, 0, 0};
    return memmem(code, size, move, sizeof move) != NULL;
}

// `call` points to the two bytes of a `syscall`, with code on both sides.
static unsigned traits_of_call(const uint8_t *call) {
    const uint8_t *setup = call - SETUP_BYTES, *after = call + 2;
    // Then they are the low half of a short distance in another instruction.
    if (after[0] == after[1] && (after[0] == 0 || after[0] == 0xff))
        return 0;
    unsigned traits = 0;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (sets_register(setup, SETUP_BYTES, number, SYS_exit_group))
            traits |= CODE_CALLS_EXIT_GROUP;
    if (sets_register(setup, SETUP_BYTES, REGISTER_RAX, SYS_ptrace))
        traits |= CODE_CALLS_PTRACE;
    bool takes_number = has_bytes(setup, SETUP_BYTES, "\x48\x89\xf8") || // mov %rdi, %rax
                        has_bytes(setup, SETUP_BYTES, "\x48\x63\xc7") || // movslq %edi, %rax
                        has_bytes(setup, SETUP_BYTES, "\x48\x8b\x45");   // mov N(%rbp), %rax
    bool gives_result = after[0] == 0xc3 ||                              // ret
                        has_bytes(after, 2, "\x48\x89");                 // mov %rax, ...
    return takes_number && gives_result ? traits | CODE_HAS_WRAPPER : traits;
}

unsigned system_call_search(const uint8_t *code, size_t size) {
    static const uint8_t SYSCALL[] = {0x0f, 0x05};
    unsigned traits =
        sets_register(code, size, REGISTER_RDI, SYS_exit_group) ? CODE_PASSES_EXIT_GROUP : 0;
    for (size_t at = SETUP_BYTES; at + AFTER_BYTES < size;) {
        const uint8_t *call = memmem(code + at, size - AFTER_BYTES - at, SYSCALL, sizeof SYSCALL);
        if (!call)
            break;
        traits |= traits_of_call(call);
        at = (size_t)(call - code) + sizeof SYSCALL;
    }
    return traits;
}
