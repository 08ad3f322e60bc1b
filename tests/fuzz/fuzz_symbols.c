// Any bytes, as each part of a module that we read ourselves to find names.
#include "support.h"

#include "base/os/file.h"
#include "base/text/type_names.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/split/package_index.h"
#include "symbols/dwarf/split/split_ranges.h"
#include "symbols/elf/compression.h"
#include "symbols/elf/function_table.h"
#include "symbols/elf/memory_image.h"

#include <string.h>

enum { MOST_TRIED = 32, MOST_UNPACKED_BYTES = 1 << 16, LONGEST_SYMBOL = 200 };

static struct memory_file memory;

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    fuzz_set_up();
    memory = memory_file_create();
    return 0;
}

static void read_as_unwind_tables(struct section_bytes bytes) {
    CLEANUP(function_table_free)
    struct function_table table = {.eh_frame = bytes, .section_addr = 0x2000, .address_bytes = 8};
    function_table_start_of(&table, 0);
    for (size_t i = 0; i < min_u64(table.by_addr.ranges.count, MOST_TRIED); i++) {
        struct indexed_range function = table.by_addr.ranges.items[i];
        uint64_t start = function_table_start_of(&table, function.end - 1);
        REQUIRE(start >= function.start && start < function.end);
    }
}

// Each word of its start is tried as a unit's id, since the index holds them there.
static void read_as_package_index(struct section_bytes bytes) {
    static uint8_t section[4096];
    for (size_t at = 0; at + sizeof(uint64_t) <= min_u64(bytes.size, 256); at += sizeof(uint64_t)) {
        uint64_t id;
        memcpy(&id, bytes.data + at, sizeof id);
        struct dwarf_sections sections = {0};
        for (enum dwarf_section kind = 0; kind < DWARF_SECTION_COUNT; kind++)
            sections.bytes[kind] = (struct section_bytes){.data = section, .size = sizeof section};
        if (!package_index_select(bytes, id, &sections))
            continue;
        REQUIRE(package_index_has(bytes, id));
        for (enum dwarf_section kind = 0; kind < DWARF_SECTION_COUNT; kind++) {
            struct section_bytes part = sections.bytes[kind];
            REQUIRE(!part.size || part.data + part.size <= section + sizeof section);
        }
    }
}

static void read_as_range_lists(struct section_bytes bytes) {
    for (Dwarf_Half version = 4; version <= 5; version++) {
        struct split_ranges unit = {.addresses = bytes,
                                    .lists = bytes,
                                    .version = version,
                                    .address_bytes = bytes.size % 2 ? 4 : 8,
                                    .offset_bytes = 4};
        CLEANUP(array_cleanup) code_range_array ranges = {0};
        split_ranges_read_list(&unit, bytes.data[0], &ranges);
        REQUIRE(ranges.count <= bytes.size);
    }
}

static void read_as_compressed(struct section_bytes bytes) {
    CLEANUP(array_cleanup) byte_array from_zstd = {0};
    CLEANUP(array_cleanup) byte_array from_xz = {0};
    if (unpack_zstd(bytes.data, bytes.size, MOST_UNPACKED_BYTES, &from_zstd))
        REQUIRE(from_zstd.count <= MOST_UNPACKED_BYTES);
    if (unpack_xz(bytes.data, bytes.size, MOST_UNPACKED_BYTES, &from_xz))
        REQUIRE(from_xz.count <= MOST_UNPACKED_BYTES);
}

static void read_as_loaded_module(struct section_bytes bytes) {
    memory_file_set(&memory, bytes.data, bytes.size);
    CLEANUP(fd_cleanup) int fd = memory_image_copy(memory.fd, 0, 0);
    struct error ignored;
    CLEANUP(elf_file_cleanup)
    struct elf_file *image = fd < 0 ? NULL : elf_file_from_fd(fd, "image", &ignored);
    REQUIRE(!image || strlen(image->build_id) <= 2 * bytes.size);
}

static void read_as_symbol(struct section_bytes bytes) {
    CLEANUP(memory_cleanup)
    char *symbol =
        memory_format("%.*s", (int)min_u64(bytes.size, LONGEST_SYMBOL), (char *)bytes.data);
    CLEANUP(demangler_free) struct demangler demangler = {0};
    if (strncmp(symbol, "_Z", 2) == 0)
        REQUIRE(*demangler_name(&demangler, symbol));
}

static void read_as_type_name(struct section_bytes bytes) {
    CLEANUP(memory_cleanup) char *name = memory_format("%.*s", (int)bytes.size, (char *)bytes.data);
    for (enum type_language language = TYPES_OF_C; language <= TYPES_OF_RUST; language++) {
        CLEANUP(memory_cleanup) char *simple = type_name_simplify(name, language);
        CLEANUP(memory_cleanup) char *argument = type_name_first_argument(simple);
        CLEANUP(memory_cleanup) char *one = type_name_of_block(simple, false);
        CLEANUP(memory_cleanup) char *array = type_name_of_block(simple, true);
        REQUIRE(!argument || strstr(simple, argument));
        REQUIRE(strstr(simple, one) && strlen(array) == strlen(simple) + strlen("[]"));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0)
        return 0;
    struct section_bytes bytes = {.data = (uint8_t *)data, .size = size};
    read_as_unwind_tables(bytes);
    read_as_package_index(bytes);
    read_as_range_lists(bytes);
    read_as_compressed(bytes);
    read_as_loaded_module(bytes);
    read_as_symbol(bytes);
    read_as_type_name(bytes);
    return 0;
}
