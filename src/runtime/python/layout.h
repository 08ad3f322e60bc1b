// Where one version of CPython keeps what the runtime reads. layout_table.c has a row for each
// version, which scripts/python_layouts.py makes from that version's headers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// All but the first two, the masks and the owner are offsets or sizes in bytes. One that a version
// does not have is 0.
struct python_layout {
    uint8_t minor_version;
    bool is_free_threaded;

    // In _PyRuntime. From 3.13 these move between patch releases, so the row says where in
    // _PyRuntime their offsets are stored.
    uint16_t runtime_finalizing, runtime_interpreters;

    uint16_t thread_frame;  // The innermost frame, unless the version keeps it in a C frame.
    uint16_t thread_cframe; // 3.10 to 3.12 have one of those in each call of the eval loop.
    uint16_t thread_ident;
    uint16_t cframe_previous, cframe_frame;

    uint16_t frame_previous, frame_code;
    uint16_t frame_instruction; // An int up to 3.10, and then a pointer.
    uint16_t frame_owner, frame_bytecode_index;
    uint16_t frame_is_entry; // 3.11 has this flag where later versions have a frame.
    // The end of a caller's values: up to 3.13 an index into the locals, and then a pointer. Only
    // for the versions whose calls chain_hash.c can rely on.
    uint16_t frame_stack_top, frame_locals;
    uint16_t frame_object_bytes;
    uint8_t owner_entry; // This and any higher owner mark where C called the eval loop.

    uint16_t code_name, code_file, code_first_line, code_line_table;
    uint16_t code_first_traceable, code_bytecode;
    uint16_t code_bytecode_copies, copies_entries; // One for each thread.
    uint16_t code_object_bytes;

    uint16_t object_references, object_type, object_length;
    uint16_t type_name, type_object_bytes, type_dealloc, type_flags;
    uint16_t bytes_data;
    uint16_t string_length, string_state, string_ascii_data, string_data;
    uint32_t string_kind_mask, string_compact_mask, string_ascii_mask;
};

extern const struct python_layout PYTHON_LAYOUTS[];
extern const size_t PYTHON_LAYOUT_COUNT;

static inline uintptr_t python_word(uintptr_t object, size_t offset) {
    return *(const volatile uintptr_t *)(object + offset);
}

static inline uint8_t python_byte(uintptr_t object, size_t offset) {
    return *(const volatile uint8_t *)(object + offset);
}

static inline int32_t python_int(uintptr_t object, size_t offset) {
    return *(const volatile int32_t *)(object + offset);
}
