#include "runtime/linux/static_program.h"

#include <string.h>

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
#pragma weak _DYNAMIC

static struct static_start program;
static struct link_map executable, runtime, vdso;
static struct static_symbol thread_maker;

static struct static_symbol find_symbol(const char *name) {
    for (size_t i = 0; i < STATIC_SYMBOL_COUNT; i++)
        if (strcmp(STATIC_SYMBOL_NAMES[i], name) == 0)
            return program.symbols[i];
    return (struct static_symbol){0};
}

static void describe_vdso(void) {
    uintptr_t start_addr = static_program_auxiliary_value(AT_SYSINFO_EHDR);
    const ElfW(Ehdr) *elf = (const ElfW(Ehdr) *)start_addr;
    if (!elf)
        return;
    vdso = (struct link_map){.l_name = "linux-vdso.so.1", .l_prev = &runtime};
    const ElfW(Phdr) *headers = (const ElfW(Phdr) *)(start_addr + elf->e_phoff);
    for (const ElfW(Phdr) *header = headers; header < headers + elf->e_phnum; header++) {
        if (header->p_type != PT_DYNAMIC)
            continue;
        // Its file is mapped whole.
        vdso.l_ld = (ElfW(Dyn) *)(start_addr + header->p_offset);
        vdso.l_addr = (uintptr_t)vdso.l_ld - header->p_vaddr;
        runtime.l_next = &vdso;
    }
}

void static_program_describe(const struct static_start *given) {
    program = *given;
    executable = (struct link_map){.l_addr = program.load_bias, .l_name = "", .l_next = &runtime};
    runtime = (struct link_map){.l_addr = (uintptr_t)&__ehdr_start,
                                .l_name = program.runtime_path,
                                .l_ld = _DYNAMIC,
                                .l_prev = &executable};
    describe_vdso();
    thread_maker = find_symbol("pthread_create");
}

bool static_program_is_running(void) {
    return program.auxiliary_vector_addr != 0;
}

const struct link_map *static_program_modules(void) {
    return &executable;
}

void *static_program_symbol(const char *name) {
    return (void *)find_symbol(name).address;
}

bool static_program_makes_thread_at(uintptr_t code_addr) {
    return code_addr - thread_maker.address < thread_maker.size_bytes;
}

uintptr_t static_program_auxiliary_value(unsigned long type) {
    const ElfW(auxv_t) *entry = (const ElfW(auxv_t) *)program.auxiliary_vector_addr;
    while (entry->a_type != AT_NULL && entry->a_type != type)
        entry++;
    return entry->a_type == type ? entry->a_un.a_val : 0;
}
