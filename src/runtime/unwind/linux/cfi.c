#include "runtime/unwind/linux/cfi.h"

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

struct machine {
    uint64_t code_factor;
    uint64_t data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation_data;
    uintptr_t location;
    struct cfi_row *row;
    struct cfi_state initial;
    struct cfi_state remembered[MAX_REMEMBERED_STATES];
    size_t remembered_count;
};

static uintptr_t read_pointer(struct dwarf_cursor *cursor, uint8_t encoding) {
    uintptr_t base =
        (encoding & POINTER_BASE_MASK) == POINTER_FROM_HERE ? (uintptr_t)cursor->next : 0;
    switch (encoding & POINTER_FORMAT_MASK) {
    case POINTER_ULEB:
        return base + dwarf_cursor_uleb(cursor);
    case POINTER_U16:
        return base + dwarf_cursor_fixed(cursor, 2);
    case POINTER_U32:
        return base + dwarf_cursor_fixed(cursor, 4);
    case POINTER_SLEB:
        return base + dwarf_cursor_leb(cursor, true);
    case POINTER_S16:
        return base + dwarf_cursor_signed(cursor, 2);
    case POINTER_S32:
        return base + dwarf_cursor_signed(cursor, 4);
    default:
        return base + dwarf_cursor_fixed(cursor, 8);
    }
}

// Of .eh_frame_hdr, or 0.
static uintptr_t index_address(struct segments module) {
    for (size_t i = 0; i < module.count; i++)
        if (module.headers[i].p_type == PT_GNU_EH_FRAME && module.headers[i].p_memsz)
            return module.load_bias + module.headers[i].p_vaddr;
    return 0;
}

struct index_row {
    int32_t start, entry;
};

static struct index_row index_row_at(const uint8_t *table, size_t place) {
    struct index_row row;
    memcpy(&row, table + place * sizeof row, sizeof row);
    return row;
}

// The address of the last function entry that starts at or before `pc`, or 0.
static uintptr_t find_entry(struct segments module, uintptr_t pc) {
    uintptr_t index_addr = index_address(module);
    struct dwarf_cursor index = segments_bytes_from(module, index_addr);
    uint8_t version = dwarf_cursor_byte(&index), entries_encoding = dwarf_cursor_byte(&index);
    uint8_t count_encoding = dwarf_cursor_byte(&index), row_encoding = dwarf_cursor_byte(&index);
    read_pointer(&index, entries_encoding);
    size_t count = read_pointer(&index, count_encoding);
    if (version != 1 || row_encoding != (POINTER_FROM_INDEX | POINTER_S32) ||
        count > dwarf_cursor_left(&index) / sizeof(struct index_row))
        return 0;
    intptr_t wanted = (intptr_t)(pc - index_addr);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (index_row_at(index.next, middle).start <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index_addr + (uintptr_t)index_row_at(index.next, low - 1).entry : 0;
}

static struct dwarf_cursor open_entry(struct segments module, uintptr_t address) {
    struct dwarf_cursor bytes = segments_bytes_from(module, address);
    uint64_t length = dwarf_cursor_fixed(&bytes, 4);
    return dwarf_cursor_take(&bytes, length == UINT32_MAX ? dwarf_cursor_fixed(&bytes, 8) : length);
}

// Reads the header of the part that functions share, leaving `common` at its instructions.
static bool read_common_header(struct dwarf_cursor *common, struct machine *machine) {
    uint64_t id = dwarf_cursor_fixed(common, 4);
    uint8_t version = dwarf_cursor_byte(common);
    const char *augmentation = dwarf_cursor_string(common);
    machine->code_factor = dwarf_cursor_uleb(common);
    machine->data_factor = dwarf_cursor_leb(common, true);
    if (id || (version != 1 && version != 3) || dwarf_cursor_uleb(common) != CPU_RETURN_REGISTER)
        return false;
    machine->has_augmentation_data = *augmentation == 'z';
    if (!machine->has_augmentation_data)
        return *augmentation == '\0';

    struct dwarf_cursor data = dwarf_cursor_block(common);
    while (*++augmentation) {
        if (*augmentation == 'R')
            machine->pointer_encoding = dwarf_cursor_byte(&data);
        else if (*augmentation == 'P')
            read_pointer(&data, dwarf_cursor_byte(&data));
        else if (*augmentation == 'L')
            dwarf_cursor_byte(&data);
        else if (*augmentation == 'S')
            machine->row->is_signal_frame = true;
        else if (*augmentation != 'B') // Which key signs return addresses.
            break;
    }
    return !data.failed;
}

static struct cfi_location read_expression(const struct machine *machine,
                                           struct dwarf_cursor *program,
                                           enum cfi_location_kind kind) {
    struct dwarf_cursor expression = dwarf_cursor_block(program);
    struct cfi_location location = {
        .kind = (uint8_t)kind,
        .expression_bytes = (uint16_t)dwarf_cursor_left(&expression),
        .offset = (int32_t)((uintptr_t)expression.next - machine->row->expressions)};
    if (cfi_expression_of(machine->row, location).end != expression.end)
        dwarf_cursor_fail(program);
    return location;
}

static int32_t read_factored(const struct machine *machine, struct dwarf_cursor *program,
                             bool is_signed) {
    return (int32_t)(dwarf_cursor_leb(program, is_signed) * machine->data_factor);
}

static uint8_t read_register(struct dwarf_cursor *program) {
    uint64_t number = dwarf_cursor_uleb(program);
    return number < CPU_REGISTER_COUNT ? (uint8_t)number : CPU_REGISTER_COUNT;
}

static void describe_cfa(struct machine *machine, uint8_t instruction,
                         struct dwarf_cursor *program) {
    struct cfi_state *state = &machine->row->state;
    if (instruction != DEF_CFA_OFFSET && instruction != DEF_CFA_OFFSET_SF)
        state->cfa = (struct cfi_location){.kind = CFI_IS_REGISTER_OFFSET,
                                           .source_register = read_register(program)};
    if (instruction == DEF_CFA || instruction == DEF_CFA_OFFSET)
        state->cfa_offset = (int32_t)dwarf_cursor_uleb(program);
    else if (instruction != DEF_CFA_REGISTER)
        state->cfa_offset = read_factored(machine, program, true);
    if (state->cfa.kind == CFI_IS_REGISTER_OFFSET)
        state->cfa.offset = state->cfa_offset;
}

// The instructions whose first operand is the register that they describe.
static bool describe_register(struct machine *machine, uint8_t instruction, uint8_t target,
                              struct dwarf_cursor *program) {
    struct cfi_location location = {.kind = CFI_UNCHANGED};
    switch (instruction) {
    case OFFSET_EXTENDED:
    case OFFSET_EXTENDED_SF:
        location.kind = CFI_AT_CFA_OFFSET;
        location.offset = read_factored(machine, program, instruction == OFFSET_EXTENDED_SF);
        break;
    case VAL_OFFSET:
    case VAL_OFFSET_SF:
        location.kind = CFI_IS_CFA_OFFSET;
        location.offset = read_factored(machine, program, instruction == VAL_OFFSET_SF);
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
        location = (struct cfi_location){.kind = CFI_IS_REGISTER_OFFSET,
                                         .source_register = read_register(program)};
        break;
    case EXPRESSION:
        location = read_expression(machine, program, CFI_AT_EXPRESSION);
        break;
    case VAL_EXPRESSION:
        location = read_expression(machine, program, CFI_IS_EXPRESSION);
        break;
    default:
        return false;
    }
    if (target < CPU_REGISTER_COUNT)
        machine->row->state.registers[target] = location;
    return true;
}

static bool execute(struct machine *machine, struct dwarf_cursor *program) {
    struct cfi_state *state = &machine->row->state;
    uint8_t instruction = dwarf_cursor_byte(program);
    uint8_t operand = instruction & 0x3f;
    switch (instruction < ADVANCE_LOC ? instruction : instruction & RESTORE) {
    case NOP:
    case AARCH64_NEGATE_RA_STATE: // Every return address is taken to be signed.
        return true;
    case GNU_ARGS_SIZE:
        dwarf_cursor_uleb(program);
        return true;
    case SET_LOC:
        machine->location = read_pointer(program, machine->pointer_encoding);
        return true;
    case ADVANCE_LOC:
        machine->location += operand * machine->code_factor;
        return true;
    case ADVANCE_LOC1:
    case ADVANCE_LOC2:
    case ADVANCE_LOC4:
        machine->location +=
            machine->code_factor * dwarf_cursor_fixed(program, 1u << (instruction - ADVANCE_LOC1));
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
    case DEF_CFA_OFFSET:
    case DEF_CFA_OFFSET_SF:
        describe_cfa(machine, instruction, program);
        return true;
    case DEF_CFA_EXPRESSION:
        state->cfa = read_expression(machine, program, CFI_IS_EXPRESSION);
        return true;
    case OFFSET:
        return describe_register(machine, OFFSET_EXTENDED, operand, program);
    case RESTORE:
        return describe_register(machine, RESTORE_EXTENDED, operand, program);
    default:
        return describe_register(machine, instruction, read_register(program), program);
    }
}

static bool run_until(struct machine *machine, struct dwarf_cursor program, uintptr_t pc) {
    while (dwarf_cursor_left(&program) && machine->location <= pc)
        if (!execute(machine, &program))
            return false;
    return !program.failed;
}

bool cfi_find_row(struct segments module, uintptr_t pc, struct cfi_row *row) {
    uintptr_t entry_addr = find_entry(module, pc);
    *row = (struct cfi_row){.state.cfa.kind = CFI_UNDEFINED, .expressions = entry_addr};
    struct machine machine = {.pointer_encoding = POINTER_NATIVE, .row = row};

    struct dwarf_cursor function = open_entry(module, entry_addr);
    uintptr_t link_addr = (uintptr_t)function.next;
    struct dwarf_cursor common = open_entry(module, link_addr - dwarf_cursor_fixed(&function, 4));
    if (function.failed || !read_common_header(&common, &machine))
        return false;
    machine.location = read_pointer(&function, machine.pointer_encoding);
    uintptr_t size = read_pointer(&function, machine.pointer_encoding & POINTER_FORMAT_MASK);
    if (pc - machine.location >= size)
        return false;
    if (machine.has_augmentation_data)
        dwarf_cursor_block(&function);

    if (!run_until(&machine, common, pc))
        return false;
    machine.initial = row->state;
    return run_until(&machine, function, pc);
}
