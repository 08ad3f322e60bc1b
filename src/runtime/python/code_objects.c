#include "runtime/python/code_objects.h"

#include "runtime/linux/os.h"
#include "runtime/python/interpreter.h"
#include "runtime/python/line_table.h"
#include "runtime/script/script_stack.h"

enum { FUNCTION_SLOTS = 1 << 16, FUNCTION_PROBES = 16, INSTRUCTION_BYTES = 2 };

// The low bit of a slot says that the function's definition has been published.
static const uint64_t IS_DEFINED = 1;

struct python_code_cache *python_code_cache;

// Hashes of names and files. A function's number is its slot, so code that is compiled again and
// again keeps one number. Functions that find no slot get numbers above these.
static _Atomic uint64_t *function_slots;
static _Atomic uint32_t unslotted_count;
static void (*destroy_code)(uintptr_t code);

static void note_death(uintptr_t code) {
    atomic_fetch_add_explicit(python_deaths_at(code), 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&python_code_cache->death_count, 1, memory_order_relaxed);
    destroy_code(code);
}

bool python_code_start(void) {
    if (!python_code_cache)
        python_code_cache = system_map(sizeof *python_code_cache);
    if (!function_slots)
        function_slots = system_map(FUNCTION_SLOTS * sizeof *function_slots);
    if (!python_code_cache || !function_slots)
        return false;
    void (**destructor)(uintptr_t) = (void *)(python.code_type + python.layout.type_dealloc);
    // An earlier recording's wrapper may be in place, perhaps under another tool's.
    if (!destroy_code || address_range_holds(python.extent, (uintptr_t)*destructor)) {
        destroy_code = *destructor;
        __atomic_store_n(destructor, note_death, __ATOMIC_RELEASE);
    }
    return true;
}

void python_code_forget_all(void) {
    if (!python_code_cache || !function_slots)
        return;
    // This changes every key.
    for (size_t i = 0; i < 1 << PYTHON_DEATH_BITS; i++)
        atomic_fetch_add_explicit(&python_code_cache->deaths[i], 1, memory_order_relaxed);
    atomic_fetch_add(&python_code_cache->death_count, 1);
    // Only those in use, so that a forked child copies no more pages than it must.
    for (size_t i = 0; i < FUNCTION_SLOTS; i++)
        if (atomic_load_explicit(&function_slots[i], memory_order_relaxed))
            atomic_store_explicit(&function_slots[i], 0, memory_order_relaxed);
}

// Returns its end. Python keeps each byte of a path that is not UTF-8 as a lone surrogate.
static char *put_character(char *out, uint32_t character) {
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *out++ = (char)(character ? character : '?');
        return out;
    }
    unsigned following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80u >> following | character >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (character >> 6 * following & 0x3f));
    return out;
}

// As much of a str as fits, in UTF-8.
static struct text read_string(uintptr_t string, char *buffer, size_t capacity) {
    enum { LONGEST_CHARACTER = 4 };
    const struct python_layout *layout = &python.layout;
    uint32_t state = (uint32_t)python_int(string, layout->string_state);
    uint32_t width =
        (state & layout->string_kind_mask) >> count_trailing_zeros(layout->string_kind_mask);
    uintptr_t data = string + layout->string_data;
    if (!(state & layout->string_compact_mask))
        data = python_word(data, 0);
    else if (state & layout->string_ascii_mask)
        data = string + layout->string_ascii_data;
    size_t length = data ? python_word(string, layout->string_length) : 0;
    char *out = buffer;
    for (size_t i = 0; i < length && out + LONGEST_CHARACTER < buffer + capacity; i++)
        out = put_character(out, width == 1   ? ((const uint8_t *)data)[i]
                                 : width == 2 ? ((const uint16_t *)data)[i]
                                              : ((const uint32_t *)data)[i]);
    return (struct text){.start = buffer, .length = (size_t)(out - buffer)};
}

static uint64_t hash_text(uint64_t hash, struct text text) {
    for (size_t i = 0; i < text.length; i++)
        hash = (hash ^ (uint8_t)text.start[i]) * 0x100000001b3u;
    hash = (hash ^ hash >> 32 ^ text.length) * 0xbf58476d1ce4e5b9u;
    return hash ^ hash >> 29;
}

// NULL when there is none to be had.
static _Atomic uint64_t *claim_slot(uint64_t hash) {
    for (size_t probe = 0; probe < FUNCTION_PROBES; probe++) {
        _Atomic uint64_t *slot = &function_slots[((hash >> 32) + probe) % FUNCTION_SLOTS];
        uint64_t held = 0;
        if (atomic_compare_exchange_strong(slot, &held, hash) || (held & ~IS_DEFINED) == hash)
            return slot;
    }
    return NULL;
}

static uint32_t function_number(struct ring_writer *writer, struct python_texts *texts,
                                uintptr_t code) {
    const struct python_layout *layout = &python.layout;
    struct text name =
        read_string(python_word(code, layout->code_name), texts->name, sizeof texts->name);
    struct text file =
        read_string(python_word(code, layout->code_file), texts->file, sizeof texts->file);
    _Atomic uint64_t *slot = claim_slot(hash_text(hash_text(1, name), file) & ~IS_DEFINED);
    uint32_t number = slot ? (uint32_t)(slot - function_slots)
                           : FUNCTION_SLOTS + atomic_fetch_add(&unslotted_count, 1) %
                                                  (SCRIPT_FIRST_API_FUNCTION - FUNCTION_SLOTS);
    // Two threads may both define it, which does no harm.
    if (slot && atomic_load(slot) & IS_DEFINED)
        return number;
    ring_writer_put(writer,
                    &(struct notice){.kind = WIRE_SCRIPT_FUNCTION,
                                     .need = RECORD_REQUIRED,
                                     .fields = &(struct wire_script_function){.number = number},
                                     .texts = {text_of("python", WIRE_MAX_TEXT), name, file}});
    if (slot)
        atomic_fetch_or(slot, IS_DEFINED);
    return number;
}

// Negative before the first instruction.
static intptr_t offset_in_bytecode(uintptr_t frame, struct python_position position) {
    const struct python_layout *layout = &python.layout;
    if (layout->minor_version <= 10)
        return (intptr_t)position.instruction *
               (layout->minor_version == 9 ? 1 : INSTRUCTION_BYTES);
    uintptr_t bytecode = position.code + layout->code_bytecode;
    if (layout->code_bytecode_copies) {
        uintptr_t copies = python_word(position.code, layout->code_bytecode_copies);
        size_t index = (size_t)python_int(frame, layout->frame_bytecode_index);
        bytecode = python_word(copies + layout->copies_entries, index * sizeof(uintptr_t));
    }
    return (intptr_t)(position.instruction - bytecode);
}

// Early releases of 3.11 destroy the code of a frame that is still the current one. Its count is
// then 0. Free-threaded builds count in two places, and have no such fault.
static bool is_live_code(uintptr_t code) {
    const struct python_layout *layout = &python.layout;
    return os_is_readable(code + layout->object_type) &&
           python_word(code, layout->object_type) == python.code_type &&
           (layout->is_free_threaded || python_word(code, layout->object_references));
}

// What a function does before its first line, such as making its generator, is its caller's doing.
static bool has_begun(uintptr_t code, intptr_t offset_bytes) {
    size_t member = python.layout.code_first_traceable;
    return !member || offset_bytes >= (intptr_t)python_int(code, member) * INSTRUCTION_BYTES;
}

bool python_frame_has_begun(uintptr_t frame) {
    struct python_position position = python_position_of(frame);
    return has_begun(position.code, offset_in_bytecode(frame, position));
}

static uint32_t line_at(uintptr_t code, intptr_t offset_bytes) {
    const struct python_layout *layout = &python.layout;
    uintptr_t bytes = python_word(code, layout->code_line_table);
    struct python_line_table table = {.minor_version = layout->minor_version,
                                      .bytes = (const uint8_t *)(bytes + layout->bytes_data),
                                      .size_bytes = python_word(bytes, layout->object_length),
                                      .first_line =
                                          (uint32_t)python_int(code, layout->code_first_line)};
    return offset_bytes < 0 ? table.first_line : python_line_at(table, (size_t)offset_bytes);
}

SLOW_PATH uint64_t python_code_find_word(struct ring_writer *writer, struct python_texts *texts,
                                         uintptr_t frame, struct python_position position) {
    if (!is_live_code(position.code))
        return 0;
    intptr_t offset_bytes = offset_in_bytecode(frame, position);
    uint64_t word = 0;
    if (has_begun(position.code, offset_bytes))
        word = wire_script_frame(function_number(writer, texts, position.code),
                                 line_at(position.code, offset_bytes));
    uint64_t key = python_position_key(position);
    struct python_cached_word *cached = python_cached_word(key);
    atomic_store_explicit(&cached->check, key ^ word, memory_order_relaxed);
    atomic_store_explicit(&cached->word, word, memory_order_release);
    return word;
}
