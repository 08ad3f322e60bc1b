#include "symbols/search/debug_search.h"

#include "base/containers/array.h"
#include "base/os/file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

enum { CRC_CHUNK_BYTES = 256 * 1024 };

struct search {
    const char *const *directories;
    const char *build_id;
    uint32_t crc; // Stands in for an empty build id.
    struct elf_file *found;
    bool found_dwarf;
};

static bool has_crc(const struct elf_file *file, uint32_t wanted) {
    CLEANUP(memory_cleanup) uint8_t *chunk = memory_resize(NULL, CRC_CHUNK_BYTES, 1);
    uint64_t size = (uint64_t)file->when_opened.st_size;
    uLong crc = 0;
    for (uint64_t offset = 0; offset < size; offset += CRC_CHUNK_BYTES) {
        size_t length = min_u64(CRC_CHUNK_BYTES, size - offset);
        if (!file_read_at(file->fd, chunk, length, offset))
            return false;
        crc = crc32(crc, chunk, (uInt)length);
    }
    return crc == wanted;
}

// Frees `path`.
static void consider(struct search *search, char *path) {
    struct error ignored;
    CLEANUP(elf_file_cleanup)
    struct elf_file *file = search->found_dwarf ? NULL : elf_file_open(path, &ignored);
    free(path);
    if (!file)
        return;
    bool belongs = search->build_id[0] ? strcmp(file->build_id, search->build_id) == 0
                                       : has_crc(file, search->crc);
    if (!belongs)
        return;
    search->found_dwarf = elf_file_section_named(file, ".debug_info") != NULL;
    if (search->found_dwarf || (!search->found && elf_file_section_of_type(file, SHT_SYMTAB))) {
        elf_file_close(search->found);
        search->found = TAKE(file);
    }
}

static void consider_build_id(struct search *search) {
    const char *id = search->build_id;
    if (strlen(id) <= 2)
        return;
    for (const char *const *root = search->directories; root && *root; root++)
        consider(search, memory_format("%s/.build-id/%.2s/%s.debug", *root, id, id + 2));
}

// Includes the last slash.
static int directory_length(const char *path) {
    return (int)(path_base_name(path) - path);
}

static void consider_link(struct search *search, const char *module_path, const char *link) {
    int length = directory_length(module_path);
    consider(search, memory_format("%.*s%s", length, module_path, link));
    consider(search, memory_format("%.*s.debug/%s", length, module_path, link));
    for (const char *const *root = search->directories; root && *root; root++)
        consider(search, memory_format("%s/%.*s%s", *root, length, module_path, link));
}

struct elf_file *debug_search_separate(const struct symbol_request *request,
                                       const struct elf_file *module) {
    struct search search = {.directories = request->debug_directories,
                            .build_id = request->build_id};
    consider_build_id(&search);
    const char *link = module ? dwelf_elf_gnu_debuglink(module->elf, &search.crc) : NULL;
    if (link) {
        consider_link(&search, request->path, link);
        if (strcmp(request->path, module->real_path) != 0)
            consider_link(&search, module->real_path, link);
    }
    return search.found;
}

struct elf_file *debug_search_shared(const struct symbol_request *request,
                                     const struct elf_file *debug) {
    // The section holds a path, a NUL and a build id.
    struct section_bytes link =
        elf_file_read(debug, elf_file_section_named(debug, ".gnu_debugaltlink"));
    const char *path = (const char *)link.data;
    size_t id_offset = link.size ? strnlen(path, link.size) + 1 : 0;
    if (id_offset >= link.size)
        return NULL;
    CLEANUP(memory_cleanup)
    char *build_id = build_id_to_hex(link.data + id_offset, link.size - id_offset);

    struct search search = {.directories = request->debug_directories, .build_id = build_id};
    int base_length = path[0] == '/' ? 0 : directory_length(debug->real_path);
    consider(&search, memory_format("%.*s%s", base_length, debug->real_path, path));
    consider_build_id(&search);
    // A debug package unpacked somewhere else still names /usr/lib/debug/.dwz/.
    const char *below_root = strstr(path, "/.dwz/");
    for (const char *const *root = search.directories; below_root && root && *root; root++)
        consider(&search, memory_format("%s%s", *root, below_root));
    return search.found;
}
