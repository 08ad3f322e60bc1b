#include "base/os/linux/installed.h"

#include "base/memory.h"
#include "base/os/program.h"
#include "base/path.h"

#include <unistd.h>

char *installed_file_find(const char *name, struct error *err) {
    CLEANUP(memory_cleanup) char *own_path = program_own_path();
    if (!own_path) {
        error_from_errno(err, "cannot tell where memtrace is installed");
        error_add_hint(err, "mount /proc");
        return NULL;
    }
    int directory_length = (int)(path_base_name(own_path) - own_path) - 1;
    CLEANUP(memory_cleanup)
    char *beside = memory_format("%.*s/%s", directory_length, own_path, name);
    if (access(beside, R_OK) == 0)
        return TAKE(beside);
    CLEANUP(memory_cleanup)
    char *in_prefix = memory_format("%.*s/../%s/%s", directory_length, own_path,
                                    MEMTRACE_RUNTIME_DIRECTORY, name);
    if (access(in_prefix, R_OK) == 0)
        return TAKE(in_prefix);
    error_set(err, "cannot find %s beside %s", name, own_path);
    error_add_hint(err, "keep memtrace and its libraries together, or install memtrace again");
    return NULL;
}
