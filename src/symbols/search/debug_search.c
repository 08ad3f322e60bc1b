#include "symbols/search/debug_search.h"

#include "base/bytes.h"
#include "base/os/file.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

const char ELF_NAMES_REMEDY[] =
    "`memtrace resolve TRACE --symbol-path DIR` looks in another folder";

enum { CRC_CHUNK_BYTES = 256 * 1024 };

struct search {
    const char *const *directories;
    // What tells the right file: the first of these that is not empty.
    struct section_bytes checksum; // In its `.debug_sup`.
    const char *build_id;
    uint32_t crc; // Of the whole file.

    path_list *tried;
    struct elf_file *found;
    bool found_dwarf;
};

// A module's `.debug_sup` names the shared file, and that one's has the same checksum.
struct supplement {
    bool is_shared_file;
    const char *path;
    struct section_bytes checksum; // Empty if the file has no such section.
};

static struct supplement read_supplement(const struct elf_file *file) {
    struct section_bytes section = elf_file_read(file, elf_file_section_named(file, ".debug_sup"));
    struct cursor cursor = {.position = section.data, .left = section.size};
    cursor_fixed(&cursor, 2); // The version.
    struct supplement supplement = {.is_shared_file = cursor_fixed(&cursor, 1) != 0};
    if (cursor.failed)
        return (struct supplement){0};
    supplement.path = (const char *)cursor.position;
    cursor_bytes(&cursor, strnlen(supplement.path, cursor.left) + 1);
    supplement.checksum.size = cursor_varint(&cursor);
    supplement.checksum.data = (uint8_t *)cursor_bytes(&cursor, supplement.checksum.size);
    return cursor.failed ? (struct supplement){0} : supplement;
}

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

static bool belongs(const struct search *search, const struct elf_file *file) {
    if (search->checksum.size) {
        struct supplement own = read_supplement(file);
        return own.is_shared_file && own.checksum.size == search->checksum.size &&
               memcmp(own.checksum.data, search->checksum.data, own.checksum.size) == 0;
    }
    return search->build_id[0] ? strcmp(file->build_id, search->build_id) == 0
                               : has_crc(file, search->crc);
}

// `path` is NULL for one that has been tried.
static void consider(struct search *search, const char *path) {
    struct error ignored;
    CLEANUP(elf_file_cleanup)
    struct elf_file *file = path && !search->found_dwarf ? elf_file_open(path, &ignored) : NULL;
    if (!file || !belongs(search, file))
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
        consider(search,
                 path_list_add(search->tried, "%s/.build-id/%.2s/%s.debug", *root, id, id + 2));
}

// Includes the last slash.
static int directory_length(const char *path) {
    return (int)(path_base_name(path) - path);
}

static void consider_link(struct search *search, const char *module_path, const char *link) {
    int length = directory_length(module_path);
    consider(search, path_list_add(search->tried, "%.*s%s", length, module_path, link));
    consider(search, path_list_add(search->tried, "%.*s.debug/%s", length, module_path, link));
    for (const char *const *root = search->directories; root && *root; root++)
        consider(search,
                 path_list_add(search->tried, "%s/%.*s%s", *root, length, module_path, link));
}

// The file's name may be anything, so only a build id can pick it out.
static void consider_every_file_in(struct search *search, const char *root) {
    DIR *directory = search->build_id[0] && !search->found_dwarf ? opendir(root) : NULL;
    if (!directory)
        return;
    for (const struct dirent *entry; !search->found_dwarf && (entry = readdir(directory));) {
        CLEANUP(memory_cleanup) char *path = memory_format("%s/%s", root, entry->d_name);
        consider(search, path);
    }
    closedir(directory);
}

// `name` is NULL when the file's name is not known, and then it must have a build id.
static void consider_flat_directories(struct search *search, const char *name) {
    for (const char *const *root = search->directories; root && *root; root++) {
        if (name || search->build_id[0])
            consider(search, *root);
        if (name) {
            CLEANUP(memory_cleanup)
            char *path = memory_format("%s/%s", *root, path_base_name(name));
            consider(search, path);
        }
        consider_every_file_in(search, *root);
    }
}

struct elf_file *debug_search_separate(const struct symbol_request *request,
                                       const struct elf_file *module, path_list *tried) {
    struct search search = {
        .directories = request->debug_directories, .build_id = request->build_id, .tried = tried};
    const char *link = module ? dwelf_elf_gnu_debuglink(module->elf, &search.crc) : NULL;
    // A message has room for only the first few places, and these stand for all that is in them.
    if (link || request->build_id[0])
        for (const char *const *root = search.directories; root && *root; root++)
            path_list_add(tried, "%s", *root);
    consider_build_id(&search);
    if (link) {
        consider_link(&search, request->path, link);
        consider_link(&search, module->real_path, link);
    } else if (request->build_id[0]) {
        consider(&search, path_list_add(tried, "%s.debug", request->path));
    }
    consider_flat_directories(&search, link);
    return search.found;
}

static struct elf_file *find_shared(struct search search, const struct elf_file *debug,
                                    const char *path) {
    CLEANUP(path_list_free) path_list tried = {0};
    search.tried = &tried;
    int base_length = path[0] == '/' ? 0 : directory_length(debug->real_path);
    consider(&search, path_list_add(&tried, "%.*s%s", base_length, debug->real_path, path));
    consider_build_id(&search);
    // A debug package unpacked somewhere else still names /usr/lib/debug/.dwz/.
    const char *below_root = strstr(path, "/.dwz/");
    for (const char *const *root = search.directories; below_root && root && *root; root++)
        consider(&search, path_list_add(&tried, "%s%s", *root, below_root));
    consider_flat_directories(&search, path);
    return search.found;
}

struct elf_file *debug_search_shared(const struct symbol_request *request,
                                     const struct elf_file *debug) {
    struct search search = {.directories = request->debug_directories, .build_id = ""};
    struct supplement supplement = read_supplement(debug);
    if (supplement.checksum.size) {
        search.checksum = supplement.checksum;
        return find_shared(search, debug, supplement.path);
    }
    // Before DWARF 5 had that, GNU had this section, with a path, a NUL and a build id.
    struct section_bytes link =
        elf_file_read(debug, elf_file_section_named(debug, ".gnu_debugaltlink"));
    const char *path = (const char *)link.data;
    size_t id_offset = link.size ? strnlen(path, link.size) + 1 : 0;
    if (id_offset >= link.size)
        return NULL;
    CLEANUP(memory_cleanup)
    char *build_id = build_id_to_hex(link.data + id_offset, link.size - id_offset);
    search.build_id = build_id;
    return find_shared(search, debug, path);
}
