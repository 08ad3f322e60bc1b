// Reduces a function's unwind codes to a rule. Microsoft's "x64 exception handling" specifies them.
#include "runtime/unwind/unwind_rules.h"
#include "wire/windows/win32.h"

#include <string.h>

enum operation {
    PUSH,
    ALLOCATE_LARGE,
    ALLOCATE_SMALL,
    SET_FRAME,
    SAVE,
    SAVE_FAR,
    EPILOGUE,
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR,
};

enum { RBP = 5, IS_CHAINED = 4, MOST_LINKS = 32, WORD_BYTES = 8 };

// Version 2 only adds codes that say where the epilogues are. A later one may mean anything.
enum { VERSION_MASK = 7, FIRST_VERSION = 1, VERSION_WITH_EPILOGUES = 2 };

struct unwind_info {
    uint8_t version_and_flags, prologue_bytes, code_count, frame;
    uint8_t codes[][2]; // Where in the prologue; the operation, and its operand above.
};

// Undoes a prologue, counting from the stack pointer or, once that is set from it, the frame
// register.
struct undoing {
    bool is_from_frame;
    int64_t position;
    bool has_saved_frame;
    int64_t saved_frame_position;
};

static int64_t read_operand(const uint8_t *code, size_t slots) {
    uint32_t value = 0;
    memcpy(&value, code + 2, 2 * slots);
    return slots == 1 ? (int64_t)value * WORD_BYTES : value;
}

static size_t extra_slots(unsigned operation, unsigned operand) {
    return operation == ALLOCATE_LARGE                             ? 1 + (operand != 0)
           : operation == SAVE || operation == SAVE_VECTOR         ? 1
           : operation == SAVE_FAR || operation == SAVE_VECTOR_FAR ? 2
                                                                   : 0;
}

static void note_saved(struct undoing *undoing, unsigned saved_register, int64_t position) {
    if (saved_register != RBP)
        return;
    undoing->has_saved_frame = true;
    undoing->saved_frame_position = position;
}

// False for what a rule cannot say.
static bool undo(struct undoing *undoing, const struct unwind_info *info) {
    unsigned version = info->version_and_flags & VERSION_MASK;
    if (version != FIRST_VERSION && version != VERSION_WITH_EPILOGUES)
        return false;
    int64_t base = info->frame & 0xf ? -(int64_t)(info->frame >> 4) * 16 : undoing->position;
    for (size_t i = 0; i < info->code_count; i++) {
        const uint8_t *code = info->codes[i];
        unsigned operation = code[1] & 0xf, operand = code[1] >> 4;
        size_t slots = extra_slots(operation, operand);
        if (operation == PUSH) {
            // After the frame register is set, it would lie at an unknown distance from that.
            if (operand == RBP && info->frame & 0xf && !undoing->is_from_frame)
                return false;
            note_saved(undoing, operand, undoing->position);
            undoing->position += WORD_BYTES;
        } else if (operation == ALLOCATE_LARGE || operation == ALLOCATE_SMALL) {
            undoing->position +=
                slots ? read_operand(code, slots) : (int64_t)(operand + 1) * WORD_BYTES;
        } else if (operation == SET_FRAME && (info->frame & 0xf) == RBP) {
            undoing->is_from_frame = true;
            undoing->position = base;
        } else if (operation == SAVE || operation == SAVE_FAR) {
            note_saved(undoing, operand, base + read_operand(code, slots));
        } else if (operation == EPILOGUE) {
            if (version != VERSION_WITH_EPILOGUES)
                return false;
        } else if (operation != SAVE_VECTOR && operation != SAVE_VECTOR_FAR) {
            return false;
        }
        i += slots;
    }
    return true;
}

static struct rule reduce(uintptr_t image, const RUNTIME_FUNCTION *function,
                          uintptr_t return_addr) {
    struct undoing undoing = {0};
    for (size_t links = 0; links < MOST_LINKS && function->UnwindData % 2 == 0; links++) {
        const struct unwind_info *info = (const void *)(image + function->UnwindData);
        bool is_in_prologue =
            links == 0 && return_addr - image - function->BeginAddress < info->prologue_bytes;
        if (is_in_prologue || !undo(&undoing, info))
            break;
        if (!(info->version_and_flags >> 3 & IS_CHAINED))
            return rule_make(
                undoing.is_from_frame ? RULE_FROM_FRAME : RULE_FROM_STACK,
                undoing.position + WORD_BYTES,
                undoing.has_saved_frame ? undoing.position - undoing.saved_frame_position : 0, 0);
        function = (const void *)info->codes[(info->code_count + 1) / 2 * 2];
    }
    return (struct rule){.kind = RULE_NEEDS_STATE};
}

bool rule_learn(uintptr_t return_addr, struct rule *rule) {
    DWORD64 image;
    void *module = NULL;
    const RUNTIME_FUNCTION *function = RtlLookupFunctionEntry(return_addr, &image, NULL);
    if (function)
        *rule = reduce(image, function, return_addr);
    // Generated code can come and go without our hearing of it.
    return RtlPcToFileHeader((void *)return_addr, &module) != NULL;
}
