#include "runtime/linux/modules/module_record.h"

#include "runtime/hooks/linux/allocators.h"
#include "runtime/hooks/linux/libc_aliases.h"
#include "runtime/linux/modules/loader.h"
#include "runtime/linux/os.h"
#include "runtime/linux/variant.h"
#include "wire/lack_kinds.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

static size_t round_up(size_t size, size_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

static void find_build_id(uintptr_t address, const ElfW(Phdr) * header,
                          struct module_layout *layout) {
    struct dwarf_cursor bytes = segments_bytes_from(layout->segments, address);
    const uint8_t *notes = dwarf_cursor_take(&bytes, header->p_memsz).next;
    if (bytes.failed)
        return;
    size_t alignment = header->p_align == 8 ? 8 : 4;
    for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= header->p_memsz;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + offset);
        size_t data_offset = round_up(offset + sizeof *note + note->n_namesz, alignment);
        offset = round_up(data_offset + note->n_descsz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && data_offset + note->n_descsz <= header->p_memsz &&
            note->n_descsz <= WIRE_MAX_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0) {
            layout->build_id = notes + data_offset;
            layout->build_id_size = note->n_descsz;
        }
    }
}

struct module_layout module_layout_of(const struct link_map *link) {
    struct module_layout layout = {0};
    const ElfW(Phdr) * headers;
    size_t count = loader_program_headers(link, &headers);
    layout.segments =
        (struct segments){.headers = headers, .count = count, .load_bias = link->l_addr};
    for (size_t i = 0; i < count; i++) {
        uintptr_t address = link->l_addr + headers[i].p_vaddr;
        if (headers[i].p_type == PT_LOAD) {
            if (!layout.end_addr)
                layout.start_addr = address;
            layout.end_addr = address + headers[i].p_memsz;
            if (headers[i].p_flags & PF_X) {
                layout.code_addr = address;
                layout.code_size_bytes = headers[i].p_memsz;
            }
        } else if (headers[i].p_type == PT_NOTE) {
            find_build_id(address, &headers[i], &layout);
        }
    }
    return layout;
}

// Absolute, because the program may change directory before the recorder reads the record.
static size_t write_path(const struct link_map *link, uintptr_t start_addr,
                         char path[WIRE_MAX_PATH]) {
    const char *name = link->l_name;
    if (link == loader_first_module()) {
        bool started_by_loader =
            getauxval(AT_BASE) == 0 && (loader_state().module || loader_is_musl());
        long length = SYSCALL(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)path,
                              WIRE_MAX_PATH - 1);
        if (length > 0 && !started_by_loader)
            return (size_t)length;
        if (!started_by_loader)
            name = (const char *)getauxval(AT_EXECFN);
        else if (!loader_is_musl())
            name = *(char **)loader_find(link, "program_invocation_name").address;
    }
    size_t length = 0;
    bool is_vdso = start_addr == getauxval(AT_SYSINFO_EHDR);
    if (name[0] != '/' && !is_vdso) {
        long size = SYSCALL(SYS_getcwd, (long)path, WIRE_MAX_PATH - 1);
        if (size > 0) {
            length = (size_t)size;
            path[length - 1] = '/';
        }
    }
    size_t name_length = strnlen(name, WIRE_MAX_PATH - 1 - length);
    memcpy(path + length, name, name_length);
    return length + name_length;
}

void module_describe(const struct link_map *link, const struct module_layout *layout,
                     struct wire_module *module, char path[WIRE_MAX_PATH]) {
    *module =
        (struct wire_module){.start_addr = layout->start_addr,
                             .end_addr = layout->end_addr,
                             .load_bias = link->l_addr,
                             .is_runtime = VARIANT_IS_PRELOADED && link == loader_own_module(),
                             .build_id_size = layout->build_id_size};
    if (layout->build_id)
        memcpy(module->build_id, layout->build_id, layout->build_id_size);
    int saved_errno = errno; // getauxval() sets it for a missing entry.
    size_t path_length = write_path(link, layout->start_addr, path);
    errno = saved_errno;
    path[path_length] = '\0';
}

static void warn_of_missed_calls(struct ring_writer *writer, const char *path, const char *relation,
                                 const char *function, const char *remedy) {
    enum { MOST_NAME_BYTES = 128, MOST_OTHER_BYTES = 256 };
    static char text[WIRE_MAX_PATH + MOST_NAME_BYTES + MOST_OTHER_BYTES];
    char *end = stpcpy(stpcpy(text, path), relation);
    size_t name_length = strnlen(function, MOST_NAME_BYTES);
    memcpy(end, function, name_length);
    stpcpy(stpcpy(end + name_length, ", are not recorded; "), remedy);
    struct notice warning = notice_of_lack(LACK_ALLOCATOR, text);
    ring_writer_put(writer, &warning);
}

const char *module_record_load(struct ring_writer *writer, const struct link_map *link,
                               const struct module_layout *layout) {
    static char path[WIRE_MAX_PATH]; // Too large for a small stack.
    struct wire_module module;
    module_describe(link, layout, &module, path);
    ring_writer_put(writer, &(struct notice){.kind = WIRE_MODULE_LOAD,
                                             .need = RECORD_REQUIRED,
                                             .fields = &module,
                                             .texts = {{.start = path, .length = strlen(path)}}});
    static const char DEFINES[] = " is an allocator whose own functions, such as ";
    const char *missed = link == loader_first_module() ? NULL : hooks_allocators_missed(link);
    if (missed && tracer.records_malloc && !tracer.pool->patches.is_served)
        warn_of_missed_calls(writer, path, DEFINES, missed, "link or preload it to see them");
    const char *unknown = hooks_allocators_unknown(link);
    if (unknown && tracer.records_malloc)
        warn_of_missed_calls(writer, path, DEFINES, unknown, "a newer memtrace may know them");
    const char *alias = tracer.records_malloc ? hooks_libc_aliases_missed(link) : NULL;
    if (alias)
        warn_of_missed_calls(writer, path,
                             " goes past the program's malloc, and its calls, such as those of ",
                             alias, "call the function by its standard name");
    return path;
}

void module_record_unload(struct ring_writer *writer, uintptr_t start_addr) {
    struct wire_address start = {.address = start_addr};
    ring_writer_put(
        writer,
        &(struct notice){.kind = WIRE_MODULE_UNLOAD, .need = RECORD_REQUIRED, .fields = &start});
}
