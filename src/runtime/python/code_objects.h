// Turns an instruction of a code object into the word that stands for its function and its line.
//
// All threads share one cache of those, with no lock. An entry holds the word, and the word xor its
// key, so one that two threads wrote at once fits no key. A new code object often gets the address
// of one that has just died, so a key also has the count of deaths at that address.
#pragma once

#include "runtime/python/interpreter.h"
#include "runtime/write/ring_writer.h"

enum { PYTHON_CACHE_BITS = 14, PYTHON_DEATH_BITS = 12 };

struct python_code_cache {
    _Atomic uint64_t death_count; // In all.
    _Atomic uint32_t deaths[1 << PYTHON_DEATH_BITS];
    struct python_cached_word {
        _Atomic uint64_t word, check;
    } words[1 << PYTHON_CACHE_BITS];
};

extern INTERNAL struct python_code_cache *python_code_cache;

// Where a frame is in its code.
struct python_position {
    uintptr_t code;
    uintptr_t instruction; // As the frame has it.
};

ALWAYS_INLINE struct python_position python_position_of(uintptr_t frame) {
    const uintptr_t reference_tag = 3; // From 3.14 a reference to a frame's code may have one.
    const struct python_layout *layout = &python.layout;
    return (struct python_position){
        .code = python_word(frame, layout->frame_code) & ~reference_tag,
        .instruction = layout->minor_version > 10
                           ? python_word(frame, layout->frame_instruction)
                           : (uintptr_t)python_int(frame, layout->frame_instruction)};
}

// Whether the frame, whose code must be live, has reached its first line.
bool python_frame_has_begun(uintptr_t frame);

// Room for the texts of a definition, which a thread's stack may not have.
struct python_texts {
    char name[1024], file[WIRE_MAX_PATH];
};

// False when there is no memory.
bool python_code_start(void);
// For another recording, which knows no function yet.
void python_code_forget_all(void);

ALWAYS_INLINE _Atomic uint32_t *python_deaths_at(uintptr_t code) {
    return &python_code_cache->deaths[code * 0x9e3779b97f4a7c15u >> (64 - PYTHON_DEATH_BITS)];
}

// Relaxed: Python orders a death before the next use of the address.
ALWAYS_INLINE uint64_t python_position_key(struct python_position position) {
    uint64_t deaths = atomic_load_explicit(python_deaths_at(position.code), memory_order_relaxed);
    return position.code * 0xbf58476d1ce4e5b9u + position.instruction * 0x94d049bb133111ebu +
           deaths * 0xd6e8feb86659fd93u;
}

ALWAYS_INLINE struct python_cached_word *python_cached_word(uint64_t key) {
    return &python_code_cache->words[key >> (64 - PYTHON_CACHE_BITS)];
}

ALWAYS_INLINE bool python_word_is_cached(struct python_position position) {
    uint64_t key = python_position_key(position);
    const struct python_cached_word *cached = python_cached_word(key);
    return (atomic_load_explicit(&cached->check, memory_order_relaxed) ^
            atomic_load_explicit(&cached->word, memory_order_relaxed)) == key;
}

uint64_t python_code_find_word(struct ring_writer *writer, struct python_texts *texts,
                               uintptr_t frame, struct python_position position);

// 0 for a frame that Python's own tracebacks leave out. It may write the function's definition.
ALWAYS_INLINE uint64_t python_code_word(struct ring_writer *writer, struct python_texts *texts,
                                        uintptr_t frame, struct python_position position) {
    uint64_t key = python_position_key(position);
    const struct python_cached_word *cached = python_cached_word(key);
    // Acquires the definition that python_code_find_word() published before this word.
    uint64_t word = atomic_load_explicit(&cached->word, memory_order_acquire);
    if (LIKELY((atomic_load_explicit(&cached->check, memory_order_relaxed) ^ word) == key))
        return word;
    return python_code_find_word(writer, texts, frame, position);
}
