// memtrace_port_stack for Cortex-M, from the tables that -funwind-tables puts in .ARM.exidx. Arm's
// "Exception Handling ABI" specifies them. A stack ends at an interrupt's handler, and is cut at a
// function that has no table.
#include <memtrace/port.h>

#include <stdbool.h>

enum { SP = 13, LR = 14, PC = 15, CANNOT_UNWIND = 1, FINISH = 0xb0 };

// From here on lie the values of a handler's LR, and that of a reset.
static const uint32_t FIRST_SPECIAL_RETURN = 0xf0000000;

struct index_entry {
    uint32_t function, table;
};

// NOLINTBEGIN(bugprone-reserved-identifier): linker scripts have these names.
extern const struct index_entry __exidx_start[], __exidx_end[];
extern char __StackTop[] __attribute__((weak)), _estack[] __attribute__((weak));
// NOLINTEND(bugprone-reserved-identifier)

// The unwinding instructions of one function. Each word holds them from its top byte down.
struct instructions {
    const uint32_t *word;
    unsigned bytes_in_word, more_words;
};

// The word holds an offset of 31 bits from itself.
static uintptr_t target_of(const uint32_t *word) {
    return (uintptr_t)word + (uintptr_t)((int32_t)(*word << 1) >> 1);
}

static bool find_instructions(uintptr_t code, struct instructions *found) {
    const struct index_entry *low = __exidx_start, *high = __exidx_end;
    if (low >= high || code < target_of(&low->function))
        return false;
    while (high - low > 1) {
        const struct index_entry *middle = low + (high - low) / 2;
        if (target_of(&middle->function) <= code)
            low = middle;
        else
            high = middle;
    }
    if (low->table == CANNOT_UNWIND)
        return false;
    const uint32_t *word =
        low->table >> 31 ? &low->table : (const uint32_t *)target_of(&low->table);
    if (*word >> 31 == 0) // The address of a personality routine, such as C++'s, comes first.
        *found = (struct instructions){word + 1, .bytes_in_word = 3, .more_words = word[1] >> 24};
    else if (*word >> 24 == 0x80)
        *found = (struct instructions){word, .bytes_in_word = 3};
    else
        *found = (struct instructions){word, .bytes_in_word = 2, .more_words = *word >> 16 & 0xff};
    return true;
}

static unsigned next_byte(struct instructions *code) {
    if (!code->bytes_in_word) {
        if (!code->more_words)
            return FINISH;
        code->more_words--;
        code->word++;
        code->bytes_in_word = 4;
    }
    return *code->word >> 8 * --code->bytes_in_word & 0xff;
}

static void pop(uint32_t *registers, unsigned mask) {
    const uint32_t *stack = (const uint32_t *)(uintptr_t)registers[SP];
    for (unsigned i = 0; i <= PC; i++)
        if (mask >> i & 1)
            registers[i] = *stack++;
    if (!(mask >> SP & 1))
        registers[SP] = (uint32_t)(uintptr_t)stack;
}

static uint32_t read_leb128(struct instructions *code) {
    uint32_t number = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 32; shift += 7) {
        byte = next_byte(code);
        number |= (byte & 0x7f) << shift;
    }
    return number;
}

// False for one that refuses to unwind, or that no Cortex-M has.
static bool execute(uint32_t *registers, unsigned byte, struct instructions *code) {
    if (byte < 0x40) {
        registers[SP] += 4 * byte + 4;
    } else if (byte < 0x80) {
        registers[SP] -= 4 * (byte & 0x3f) + 4;
    } else if (byte < 0x90) {
        unsigned mask = ((byte & 0xf) << 8 | next_byte(code)) << 4;
        pop(registers, mask);
        return mask != 0;
    } else if (byte < 0xa0) {
        registers[SP] = registers[byte & 0xf];
    } else if (byte < 0xb0) {
        pop(registers, ((2u << (byte & 7)) - 1) << 4 | (byte & 8 ? 1u << LR : 0));
    } else if (byte == 0xb1) {
        pop(registers, next_byte(code) & 0xf);
    } else if (byte == 0xb2) {
        registers[SP] += 0x204 + 4 * read_leb128(code);
    } else if (byte == 0xc8 || byte == 0xc9) { // Floating-point registers.
        registers[SP] += 8 * (next_byte(code) & 0xf) + 8;
    } else if (byte >= 0xd0 && byte <= 0xd7) {
        registers[SP] += 8 * (byte & 7) + 8;
    } else {
        return false;
    }
    return true;
}

// Leaves the caller's address in PC, which is 0 after a function that never returns.
static bool step_out(uint32_t *registers) {
    struct instructions code;
    if (!find_instructions((registers[PC] & ~1u) - 1, &code))
        return false;
    registers[LR] = registers[PC] = 0;
    for (unsigned byte; (byte = next_byte(&code)) != FINISH;)
        if (!execute(registers, byte, &code))
            return false;
    if (!registers[PC])
        registers[PC] = registers[LR];
    return true;
}

// Start-up code is often assembly, with no table, and its stack is whole all the same.
static bool is_top_of_stack(uint32_t stack_pointer) {
    enum { MOST_START_UP_BYTES = 16 };
    return (uintptr_t)__StackTop - stack_pointer <= MOST_START_UP_BYTES ||
           (uintptr_t)_estack - stack_pointer <= MOST_START_UP_BYTES;
}

// As memtrace_port_stack pushes them. The first two may be frame pointers.
struct entry_registers {
    uint32_t r11, padding, r7, return_address;
};

size_t memtrace_arm_walk(uintptr_t *frames, size_t capacity, const struct entry_registers *entry);
__attribute__((used)) size_t memtrace_arm_walk(uintptr_t *frames, size_t capacity,
                                               const struct entry_registers *entry) {
    uint32_t registers[PC + 1] = {[7] = entry->r7,
                                  [11] = entry->r11,
                                  [SP] = (uint32_t)(uintptr_t)(entry + 1),
                                  [PC] = entry->return_address};
    size_t count = 0;
    while (count < capacity && registers[PC] > 1 && registers[PC] < FIRST_SPECIAL_RETURN) {
        frames[count++] = registers[PC];
        uint32_t stack_pointer = registers[SP];
        if (!step_out(registers)) {
            if (count < capacity && !is_top_of_stack(stack_pointer))
                frames[count++] = MEMTRACE_PORT_STACK_CUT;
            break;
        }
    }
    return count;
}

__attribute__((naked)) size_t memtrace_port_stack(__attribute__((unused)) uintptr_t *frames,
                                                  __attribute__((unused)) size_t capacity) {
    __asm__("mov r2, r11\n"
            "push {r2, r3, r7, lr}\n"
            "mov r2, sp\n"
            "bl memtrace_arm_walk\n"
            "add sp, #12\n"
            "pop {pc}");
}
