// The function is not called: a stopped thread may hold any lock, and one that is exiting cannot
// run at all. In practice it returns a constant or a variable, for which compilers use a handful of
// instructions at any level of optimisation. Those are followed here.
#include "record/linux/snapshot/default_suppressions.h"

#include <string.h>

enum { MOST_INSTRUCTIONS = 16, MOST_TEXT_BYTES = 1 << 20 };

enum effect {
    KEEPS_RESULT,
    SETS_OPERAND,
    SETS_RELATIVE_ADDRESS,
    LOADS_RELATIVE_ADDRESS,
    LOADS_OPERAND_ADDRESS,
    LOADS_THROUGH_RESULT,
    JUMPS,
    RETURNS,
};

struct instruction {
    const char *code;
    size_t operand_bytes; // They follow the code.
    enum effect effect;
};

static const struct instruction INSTRUCTIONS[] = {
    {.code = "\xf3\x0f\x1e\xfa", .effect = KEEPS_RESULT},                 // endbr64
    {.code = "\x55", .effect = KEEPS_RESULT},                             // push %rbp
    {.code = "\x48\x89\xe5", .effect = KEEPS_RESULT},                     // mov %rsp, %rbp
    {.code = "\x5d", .effect = KEEPS_RESULT},                             // pop %rbp
    {.code = "\x90", .effect = KEEPS_RESULT},                             // nop
    {.code = "\xb8", .operand_bytes = 4, .effect = SETS_OPERAND},         // mov $N, %eax
    {.code = "\x48\xc7\xc0", .operand_bytes = 4, .effect = SETS_OPERAND}, // mov $N, %rax
    {.code = "\x48\xb8", .operand_bytes = 8, .effect = SETS_OPERAND},     // movabs $N, %rax
    {.code = "\x48\x8d\x05", .operand_bytes = 4, .effect = SETS_RELATIVE_ADDRESS},  // lea N(%rip)
    {.code = "\x48\x8b\x05", .operand_bytes = 4, .effect = LOADS_RELATIVE_ADDRESS}, // mov N(%rip)
    {.code = "\x48\x8b\x04\x25", .operand_bytes = 4, .effect = LOADS_OPERAND_ADDRESS}, // mov N
    // mov (%rax), %rax, whose last byte is 0
    {.code = "\x48\x8b", .operand_bytes = 1, .effect = LOADS_THROUGH_RESULT},
    {.code = "\xe9", .operand_bytes = 4, .effect = JUMPS},
    {.code = "\xc3", .effect = RETURNS},
};

static const struct instruction *decode(const struct process_memory *memory, uint64_t *address,
                                        uint64_t *operand) {
    char bytes[16];
    process_memory_read(memory, *address, bytes, sizeof bytes);
    for (size_t i = 0; i < COUNT_OF(INSTRUCTIONS); i++) {
        const struct instruction *instruction = &INSTRUCTIONS[i];
        size_t length = strlen(instruction->code);
        if (memcmp(bytes, instruction->code, length) != 0)
            continue;
        *operand = 0;
        memcpy(operand, bytes + length, instruction->operand_bytes);
        *address += length + instruction->operand_bytes;
        return instruction;
    }
    return NULL;
}

char *default_suppressions_read(const struct process_memory *memory, uint64_t function_addr) {
    uint64_t next_addr = function_addr, result = 0, operand;
    for (size_t count = 0; count < MOST_INSTRUCTIONS; count++) {
        const struct instruction *instruction = decode(memory, &next_addr, &operand);
        if (!instruction)
            return NULL;
        uint64_t relative_addr = next_addr + (uint64_t)(int64_t)(int32_t)operand;
        switch (instruction->effect) {
        case KEEPS_RESULT:
            break;
        case SETS_OPERAND:
            result = operand;
            break;
        case SETS_RELATIVE_ADDRESS:
            result = relative_addr;
            break;
        case LOADS_RELATIVE_ADDRESS:
            result = process_memory_word(memory, relative_addr);
            break;
        case LOADS_OPERAND_ADDRESS:
            result = process_memory_word(memory, operand);
            break;
        case LOADS_THROUGH_RESULT:
            if (operand)
                return NULL;
            result = process_memory_word(memory, result);
            break;
        case JUMPS:
            next_addr = relative_addr;
            break;
        case RETURNS:
            return process_memory_text(memory, result, MOST_TEXT_BYTES);
        }
    }
    return NULL;
}
