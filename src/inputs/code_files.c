#include "inputs/code_files.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/text/encoding.h"
#include "settings/places.h"
#include "symbols/dwarf/source_checksum.h"
#include "symbols/search/debuginfod.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static const char *const EXTENSIONS[] = {"c",   "h",   "cc",  "cpp", "cxx", "c++",   "hh",   "hpp",
                                         "hxx", "h++", "inl", "ipp", "tcc", "tpp",   "inc",  "cppm",
                                         "ixx", "cu",  "cuh", "m",   "mm",  "s",     "asm",  "rs",
                                         "go",  "zig", "d",   "f",   "f90", "swift", "y",    "l",
                                         "py",  "pyx", "js",  "mjs", "cjs", "ts",    "java", "lua"};

static bool is_source_name(const char *path) {
    const char *dot = strrchr(path_base_name(path), '.');
    for (size_t i = 0; dot && i < COUNT_OF(EXTENSIONS); i++)
        if (strcasecmp(dot + 1, EXTENSIONS[i]) == 0)
            return true;
    return false;
}

static bool lies_openly_under(const char *real_path, const char *directory) {
    CLEANUP(memory_cleanup) char *expanded = places_expand(directory);
    CLEANUP(memory_cleanup) char *root = realpath(expanded, NULL);
    if (!root)
        return false;
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    return strncmp(real_path, root, length) == 0 && real_path[length] == '/' &&
           !strstr(real_path + length, "/.");
}

static bool is_permitted(const struct code_places *places, const char *real_path) {
    // A service starts in the root directory without anyone having chosen that.
    CLEANUP(memory_cleanup) char *start = realpath(".", NULL);
    if (start && strcmp(start, "/") != 0 && lies_openly_under(real_path, start))
        return true;
    array_each (directory, &places->directories)
        if (lies_openly_under(real_path, *directory))
            return true;
    for (size_t i = 0; i < places->symbols->rule_count; i++)
        if (lies_openly_under(real_path, places->symbols->rules[i].to))
            return true;
    return false;
}

// -1 unless it is a regular file that may be read.
static int open_permitted(const struct code_places *places, const char *path, bool is_source) {
    CLEANUP(memory_cleanup) char *real_path = realpath(path, NULL);
    if (!real_path || (is_source && !is_source_name(real_path)) || !is_permitted(places, real_path))
        return -1;
    return file_open_regular(real_path);
}

static char *remapped(const struct code_places *places, const struct catalog *catalog,
                      struct text_id path) {
    char *result = symbol_places_remap(
        places->symbols, catalog_text(catalog, catalog->properties[PROPERTY_PLATFORM].text),
        catalog_text(catalog, path));
    for (char *backslash = result; (backslash = strchr(backslash, '\\'));)
        *backslash = '/';
    return result;
}

// A checkout seldom lies where the build's did, so ever shorter ends of the path are tried in it.
static int open_in_named_directories(const struct code_places *places, const char *path) {
    for (const char *end = path; end; end = strchr(end + 1, '/')) {
        array_each (directory, &places->directories) {
            CLEANUP(memory_cleanup) char *root = places_expand(*directory);
            CLEANUP(memory_cleanup) char *candidate = memory_format("%s/%s", root, end);
            int fd = open_permitted(places, candidate, true);
            if (fd >= 0)
                return fd;
        }
    }
    return -1;
}

static uint64_t modified_ns(const struct stat *status) {
    return (uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_mtim.tv_nsec;
}

// NULL unless it is the very build that ran, in a place that may be read.
static struct elf_file *open_module(const struct code_places *places, struct wanted_code wanted) {
    const struct module *module = catalog_module(wanted.catalog, wanted.module);
    CLEANUP(memory_cleanup) char *path = remapped(places, wanted.catalog, module->path);
    CLEANUP(fd_cleanup) int fd = open_permitted(places, path, false);
    struct error ignored;
    CLEANUP(elf_file_cleanup)
    struct elf_file *file = fd < 0 ? NULL : elf_file_from_fd(fd, path, &ignored);
    bool is_same_build =
        file && *file->build_id &&
        strcmp(file->build_id, catalog_text(wanted.catalog, module->build_id)) == 0;
    return is_same_build ? TAKE(file) : NULL;
}

static enum code_state compare_with_build(const struct code_places *places,
                                          struct wanted_code wanted, const byte_array *bytes,
                                          const struct stat *status) {
    // The program was built before it ran, which is all that is known without its file.
    uint64_t built_ns = wanted.catalog->properties[PROPERTY_STARTED].number;
    CLEANUP(elf_file_cleanup) struct elf_file *module = open_module(places, wanted);
    if (module) {
        enum checksum_verdict verdict = source_checksum_compare(
            module, catalog_text(wanted.catalog, wanted.path), bytes->items, bytes->count);
        if (verdict != CHECKSUM_UNKNOWN)
            return verdict == CHECKSUM_MATCHES ? CODE_SAME : CODE_DIFFERS;
        built_ns = min_u64(built_ns ? built_ns : UINT64_MAX, modified_ns(&module->when_opened));
    }
    return built_ns && modified_ns(status) > built_ns ? CODE_NEWER : CODE_FOUND;
}

// With no byte order mark or NUL, and with lines ended as compilers count them.
static char *plain_text(const byte_array *bytes) {
    static const char mark[] = "\xEF\xBB\xBF";
    char *text = memory_zeroed(bytes->count + 1, 1), *end = text;
    bool has_mark = bytes->count >= strlen(mark) && memcmp(bytes->items, mark, strlen(mark)) == 0;
    for (size_t i = has_mark ? strlen(mark) : 0; i < bytes->count; i++) {
        char byte = (char)bytes->items[i];
        if (byte == '\r' && i + 1 < bytes->count && bytes->items[i + 1] == '\n')
            continue;
        *end++ = (char)(byte == '\r' ? '\n' : byte ? byte : ' ');
    }
    return text;
}

static int open_here(const struct code_places *places, struct wanted_code wanted) {
    CLEANUP(memory_cleanup) char *path = remapped(places, wanted.catalog, wanted.path);
    int fd = open_permitted(places, path, true);
    return fd >= 0 ? fd : open_in_named_directories(places, path);
}

static struct code_file read_code(const struct code_places *places, struct wanted_code wanted,
                                  int fd, bool is_from_build) {
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size > CODE_FILE_MOST_BYTES)
        return (struct code_file){.state = CODE_MISSING};
    CLEANUP(array_cleanup) byte_array bytes = {0};
    array_extend(&bytes, (size_t)status.st_size);
    if (!file_read_at(fd, bytes.items, bytes.count, 0))
        return (struct code_file){.state = CODE_MISSING};
    enum code_state state =
        is_from_build ? CODE_FOUND : compare_with_build(places, wanted, &bytes, &status);
    if (!text_decode_log(&bytes, &(struct error){0}) || bytes.count > CODE_FILE_MOST_BYTES)
        return (struct code_file){.state = CODE_MISSING};
    return (struct code_file){.state = state, .text = plain_text(&bytes)};
}

static struct code_file find_code(const void *context, struct wanted_code wanted) {
    const struct code_places *places = context;
    const char *path = catalog_text(wanted.catalog, wanted.path);
    if (!is_source_name(path))
        return (struct code_file){.state = CODE_MISSING};
    CLEANUP(fd_cleanup) int fd = open_here(places, wanted);
    struct code_file here = read_code(places, wanted, fd, false);
    if (!places->symbols->uses_debuginfod || (here.text && !code_may_differ(here.state)))
        return here;
    struct text_id build_id = catalog_module(wanted.catalog, wanted.module)->build_id;
    CLEANUP(fd_cleanup)
    int fetched_fd = debuginfod_fetch_source(catalog_text(wanted.catalog, build_id), path);
    struct code_file fetched = read_code(places, wanted, fetched_fd, true);
    if (!fetched.text)
        return here;
    free(here.text);
    return fetched;
}

struct code_finder code_files_finder(const struct code_places *places) {
    return (struct code_finder){.context = places, .find = find_code};
}
