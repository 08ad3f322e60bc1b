#include "record/linux/snapshot/process/found_modules.h"

#include "base/os/file.h"
#include "record/linux/snapshot/process/module_headers.h"
#include "record/linux/snapshot/process/proc_threads.h"

#include <link.h>
#include <string.h>
#include <unistd.h>

enum { MOST_NOTE_BYTES = 1024, NOTE_ALIGNMENT = 4 };

static size_t padded(size_t size_bytes) {
    return (size_bytes + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT;
}

static void read_build_id(struct wire_module *module, const struct process_memory *memory,
                          const Elf64_Phdr *header) {
    uint64_t address = module->load_bias + header->p_vaddr;
    for (uint64_t end = address + min_u64(header->p_memsz, MOST_NOTE_BYTES); address < end;) {
        struct {
            Elf64_Nhdr head;
            char owner[sizeof ELF_NOTE_GNU];
        } note;
        process_memory_read(memory, address, &note, sizeof note);
        if (note.head.n_type == NT_GNU_BUILD_ID && note.head.n_descsz <= WIRE_MAX_BUILD_ID &&
            memcmp(note.owner, ELF_NOTE_GNU, sizeof note.owner) == 0) {
            module->build_id_size = note.head.n_descsz;
            process_memory_read(memory, address + sizeof note, module->build_id,
                                note.head.n_descsz);
        }
        address += sizeof note.head + padded(note.head.n_namesz) + padded(note.head.n_descsz);
    }
}

static void load(struct address_space *space, const struct process_memory *memory,
                 const struct target_module *found) {
    const struct memory_area *area = process_memory_area(memory, found->start);
    size_t length = strlen(area->name) - (memory_area_is_deleted(area) ? strlen(" (deleted)") : 0);
    CLEANUP(memory_cleanup) char *path = memory_format("%.*s", (int)length, area->name);
    // The runtime stays in a process after `record --pid` has left.
    struct wire_module module = {.start_addr = found->start,
                                 .end_addr = found->end,
                                 .load_bias = found->bias,
                                 .is_runtime = strstr(path, "/libmemtrace") ||
                                               strstr(path, "/memfd:memtrace")};
    struct module_headers headers;
    module_headers_read(&headers, memory, &(struct loaded_module){.start_addr = found->start});
    array_each (header, &headers)
        if (header->p_type == PT_NOTE)
            read_build_id(&module, memory, header);
    address_space_load(space, &module, path);
}

// A thread's variables are listed in the loader's order. A static program has no such list.
void found_modules_load(struct address_space *space, const struct target *target) {
    const struct process_memory *memory = &target->memory;
    CLEANUP(memory_cleanup) bool *is_loaded = memory_zeroed(target->modules.count, sizeof(bool));
    uint64_t debug_addr = target_symbol_in(target, target_definer(target, "_r_debug"), "_r_debug");
    uint64_t entry_addr =
        debug_addr ? process_memory_word(memory, debug_addr + offsetof(struct r_debug, r_map)) : 0;
    // One more than the modules, for the kernel's own.
    for (size_t step = 0; entry_addr && step <= target->modules.count; step++) {
        struct link_map entry;
        process_memory_read(memory, entry_addr, &entry, sizeof entry);
        const struct target_module *module = target_module_at(target, (uintptr_t)entry.l_ld);
        if (module && !is_loaded[module - target->modules.items]) {
            is_loaded[module - target->modules.items] = true;
            load(space, memory, module);
        }
        entry_addr = (uintptr_t)entry.l_next;
    }
    array_each (module, &target->modules)
        if (!is_loaded[module - target->modules.items])
            load(space, memory, module);
    // No unwinder of ours runs in this process, so its tables are not resident on our account.
    range_map_clear(&space->unwind_pages, 0, UINT64_MAX);
}

uint64_t found_modules_executable_addr(const struct target *target) {
    const struct memory_areas *areas = &target->memory.areas;
    CLEANUP(fd_cleanup) int fd = proc_open_of_thread(areas->pid, areas->tid, "auxv");
    for (Elf64_auxv_t entry; read(fd, &entry, sizeof entry) == sizeof entry;)
        if (entry.a_type == AT_PHDR)
            return entry.a_un.a_val;
    return 0;
}
