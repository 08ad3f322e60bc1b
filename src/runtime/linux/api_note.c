#include "runtime/linux/api_note.h"

#include "runtime/linux/modules/loader.h"

#include <string.h>

// As library/start.c writes it.
enum { NOTE_TYPE = 0x4d54, NOTE_ALIGNMENT = 4 };

struct note {
    ElfW(Nhdr) header;
    char name[12];
    int32_t distance; // From here to the table.
};

const struct runtime_calls *api_note_table(void) {
    const struct link_map *executable = loader_first_module();
    const ElfW(Phdr) * headers;
    for (size_t i = 0, count = loader_program_headers(executable, &headers); i < count; i++) {
        const char *start = (const char *)(executable->l_addr + headers[i].p_vaddr);
        for (size_t at = 0;
             headers[i].p_type == PT_NOTE && at + sizeof(struct note) <= headers[i].p_memsz;
             at += NOTE_ALIGNMENT) {
            const struct note *note = (const struct note *)(start + at);
            if (note->header.n_type == NOTE_TYPE && strcmp(note->name, "memtrace") == 0)
                return (const struct runtime_calls *)((const char *)&note->distance +
                                                      note->distance);
        }
    }
    return NULL;
}
