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

// Up to the end of the readable segment that holds the address. Empty and failed if none does.
static inline struct dwarf_cursor segments_bytes_from(struct segments segments, uintptr_t address) {
    for (size_t i = 0; address && i < segments.count; i++) {
        const ElfW(Phdr) *header = &segments.headers[i];
        uintptr_t start_addr = segments.load_bias + header->p_vaddr;
        if (header->p_type == PT_LOAD && header->p_flags & PF_R &&
            address - start_addr < header->p_filesz)
            return (struct dwarf_cursor){.next = (const uint8_t *)address,
                                         .end = (const uint8_t *)(start_addr + header->p_filesz)};
    }
    static const uint8_t nothing;
    return (struct dwarf_cursor){.next = &nothing, .end = &nothing, .failed = true};
}
