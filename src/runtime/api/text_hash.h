// Scopes and script functions are known by a hash of their texts.
#pragma once

#include "wire/notice.h"

static inline uint64_t text_hash_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9u;
    return hash ^ hash >> 29;
}

static inline uint64_t text_hash_add(uint64_t hash, struct text text) {
    uint64_t word;
    size_t done = 0;
    for (; done + sizeof word <= text.length; done += sizeof word) {
        memcpy(&word, text.start + done, sizeof word);
        hash = text_hash_mix(hash, word);
    }
    for (word = text.length & 0xff; done < text.length; done++)
        word = word << 8 | (unsigned char)text.start[done];
    return text_hash_mix(text_hash_mix(hash, word), text.length);
}
