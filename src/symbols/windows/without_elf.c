// memtrace.exe reads neither ELF nor /proc, so what needs them finds nothing, or says why.
#include "symbols/dwarf/source_checksum.h"
#include "symbols/generated/perf_map.h"
#include "symbols/search/debuginfod.h"
#include "symbols/search/mapped_module.h"
#include "symbols/symbol_file.h"
#include "symbols/windows_modules/anchor.h"

const char ELF_NAMES_REMEDY[] = "`memtrace resolve TRACE` on Linux or in WSL adds the names";

static bool refuse_elf(const char *path, struct error *err) {
    error_set(err, "%s is an ELF file, which memtrace.exe cannot read", path);
    return error_add_hint(err, "%s", ELF_NAMES_REMEDY);
}

struct symbol_file *symbol_file_open(const struct symbol_request *request, struct error *err) {
    refuse_elf(request->path, err);
    return NULL;
}

bool anchor_locate(const char *path, uint64_t anchor, struct anchored_module *module,
                   struct error *err) {
    (void)anchor, (void)module;
    return refuse_elf(path, err);
}

enum checksum_verdict source_checksum_compare(int module_fd, const char *build_id, const char *path,
                                              const void *contents, size_t size) {
    (void)module_fd, (void)build_id, (void)path, (void)contents, (void)size;
    return CHECKSUM_OTHER_BUILD;
}

bool debuginfod_check(struct error *err) {
    error_set(err, "debuginfod serves ELF files, which memtrace.exe cannot read");
    return error_add_hint(err, "leave out --debuginfod, or run the command on Linux or in WSL");
}

int debuginfod_fetch(const char *build_id) {
    (void)build_id;
    return -1;
}

int debuginfod_fetch_source(const char *build_id, const char *path) {
    (void)build_id, (void)path;
    return -1;
}

bool debuginfod_is_down(struct error *err) {
    (void)err;
    return false;
}

int mapped_module_open(const struct mapped_module *module) {
    (void)module;
    return -1;
}

bool path_is_of_process(const char *path) {
    (void)path;
    return false;
}

struct perf_map *perf_map_create(pid_t pid) {
    (void)pid;
    return NULL;
}

void perf_map_destroy(struct perf_map *map) {
    (void)map;
}

void perf_map_read(struct perf_map *map, perf_map_visitor *visit, void *context) {
    (void)map, (void)visit, (void)context;
}
