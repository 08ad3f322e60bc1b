#include "runtime/linux/cfi.h"

#include "runtime/linux/dwarf_read.h"

enum pointer_encoding {
    POINTER_FORMAT_MASK = 0x0f,
    POINTER_NATIVE = 0x00,
    POINTER_ULEB = 0x01,
    POINTER_U16 = 0x02,
    POINTER_U32 = 0x03,
    POINTER_SLEB = 0x09,
    POINTER_S16 = 0x0a,
    POINTER_S32 = 0x0b,
    POINTER_BASE_MASK = 0x70,
    POINTER_FROM_HERE = 0x10,
    POINTER_FROM_INDEX = 0x30,
};

enum instruction {
    NOP = 0x00,
    SET_LOC = 0x01,
    ADVANCE_LOC1 = 0x02,
    ADVANCE_LOC2 = 0x03,
    ADVANCE_LOC4 = 0x04,
    OFFSET_EXTENDED = 0x05,
    RESTORE_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    REGISTER = 0x09,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    DEF_CFA = 0x0c,
    DEF_CFA_REGISTER = 0x0d,
    DEF_CFA_OFFSET = 0x0e,
    DEF_CFA_EXPRESSION = 0x0f,
    EXPRESSION = 0x10,
    OFFSET_EXTENDED_SF = 0x11,
    DEF_CFA_SF = 0x12,
    DEF_CFA_OFFSET_SF = 0x13,
    VAL_OFFSET = 0x14,
    VAL_OFFSET_SF = 0x15,
    VAL_EXPRESSION = 0x16,
    AARCH64_NEGATE_RA_STATE = 0x2d,
    GNU_ARGS_SIZE = 0x2e,
    // These three hold their first operand in the low six bits.
    ADVANCE_LOC = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

enum { MAX_REMEMBERED_STATES = 4 };

struct program {
    const uint8_t *position;
    const uint8_t *end;
};

struct machine {
    uint64_t code_factor;
    int64_t data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation_data;
    uintptr_t location;
    struct cfi_row *row;
    struct cfi_state initial;
    struct cfi_state remembered[MAX_REMEMBERED_STATES];
    size_t remembered_count;
};

static uintptr_t read_pointer(const uint8_t **position, uint8_t encoding) {
    uintptr_t base = (encoding & POINTER_BASE_MASK) == POINTER_FROM_HERE ? (uintptr_t)*position : 0;
    switch (encoding & POINTER_FORMAT_MASK) {
    case POINTER_ULEB:
        return base + dwarf_read_uleb(position);
    case POINTER_U16:
        return base + dwarf_read_unsigned(position, 2);
    case POINTER_U32:
        return base + dwarf_read_unsigned(position, 4);
    case POINTER_SLEB:
        return base + (uintptr_t)dwarf_read_sleb(position);
    case POINTER_S16:
        return base + (uintptr_t)dwarf_read_signed(position, 2);
    case POINTER_S32:
        return base + (uintptr_t)dwarf_read_signed(position, 4);
    default:
        return base + dwarf_read_unsigned(position, 8);
    }
}

// The last function entry that starts at or before `pc`.
static const uint8_t *find_entry(const uint8_t *index, uintptr_t pc) {
    if (index[0] != 1 || index[3] != (POINTER_FROM_INDEX | POINTER_S32))
        return NULL;
    const uint8_t *position = index + 4;
    read_pointer(&position, index[1]);
    size_t count = read_pointer(&position, index[2]);
    const struct {
        int32_t start;
        int32_t entry;
    } *table = (const void *)position;
    intptr_t wanted = (intptr_t)(pc - (uintptr_t)index);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (table[middle].start <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index + table[low - 1].entry : NULL;
}

static struct program open_entry(const uint8_t *position) {
    uint64_t length = dwarf_read_unsigned(&position, 4);
    if (length == UINT32_MAX)
        length = dwarf_read_unsigned(&position, 8);
    return (struct program){position, position + length};
}

// Reads the header of the part that functions share, leaving `common` at its instructions.
static bool read_common_header(struct program *common, struct machine *machine) {
    const uint8_t **position = &common->position;
    *position += 4;
    uint8_t version = *(*position)++;
    const char *augmentation = (const char *)*position;
    *position += strlen(augmentation) + 1;
    machine->code_factor = dwarf_read_uleb(position);
    machine->data_factor = dwarf_read_sleb(position);
    if ((version != 1 && version != 3) || dwarf_read_uleb(position) != CPU_RETURN_REGISTER)
        return false;
    machine->has_augmentation_data = *augmentation == 'z';
    if (!machine->has_augmentation_data)
        return *augmentation == '\0';

    uint64_t data_size = dwarf_read_uleb(position);
    const uint8_t *data = *position;
    *position += data_size;
    while (*++augmentation) {
        if (*augmentation == 'R') {
            machine->pointer_encoding = *data++;
        } else if (*augmentation == 'P') {
            uint8_t encoding = *data++;
            read_pointer(&data, encoding);
        } else if (*augmentation == 'L') {
            data++;
        } else if (*augmentation == 'S') {
            machine->row->is_signal_frame = true;
        } else if (*augmentation != 'B') { // Which key signs return addresses.
            break;
        }
    }
    return true;
}

static struct cfi_location read_expression(const struct machine *machine, const uint8_t **position,
                                           enum cfi_location_kind kind) {
    struct cfi_location location = {(uint8_t)kind, 0,
                                    (int32_t)(*position - machine->row->expressions)};
    uint64_t size = dwarf_read_uleb(position);
    *position += size;
    return location;
}

static int32_t read_factored(const struct machine *machine, const uint8_t **position,
                             bool is_signed) {
    int64_t value = is_signed ? dwarf_read_sleb(position) : (int64_t)dwarf_read_uleb(position);
    return (int32_t)(value * machine->data_factor);
}

static uint8_t read_register(const uint8_t **position) {
    uint64_t number = dwarf_read_uleb(position);
    return number < CPU_REGISTER_COUNT ? (uint8_t)number : CPU_REGISTER_COUNT;
}

// The instructions whose first operand is the register that they describe.
static bool describe_register(struct machine *machine, uint8_t instruction, uint8_t target,
                              const uint8_t **position) {
    struct cfi_location location = {CFI_UNCHANGED, 0, 0};
    switch (instruction) {
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        location.kind = CFI_AT_CFA_OFFSET;
        location.offset = read_factored(machine, position, instruction == OFFSET_EXTENDED_SF);
        break;
    case VAL_OFFSET:
    case VAL_OFFSET_SF:
        location.kind = CFI_IS_CFA_OFFSET;
        location.offset = read_factored(machine, position, instruction == VAL_OFFSET_SF);
        break;
    case RESTORE_EXTENDED:
        if (target < CPU_REGISTER_COUNT)
            location = machine->initial.registers[target];
        break;
    case UNDEFINED:
        location.kind = CFI_UNDEFINED;
        break;
    case SAME_VALUE:
        break;
    case REGISTER:
        location = (struct cfi_location){CFI_IS_REGISTER_OFFSET, read_register(position), 0};
        break;
    case EXPRESSION:
        location = read_expression(machine, position, CFI_AT_EXPRESSION);
        break;
    case VAL_EXPRESSION:
        location = read_expression(machine, position, CFI_IS_EXPRESSION);
        break;
    default:
        return false;
    }
    if (target < CPU_REGISTER_COUNT)
        machine->row->state.registers[target] = location;
    return true;
}

static bool execute(struct machine *machine, const uint8_t **position) {
    struct cfi_state *state = &machine->row->state;
    uint8_t instruction = *(*position)++;
    uint8_t operand = instruction & 0x3f;
    switch (instruction < ADVANCE_LOC ? instruction : instruction & RESTORE) {
    case NOP:
    case AARCH64_NEGATE_RA_STATE: // Every return address is taken to be signed.
        return true;
    case GNU_ARGS_SIZE:
        dwarf_read_uleb(position);
        return true;
    case SET_LOC:
        machine->location = read_pointer(position, machine->pointer_encoding);
        return true;
    case ADVANCE_LOC:
        machine->location += operand * machine->code_factor;
        return true;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4:
        machine->location += machine->code_factor *
                             dwarf_read_unsigned(position, 1u << (instruction - ADVANCE_LOC1));
        return true;
    case REMEMBER_STATE:
        if (machine->remembered_count == MAX_REMEMBERED_STATES)
            return false;
        machine->remembered[machine->remembered_count++] = *state;
        return true;
    case RESTORE_STATE:
        if (machine->remembered_count == 0)
            return false;
        *state = machine->remembered[--machine->remembered_count];
        return true;
    case DEF_CFA:
    case DEF_CFA_SF:
    case DEF_CFA_REGISTER:
        state->cfa.kind = CFI_IS_REGISTER_OFFSET;
        state->cfa.source_register = read_register(position);
        if (instruction == DEF_CFA)
            state->cfa.offset = (int32_t)dwarf_read_uleb(position);
        else if (instruction == DEF_CFA_SF)
            state->cfa.offset = read_factored(machine, position, true);
        return true;
    case DEF_CFA_OFFSET:
        state->cfa.offset = (int32_t)dwarf_read_uleb(position);
        return true;
    case DEF_CFA_OFFSET_SF:
        state->cfa.offset = read_factored(machine, position, true);
        return true;
    case DEF_CFA_EXPRESSION:
        state->cfa = read_expression(machine, position, CFI_IS_EXPRESSION);
        return true;
    case OFFSET:
        return describe_register(machine, OFFSET_EXTENDED, operand, position);
    case RESTORE:
        return describe_register(machine, RESTORE_EXTENDED, operand, position);
    default:
        return describe_register(machine, instruction, read_register(position), position);
    }
}

static bool run_until(struct machine *machine, struct program program, uintptr_t pc) {
    while (program.position < program.end && machine->location <= pc)
        if (!execute(machine, &program.position))
            return false;
    return true;
}

bool cfi_find_row(const uint8_t *index, uintptr_t pc, struct cfi_row *row) {
    const uint8_t *entry = find_entry(index, pc);
    if (!entry)
        return false;
    *row = (struct cfi_row){.state.cfa.kind = CFI_UNDEFINED, .expressions = entry};
    struct machine machine = {.pointer_encoding = POINTER_NATIVE, .row = row};

    struct program function = open_entry(entry);
    const uint8_t *link = function.position;
    struct program common = open_entry(link - dwarf_read_unsigned(&function.position, 4));
    if (!read_common_header(&common, &machine))
        return false;
    machine.location = read_pointer(&function.position, machine.pointer_encoding);
    uintptr_t size =
        read_pointer(&function.position, machine.pointer_encoding & POINTER_FORMAT_MASK);
    if (pc - machine.location >= size)
        return false;
    if (machine.has_augmentation_data) {
        uint64_t data_size = dwarf_read_uleb(&function.position);
        function.position += data_size;
    }

    if (!run_until(&machine, common, pc))
        return false;
    machine.initial = row->state;
    return run_until(&machine, function, pc);
}
