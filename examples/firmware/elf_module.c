// memtrace_port_module for firmware that is one ELF file. Link with -Wl,--build-id, and put this
// among the sections in flash, so that memtrace never takes names from another build:
//
//   .note.gnu.build-id : { memtrace_build_id_note = .; KEEP(*(.note.gnu.build-id)) } >FLASH
#include <memtrace/port.h>

// Where the file is on the PC. memtrace also looks for its name in each --symbol-path.
#ifndef MEMTRACE_ELF_PATH
#define MEMTRACE_ELF_PATH "firmware.elf"
#endif

struct build_id_note {
    uint32_t name_bytes, id_bytes, type;
    char name[4];
    uint8_t id[];
};

extern const struct build_id_note memtrace_build_id_note;

int memtrace_port_module(size_t index, struct memtrace_port_module *module) {
    // Code may run from flash and from RAM, so it has all addresses.
    *module = (struct memtrace_port_module){.path = MEMTRACE_ELF_PATH,
                                            .end = UINTPTR_MAX,
                                            .build_id = memtrace_build_id_note.id,
                                            .build_id_size = memtrace_build_id_note.id_bytes};
    return index == 0;
}
