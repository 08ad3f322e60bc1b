// Reads on from the call for a few instructions, along the way that a result other than NULL takes,
// and keeps track of the registers and the stack slots that hold it.
#include "record/linux/snapshot/types/result_variables.h"

#include <Zydis/Zydis.h>

enum { MOST_INSTRUCTIONS = 48, MOST_SLOTS = 4 };
// DWARF's numbers. A call preserves %rbx, %rbp and %r12 to %r15.
enum { RAX = 0, RBP = 6, RSP = 7, NO_REGISTER = 16, PRESERVED_REGISTERS = 0xf048 };
// With a frame pointer, the caller's stack pointer is this far above it.
enum { FRAME_RECORD_BYTES = 16 };

struct slot {
    unsigned base; // A register.
    int64_t offset;
};

struct holders {
    unsigned registers; // One bit for each.
    struct slot slots[MOST_SLOTS];
    size_t slot_count;
    bool was_tested; // The flags say whether it is NULL.
};

static unsigned number_of(ZydisRegister part) {
    static const ZydisRegister IN_ORDER[NO_REGISTER] = {
        ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RBX,
        ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RSP,
        ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9,  ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11,
        ZYDIS_REGISTER_R12, ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    unsigned number = 0;
    while (number < NO_REGISTER && IN_ORDER[number] != whole)
        number++;
    return number;
}

// Its base is NO_REGISTER if the operand is no slot of this function's frame.
static struct slot slot_of(const ZydisDecodedOperand *operand) {
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
        return (struct slot){.base = NO_REGISTER};
    struct slot slot = {.base = number_of(operand->mem.base), .offset = operand->mem.disp.value};
    return slot.base == RSP || (slot.base == RBP && slot.offset < 0)
               ? slot
               : (struct slot){.base = NO_REGISTER};
}

// Returns the count if it is not among them.
static size_t find_slot(const struct holders *holders, struct slot slot) {
    size_t i = 0;
    while (i < holders->slot_count &&
           (holders->slots[i].base != slot.base || holders->slots[i].offset != slot.offset))
        i++;
    return i;
}

static bool holds(const struct holders *holders, const ZydisDecodedOperand *operand) {
    if (operand->size != 64)
        return false;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return holders->registers >> number_of(operand->reg.value) & 1;
    return find_slot(holders, slot_of(operand)) < holders->slot_count;
}

static void overwrite(struct holders *holders, const ZydisDecodedOperand *operand,
                      bool gets_result) {
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        unsigned number = number_of(operand->reg.value);
        if (number == RSP || number == RBP)
            holders->slot_count = 0;
        if (number != NO_REGISTER)
            holders->registers = (holders->registers & ~(1u << number)) | (unsigned)gets_result
                                                                              << number;
        return;
    }
    struct slot slot = slot_of(operand);
    size_t kept = 0;
    for (size_t i = 0; i < holders->slot_count; i++)
        if (holders->slots[i].base != slot.base || holders->slots[i].offset != slot.offset)
            holders->slots[kept++] = holders->slots[i];
    holders->slot_count = kept;
    if (gets_result && slot.base != NO_REGISTER && holders->slot_count < MOST_SLOTS)
        holders->slots[holders->slot_count++] = slot;
}

static bool is_held_in(const struct holders *holders, const struct local_variable *variable) {
    if (variable->place == VARIABLE_IN_REGISTER)
        return variable->register_number < NO_REGISTER &&
               holders->registers >> variable->register_number & 1;
    struct slot slot = {.base = variable->register_number, .offset = variable->offset};
    if (variable->place == VARIABLE_FROM_CALLER)
        slot = (struct slot){.base = RBP, .offset = variable->offset + FRAME_RECORD_BYTES};
    return find_slot(holders, slot) < holders->slot_count;
}

static void add_variables(struct result_types *found, struct process_types *types,
                          const struct holders *holders, uint64_t code_addr) {
    CLEANUP(array_cleanup) local_variables variables = {0};
    process_types_locals(types, code_addr + 1, &variables);
    array_each (variable, &variables) {
        if (variable->type->kind != TYPE_POINTER || !is_held_in(holders, variable))
            continue;
        const struct data_type *target = process_types_target(types, variable->type);
        // What is passed to an inlined function as bytes may be anything.
        bool is_news = target && !(variable->is_parameter && target->kind == TYPE_SCALAR);
        for (size_t i = 0; is_news && i < found->count; i++)
            is_news = !data_type_equal(found->items[i], target);
        if (is_news && found->count < MOST_RESULT_TYPES)
            found->items[found->count++] = target;
    }
}

// Returns the address of the next instruction, or 0 where the way is not certain.
static uint64_t execute(struct holders *holders, const ZydisDecodedInstruction *instruction,
                        const ZydisDecodedOperand *operands, uint64_t address) {
    uint64_t next_addr = address + instruction->length;
    ZydisMnemonic mnemonic = instruction->mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_CALL) {
        holders->registers &= PRESERVED_REGISTERS;
        holders->was_tested = false;
        return next_addr;
    }
    if (mnemonic == ZYDIS_MNEMONIC_JZ && holders->was_tested)
        return next_addr;
    if (mnemonic == ZYDIS_MNEMONIC_JMP || (mnemonic == ZYDIS_MNEMONIC_JNZ && holders->was_tested))
        return operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE
                   ? next_addr + operands[0].imm.value.u
                   : 0;
    if (instruction->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE || mnemonic == ZYDIS_MNEMONIC_UD2 ||
        mnemonic == ZYDIS_MNEMONIC_INT3)
        return 0;
    if (instruction->cpu_flags && instruction->cpu_flags->modified)
        holders->was_tested =
            (mnemonic == ZYDIS_MNEMONIC_TEST && holds(holders, &operands[0]) &&
             holds(holders, &operands[1])) ||
            (mnemonic == ZYDIS_MNEMONIC_CMP && holds(holders, &operands[0]) &&
             operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.u == 0);
    bool copies_result = mnemonic == ZYDIS_MNEMONIC_MOV && holds(holders, &operands[1]);
    for (size_t i = 0; i < instruction->operand_count; i++)
        if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            overwrite(holders, &operands[i], copies_result && i == 0);
    return next_addr;
}

struct result_types result_types_at(struct process_types *types,
                                    const struct process_memory *memory, uint64_t return_addr) {
    struct result_types found = {0};
    struct holders holders = {.registers = 1u << RAX};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    bool has_moved = true;
    uint64_t address = return_addr;
    for (int i = 0; i < MOST_INSTRUCTIONS && address && (holders.registers || holders.slot_count);
         i++) {
        if (has_moved)
            add_variables(&found, types, &holders, address);
        uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
        ZydisDecodedInstruction instruction;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        process_memory_read(memory, address, code, sizeof code);
        if (!ZYAN_SUCCESS(
                ZydisDecoderDecodeFull(&decoder, code, sizeof code, &instruction, operands)))
            break;
        found.is_returned =
            instruction.mnemonic == ZYDIS_MNEMONIC_RET && holders.registers >> RAX & 1;
        // A variable's place may begin only at the instruction that first uses it.
        has_moved = !found.count ||
                    (instruction.mnemonic == ZYDIS_MNEMONIC_MOV && holds(&holders, &operands[1]));
        address = execute(&holders, &instruction, operands, address);
    }
    return found;
}
