// Which bytes of a loaded module may be read. A program runs well with tables that point nowhere,
// as after `strip -R .eh_frame`, so it must also run well with us reading them.
#pragma once

#include "wire/linux/dwarf_cursor.h"

#include <link.h>

struct segments {
    const ElfW(Phdr) * headers;
    size_t count;
    uintptr_t load_bias;
};

// Of the readable segment that holds the address, or NULL.
static inline const ElfW(Phdr) * segments_header_at(struct segments segments, uintptr_t address) {
    for (size_t i = 0; address && i < segments.count; i++) {
        const ElfW(Phdr) *header = &segments.headers[i];
        if (header->p_type == PT_LOAD && header->p_flags & PF_R &&
            address - (segments.load_bias + header->p_vaddr) < header->p_filesz)
            return header;
    }
    return NULL;
}

// Up to the end of that segment. Empty and failed if there is none.
static inline struct dwarf_cursor segments_bytes_from(struct segments segments, uintptr_t address) {
    static const uint8_t nothing;
    const ElfW(Phdr) *header = segments_header_at(segments, address);
    if (!header)
        return (struct dwarf_cursor){.next = &nothing, .end = &nothing, .failed = true};
    uintptr_t end_addr = segments.load_bias + header->p_vaddr + header->p_filesz;
    return (struct dwarf_cursor){.next = (const uint8_t *)address,
                                 .end = (const uint8_t *)end_addr};
}
